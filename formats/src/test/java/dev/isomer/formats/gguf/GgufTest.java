package dev.isomer.formats.gguf;

import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.runtime.Reason.TOO_LONG;
import static dev.isomer.runtime.Reason.UNSUPPORTED;
import static dev.isomer.runtime.Reason.UNSUPPORTED_VERSION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.file.StoredTensor;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GgufTest {
    @TempDir
    Path folder;

    private static GgufWriter model() {
        return new GgufWriter()
                .put("general.architecture", "llama")
                .tensor("a", new float[] {1, 2, 3, 4, 5, 6}, 2, 3)
                .tensor("b", "Q4_K", new byte[288], 2, 256)
                .tensor("c", new float[] {7, 8, 9, 10, 11, 12, 13, 14}, 8);
    }

    private Path write(GgufWriter writer) {
        return writer.write(folder.resolve("m.gguf"));
    }

    /** Returns the model with a little-endian long put {@code distance} bytes after the first {@code marker}. */
    private Path patched(GgufWriter writer, String marker, int distance, long value) throws IOException {
        Path file = write(writer);
        byte[] bytes = Files.readAllBytes(file);
        int at = new String(bytes, StandardCharsets.ISO_8859_1).indexOf(marker) + marker.length() + distance;
        ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).putLong(at, value);
        return Files.write(file, bytes);
    }

    private static void assertRefused(Path file, Reason reason, String message) {
        assertThatThrownBy(() -> Gguf.open(file).close())
                .hasMessageContaining(message)
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }

    private static float[] floats(StoredTensor tensor) {
        return tensor.data().toArray(ValueLayout.JAVA_FLOAT_UNALIGNED);
    }

    @ParameterizedTest
    @CsvSource({"2, 32", "3, 1", "3, 24", "3, 4096"})
    void readsTensorsAtAnyAlignment(int version, int alignment) {
        try (Gguf gguf = Gguf.open(write(model().version(version).put("general.alignment", alignment)))) {
            assertThat(gguf.names()).containsExactly("a", "b", "c");
            assertThat(gguf.tensor("a").shape()).containsExactly(2L, 3L);
            assertThat(floats(gguf.tensor("a"))).containsExactly(1, 2, 3, 4, 5, 6);
            assertThat(gguf.tensor("b").dtype()).isEqualTo("Q4_K");
            assertThat(gguf.tensor("b").data().byteSize()).isEqualTo(288);
            assertThat(floats(gguf.tensor("c"))).startsWith(7, 8);
            assertThat(gguf.has("d")).isFalse();
            assertThatThrownBy(() -> gguf.tensor("d")).hasMessageContaining("has no tensor \"d\"");
        }
    }

    @Test
    void metadataHasJsonTypesAndOutlivesTheFile() {
        Gguf gguf = Gguf.open(write(model().put("x.byte", (byte) -3)
                .put("x.short", (short) -1)
                .put("x.long", 1L << 40)
                .put("x.float", 0.5f)
                .put("x.flag", true)
                .put("x.words", List.of("é", "", "b"))
                .put("x.nested", List.of(List.of(-1, 2), List.of(0.25)))));
        gguf.close();
        assertThat(gguf.metadata().asMap())
                .isEqualTo(Map.of(
                        "general.architecture",
                        "llama",
                        "x.byte",
                        -3L,
                        "x.short",
                        65535L,
                        "x.long",
                        1L << 40,
                        "x.float",
                        0.5,
                        "x.flag",
                        true,
                        "x.words",
                        List.of("é", "", "b"),
                        "x.nested",
                        List.of(List.of(-1L, 2L), List.of(0.25))));
        assertThatThrownBy(() -> gguf.tensor("a")).hasMessageContaining("has been closed");
    }

    @Test
    void mapsATensorOverTwoGibibytes() {
        Path file = write(
                new GgufWriter().hole("big", "F32", 3L << 30, 3 << 14, 1 << 14).tensor("after", new float[] {5}, 1));
        try (Gguf gguf = Gguf.open(file)) {
            assertThat(gguf.tensor("big").data().byteSize()).isEqualTo(3L << 30);
            assertThat(floats(gguf.tensor("after"))).containsExactly(5);
        }
    }

    @Test
    void anyShardOpensTheWholeModel() throws IOException {
        List<Path> shards = model().writeSplit(folder, "m", 3);
        for (Path shard : shards) {
            try (Gguf gguf = Gguf.open(shard)) {
                assertThat(gguf.names()).containsExactly("a", "b", "c");
                assertThat(gguf.tensor("c").file()).isEqualTo(shards.get(2));
                assertThat(gguf.metadata().string("general.architecture")).isEqualTo("llama");
            }
            assertThat(Gguf.readMetadata(shard).has("general.architecture")).isTrue();
        }
        Path renamed = Files.move(shards.get(1), folder.resolve("other.gguf"));
        assertRefused(renamed, INVALID_INPUT, "is shard 2 of 3, so its name must end in -00002-of-00003.gguf");
        assertRefused(shards.get(0), INVALID_INPUT, "m-00002-of-00003.gguf, shard 2 of 3 of the model, is missing");
        Files.copy(shards.get(2), shards.get(1));
        assertRefused(shards.get(0), INVALID_INPUT, "is named as shard 2 of 3, but its header says otherwise");
    }

    @Test
    void refusesByNameWhatIsNotImplemented() {
        assertRefused(write(model().version(Integer.reverseBytes(3))), UNSUPPORTED, "big-endian");
        assertRefused(write(model().version(1)), UNSUPPORTED_VERSION, "version 1");
        Path file = write(model().tensor("d", "TQ1_0", new byte[18], 32));
        assertRefused(file, UNSUPPORTED, "tensor \"d\" has the type TQ1_0");
        assertThat(Gguf.readMetadata(file).string("general.architecture")).isEqualTo("llama");
    }

    @ParameterizedTest
    @CsvSource({
        "'', is empty",
        "version https://git-lfs.github.com/spec/v1, Git LFS pointer",
        "<html>, HTML",
        "tjgg, GGML",
        "{}, not a GGUF file"
    })
    void saysWhatAnotherKindOfFileIs(String content, String message) throws IOException {
        Path file = Files.writeString(folder.resolve("m.gguf"), content);
        assertThatThrownBy(() -> Gguf.open(file).close()).hasMessageContaining(message);
    }

    @Test
    void everyTruncationIsRefused() throws IOException {
        Path file = write(model().put("words", List.of("one", "two")));
        byte[] bytes = Files.readAllBytes(file);
        for (int length = 4; length < bytes.length; length += 3) {
            assertRefused(Files.write(file, Arrays.copyOf(bytes, length)), INVALID_INPUT, "cut short");
        }
    }

    @Test
    void checksCountsAndOffsetsAgainstTheFile() throws IOException {
        assertRefused(patched(model(), "GGUF", 4, 1L << 40), INVALID_INPUT, "claims 1099511627776 tensors");
        assertRefused(patched(model(), "GGUF", 12, -1), INVALID_INPUT, "claims 18446744073709551615 keys");
        assertRefused(
                patched(model().put("words", List.of("a")), "words", 8, 1 << 30), INVALID_INPUT, "\"words\" claims");
        GgufWriter last = model().tensor("last", new float[1], 1);
        assertRefused(patched(last, "last", 4, 1L << 62), INVALID_INPUT, "which no tensor can have");
        assertRefused(patched(last, "last", 16, 0), INVALID_INPUT, "overlaps");
        assertRefused(patched(last, "last", 16, 4), INVALID_INPUT, "alignment of 32");
        assertRefused(patched(last, "last", 16, Long.MAX_VALUE - 31), INVALID_INPUT, "cut short in tensor \"last\"");
        assertRefused(write(model().tensor("d", "Q8_0", new byte[34], 2, 16)), INVALID_INPUT, "has rows of 16");
        assertRefused(write(model().tensor("a", new float[1], 1)), INVALID_INPUT, "tensor \"a\" twice");
        assertRefused(write(model().put("general.alignment", 0)), INVALID_INPUT, "must be at least 1");
        List<?> deep = List.of(1);
        for (int i = 0; i < 8; i++) {
            deep = List.of(deep);
        }
        assertRefused(write(model().put("deep", deep)), TOO_LONG, "nest more than 8 deep");
    }
}
