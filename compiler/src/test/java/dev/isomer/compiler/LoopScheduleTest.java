package dev.isomer.compiler;

import static dev.isomer.compiler.GridAxis.BLOCK_X;
import static dev.isomer.compiler.GridAxis.BLOCK_Y;
import static dev.isomer.compiler.GridAxis.BLOCK_Z;
import static dev.isomer.compiler.GridAxis.THREAD_X;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.LaunchSizes.Extents;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class LoopScheduleTest {
    private static void assertRefused(ThrowingCallable step, Reason reason, String part) {
        assertThatThrownBy(step).hasFieldOrPropertyWithValue("reason", reason).hasMessageContaining(part);
    }

    private static LoopSchedule over(long extent) {
        return LoopSchedule.over(Axis.of("i", extent));
    }

    private static LoopSchedule tiledAndBound(LoopSchedule loops, long factor) {
        return loops.tile("i", factor).bind("i_tile", BLOCK_X).bind("i_lane", THREAD_X);
    }

    private static LaunchSizes sizes(int grid, int block) {
        return new LaunchSizes(new Extents(grid, 1, 1), new Extents(block, 1, 1));
    }

    @Test
    void aLaunchCountsBoundLoopsAndTheirVectors() {
        assertThat(over(1024)
                        .split("i", 256)
                        .bind("i_outer", BLOCK_X)
                        .bind("i_inner", THREAD_X)
                        .launch(Map.of()))
                .isEqualTo(sizes(4, 256));
        assertThat(tiledAndBound(over(10), 4).launch(Map.of())).isEqualTo(sizes(3, 4));
        assertThat(tiledAndBound(over(32), 16).vectorize("i_lane", 4).launch(Map.of()))
                .isEqualTo(sizes(2, 4));
        assertThat(over(32).launch(Map.of())).isEqualTo(sizes(1, 1));
    }

    @Test
    void aLaunchTakesTheExtentsThatOnlyACallCanTell() {
        LoopSchedule loops = tiledAndBound(LoopSchedule.over(Axis.dynamic("i")), 4);
        assertThat(loops.launch(Map.of("i", 10))).isEqualTo(sizes(3, 4));
        assertThat(loops.snapshot().launch(Map.of("i", 0))).isEqualTo(sizes(0, 4));
        assertRefused(() -> loops.launch(Map.of()), Reason.MISSING_EXTENT, "Give the extent of i.");
        assertRefused(() -> loops.launch(Map.of("j", 1)), Reason.UNKNOWN_AXIS, "there is no axis named j");
        assertRefused(() -> loops.launch(Map.of("i", -1)), Reason.INVALID_INPUT, "i cannot have the extent -1");
        assertRefused(() -> over(8).launch(Map.of("i", 9)), Reason.INVALID_INPUT, "It was declared with 8.");
        assertRefused(() -> loops.launch(Map.of("i", 1L << 40)), Reason.LAUNCH_OVERFLOW, "BLOCK_X would have the size");
    }

    @Test
    void theThreadsOfALaunchMustBeCountable() {
        int most = Integer.MAX_VALUE;
        LoopSchedule loops = LoopSchedule.over(Axis.of("a", most), Axis.of("b", most), Axis.of("c", most))
                .bind("a", BLOCK_X)
                .bind("b", BLOCK_Y)
                .bind("c", BLOCK_Z);
        assertRefused(() -> loops.launch(Map.of()), Reason.LAUNCH_OVERFLOW, "more than 2^63");
    }

    @Test
    void aTargetAndALoopAreBoundOnceAndABoundLoopIsNotCut() {
        LoopSchedule loops = over(64).split("i", 8).bind("i_outer", BLOCK_X);
        assertThatThrownBy(() -> loops.bind("i_inner", BLOCK_X))
                .hasFieldOrPropertyWithValue("reason", Reason.BIND_TARGET_IN_USE)
                .hasMessage("""
                        bind("i_inner", BLOCK_X) is not allowed: i_outer is already bound to BLOCK_X.
                            parallel i_outer in 8, bound to BLOCK_X      <-- here
                              for i_inner in 8
                        Bind each target once.""");
        assertRefused(() -> loops.bind("i_outer", BLOCK_Y), Reason.ILLEGAL_STEP, "already bound to BLOCK_X");
        assertRefused(() -> loops.split("i_outer", 2), Reason.ILLEGAL_STEP, "already bound to BLOCK_X, and cutting");
        assertThat(loops.steps()).hasToString("[split(\"i\", 8), bind(\"i_outer\", BLOCK_X)]");
    }

    @Test
    void anAxisKeepsItsIdUntilItIsCut() {
        LoopSchedule before = LoopSchedule.over(Axis.dynamic("m"), Axis.of("n", 64));
        LoopSchedule after = before.tile("n", 16)
                .reorder("n_tile", "m")
                .vectorize("n_lane", 8)
                .unroll("m", 6)
                .bind("n_tile", BLOCK_X);
        assertThat(before.axes()).map(LoopAxis::id).containsExactly(0, 1);
        assertThat(after.axes()).map(LoopAxis::id).containsExactly(2, 0, 3);
        assertThat(after.axes())
                .hasToString("[n_tile in 4, bound to BLOCK_X, m, unrolled by 6, n_lane in 16, vectors of 8]");
        assertThat(after.axes().get(1).extent()).isEmpty();
        assertThat(after.axes().get(1).unroll()).hasValue(6);
        assertThat(after.axes().get(2).width()).hasValue(8);
        assertThat(after.axes().getFirst().binding()).hasValue(BLOCK_X);
    }

    @Test
    void exactlyALimitPassesAndOneMoreIsRefused() {
        LoopLimits used = LoopSchedule.over(Axis.of("é", 64))
                .tile("é", 8)
                .tile("é_lane", 2)
                .usage();
        assertThat(used).hasToString("3 axes, 2 steps, 31 name bytes, 5 axis ids");
        UnaryOperator<LoopLimits> build = limits -> LoopSchedule.over(List.of(Axis.of("é", 64)), limits)
                .tile("é", 8)
                .tile("é_lane", 2)
                .usage();
        assertThat(build.apply(used)).isEqualTo(used);
        assertRefused(() -> build.apply(used.withAxes(2)), Reason.TOO_MANY_AXES, "3 axes, and its limit is 2");
        assertRefused(() -> build.apply(used.withSteps(1)), Reason.TOO_MANY_STEPS, "2 steps, and its limit is 1");
        assertRefused(() -> build.apply(used.withNameBytes(30)), Reason.NAMES_TOO_LONG, "31 bytes of names");
        assertRefused(() -> build.apply(used.withAxisIds(4)), Reason.TOO_MANY_AXIS_IDS, "5 axis ids");
        assertRefused(() -> build.apply(used.withAxes(0)), Reason.TOO_MANY_AXES, "1 axes, and its limit is 0");
        assertThat(over(1).limits()).hasToString("64 axes, 256 steps, 16384 name bytes, 512 axis ids");
    }

    @Test
    void declaredAxesScheduleAnyKernelThatHasThem() {
        Axis m = Axis.dynamic("m");
        Axis n = Axis.of("n", 40);
        Axis k = Axis.of("k", 300);
        Algorithm product = Algorithm.of(
                "y",
                List.of(m, n),
                Reductions.dot(
                        k, Input.f32("x", m, k).at(m, k), Input.f32("w", n, k).at(n, k)));
        Call call = new Call(
                product,
                List.of(Call.random(1, ElementType.F32, 5, 300), Call.random(2, ElementType.F32, 40, 300)),
                5,
                40);
        LoopSchedule loops = LoopSchedule.over(Axis.dynamic("m"), Axis.of("n", 40), Axis.dynamic("k"));
        call.assertSameBits(loops.tile("n", 16)
                .reorder("n_tile", "m")
                .bind("n_tile", BLOCK_X)
                .bind("n_lane", THREAD_X)
                .vectorize("n_lane", 8)
                .pack("w", "n_tile", "k", "n_lane")
                .computeAt("w_packed", "n_tile"));

        assertRefused(
                () -> call.run(loops.bind("k", THREAD_X), Targets.reference()),
                Reason.REORDERS_FLOAT_SUM,
                "k is the axis of a float sum");
        assertRefused(() -> call.run(over(4), Targets.reference()), Reason.UNKNOWN_AXIS, "has no loop i in 4");
        assertRefused(
                () -> call.run(LoopSchedule.over(Axis.of("n", 41)), Targets.reference()),
                Reason.UNKNOWN_AXIS,
                "has no loop n in 41");
    }
}
