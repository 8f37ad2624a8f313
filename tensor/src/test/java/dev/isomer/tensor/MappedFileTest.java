package dev.isomer.tensor;

import static dev.isomer.tensor.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class MappedFileTest {
    @Test
    void aFileThatShrinksUnderItsTensorIsAnErrorAndNoCrash(@TempDir Path folder) throws IOException {
        Tensor matrix = Tensor.copyOf(AwkwardValues.floats(1, 700 * 500, 0), 700, 500);
        Tensor row = matrix.slice(0, 0, 1);
        Path path = Files.write(folder.resolve("matrix"), matrix.segment().toArray(ValueLayout.JAVA_BYTE));
        try (Context context = Context.create();
                Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            Tensor mapped = Tensor.wrap(
                    file.map(FileChannel.MapMode.READ_ONLY, 0, file.size(), arena), ElementType.F32, 700, 500);
            assertThat(context.linear(row, context.pack(mapped)).digest())
                    .isEqualTo(context.linear(row, context.pack(matrix)).digest());

            file.truncate(0);
            assertThatThrownBy(() -> context.silu(mapped)).hasFieldOrPropertyWithValue("reason", Reason.IO);
            assertThatThrownBy(() -> context.pack(mapped)).hasFieldOrPropertyWithValue("reason", Reason.IO);
        }
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.tensor.OperandMemoryTest#targets")
    void floatsArePackedFromAFileAsFromMemory(Target target, @TempDir Path folder) throws IOException {
        try (Context context = Context.builder().target(target).build()) {
            for (ElementType type : List.of(ElementType.F32, ElementType.F16, ElementType.BF16)) {
                for (long[] shape : new long[][] {{1, 1}, {33, 7}, {70, 43}, {64, 16}, {70, 43}}) {
                    Tensor matrix = context.convert(Samples.random(1, shape), type);
                    try (Arena arena = Arena.ofShared();
                            FileChannel file = holding(matrix, folder)) {
                        Tensor mapped = Tensor.wrap(
                                file.map(FileChannel.MapMode.READ_ONLY, 0, file.size(), arena), type, shape);
                        Tensor row = Samples.random(2, 1, shape[1]);
                        assertThat(context.linear(row, context.pack(mapped)).digest())
                                .isEqualTo(context.linear(row, context.pack(matrix))
                                        .digest());
                    }
                }
            }
        }
    }

    private static Tensor map(FileChannel file, Arena arena, long... shape) throws IOException {
        return Tensor.wrap(file.map(FileChannel.MapMode.READ_WRITE, 0, file.size(), arena), ElementType.F32, shape);
    }

    private static FileChannel holding(Tensor values, Path folder) throws IOException {
        Path path = Files.write(folder.resolve("values"), values.segment().toArray(ValueLayout.JAVA_BYTE));
        return FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE);
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.tensor.OperandMemoryTest#targets")
    void aTruncatedInputOrOutputFailsOnlyTheCallsThatReachPastItsEnd(Target target, @TempDir Path folder)
            throws IOException {
        int rows = target.name().equals("reference") ? 8 : 1024;
        Tensor values = Samples.random(1, rows, 1024);
        try (var two = Schedule.dedicated(2);
                Context context = Context.builder().target(target).schedule(two).build();
                Arena shared = Arena.ofShared();
                Arena confined = Arena.ofConfined();
                FileChannel file = holding(values, folder)) {
            FloatBuffer view = file.map(FileChannel.MapMode.READ_WRITE, 0, file.size())
                    .order(ByteOrder.nativeOrder())
                    .asFloatBuffer();
            List<Tensor> mappings = List.of(
                    map(file, shared, rows, 1024),
                    map(file, confined, rows, 1024),
                    Tensor.wrap(view, ElementType.F32, rows, 1024));
            file.truncate(file.size() / 2);
            for (Tensor mapped : mappings) {
                assertRefused(Reason.IO, () -> context.add(mapped, values), "it may have shrunk");
                assertThat(context.silu(mapped.slice(0, 0, rows / 2)).digest())
                        .isEqualTo(context.silu(values.slice(0, 0, rows / 2)).digest());
                assertRefused(Reason.IO, () -> context.into(mapped).convert(values, ElementType.F32), "shrunk");
            }
        }
    }

    @ParameterizedTest
    @MethodSource("compilers")
    void anOutputMayBeAnotherMappingOfAnInputsFile(Target target, @TempDir Path folder) throws IOException {
        Tensor values = Samples.random(1, 64, 64);
        try (Context context = Context.builder().target(target).build();
                Arena arena = Arena.ofShared();
                FileChannel file = holding(values, folder)) {
            Tensor input = map(file, arena, 64, 64);
            Tensor sum = context.into(map(file, arena, 64, 64)).add(input.transpose(0, 1), input);
            assertThat(sum.digest())
                    .isEqualTo(context.add(values.transpose(0, 1), values).digest());
        }
    }

    static List<Target> compilers() {
        return OperandMemoryTest.targets().stream()
                .filter(target -> target.name().matches("avx.*|jvm.*"))
                .toList();
    }

    @ParameterizedTest
    @MethodSource("compilers")
    void aFileIsReadAndWrittenWhereItIsMapped(Target target, @TempDir Path folder) throws IOException {
        Tensor values = Samples.random(1, 1024, 1024);
        Tensor ids = Tensor.copyOf(new int[] {1023, 7}, 2);
        RecordingSink trace = new RecordingSink();
        try (Context context = Context.builder().target(target).sink(trace).build();
                Arena arena = Arena.ofConfined();
                FileChannel file = holding(values, folder)) {
            Tensor mapped = map(file, arena, 1024, 1024);
            assertThat(context.embedding(mapped, ids).digest())
                    .isEqualTo(context.embedding(values, ids).digest());
            context.into(mapped).add(mapped, mapped);
            assertThat(trace.events(TraceEvent.Copy.class)).isEmpty();
            assertThat(Files.readAllBytes(folder.resolve("values")))
                    .isEqualTo(context.add(values, values).segment().toArray(ValueLayout.JAVA_BYTE));

            // The JVM still hears of the faults in its own code.
            file.truncate(0);
            assertRefused(Reason.IO, mapped::toFloatArray, "it may have shrunk");
        }
    }
}
