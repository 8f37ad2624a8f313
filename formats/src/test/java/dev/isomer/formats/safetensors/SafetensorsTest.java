package dev.isomer.formats.safetensors;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.runtime.IsomerException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SafetensorsTest {
    private static final String HEADER = """
            {"__metadata__":{"format":"pt"},
             "c":{"dtype":"F32","shape":[],"data_offsets":[13,17]},
             "b":{"dtype":"BF16","shape":[2,3],"data_offsets":[1,13]},
             "none":{"dtype":"F32","shape":[0,4],"data_offsets":[1,1]},
             "a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}\
            """;

    @TempDir
    Path folder;

    /** Returns a file whose data bytes count up from 0. */
    private static byte[] file(String header, int dataBytes) {
        byte[] json = header.getBytes(UTF_8);
        ByteBuffer bytes = ByteBuffer.allocate(8 + json.length + dataBytes).order(ByteOrder.LITTLE_ENDIAN);
        bytes.putLong(json.length).put(json);
        for (int i = 0; i < dataBytes; i++) {
            bytes.put((byte) i);
        }
        return bytes.array();
    }

    private Path write(byte[] bytes) throws IOException {
        return Files.write(folder.resolve(Safetensors.SINGLE), bytes);
    }

    private void assertRefused(String... words) {
        assertThatThrownBy(() -> Safetensors.open(folder))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining(folder.toString())
                .hasMessageContainingAll(words);
    }

    private void writeIndex(String weightMap) throws IOException {
        Files.writeString(folder.resolve(Safetensors.INDEX), "{\"weight_map\":" + weightMap.replace('\'', '"') + "}");
    }

    @Test
    void mapsTensorsAtAnyAlignmentUntilClosed() throws IOException {
        Path file = write(file(HEADER, 17));
        Safetensors weights = Safetensors.open(file);
        StoredTensor b = weights.tensor("b");
        assertThat(weights.names()).containsExactly("a", "none", "b", "c");
        assertThat(b.dtype()).isEqualTo("BF16");
        assertThat(b.shape()).containsExactly(2L, 3L);
        assertThat(b.data().isReadOnly()).isTrue();
        assertThat(weights.tensor("c").data().toArray(JAVA_BYTE)).containsExactly(13, 14, 15, 16);
        assertThat(weights.has("d")).isFalse();
        assertThatThrownBy(() -> weights.tensor("d")).hasMessage(file + " has no tensor \"d\".");
        weights.close();
        weights.close();
        assertThat(b.data().scope().isAlive()).isFalse();
        assertThatThrownBy(() -> weights.tensor("b")).hasMessageContaining("closed");
    }

    @Test
    void mapsATensorOverTwoGibibytes() throws IOException {
        long bytes = 5L << 30;
        Path file = write(file(
                "{\"w\":{\"dtype\":\"F16\",\"shape\":[" + bytes / 2 + "],\"data_offsets\":[0," + bytes + "]}}", 0));
        try (var sparse = new RandomAccessFile(file.toFile(), "rw")) {
            sparse.seek(sparse.length() + bytes - 1);
            sparse.write(42);
        }
        try (Safetensors weights = Safetensors.open(file)) {
            assertThat(weights.tensor("w").data().byteSize()).isEqualTo(bytes);
            assertThat(weights.tensor("w").data().get(JAVA_BYTE, bytes - 1)).isEqualTo((byte) 42);
        }
    }

    @Test
    void joinsShardsThroughTheirIndex() throws IOException {
        Files.write(folder.resolve("one"), file(HEADER, 17));
        Files.write(folder.resolve("two"), file(HEADER.replace("\"c\"", "\"d\""), 17));
        writeIndex("{'a':'one','b':'two','d':'./two'}");
        try (Safetensors weights = Safetensors.open(folder)) {
            assertThat(weights.names()).containsExactlyInAnyOrder("a", "b", "c", "d", "none");
            assertThat(weights.tensor("a").file()).hasFileName("one");
            assertThat(weights.tensor("b").file()).hasFileName("two");
        }
        writeIndex("{'d':'one'}");
        assertRefused("one has no tensor \"d\"");
        writeIndex("{'a':'three'}");
        assertRefused("the shard three, which is missing");
    }

    @ParameterizedTest
    @CsvSource({"../x", "/x", "a/../../x", "..\\\\x", "C:x", "a\\u0000"})
    void shardsMayNotLeaveTheFolder(String shard) throws IOException {
        writeIndex("{'a':'" + shard + "'}");
        assertRefused("weight_map.a", "not a file inside the model's folder");
    }

    @Test
    void everyCutIsNamedWithTheFirstTensorItTouches() throws IOException {
        byte[] whole = file(HEADER, 17);
        for (int length = 1; length < whole.length; length++) {
            write(Arrays.copyOf(whole, length));
            int data = length - (whole.length - 17);
            assertRefused("cut short", data < 0 ? "bytes" : data < 1 ? "\"a\"" : data < 13 ? "\"b\"" : "\"c\"");
        }
        write(file(HEADER, 20));
        assertRefused("3 bytes follow its last tensor");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            [2,3]   | [2,4]                   | does not fit its 12 bytes
            [2,3]   | [-2,-3]                 | no tensor can have
            [2,3]   | [4294967296,4294967296] | no tensor can have
            [1,13]  | [13,1]                  | b.data_offsets
            [1,13]  | [1,1e40]                | b.data_offsets
            [13,17] | [12,16]                 | starts at byte 12
            BF16    | Q4                      | Q4, which is not a known element type
            """)
    void anInconsistentHeaderIsRefused(String good, String bad, String message) throws IOException {
        write(file(HEADER.replace(good, bad), 17));
        assertRefused(message);
    }

    @Test
    void otherFormatsAreNamed() throws IOException {
        String[][] cases = {
            {"version https://git-lfs.github.com/spec/v1\noid sha256:5a\nsize 9\n", "Git LFS pointer"},
            {"\n<!DOCTYPE html><html></html>", "HTML page"},
            {"GGUF\3\0\0\0\1\0\0\0", "GGUF"},
            {"PK\3\4\0\0\10\10\0\0", "PyTorch"},
            {"\200\2\212\nl\374\234F\371", "PyTorch"},
            {"{\"error\":\"not found\"}", "is JSON"},
            {"\0".repeat(64), "not a safetensors file"},
            {"", "is empty"},
        };
        for (String[] impostor : cases) {
            write(impostor[0].getBytes(ISO_8859_1));
            assertRefused(impostor[1]);
        }
        Files.move(folder.resolve(Safetensors.SINGLE), folder.resolve("pytorch_model.bin"));
        assertRefused("has neither model.safetensors", "It has pytorch_model.bin");
    }

    @Test
    void aMutatedFileOpensWhollyOrIsRefusedByName() throws IOException {
        Random random = new Random(1);
        String likely = "0123456789-.e[]{},:\"";
        int refused = 0;
        for (int round = 0; round < 1500; round++) {
            byte[] bytes = file(HEADER, 17);
            for (int edits = 1 + random.nextInt(2); edits > 0; edits--) {
                int value = random.nextBoolean() ? random.nextInt() : likely.charAt(random.nextInt(likely.length()));
                bytes[random.nextInt(bytes.length)] = (byte) value;
            }
            try (Safetensors weights = Safetensors.open(write(bytes))) {
                long covered = 0;
                for (String name : weights.names()) {
                    covered += weights.tensor(name).data().toArray(JAVA_BYTE).length;
                }
                assertThat(covered).isEqualTo(17);
            } catch (IsomerException e) {
                assertThat(e).hasMessageContaining(Safetensors.SINGLE);
                refused++;
            }
        }
        assertThat(refused).isBetween(1000, 1499);
    }

    @Test
    void aHeaderWithAMillionValuesIsRefusedButCommasInAStringAreNone() throws IOException {
        String many = "0,".repeat(1_000_000);
        try (Safetensors weights = Safetensors.open(write(file(HEADER.replace("pt", "\\\"" + many), 17)))) {
            assertThat(weights.names()).hasSize(4);
        }
        write(file(HEADER.replace("\"pt\"", "[" + many + "0]"), 17));
        assertRefused("more than 1000000 values");
    }
}
