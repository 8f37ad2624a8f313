package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.compiler.x86.X86Backend;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DivideTest {
    private final Axis row = Axis.of("row", 3);
    private final Axis k = Axis.dynamic("k");
    private final Axis place = Axis.of("place", 3);
    private final Expr x = Input.f32("x", row, k).at(row, k);

    /** Few values, so that searches meet ties, with both zeros, an infinity, and in the last row NaNs. */
    private static Operand terms(int length) {
        float[] choices = {0f, -0f, -1.5f, 2.25f, 1e-3f, Float.NEGATIVE_INFINITY, Float.NaN};
        SplittableRandom random = new SplittableRandom(length);
        float[] values = new float[3 * length];
        for (int i = 0; i < values.length; i++) {
            values[i] = choices[random.nextInt(5 + i / length)];
        }
        return Call.floats(values, 3, length);
    }

    private Expr reduction(String kind) {
        Range all = Range.of(k);
        return switch (kind) {
            case "max" -> all.fold(Expr.of(-7f), most -> most.max(x)).toBits();
            case "min" ->
                Range.of(k, Expr.of(0), row.mul(40)).fold(Expr.of(1f), x::min).toBits();
            case "sum" -> all.fold(place.add(5), sum -> sum.add(x.toBits()));
            case "xor" -> all.fold(Expr.of(9), sum -> sum.xor(x.toBits().add(k)));
            case "argmin" -> Reductions.argmin(k, x);
            case "least integers" -> Reductions.topK(k, x.lt(Expr.of(-2f)).add(Integer.MIN_VALUE), 3, place);
            default -> Reductions.topK(k, x, 3, place);
        };
    }

    private Algorithm algorithm(Expr value) {
        return Algorithm.of("y", List.of(row, place), value);
    }

    @Test
    void theLongestAxisCanBeDivided() {
        Axis longest = Axis.of("k", Integer.MAX_VALUE);
        Expr most = Range.of(longest, 0, row.add(100)).fold(0, before -> before.max(longest));
        Call call = new Call(algorithm(most), List.of(), 3, 3);
        call.assertSameBits(call.loops().divide("k", 1 << 28).vectorize("k_partial.k_way", 16));
    }

    @ParameterizedTest
    @ValueSource(strings = {"max", "min", "sum", "xor", "argmin", "least integers", "topK"})
    void anExactFoldGivesTheSameBitsInPartsAndVectors(String kind) {
        Algorithm algorithm = algorithm(reduction(kind));
        LoopSchedule loops = LoopSchedule.of(algorithm)
                .divide("k", 100)
                .vectorize("k_partial.k_way", 16)
                .parallel("k_partial.k_part");
        for (int length : new int[] {0, 2, 333}) {
            new Call(algorithm, List.of(terms(length)), 3, 3).assertSameBits(loops);
        }
    }

    @Test
    void theBlocksOfADotRunInVectorsAndInParallelWithTheSameBits() {
        Algorithm algorithm = algorithm(Reductions.dot(k, x, x.add(1f)));
        LoopSchedule loops = LoopSchedule.of(algorithm)
                .divide("k_block", 1)
                .vectorize("k_block_partial.k_block", 16)
                .unroll("k_block_partial.k", 4)
                .parallel("k_block_partial.k_block");
        for (int length : new int[] {0, 255, 17 * 256 + 3}) {
            new Call(algorithm, List.of(Call.random(length, ElementType.F32, 3, length)), 3, 3).assertSameBits(loops);
        }
    }

    @Test
    void thePlannerSharesALongFoldAmongWorkers() {
        Planner planner = Planner.of(X86Backend.avx2()).withWorkers(8);
        for (Expr value : List.of(reduction("max"), reduction("topK"), Reductions.dot(k, x, x))) {
            Plan plan = planner.plan(algorithm(value), Map.of("k", 1 << 22));
            assertThat(plan.tasks()).isGreaterThanOrEqualTo(8);
            new Call(plan.algorithm(), List.of(terms(70_000)), 3, 3)
                    .assertSameBits(plan.loops(), Targets.underTest().subList(0, 1));
        }
    }

    @Test
    void aRefusalCallsAFoldWhatItIs() {
        assertThatThrownBy(() -> LoopSchedule.of(algorithm(reduction("max"))).vectorize("k", 8))
                .hasFieldOrPropertyWithValue("reason", Reason.ILLEGAL_STEP)
                .hasMessageContaining("k is the axis of a maximum, and one loop takes its terms in order.")
                .hasMessageContaining("Start with divide(\"k\", size)");
        Expr product = Range.of(k).fold(Expr.of(1f), x::mul);
        assertThatThrownBy(() -> LoopSchedule.of(algorithm(product)).parallel("k"))
                .hasMessageContaining("k is the axis of a fold, and dividing it could change the result.");
    }

    @Test
    void aFloatSumIsNotGroupedAnewAndNoStepIsDropped() {
        LoopSchedule sum = LoopSchedule.of(algorithm(Reductions.sum(k, x)));
        assertThatThrownBy(() -> sum.divide("k_block", 2))
                .hasFieldOrPropertyWithValue("reason", Reason.REORDERS_FLOAT_SUM);
        assertThatThrownBy(() -> sum.divide("k", 1)).hasFieldOrPropertyWithValue("reason", Reason.REORDERS_FLOAT_SUM);
        assertThatThrownBy(() -> sum.parallel("row").divide("k_block", 1))
                .hasMessageContaining("it would drop parallel(\"row\")");
    }

    @ParameterizedTest
    @ValueSource(strings = {"sum", "max"})
    void outputsThatShareAFoldShareItsPartsAndItsTotal(String kind) {
        Expr whole = kind.equals("sum") ? Reductions.sum(k, x) : Range.of(k).fold(-7f, x::max);
        Algorithm centred = Algorithm.of("y", List.of(row, k), x.sub(whole));
        Plan plan = Planner.of(X86Backend.avx2()).plan(centred, Map.of("k", 1 << 20));

        assertThat(plan.loops().axes()).anyMatch(loop -> loop.name().contains("_total."));
        assertThat(plan.loops().axes()).noneMatch(loop -> loop.name().matches(".*_total\\.k(_tile|_lane)*"));
        assertThat(plan.workspaceBytes()).isLessThan(1 << 20);
        for (int length : new int[] {0, 700}) {
            new Call(centred, List.of(Call.random(1, ElementType.F32, 3, length)), 3, length)
                    .assertSameBits(plan.loops());
        }
    }
}
