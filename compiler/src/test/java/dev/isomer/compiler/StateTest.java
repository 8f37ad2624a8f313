package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.compiler.x86.X86Backend;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StateTest {
    private static final int HEADS = 3;
    private static final int SIZE = 20;

    private final Axis t = Axis.dynamic("t");
    private final Axis h = Axis.of("h", HEADS);
    private final Axis i = Axis.of("i", SIZE);
    private final Axis j = Axis.of("j", SIZE);
    private final Input x = Input.f32("x", t, h, i);

    /** The delta rule: a step corrects what the state recalls for its key, so each column reads all its rows. */
    private Stage deltaRule(Axis head) {
        Input keys = Input.f32("x", t, head, i);
        State s = State.of("s", t, List.of(head, i, j), i.eq(j).toFloat());
        Stage recalled = Stage.of(
                "recalled",
                List.of(t, head, j),
                Reductions.dot(i, keys.at(t, head, i), s.before().at(head, i, j)));
        Expr error = keys.at(t, head, j).neg().sub(recalled.at(t, head, j));
        s.update(Expr.fma(keys.at(t, head, i), error, s.before().at(head, i, j)));
        return Stage.of(
                "y",
                List.of(t, head, j),
                Reductions.dot(i, keys.at(t, head, i), s.after().at(head, i, j)));
    }

    private static float recall(float[] keys, int first, float[] column) {
        float sum = 0;
        for (int i = 0; i < SIZE; i++) {
            sum = Math.fma(keys[first + i], column[i], sum);
        }
        return 0 + sum;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 4})
    void aMatrixIsCarriedFromStepToStep(int steps) {
        float[] keys = AwkwardValues.floats(1, steps * HEADS * SIZE, 0);
        float[] expected = new float[keys.length];
        for (int place = 0; place < HEADS * SIZE; place++) {
            float[] column = new float[SIZE];
            column[place % SIZE] = 1;
            for (int at = place; at < keys.length; at += HEADS * SIZE) {
                int first = at - place % SIZE;
                float error = -keys[at] - recall(keys, first, column);
                for (int row = 0; row < SIZE; row++) {
                    column[row] = Math.fma(keys[first + row], error, column[row]);
                }
                expected[at] = recall(keys, first, column);
            }
        }
        Call call = new Call(
                Algorithm.of("delta", deltaRule(h)),
                List.of(Call.floats(keys, steps, HEADS, SIZE)),
                steps,
                HEADS,
                SIZE);

        assertThat(call.interpretedFloats()).isEqualTo(expected);
        call.assertSameBitsWhenPlanned(Map.of("t", 1000));
        call.assertSameBits(call.loops()
                .tile("j", 8)
                .reorder("h", "j_tile", "t")
                .parallel("j_tile")
                .vectorize("j_lane", 8)
                .vectorize("s_next.j", 4));
    }

    @Test
    void thePlannerSharesOutTheHeadsAndHoldsOnlyTwoSteps() {
        Algorithm delta = Algorithm.of("delta", deltaRule(Axis.of("h", 64)));
        Plan plan = Planner.of(X86Backend.avx2()).withWorkers(4).plan(delta, Map.of("t", 100_000));

        assertThat(plan.tasks()).isGreaterThanOrEqualTo(4);
        assertThat(plan.workspaceBytes()).isLessThan(4L * 64 * SIZE * SIZE * Float.BYTES);
    }

    @Test
    void theSequencesOfABatchShareEachLoadOfTheirWeights() {
        Axis n = Axis.dynamic("n");
        Axis in = Axis.of("in", 512);
        Axis out = Axis.of("out", 512);
        State s = State.of("s", t, List.of(n, out), Input.f32("start", n, out).at(n, out));
        Expr sum =
                Reductions.dot(in, s.before().at(n, in), Input.f32("w", in, out).at(in, out));
        s.update(Stage.of("sums", List.of(t, n, out), sum).at(t, n, out));
        Algorithm layer = Algorithm.of("y", List.of(t, n, out), s.after().at(n, out));

        Plan plan = Planner.of(X86Backend.avx2()).withWorkers(1).plan(layer, Map.of("t", 64, "n", 18));
        assertThat(plan.loops().toString()).contains("for n_tile");
    }

    @Test
    void thePlannerRunsTheStepsThroughABlockThatFitsTheFirstLevelCache() {
        Axis head = Axis.of("h", 16);
        Axis panel = Axis.of("panel", 4);
        Axis row = Axis.of("row", 64);
        Axis column = Axis.of("column", 32);
        Expr key = Input.f32("keys", head, t, row).at(head, t, row);
        State s = State.of("s", t, List.of(head, panel, row, column), Expr.of(1f));
        Expr held = s.before().at(head, panel, row, column);
        Stage recalled = Stage.of("recalled", List.of(head, panel, t, column), Reductions.dot(row, key, held));
        s.update(Expr.fma(key, recalled.at(head, panel, t, column), held));
        CostConstants costs = CostConstants.detected().with(CostConstants.Name.L1_BYTES, 32 << 10);
        Plan plan = Planner.of(X86Backend.avx2()).withCosts(costs).plan(Algorithm.of("y", recalled), Map.of("t", 256));
        Map<String, Long> block = plan.division();
        long panels = block.getOrDefault("h", 16L) * block.getOrDefault("panel", 4L);
        long slot = panels * 64 * block.getOrDefault("column", 32L) * Float.BYTES;
        assertThat(2 * slot).isLessThanOrEqualTo(32 << 10);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 9})
    void statesReadEachOtherAndTheLastOutlivesTheSteps(int steps) {
        Axis n = Axis.of("n", steps);
        State older = State.of("older", n, List.of(i), i);
        State newer = State.of("newer", n, List.of(i), Expr.of(1));
        older.update(newer.before().at(i));
        newer.update(older.before().atOr(7, i.add(1)).add(older.after().at(i)).add(n));
        int[] a = new int[SIZE + 1];
        int[] b = new int[SIZE];
        for (int at = 0; at < SIZE; at++) {
            a[at] = at;
            b[at] = 1;
        }
        a[SIZE] = 7;
        for (int step = 0; step < steps; step++) {
            for (int at = 0; at < SIZE; at++) {
                a[at] = b[at];
                b[at] += a[at + 1] + step;
            }
        }
        Call call = new Call(Algorithm.of("y", List.of(i), newer.last().at(i)), List.of(), SIZE);

        assertThat(call.interpretedInts()).isEqualTo(b);
        call.assertSameBitsWhenPlanned(Map.of());
    }

    @Test
    void noScheduleTakesAStepOutOfTurn() {
        LoopSchedule loops = LoopSchedule.of(Algorithm.of("delta", deltaRule(h)));

        assertThatThrownBy(() -> loops.parallel("h"))
                .hasMessageContainingAll(
                        "each step along t needs the state that the one before leaves",
                        "Only loops of h, j can be outside it.");
        assertThatThrownBy(() -> loops.reorder("i", "t")).hasMessageContaining("is not allowed");
        assertThatThrownBy(() -> loops.inline("s_next")).hasMessageContaining("s_next belongs to the steps of a state");
        assertThatThrownBy(() -> loops.pack("s", "i", "j"))
                .hasMessageContaining("s_packed would read what the steps along t compute");
    }

    @Test
    void aStateThatIsMisusedSaysHow() {
        State s = State.of("s", t, List.of(i), Expr.of(0f));
        Stage seen = Stage.of("seen", List.of(t, i), s.before().at(i));

        assertThatThrownBy(() -> Algorithm.of("y", seen)).hasMessage("the state s is read, but has no update");
        assertThatThrownBy(s::after).hasMessage("the state s has no update yet, so only before() can be read");
        assertThatThrownBy(() -> s.update(t)).hasMessageStartingWith("the update of s mixes a float and an integer");
        s.update(seen.clampedAt(t.sub(1), i).add(x.at(t, 0, i)));
        assertThatThrownBy(() -> s.update(Expr.of(1f))).hasMessage("the state s already has its update");
        assertThatThrownBy(() -> Algorithm.of("y", seen))
                .hasMessage(
                        "s_next is computed within each step of the state s, so it can read seen only at t: keep what later steps need in a state");
    }

    @Test
    void aSumOverTheStepsNeedsAStageThatHoldsThem() {
        State s = State.of("s", t, List.of(), Expr.of(0f));
        s.update(s.before().at().add(x.at(t, 0, 0)));

        assertThatThrownBy(() ->
                        Algorithm.of("y", List.of(), Reductions.sum(t, s.after().at())))
                .hasMessage(
                        "y is computed within each step of the state s, so it must have the axis t: read last(), or a stage that holds every step");
    }

    @Test
    void anErrorNamesWhatTheUserDeclared() {
        State s = State.of("s", Axis.of("step", 2), List.of(i), i);
        s.update(s.before().at(i.add(1)));
        Call call = new Call(Algorithm.of("y", List.of(i), s.last().at(i)), List.of(), SIZE);

        assertThatThrownBy(call::interpreted).hasMessageContaining("but its dimension 0 has the extent 20");
        assertThatThrownBy(() -> State.of("s", t, List.of(i), x.at(t, 0, i)))
                .hasMessage("the initial value of s cannot depend on t, the axis of its steps");
    }
}
