package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.x86.Isa;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Prefetching rows that a table chooses: here, weighted sums of some rows of a matrix. */
class PrefetchTest {
    private static final int ROWS = 50;
    private static final int SUMS = 3;
    private static final int WIDTH = 40;

    private final Axis m = Axis.of("m", SUMS);
    private final Axis j = Axis.dynamic("j");
    private final Axis d = Axis.of("d", WIDTH);
    private final Expr element =
            Input.f32("rows", Axis.dynamic("row"), d).at(Input.i32("ids", j).at(j), d);
    private final Expr weight = Input.f32("w", m, j).at(m, j);
    private final Algorithm sums =
            Algorithm.of("y", List.of(m, d), Range.of(j).fold(Expr.of(0f), sum -> Expr.fma(weight, element, sum)));

    private final LoopSchedule vectors = LoopSchedule.of(sums).tile("d", 16).vectorize("d_lane", 8);
    private final LoopSchedule beside = vectors.unroll("j", 2).prefetch("rows", "j", 5);
    private final LoopSchedule spread = vectors.tile("j", 8)
            .reorder("j_tile", "m", "d_tile", "d_lane", "j_lane")
            .prefetch("rows", "j_tile", 1);

    private static String listing(LoopSchedule loops) {
        return Lowering.lower((Nests) loops, Isa.AVX2).toString();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 8, 29})
    void lookingPastTheEndOfATableOfAnyIdsChangesNoBit(int count) {
        int[] ids = new SplittableRandom(count).ints(count, -2, ROWS + 2).toArray();
        Call call = new Call(
                sums,
                sums.inputs().stream()
                        .map(input -> switch (input.name()) {
                            case "ids" -> Call.ints(ids);
                            case "w" -> Call.random(1, ElementType.F32, SUMS, count);
                            default -> Call.random(2, ElementType.F32, ROWS, WIDTH);
                        })
                        .toList(),
                SUMS,
                WIDTH);

        call.assertSameBits(beside);
        call.assertSameBits(spread);
    }

    @Test
    void aLaterRowIsLookedUpInTheTableAndPrefetched() {
        assertThat(listing(beside)).containsPattern("later\\.\\d+ = I32 ids").contains("prefetch F32 rows");
        assertThat(listing(spread)).containsPattern("row\\.\\d+ = I32 ids").contains("prefetch F32 rows");
    }

    @Test
    void thePlannerPrefetchesTheRowsThatAFoldGathers() {
        Plan plan = Planner.of(Target.named("avx2")).plan(sums, Map.of("j", 500, "row", 100_000));

        assertThat(plan.loops().toString()).contains("prefetch rows");
    }
}
