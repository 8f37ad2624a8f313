package dev.isomer.compiler;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.testing.AwkwardValues;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The interpreter is the oracle of every other test, so here it meets plain Java. */
class InterpreterTest {
    private final Axis i = Axis.dynamic("i");
    private final Input x = Input.f32("x", i);

    @Test
    void aDotProductFoldsBlocksOf256AndThenTheBlocks() {
        float[] a = AwkwardValues.floats(1, 700, 0);
        float[] b = AwkwardValues.floats(2, 700, 0);
        float total = 0;
        for (int first = 0; first < a.length; first += 256) {
            float partial = 0;
            for (int at = first; at < Math.min(first + 256, a.length); at++) {
                partial = Math.fma(a[at], b[at], partial);
            }
            total += partial;
        }
        Algorithm dot = Algorithm.of(
                "dot", List.of(), Reductions.dot(i, x.at(i), Input.f32("w", i).at(i)));
        Call call = new Call(dot, List.of(Call.floats(a, 700), Call.floats(b, 700)));
        assertThat(call.interpreted().toArray(JAVA_FLOAT)).containsExactly(total);
    }

    @Test
    void bordersRepeatTheEdgeOrGiveTheConstant() {
        float[] values = AwkwardValues.floats(3, 50);
        float[] expected = new float[50];
        for (int at = 0; at < 50; at++) {
            expected[at] = Math.max(values[Math.max(at - 2, 0)], at + 1 < 50 ? values[at + 1] : 7f);
        }
        Expr value = x.clampedAt(i.sub(2)).max(x.atOr(Expr.of(7f), i.add(1)));
        Call call = new Call(Algorithm.of("y", List.of(i), value), List.of(Call.floats(values, 50)), 50);
        assertThat(call.interpreted().toArray(JAVA_FLOAT)).isEqualTo(expected);
    }

    @Test
    void theUpdatesOfAFoldAllSeeTheStepBefore() {
        Axis n = Axis.of("n", 9);
        Axis k = Axis.of("k", 7);
        List<Expr> fibonacci = Range.of(k, Expr.of(-3), n)
                .foldAll(
                        List.of(Expr.of(0), Expr.of(1)),
                        pair -> List.of(pair.get(1), pair.get(0).add(pair.get(1))));
        Call call = new Call(Algorithm.of("y", List.of(n), fibonacci.getFirst()), List.of(), 9);
        assertThat(call.interpreted().toArray(JAVA_INT)).containsExactly(0, 1, 1, 2, 3, 5, 8, 13, 13);
    }

    @Test
    void integerDivisionRoundsDownAndGivesZeroForZero() {
        Expr quotient = Input.i32("a", i).at(i).div(Input.i32("b", i).at(i));
        Call call = new Call(
                Algorithm.of("y", List.of(i), quotient),
                List.of(Call.ints(7, -7, 7, 7, Integer.MIN_VALUE), Call.ints(2, 2, -2, 0, -1)),
                5);
        assertThat(call.interpreted().toArray(JAVA_INT)).containsExactly(3, -4, -4, 0, Integer.MIN_VALUE);
    }

    @Test
    void bf16RoundsTiesToEven() {
        float[] values = {0x1.01p0f, 0x1.03p0f, 0x1.0101p0f, -0f, Float.MAX_VALUE, Float.NaN};
        Algorithm narrow = Algorithm.of("y", Stage.of("y", List.of(i), x.at(i)).storedAs(ElementType.BF16));
        assertThat(new Call(narrow, List.of(Call.floats(values, 6)), 6)
                        .interpreted()
                        .toArray(JAVA_SHORT))
                .containsExactly(0x3f80, 0x3f82, 0x3f81, Short.MIN_VALUE, 0x7f80, 0x7fc0);
    }
}
