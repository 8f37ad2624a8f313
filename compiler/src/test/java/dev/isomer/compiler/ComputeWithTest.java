package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.x86.X86Backend;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ComputeWithTest {
    private final Axis row = Axis.of("row", 37);
    private final Axis k = Axis.of("k", 300);
    private final Expr x = Input.f32("x", row, k).at(row, k);
    private final List<Expr> moments = Range.of(k)
            .foldAll(
                    List.of(Expr.of(0f), Expr.of(0f)),
                    sums -> List.of(sums.get(0).add(x), Expr.fma(x, x, sums.get(1))));
    private final Stage sum = Stage.of("sum", List.of(row), moments.get(0));
    private final Stage squares = Stage.of("squares", List.of(row), moments.get(1));

    @Test
    void thePlannerRunsAFoldOnceForAllItsOutputs() {
        Plan plan = Planner.of(X86Backend.avx2()).plan(Algorithm.of("moments", sum, squares), Map.of());

        assertThat(plan.loops().toString()).startsWith("compute sum, squares\n").containsOnlyOnce("for k");
    }

    @Test
    void aStageBetweenTheTwoWaitsForBoth() {
        Stage mean = Stage.of("mean", List.of(row), sum.at(row).div(300));
        Algorithm variance =
                Algorithm.of("y", List.of(row), mean.at(row).mul(sum.at(row)).sub(squares.at(row)));
        Call call = new Call(variance, List.of(Call.random(1, ElementType.F32, 37, 300)), 37);
        LoopSchedule loops = call.loops().computeWith("squares", "sum");

        assertThat(loops.toString()).containsSubsequence("compute squares, sum", "compute mean");
        assertThat(loops.snapshot().applyTo(variance)).hasToString(loops.toString());
        call.assertSameBits(
                loops.tile("sum.row", 16).vectorize("sum.row_lane", 16).parallel("sum.row_tile"));
        assertThatThrownBy(() -> loops.computeWith("mean", "sum")).hasMessageContaining("mean needs sum");
        assertThatThrownBy(() -> loops.computeAt("squares", "row"))
                .hasMessageContaining("squares shares its loops with another stage");
    }

    @Test
    void theStagesMustHaveTheSameAxesAndNoSteps() {
        LoopSchedule loops = LoopSchedule.of(Algorithm.of("all", sum, squares, Stage.of("copy", List.of(row, k), x)));

        assertThatThrownBy(() -> loops.computeWith("sum", "copy"))
                .hasMessageContaining("sum and copy have different axes");
        assertThatThrownBy(() -> loops.parallel("sum.row").computeWith("sum", "squares"))
                .hasMessageContaining("it would drop parallel(\"sum.row\")");
    }
}
