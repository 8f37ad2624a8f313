package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.ElementType;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What the op harness does not reach of the elementwise ops: 64 bits, refusals, and sizes as values. */
class VocabularyTest {
    @AutoClose
    private final Context context = Context.create();

    @Test
    void integersOf64BitsAreExactAndWrap() {
        Tensor x = Tensor.wrap(new long[] {3, -3, 1L << 32, -1}, 4);
        Tensor y = Tensor.wrap(new long[] {39, 41, 1, Long.MIN_VALUE + 1}, 4);
        assertThat(context.power(x, y).toLongArray())
                .containsExactly(
                        BigInteger.valueOf(3).pow(39).longValue(),
                        BigInteger.valueOf(-3).pow(41).longValue(),
                        1L << 32,
                        -1);
        assertThat(context.where(x, context.sign(y), x).toLongArray()).containsExactly(1, 1, 1, -1);
        assertThat(context.less(y, x).toIntArray()).containsExactly(0, 0, 1, 1);
        assertThat(context.bitwiseNot(x).toLongArray()).containsExactly(~3, ~-3, ~(1L << 32), 0);
    }

    @Test
    void doublesKeepTheirWidth() {
        Tensor x = Tensor.wrap(new double[] {0.1}, 1);
        assertThat(context.sigmoid(x).toDoubleArray()[0]).isCloseTo(1 / (1 + Math.exp(-0.1)), within(1e-15));
        assertThat(context.tan(x).toDoubleArray()[0]).isCloseTo(Math.tan(0.1), within(1e-16));
        assertThat(context.reciprocal(context.relu(x)).toDoubleArray()).containsExactly(1 / 0.1);
    }

    @Test
    void operandsOfTheWrongKindAreNamed() {
        Tensor floats = Tensor.zeros(ElementType.F32, 2);
        Tensor integers = Tensor.zeros(ElementType.I32, 2);
        assertThatThrownBy(() -> context.exp(integers)).hasMessage("exp takes float tensors, not I32[2]");
        assertThatThrownBy(() -> context.bitwiseOr(floats, floats))
                .hasMessage("bitwiseOr takes integer tensors, not F32[2]");
        assertThatThrownBy(() -> context.where(integers, floats, integers)).hasMessageContaining("F32[2] and I32[2]");
        assertThatThrownBy(() -> context.erf(Tensor.zeros(ElementType.F64, 2))).hasMessageContaining("up to 32 bits");
    }

    @Test
    void dimensionsOfExtentOneComeAndGoAsInNumPy() {
        Tensor x = Tensor.zeros(ElementType.F32, 2, 3).unsqueeze(-1, 0, 2);
        assertThat(x.shape()).containsExactly(1, 2, 1, 3, 1);
        assertThat(x.squeeze().shape()).containsExactly(2, 3);
        assertThat(x.squeeze(-3).shape()).containsExactly(1, 2, 3, 1);
        assertThatThrownBy(() -> x.squeeze(1))
                .hasMessage("dimension 1 of F32[1, 2, 1, 3, 1] does not have the extent 1");
        assertThatThrownBy(() -> x.unsqueeze(0, -7)).hasMessage("[0, -7] does not name different dimensions among 7");
    }

    @Test
    void aRunFailsOnlyWhileItsCheckDoes() {
        Graph graph = Graph.builder("share")
                .input("x", ElementType.I64, Dim.named("n"))
                .define(g -> {
                    Tensor x = g.input("x");
                    g.output(
                            "y",
                            g.divide(g.vectorOf(List.of(x.dim(0).times(6))), g.checked(x, x, "a share of nothing")));
                });
        try (Program program = context.compile(graph)) {
            assertThatThrownBy(() -> program.run(Map.of("x", Tensor.wrap(new long[] {1, 0}, 2))))
                    .hasMessageContaining("a share of nothing");
            assertThat(program.run(Map.of("x", Tensor.wrap(new long[] {1, 2, 3}, 3)))
                            .get("y")
                            .toIntArray())
                    .containsExactly(18, 9, 6);
        }
    }
}
