package dev.isomer.tensor;

import static dev.isomer.tensor.Convolution.Activation.RELU;
import static dev.isomer.tensor.GraphTest.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.TraceEvent;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConvolutionTest {
    private static final Convolution SAME = Convolution.of(Window.of(3, 3).withPadding(1));

    private final Tensor x = random(2, 32, 14, 14);
    private final Tensor filters = random(48, 32 * 9);

    @Test
    void withNoWorkspaceItRunsDirectWithTheSameBitsAndSaysSo() {
        RecordingSink sink = new RecordingSink();
        try (Context free = Context.create();
                Context tight = Context.builder().workspaceBudget(0).sink(sink).build()) {
            // Which layer gains from a workspace depends on the machine's vectors and caches.
            for (int channels : new int[] {16, 32}) {
                Tensor image = random(2, channels, 14, 14);
                Weights weights = free.pack(random(48, channels * 9L));
                assertThat(tight.convolve(image, weights, SAME).digest())
                        .isEqualTo(free.convolve(image, weights, SAME).digest());
            }
            assertThat(sink.events(TraceEvent.Downgrade.class))
                    .map(TraceEvent.Downgrade::effective)
                    .contains("a direct one");
        }
    }

    @Test
    void itTakesThreeHints() {
        try (Context context = Context.create()) {
            Weights weights = context.pack(filters);
            Graph graph = Graph.builder("layer")
                    .input("x", ElementType.F32, Dim.of(2), Dim.of(32), Dim.of(14), Dim.of(14))
                    .define(g -> g.output("y", g.convolve(g.input("x"), weights, SAME)));
            for (String dimension : List.of("batch", "out_channels", "positions")) {
                Program program = context.compile(graph, Hints.none().parallel("convolve", dimension));
                assertThat(program.diagnostics()).isEmpty();
                assertThat(program.run(Map.of("x", x)).get("y").digest())
                        .isEqualTo(context.convolve(x, weights, SAME).digest());
            }
        }
    }

    /** Inside a graph the channels are last, and on a context they are first. */
    @ParameterizedTest
    @CsvSource({
        "32, 33, 3, 1, 1",
        "136, 136, 3, 1, 1",
        "100, 9, 3, 2, 1",
        "263, 17, 1, 1, 1",
        "20, 17, 1, 2, 1",
        "19, 19, 3, 1, 19",
        "6, 18, 3, 1, 2",
        "3, 2, 3, 1, 1"
    })
    void oneGraphServesEveryBatchWithTheBitsOfACallWhateverHoldsTheFilters(
            int channels, int outputs, int size, int stride, int groups) {
        Tensor stored = random(outputs, channels / groups, size, size);
        Convolution plain = Convolution.of(
                        Window.of(size, size).withStride(stride).withPadding(size / 2))
                .withGroups(groups)
                .withBias(random(outputs));
        try (Context context = Context.create()) {
            Weights packed = context.packFilters(stored, plain, Arena.ofAuto());
            Weights matrix = context.pack(stored.reshape(outputs, -1));
            int[] traces = {0};
            Graph graph = Graph.builder("layer")
                    .input("x", ElementType.F32, Dim.named("batch"), Dim.of(channels), Dim.of(5), Dim.of(6))
                    .define(g -> {
                        traces[0]++;
                        Tensor first = g.convolve(g.input("x"), packed, plain);
                        Tensor y = g.convolve(
                                g.input("x"), stored, plain.withResidual(first).withActivation(RELU));
                        g.output("y", y.transpose(2, 3));
                    });
            Program program = context.compile(graph);
            for (int batch : new int[] {2, 3}) {
                Tensor images = random(batch, channels, 5, 6);
                Convolution layer = plain.withResidual(context.convolve(images, stored, plain))
                        .withActivation(RELU);
                assertThat(program.run(Map.of("x", images)).get("y").digest())
                        .isEqualTo(context.convolve(images, matrix, layer)
                                .transpose(2, 3)
                                .digest());
            }
            assertThat(traces[0]).isOne();
        }
    }

    /** An image of one row has its padding and its gaps written out, and its length compiled in. */
    @ParameterizedTest
    @CsvSource({
        "false, 100, 9, 3, 1, 1, 1",
        "false, 5, 2, 3, 2, 3, 1",
        "false, 6, 6, 3, 1, 2, 6",
        "true, 64, 9, 8, 4, 1, 1",
        "true, 22, 1, 19, 5, 1, 1",
        "true, 6, 6, 3, 2, 1, 6"
    })
    void onePlanAndItsKernelsServeLinesOfManyLengthsWithTheBitsOfAnImage(
            boolean transposed, int channels, int outputs, int size, int stride, int dilation, int groups) {
        Tensor stored =
                transposed ? random(channels, outputs / groups, size) : random(outputs, channels / groups, size);
        Window line = Window.of(size).withStride(stride).withDilation(dilation).withPadding(2);
        Window row = Window.of(1, size)
                .withStride(1, stride)
                .withDilation(1, dilation)
                .withPadding(0, 2);
        Convolution along = (transposed ? Convolution.transposed(line) : Convolution.of(line)).withGroups(groups);
        Convolution across = (transposed ? Convolution.transposed(row) : Convolution.of(row)).withGroups(groups);
        Tensor bias = random(outputs);
        RecordingSink sink = new RecordingSink();
        try (Context context = Context.builder().sink(sink).build();
                Context other = Context.create()) {
            Program program = context.compile(Graph.builder("layer")
                    .input("x", ElementType.F32, Dim.of(2), Dim.named("length"), Dim.of(channels))
                    .define(g ->
                            g.output("y", g.convolve(g.input("x").transpose(1, 2), stored, along.withBias(bias)))));
            program.run(Map.of("x", random(2, 18, channels)));
            int compiled = sink.events(TraceEvent.Compilation.class).size();
            Tensor rows = random(2, 19, channels);
            Tensor planes = Tensor.copyOf(rows.transpose(1, 2));
            String expected = other.convolve(planes.unsqueeze(2), stored.unsqueeze(2), across.withBias(bias))
                    .squeeze(2)
                    .digest();
            assertThat(program.run(Map.of("x", rows)).get("y").digest()).isEqualTo(expected);
            assertThat(other.convolve(planes, stored, along.withBias(bias)).digest())
                    .isEqualTo(expected);
            assertThat(sink.events(TraceEvent.Planning.class)).hasSize(1);
            assertThat(sink.events(TraceEvent.Compilation.class)).hasSize(compiled);
        }
    }

    @Test
    void aMatrixIsRearrangedOnceAndThatCopyIsCountedUntilItCloses() {
        try (Context context = Context.create()) {
            Weights weights = context.pack(filters);
            long matrix = context.memoryInUse();
            context.convolve(x, weights, SAME);
            context.convolve(x, weights, SAME.withActivation(RELU));
            // Winograd's filters have 6 × 6 points for 3 × 3 taps.
            assertThat(context.memoryInUse()).isEqualTo(matrix + 4 * matrix);
            weights.close();
            assertThat(context.memoryInUse()).isZero();
        }
    }

    @Test
    void packedFiltersServeOnlyTheirOwnConvolution() {
        try (Context context = Context.create()) {
            Weights weights = context.packFilters(filters.reshape(48, 32, 3, 3), SAME);
            assertThatThrownBy(() -> context.convolve(
                            x, weights, Convolution.of(Window.of(3, 3).withStride(2))))
                    .hasMessageContaining("F32[48, 32, 3, 3] were packed for another convolution");
            assertThatThrownBy(() -> context.linear(random(1, 288), weights))
                    .hasMessageContaining("serve only convolve");
        }
    }

    @Test
    void shapesThatDoNotFitAreNamed() {
        try (Context context = Context.create()) {
            Weights weights = context.pack(filters);
            assertThatThrownBy(() -> context.convolve(x, weights, SAME.withGroups(2)))
                    .hasMessageContainingAll("F32[2, 32, 14, 14]", "F32[48, 288]");
            assertThatThrownBy(() -> context.convolve(x, weights, SAME.withBias(random(47))))
                    .hasMessageContainingAll("[48]", "F32[47]");
            assertThatThrownBy(() -> context.maxPool(x, Window.of(15, 1)))
                    .hasMessageContaining("is larger than F32[2, 32, 14, 14]");
            assertThatThrownBy(() -> context.maxPool(x, Window.of(2)))
                    .hasMessageContaining("[batch, channels, length]");
            assertThatThrownBy(() -> Window.of(3).withStride(0))
                    .hasMessage("a window's stride must be from 1 to 1048576, not 0");
        }
    }
}
