package dev.isomer.tensor;

import static dev.isomer.tensor.GraphTest.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.TraceEvent;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ConvolutionTest {
    private static final Convolution SAME = Convolution.of(Window.of(3, 3).withPadding(1));

    private final Tensor x = random(2, 32, 14, 14);
    private final Tensor filters = random(48, 32 * 9);

    @Test
    void withNoWorkspaceItRunsDirectWithTheSameBitsAndSaysSo() {
        RecordingSink sink = new RecordingSink();
        try (Context free = Context.create();
                Context tight = Context.builder().workspaceBudget(0).sink(sink).build()) {
            Weights weights = free.pack(filters);
            assertThat(tight.convolve(x, weights, SAME).digest())
                    .isEqualTo(free.convolve(x, weights, SAME).digest());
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
                    .hasMessage("a window's stride must be from 1 to 65536, not 0");
        }
    }
}
