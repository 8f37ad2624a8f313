package dev.isomer.compiler;

import static dev.isomer.compiler.ElementType.F32;

import java.util.List;
import org.junit.jupiter.api.Test;

/** Corners of lowering that only an unusual algorithm or schedule reaches. */
class RegressionTest {
    private final Axis i = Axis.of("i", 19);
    private final Axis j = Axis.of("j", 5);
    private final Axis k = Axis.of("k", 9);
    private final Input x = Input.f32("x", i);

    private Call overX(Expr value) {
        return new Call(Algorithm.of("y", List.of(i), value), List.of(Call.random(1, F32, 19)), 19);
    }

    @Test
    void aBoundThatDiffersByLaneAndByStepIsReadInEachStep() {
        Call call = overX(Range.of(k)
                .fold(x.at(i), outer -> Range.of(j, outer.toInt(), j.extent()).fold(outer, inner -> inner.add(0.25f))));
        call.assertSameBits(call.loops().tile("i", 16).vectorize("i_lane", 16));
    }

    @Test
    void aFoldThatIsTheSameInAllLanesMayLeaveTheTile() {
        Expr inner = Range.of(k).fold(Expr.of(1f), sum -> sum.add(k.toFloat()));
        Call call = overX(Range.of(j).fold(Expr.of(0f), sum -> sum.sub(inner)).add(x.at(i)));
        call.assertSameBits(
                call.loops().tile("i", 16).vectorize("i_lane", 16).tile("k", 4).reorder("k_tile", "i_tile", "i_lane"));
    }

    @Test
    void aStridedLoadIsPrefetchedInATileWhoseLanesOnlyACallCanCount() {
        Axis rows = Axis.dynamic("rows");
        Input table = Input.f32("table", rows, j);
        Call call = new Call(
                Algorithm.of("y", List.of(rows, j), table.at(rows, j)), List.of(Call.random(1, F32, 3, 5)), 3, 5);
        call.assertSameBits(call.loops()
                .pack("table", "j", "rows")
                .computeAt("table_packed", "j")
                .prefetch("table", "table_packed.rows", 1));
        call.assertSameBits(call.loops()
                .pack("table", "j", "rows")
                .computeAt("table_packed", "rows")
                .prefetch("table", "table_packed.rows", 1));
    }

    @Test
    void anIndexIsPackedThroughTheCopyOfItsGather() {
        Input ids = Input.i32("ids", j);
        Call call = new Call(
                Algorithm.of("y", List.of(j), x.at(ids.at(j))),
                List.of(Call.ints(4, 18, -1, 99, 0), Call.random(1, F32, 19)),
                5);
        call.assertSameBits(
                call.loops().pack("x", "j").pack("ids", "x_packed.j").computeAt("x_packed", "j"));
    }
}
