package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.compiler.x86.X86Backend;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScatterTest {
    private static final int BINS = 11;

    private final Axis i = Axis.dynamic("i");
    private final Axis bin = Axis.of("bin", BINS);
    private final Axis d = Axis.of("d", 21);
    private final Expr index = Input.i32("index", i).at(i);

    /** Some name no bin. */
    private static int[] indices(int count) {
        int[] indices = new SplittableRandom(count).ints(count, -2, BINS + 2).toArray();
        for (int at = 0; at < count; at += 17) {
            indices[at] = at % 2 == 0 ? Integer.MIN_VALUE : Integer.MAX_VALUE;
        }
        return indices;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 500})
    void floatsAreAddedInTheOrderOfTheirTerms(int count) {
        int[] indices = indices(count);
        float[] terms = AwkwardValues.floats(1, count * 21, 0);
        float[] expected = new float[BINS * 21];
        for (int at = 0; at < terms.length; at++) {
            if (indices[at / 21] >= 0 && indices[at / 21] < BINS) {
                expected[indices[at / 21] * 21 + at % 21] += terms[at];
            }
        }
        Algorithm sums = Algorithm.of(
                "y",
                List.of(bin, d),
                Reductions.scatterAdd(i, index, bin, Input.f32("x", i, d).at(i, d)));
        Call call = new Call(sums, List.of(Call.ints(indices), Call.floats(terms, count, 21)), BINS, 21);

        assertThat(call.interpretedFloats()).isEqualTo(expected);
        call.assertSameBitsWhenPlanned(Map.of("i", count));
        call.assertSameBits(
                call.loops().tile("bin", 4).reorder("bin_tile", "d", "i").parallel("bin_tile"));
        assertThatThrownBy(() -> call.loops().divide("i", 100))
                .hasMessageContainingAll("i is the axis of a scatter", "change the result");
    }

    @Test
    void aLongHistogramIsSharedAmongWorkers() {
        int[] indices = indices(150_000);
        int[] expected = new int[BINS];
        for (int at : indices) {
            if (at >= 0 && at < BINS) {
                expected[at]++;
            }
        }
        Algorithm counts = Algorithm.of("y", List.of(bin), Reductions.scatterAdd(i, index, bin, Expr.of(1)));
        Call call = new Call(counts, List.of(Call.ints(indices)), BINS);

        assertThat(call.interpretedInts()).isEqualTo(expected);
        assertThat(Planner.of(X86Backend.avx2())
                        .withWorkers(8)
                        .plan(counts, Map.of("i", 1 << 22))
                        .tasks())
                .isGreaterThanOrEqualTo(8);
        call.assertSameBitsWhenPlanned(Map.of("i", 1 << 22));
    }

    @Test
    void anyUpdateMayBeScatteredOverSeveralDimensions() {
        Axis y = Axis.of("y", 2);
        Axis x = Axis.of("x", 3);
        Axis a = Axis.of("a", 2);
        Axis b = Axis.of("b", 3);
        Expr digits = Reductions.scatter(
                List.of(y, x),
                List.of(x.mod(2), y.mul(2)),
                List.of(a, b),
                b.add(7),
                held -> held.mul(10).add(y.mul(3)).add(x));
        Call call = new Call(Algorithm.of("digits", List.of(a, b), digits), List.of(), 2, 3);

        assertThat(call.interpretedInts()).containsExactly(702, 8, 935, 71, 8, 94);
        call.assertSameBitsWhenPlanned(Map.of());
    }

    @Test
    void aTermCannotDependOnItsBin() {
        assertThatThrownBy(() -> Reductions.scatterAdd(i, index, bin, bin))
                .hasMessage("the term of a scatter cannot depend on bin, an axis of its bins");
        assertThatThrownBy(() -> Reductions.scatterAdd(i, index.toFloat(), bin, i))
                .hasMessageStartingWith("the index of a scatter into bin must be an integer");
    }

    @Test
    void outputsThatShareABinShareOnePass() {
        Axis two = Axis.of("two", 2);
        Expr count = Reductions.scatterAdd(i, index, two, Expr.of(1));
        Call call = new Call(Algorithm.of("y", List.of(i, two), count.mul(i)), List.of(Call.ints(1, 0, 1)), 3, 2);

        assertThat(call.loops().axes()).map(LoopAxis::name).containsExactly("y_bins.i", "y_bins.two", "i", "two");
        assertThat(call.interpretedInts()).containsExactly(0, 0, 1, 2, 2, 4);
        call.assertSameBitsWhenPlanned(Map.of("i", 100_000));
    }

    @Test
    void theBinsNeedAnAxisOfTheirOwn() {
        assertThatThrownBy(() -> Reductions.scatterAdd(i, index, i, i))
                .hasMessage("a scatter names the axis i twice: make a second axis with Axis.of(name, i.extent())");
    }
}
