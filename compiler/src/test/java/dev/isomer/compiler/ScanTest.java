package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.testing.AwkwardValues;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScanTest {
    private final Axis row = Axis.of("row", 19);
    private final Axis t = Axis.dynamic("t");
    private final Expr x = Input.f32("x", row, t).at(row, t);

    private Call call(Expr value, float[] terms) {
        return new Call(
                Algorithm.of("y", List.of(row, t), value),
                List.of(Call.floats(terms, 19, terms.length / 19)),
                19,
                terms.length / 19);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 300})
    void aSummedAreaTableIsTwoPrefixSums(int length) {
        float[] terms = AwkwardValues.floats(1, 19 * length, 0);
        float[] expected = new float[terms.length];
        float sum = 0;
        for (int i = 0; i < terms.length; i++) {
            sum = (i % length == 0 ? 0 : sum) + terms[i];
            expected[i] = (i < length ? 0 : expected[i - length]) + sum;
        }
        Stage along = Stage.of("along", List.of(row, t), Range.of(t).scan(0f, held -> held.add(x)));
        Call call = call(Range.of(row).scan(0f, held -> held.add(along.at(row, t))), terms);

        assertThat(call.interpretedFloats()).isEqualTo(expected);
        call.assertSameBitsWhenPlanned(Map.of("t", length));
        call.assertSameBits(call.loops().reorder("row", "t").vectorize("t", 16).computeAt("along", "row"));
    }

    @Test
    void aFilterCarriesSeveralValues() {
        float[] terms = AwkwardValues.floats(2, 19 * 40, 0);
        float[] expected = new float[terms.length];
        for (int i = 0; i < terms.length; i++) {
            expected[i] = terms[i] + (i % 40 < 1 ? 0 : expected[i - 1]) * 0.5f - (i % 40 < 2 ? 0 : expected[i - 2]);
        }
        List<Expr> past = Range.of(t)
                .scanAll(
                        List.of(Expr.of(0f), Expr.of(0f)),
                        held -> List.of(x.add(held.get(0).mul(0.5f)).sub(held.get(1)), held.get(0)));
        Call call = call(past.getFirst(), terms);

        assertThat(call.interpretedFloats()).isEqualTo(expected);
        call.assertSameBitsWhenPlanned(Map.of("t", 40));
        call.assertSameBits(call.loops()
                .tile("row", 8)
                .vectorize("row_lane", 8)
                .tile("t", 7)
                .reorder("t_tile", "row_tile"));
    }

    @Test
    void anIndexOutsideTheRangeLeavesTheValue() {
        Axis i = Axis.of("i", 8);
        Algorithm sums =
                Algorithm.of("y", List.of(i), Range.of(i, 1, 6).every(2).scan(100, held -> held.add(i)));

        assertThat(new Call(sums, List.of(), 8).interpretedInts())
                .containsExactly(100, 101, 101, 104, 104, 109, 109, 109);
    }

    @Test
    void itsAxisIsSequential() {
        LoopSchedule loops =
                LoopSchedule.of(Algorithm.of("y", List.of(row, t), Range.of(t).scan(0f, x::max)));

        assertThatThrownBy(() -> loops.parallel("t"))
                .hasMessageContainingAll(
                        "t is the axis of a scan, and dividing it", "Loops that can run in parallel: row.");
        assertThatThrownBy(() -> loops.divide("t", 8)).hasMessageContaining("t is the axis of a scan");
    }

    @Test
    void aScanThatWouldBeRepeatedIsRefused() {
        Expr sums = Range.of(t).scan(0f, x::add);

        assertThatThrownBy(() -> Stage.of("y", List.of(row), Reductions.sum(t, sums)))
                .hasMessage("y has a scan along t inside a fold: give it a stage of its own");
        assertThatThrownBy(() -> Stage.of("y", List.of(row, t), Range.of(row).scan(0f, sums::add)))
                .hasMessage("y has a scan along row and a scan along t: give each a stage of its own");
        assertThatThrownBy(() -> Range.of(t).scan(x, x::add))
                .hasMessage("the initial value of the scan along t cannot depend on t");
    }
}
