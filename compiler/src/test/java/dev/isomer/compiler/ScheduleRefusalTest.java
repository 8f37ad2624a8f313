package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.Reason;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class ScheduleRefusalTest {
    private final Axis m = Axis.dynamic("m");
    private final Axis n = Axis.of("n", 100);
    private final Axis k = Axis.of("k", 2048);
    private final Input x = Input.f32("x", m, k);
    private final Input w = Input.f32("w", n);
    private final LoopSchedule loops = over(List.of(m, n), Range.of(k).fold(w.at(n), sum -> sum.add(x.at(m, k))));

    private static LoopSchedule over(List<Axis> axes, Expr value) {
        return LoopSchedule.of(Algorithm.of("y", axes, value));
    }

    private static void assertRefused(ThrowingCallable step, Reason reason, String start) {
        assertThatThrownBy(step).hasFieldOrPropertyWithValue("reason", reason).hasMessageStartingWith(start);
    }

    @Test
    void aRefusalNamesTheStepPointsAtTheLoopAndOffersAWayOut() {
        assertThatThrownBy(() -> loops.parallel("k"))
                .hasFieldOrPropertyWithValue("reason", Reason.REORDERS_FLOAT_SUM)
                .hasMessage("""
                    parallel("k") is not allowed: k is the axis of a float sum, and dividing it would change the result.
                        for m
                          for n in 100
                            for k in 2048      <-- here
                    Loops that can run in parallel: m, n.""");
    }

    @Test
    void theLoopsOfAFloatSumStayInOrder() {
        assertRefused(
                () -> loops.tile("k", 8).reorder("k_lane", "k_tile"),
                Reason.REORDERS_FLOAT_SUM,
                "reorder(\"k_lane\", \"k_tile\") is not allowed: k_lane is the axis of a float sum, and moving it outside k_tile would change the result.");
    }

    @Test
    void aCutNeedsALoopAndAFactorThatFitsIt() {
        assertRefused(
                () -> loops.tile("q", 4),
                Reason.UNKNOWN_AXIS,
                "tile(\"q\", 4) is not allowed: there is no loop named q.");
        assertRefused(
                () -> loops.tile("n", 0), Reason.INVALID_FACTOR, "tile(\"n\", 0) is not allowed: the factor is 0.");
        assertRefused(
                () -> loops.split("n", 8),
                Reason.EXTENT_NOT_DIVISIBLE,
                "split(\"n\", 8) is not allowed: 8 does not divide 100, the extent of n.");
        assertRefused(
                () -> loops.split("m", 8),
                Reason.MISSING_EXTENT,
                "split(\"m\", 8) is not allowed: only a call can tell the extent of m.");
    }

    @Test
    void noStepIsDropped() {
        assertRefused(
                () -> loops.vectorize("n", 4).tile("n", 8),
                Reason.ILLEGAL_STEP,
                "tile(\"n\", 8) is not allowed: n is already vectorized, and cutting it would drop that step.");
    }

    @Test
    void aLayoutNamesADimensionThroughOneAxis() {
        LoopSchedule shadowed = over(List.of(n), Range.of(n).fold(Expr.of(0f), sum -> sum.add(w.at(n))));
        assertRefused(
                () -> shadowed.pack("w", "n_fold", "n"),
                Reason.ILLEGAL_STEP,
                "pack(\"w\", \"n_fold\", \"n\") is not allowed: n_fold and n run over the same dimension of w.");
    }

    @Test
    void aGatherAndItsIndexAreNotBothPackedForOneReader() {
        LoopSchedule gather = over(List.of(n), w.at(Input.i32("ids", n).at(n)));
        assertRefused(
                () -> gather.pack("w", "n").pack("ids", "n"),
                Reason.ILLEGAL_STEP,
                "pack(\"ids\", \"n\") is not allowed: y does not read ids.");
        assertRefused(
                () -> gather.pack("ids", "n").pack("w", "n"),
                Reason.ILLEGAL_STEP,
                "pack(\"w\", \"n\") is not allowed: nothing would read ids_packed any more.");
    }

    @Test
    void anIndexThatContainsAFoldIsNotPacked() {
        LoopSchedule gather = over(List.of(n), w.at(Range.of(k).fold(n, sum -> sum.add(k))));
        assertRefused(
                () -> gather.pack("w", "n"),
                Reason.ILLEGAL_STEP,
                "pack(\"w\", \"n\") is not allowed: the index of w contains a fold.");
    }
}
