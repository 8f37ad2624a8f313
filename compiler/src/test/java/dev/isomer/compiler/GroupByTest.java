package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.testing.Targets;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Each row takes the one of several matrices that its id names, through a stage that doubles it. */
class GroupByTest {
    private static final int MATRICES = 6;
    private static final int ROWS = 53;

    private final Axis m = Axis.dynamic("m");
    private final Axis n = Axis.of("n", 37);
    private final Axis k = Axis.of("k", 9);
    private final Axis e = Axis.of("e", MATRICES);
    private final Stage doubled = Stage.of(
            "doubled", List.of(e, k, n), Input.f32("w", e, k, n).at(e, k, n).mul(2));
    private final Algorithm product = Algorithm.of(
            "y",
            List.of(m, n),
            Reductions.dot(
                    k,
                    Input.f32("x", m, k).at(m, k),
                    doubled.at(Input.i32("ids", m).inRuns(MATRICES).at(m), k, n)));

    private final LoopSchedule tiled = LoopSchedule.of(product)
            .tile("m", 20)
            .tile("n", 16)
            .reorder("n_tile", "m_tile", "m_lane", "n_lane")
            .unroll("m_lane", 4)
            .vectorize("n_lane", 8);

    private Call call(int... ids) {
        return new Call(
                product,
                product.inputs().stream()
                        .map(input -> switch (input.name()) {
                            case "ids" -> Call.ints(ids);
                            case "x" -> Call.random(1, ElementType.F32, ids.length, 9);
                            default -> Call.random(2, ElementType.F32, MATRICES, 9, 37);
                        })
                        .toList(),
                ids.length,
                37);
    }

    private static IntStream ids(int from, int to) {
        return new SplittableRandom(to).ints(ROWS, from, to);
    }

    @Test
    void noIdsChangeABitWhetherSortedScatteredOrOutOfRange() {
        List<LoopSchedule> schedules = List.of(
                tiled.parallel("m_tile").groupBy("ids", "m_tile").computeAt("doubled", "m_tile"),
                tiled.reorder("m_tile", "n_tile").groupBy("ids", "m_tile").computeAt("doubled", "n_tile"),
                tiled.groupBy("ids", "n_tile").computeAt("doubled", "n_tile").prefetch("w", "n_tile", 1));
        for (LoopSchedule loops : schedules) {
            call(ids(0, MATRICES).sorted().toArray()).assertSameBits(loops);
            call(ids(-2, MATRICES + 2).toArray()).assertSameBits(loops);
            call(Integer.MIN_VALUE, Integer.MAX_VALUE, Integer.MAX_VALUE).assertSameBits(loops);
        }
    }

    @Test
    void aFoldOverTheGroupedAxisStillReadsEveryId() {
        Input ids = Input.i32("ids", m);
        Algorithm sums = Algorithm.of("y", List.of(m), ids.at(m).add(Reductions.sum(m, ids.at(m))));
        new Call(sums, List.of(Call.ints(1, 1, 2, 5, 5)), 5)
                .assertSameBits(LoopSchedule.of(sums).tile("m", 4).groupBy("ids", "m_tile"));
    }

    @Test
    void thePlannerGroupsRowsOnlyWhereTheyShareAMatrix() {
        call(ids(0, MATRICES).sorted().toArray()).assertSameBitsWhenPlanned(Map.of("m", ROWS));
        Backend target = Targets.underTest().getFirst();
        assertThat(Planner.of(target).plan(product, Map.of("m", 200)).loops().toString())
                .contains("in runs of ids");
        assertThat(Planner.of(target).plan(product, Map.of("m", 2)).loops().toString())
                .doesNotContain("in runs of");
    }

    @Test
    void aGroupedLoopMustHoldNeighbouringRowsAndNoParallelLoop() {
        assertThatThrownBy(() -> tiled.groupBy("x", "m_tile"))
                .hasMessageContaining("y would be grouped by x without reading it as a vector of integers");
        assertThatThrownBy(() -> tiled.groupBy("ids", "m_lane"))
                .hasMessageContaining("an iteration of m_lane would not hold neighbouring indices of m");
        assertThatThrownBy(() -> tiled.groupBy("ids", "n_tile").parallel("m_tile"))
                .hasMessageContaining("the runs of ids would hold a parallel loop");
        assertThatThrownBy(() -> tiled.groupBy("ids", "m_tile").tile("m_tile", 2))
                .hasMessageContaining("m_tile is already grouped");
    }
}
