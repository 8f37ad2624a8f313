package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Ops that are written out in parts are replaced only in a graph that asks for it. */
class PatternsTest {
    @AutoClose
    private final Context context = Context.create();

    private static Tensor seeded(long... shape) {
        SplittableRandom random = new SplittableRandom(Arrays.hashCode(shape));
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
        for (int i = 0; i < values.length; i++) {
            values[i] = random.nextFloat(-2, 2);
        }
        return Tensor.copyOf(values, shape);
    }

    private static Tensor number(double value) {
        return Tensor.copyOf(new float[] {(float) value});
    }

    private void assertReplacedOnlyIfAsked(
            BiFunction<Ops, Tensor, Tensor> parts, BiFunction<Ops, Tensor, Tensor> whole) {
        Tensor x = seeded(2, 2, 21, 40);
        assertThat(parts.apply(context, x).digest())
                .isNotEqualTo(whole.apply(context, x).digest());
        for (boolean asked : new boolean[] {false, true}) {
            Graph.Builder builder = Graph.builder("parts")
                    .input("x", ElementType.F32, Dim.named("batch"), Dim.of(2), Dim.named("length"), Dim.of(40));
            Graph graph = (asked ? builder.rewritePatterns() : builder)
                    .define(g -> g.output("y", parts.apply(g, g.input("x"))));
            try (Program program = context.compile(graph)) {
                assertThat(program.run(Map.of("x", x)).get("y").digest())
                        .isEqualTo((asked ? whole : parts).apply(context, x).digest());
            }
        }
    }

    @Test
    void geluIsReplaced() {
        assertReplacedOnlyIfAsked(
                (ops, x) -> ops.multiply(
                        ops.multiply(number(0.5), x),
                        ops.add(number(1), ops.erf(ops.multiply(x, number(Math.sqrt(0.5)))))),
                Ops::gelu);
    }

    @Test
    void layerNormIsReplaced() {
        Tensor weight = seeded(40);
        assertReplacedOnlyIfAsked(
                (ops, x) -> {
                    Tensor centred = ops.subtract(x, ops.mean(x, true, -1));
                    Tensor variance = ops.mean(ops.multiply(centred, centred), true, -1);
                    return ops.add(
                            weight,
                            ops.multiply(weight, ops.divide(centred, ops.sqrt(ops.add(variance, number(0.01))))));
                },
                (ops, x) -> ops.layerNorm(x, weight, weight, 0.01f));
    }

    @Test
    void attentionIsReplacedWithAChosenMaskAndAnAddedOne() {
        Tensor bias = seeded(21, 21);
        Tensor hidden = context.greater(bias, number(1));
        Tensor mask = context.add(context.where(hidden, number(-1e35), number(0)), bias);
        assertReplacedOnlyIfAsked(
                (ops, x) -> {
                    Tensor scores = ops.divide(ops.matmul(x, x.transpose(2, 3)), number(32));
                    return ops.matmul(ops.softmax(ops.add(ops.where(hidden, number(-1e35), scores), bias)), x);
                },
                (ops, x) -> ops.attention(
                        x, x, x, Attention.plain().withScale(1f / 32).withMask(mask)));
    }
}
