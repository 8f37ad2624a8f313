package dev.isomer.tensor;

import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.harness.QuantizedSamples;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class SavedFileTest {
    private static final String TARGETS = "dev.isomer.tensor.OperandMemoryTest#targets";

    private final Context context = Context.create();

    @TempDir
    Path folder;

    private Path path;

    @BeforeEach
    void nameTheFile() {
        path = folder.resolve("saved");
    }

    @AfterEach
    void closeTheContext() {
        context.close();
    }

    private static Graph product(Weights... weights) {
        return Graph.builder("product")
                .input("x", ElementType.F32, Dim.of(1), Dim.of(weights[0].inputs()))
                .define(g -> {
                    for (int i = 0; i < weights.length; i++) {
                        g.output("y" + i, g.linear(g.input("x"), weights[i]));
                    }
                });
    }

    @ParameterizedTest
    @MethodSource(TARGETS)
    void packedWeightsGiveTheSameBitsOnAnotherTargetWithNoCopy(Target target) {
        Tensor x = random(1, 1, 256);
        ExpertWeights experts =
                context.packExperts(QuantizedSamples.experts(WeightFormat.Q4_K, 2, 43, 256), WeightFormat.Q4_K);
        Weights floats = context.pack(random(2, 70, 256));
        SavedFile.writer()
                .put("experts", experts)
                .put("second", experts.expert(1))
                .put("rows", floats.rows(32, 70))
                .write(path);

        RecordingSink sink = new RecordingSink();
        try (Context other = Context.builder().target(target).sink(sink).build();
                SavedContents saved = SavedFile.load(other, path);
                Program program = other.compile(
                        product(saved.experts("experts").expert(0), saved.weights("second"), saved.weights("rows")))) {
            Map<String, Tensor> y = program.run(Map.of("x", x));
            List<Weights> originals = List.of(experts.expert(0), experts.expert(1), floats.rows(32, 70));
            for (int i = 0; i < originals.size(); i++) {
                assertThat(y.get("y" + i).digest())
                        .isEqualTo(context.linear(x, originals.get(i)).digest());
            }
            assertThat(sink.events())
                    .noneMatch(event -> event instanceof TraceEvent.Copy copy
                            && copy.operand().startsWith("a constant"));
        }
    }

    @Test
    void rowsOfOneMatrixAreSavedOnceAndStillMerge() throws IOException {
        Weights whole = context.pack(random(1, 64, 256));
        SavedFile.writer()
                .put("a", whole.rows(0, 32))
                .put("b", whole.rows(32, 64))
                .write(path);
        assertThat(Files.size(path)).isLessThan(64 * 256 * 4 + 1024);
        SavedContents saved = SavedFile.load(context, path);
        assertThat(context.compile(product(saved.weights("a"), saved.weights("b")))
                        .nodes())
                .hasSameSizeAs(context.compile(product(whole.rows(0, 32), whole.rows(32, 64)))
                        .nodes());
    }

    @Test
    void filtersOfEveryLayoutKeepTheirBits() {
        Convolution same = Convolution.of(Window.of(3, 3).withPadding(1));
        Map<Convolution, Tensor> cases = Map.of(
                same,
                random(1, 48, 32, 3, 3),
                same.withGroups(4),
                random(2, 8, 8, 3, 3),
                Convolution.of(Window.of(2, 3)),
                context.convert(random(3, 5, 32, 2, 3), ElementType.F16),
                Convolution.transposed(Window.of(2, 2), 0, 0).withGroups(2),
                random(4, 32, 3, 2, 2));
        Tensor x = random(5, 1, 32, 6, 5);
        cases.forEach((options, filters) -> {
            Weights packed = context.packFilters(filters, options);
            SavedFile.writer().put("w", packed).write(path);
            try (SavedContents saved = SavedFile.load(context, path)) {
                assertThat(context.convolve(x, saved.weights("w"), options).digest())
                        .isEqualTo(context.convolve(x, packed, options).digest());
            }
        });
    }

    @Test
    void bytesAndTensorsOfAnyStridesComeBackFromAFileOrAJar() throws IOException {
        byte[] large = new byte[(2 << 20) + 5];
        Arrays.fill(large, 1 << 20, large.length, (byte) 7);
        Tensor matrix = random(1, 300, 400);
        Map<String, Tensor> tensors = Map.of(
                "column", matrix.slice(1, 3, 4),
                "turned", matrix.slice(0, 0, 2).transpose(0, 1),
                "repeated", matrix.slice(0, 5, 6).broadcastTo(1000, 400),
                "empty", matrix.slice(0, 0, 0),
                "array", Tensor.wrap(new long[] {-1, 1L << 40}, 2));
        SavedFile.Writer writer = SavedFile.writer().put("none", new byte[0]).put("é", new byte[] {1});
        tensors.forEach(writer::put);
        writer.put("large", large).write(path);
        assertThat(Files.size(path)).isLessThan(large.length + 8192);

        try (FileSystem jar = FileSystems.newFileSystem(folder.resolve("a.jar"), Map.of("create", "true"))) {
            for (Path place : List.of(path, Files.copy(path, jar.getPath("saved")))) {
                try (SavedFile file = SavedFile.open(place);
                        SavedContents saved = file.load(context)) {
                    assertThat(file.names()).startsWith("none", "é").hasSize(8);
                    assertThat(file.bytes("none")).isEmpty();
                    assertThat(file.bytes("large")).isEqualTo(large).isEqualTo(saved.bytes("large"));
                    tensors.forEach((name, tensor) -> {
                        assertThat(saved.tensor(name).shape()).isEqualTo(tensor.shape());
                        assertThat(saved.tensor(name).digest()).isEqualTo(tensor.digest());
                    });
                    assertRefused(Reason.INVALID_INPUT, () -> saved.weights("column"), "has no weights named column");
                    assertThat(context.memoryInUse()).isGreaterThan(large.length);
                }
                assertThat(context.memoryInUse()).isZero();
            }
        }
    }

    private byte[] smallFile() throws IOException {
        SavedFile.writer().put("b", new byte[3]).put("t", random(1, 5)).write(path);
        return Files.readAllBytes(path);
    }

    @Test
    void aFileThatIsCutShortAnywhereSaysSo() throws IOException {
        byte[] whole = smallFile();
        for (int length = 1; length < whole.length; length++) {
            Files.write(path, Arrays.copyOf(whole, length));
            assertRefused(Reason.INVALID_INPUT, () -> SavedFile.open(path), path + " is cut short");
        }
    }

    @Test
    void aChangeToAnyByteIsFound() throws IOException {
        byte[] whole = smallFile();
        for (int at = 0; at < whole.length; at++) {
            byte[] changed = whole.clone();
            changed[at] ^= (byte) (1 << at % 8);
            Files.write(path, changed);
            assertRefused(Reason.INVALID_INPUT, () -> SavedFile.load(context, path), path.toString(), "is damaged");
        }
        assertThat(context.memoryInUse()).isZero();
    }

    @Test
    void aFailedDownloadIsNamed() throws IOException {
        Files.writeString(path, "version https://git-lfs.github.com/spec/v1\noid sha256:00\n");
        assertRefused(Reason.INVALID_INPUT, () -> SavedFile.open(path), "git lfs pull");
    }

    @Test
    void aFileThatIsClosedSaysSo() throws IOException {
        smallFile();
        SavedFile file = SavedFile.open(path);
        file.close();
        assertRefused(Reason.CLOSED, () -> file.bytes("b"), path + " is closed");
        assertRefused(Reason.CLOSED, () -> file.load(context), path + " is closed");
    }

    @Test
    void anotherVersionIsNamed() throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(smallFile()).putInt(8, 2);
        CRC32C sum = new CRC32C();
        sum.update(bytes.array(), 0, 28);
        Files.write(path, bytes.putInt(28, (int) sum.getValue()).array());
        assertRefused(Reason.UNSUPPORTED_VERSION, () -> SavedFile.open(path), "version 2");
    }

    @Test
    void replacingAFileLeavesThoseWhoLoadedItAlone() {
        SavedFile.writer().put("t", random(1, 9000)).write(path);
        SavedContents old = SavedFile.load(context, path);
        SavedFile.writer().put("u", old.tensor("t").slice(0, 1, 3)).write(path);
        assertThat(old.tensor("t").digest()).isEqualTo(random(1, 9000).digest());
        assertThat(SavedFile.load(context, path).names()).containsExactly("u");
    }

    @Test
    void aFileThatIsOverwrittenInPlaceNeverGivesOtherResults() throws IOException {
        Path other = folder.resolve("other");
        SavedFile.writer().put("w", context.pack(random(1, 64, 64))).write(path);
        SavedFile.writer().put("w", context.pack(random(2, 64, 64))).write(other);
        Weights weights = SavedFile.load(context, path).weights("w");
        Program program = context.compile(product(weights));
        Tensor x = random(3, 1, 64);
        String before = context.linear(x, weights).digest();

        Files.setLastModifiedTime(path, FileTime.fromMillis(0));
        assertThat(program.run(Map.of("x", x)).get("y0").digest()).isEqualTo(before);

        Files.write(path, Files.readAllBytes(other));
        if (((Backend) context.target()).readsMappedFiles()) {
            assertRefused(Reason.IO, () -> program.run(Map.of("x", x)), path + " has been overwritten");
            assertRefused(Reason.IO, () -> context.linear(x, weights), path + " has been overwritten");
        } else {
            assertThat(context.linear(x, weights).digest()).isEqualTo(before);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anOverwrittenFileIsFoundAtItsOldTimeOrUnderANewNameAndIsNotSavedAgain(boolean moved) throws IOException {
        Path other = folder.resolve("other");
        SavedFile.writer().put("t", random(1, 64)).put("b", new byte[] {1}).write(path);
        SavedFile.writer().put("t", random(2, 64)).put("b", new byte[] {2}).write(other);
        SavedContents saved = SavedFile.load(context, path);
        Tensor t = saved.tensor("t");
        assumeTrue(t.segment().isMapped(), "this target reads saved files into memory");
        SavedFile.Writer writer = SavedFile.writer().put("t", t);
        FileTime time = Files.getLastModifiedTime(path);
        Path place = moved ? Files.move(path, folder.resolve("moved")) : path;
        assertThat(context.exp(t).digest()).isEqualTo(context.exp(random(1, 64)).digest());

        Files.setLastModifiedTime(Files.write(place, Files.readAllBytes(other)), time);
        assertRefused(Reason.IO, () -> context.exp(t), "has been overwritten");
        assertRefused(Reason.IO, () -> saved.bytes("b"), "has been overwritten");
        assertRefused(Reason.IO, () -> writer.write(folder.resolve("copy")), "has been overwritten");
        assertThat(folder.toFile().list()).hasSize(2);
    }

    @Test
    void anEditThatLeavesTheHeaderAloneIsFound() throws IOException {
        byte[] bytes = smallFile();
        Tensor t = SavedFile.load(context, path).tensor("t");
        assumeTrue(t.segment().isMapped(), "this target reads saved files into memory");
        bytes[bytes.length - 1] ^= 1;
        Files.setLastModifiedTime(Files.write(path, bytes), FileTime.fromMillis(0));
        assertRefused(Reason.IO, () -> context.exp(t), "has been overwritten");
    }

    @Test
    void aFileOfAnotherKindAndAFailedWriteLoseNothing() throws IOException {
        Files.writeString(path, "notes");
        assertRefused(Reason.INVALID_INPUT, () -> SavedFile.writer().write(path), "is not a saved program");
        assertThat(path).hasContent("notes");

        Files.delete(path);
        byte[] before = smallFile();
        Weights weights = context.pack(random(1, 3, 3));
        SavedFile.Writer writer = SavedFile.writer().put("w", weights);
        weights.close();
        assertRefused(Reason.CLOSED, () -> writer.write(path), "closed");
        assertThat(path).hasBinaryContent(before);
        assertThat(folder.toFile().list()).containsExactly("saved");
    }

    @ParameterizedTest
    @MethodSource(TARGETS)
    void aFileThatShrinksUnderAProgramIsAnErrorWhereItIsMapped(Target target) throws IOException {
        SavedFile.writer()
                .put("w", context.pack(random(1, 256, 256)))
                .put("t", random(1, 1))
                .write(path);
        Map<String, Tensor> x = Map.of("x", random(2, 1, 256));
        try (Context other = Context.builder().target(target).build();
                SavedContents saved = SavedFile.load(other, path);
                Program program = other.compile(product(saved.weights("w")));
                FileChannel file = FileChannel.open(path, StandardOpenOption.WRITE)) {
            String before = program.run(x).get("y0").digest();
            file.truncate(4096);
            if (saved.tensor("t").segment().isMapped()) {
                assertRefused(Reason.IO, () -> program.run(x), "shrunk");
            } else {
                assertThat(program.run(x).get("y0").digest()).isEqualTo(before);
            }
        }
    }
}
