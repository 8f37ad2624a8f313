package dev.isomer.compiler.fuzz;

import static dev.isomer.compiler.ElementType.F32;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.compiler.testing.Guarded;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Takes {@code -Dfuzz.cases} and {@code -Dfuzz.seed} as {@link FuzzTest} does. */
class InPlaceFuzzTest {
    @Test
    void anUpdateInPlaceEqualsTheInterpretersCopyUnderEverySchedule() {
        int cases = Integer.getInteger("fuzz.cases", 40);
        long first = Long.getLong("fuzz.seed", 0);
        int compared = 0;
        try (var two = Schedule.dedicated(2)) {
            for (long seed = first; seed < first + cases; seed++) {
                compared += compare(seed, two);
            }
        }
        assertThat(compared).isGreaterThan(cases * Targets.underTest().size() * 9 / 10);
    }

    /** Returns an update of {@code x}, which reads it directly or through stages, and may add a product or a stencil. */
    private static Algorithm update(Choices choices, int rows, int columns) {
        Axis m = choices.oneIn(2) ? Axis.dynamic("m") : Axis.of("m", rows);
        Axis n = choices.oneIn(2) ? Axis.dynamic("n") : Axis.of("n", columns);
        Axis k = Axis.of("k", 12);
        Input x = Input.f32("x", m, n);
        Expr value = x.at(m, n).mul(Expr.of(3f));
        if (choices.oneIn(2)) {
            value = Stage.of("t", List.of(n, m), value).at(n, m).sub(x.clampedAt(m, n));
        }
        if (choices.oneIn(2)) {
            value = Stage.of("u", List.of(m, n), value.neg()).at(m, n);
        }
        if (choices.oneIn(2)) {
            Expr left = choices.oneIn(3) ? x.at(m, n) : Input.f32("a", m, k).at(m, k);
            value = value.add(Reductions.dot(k, left, Input.f32("b", k, n).at(k, n)));
        }
        if (choices.oneIn(2)) {
            value = value.add(Input.f32("z", m, n).clampedAt(m.sub(1), n.add(1)));
        }
        return Algorithm.of("y", List.of(m, n), value.add(Expr.of(1f)));
    }

    /** Returns how many targets ran the case. */
    private static int compare(long seed, Schedule workers) {
        Choices choices = Choices.seeded(seed);
        int rows = 1 + choices.below(23);
        int columns = 1 + choices.below(70);
        Algorithm algorithm = update(choices, rows, columns);
        Nests loops = new RandomSchedule(choices, algorithm).build();
        try (Arena arena = Arena.ofShared()) {
            Map<String, Operand> inputs = Map.of(
                    "x",
                    matrix(arena, 1, rows, columns),
                    "z",
                    matrix(arena, 4, rows, columns),
                    "a",
                    matrix(arena, 2, rows, 12),
                    "b",
                    matrix(arena, 3, 12, columns));
            Operand x = inputs.get("x");
            Operand expected = matrix(arena, 1, rows, columns);
            run(Targets.reference(), loops, inputs, expected, workers);
            int compared = 0;
            for (Backend target : Targets.underTest()) {
                x.segment().copyFrom(matrix(arena, 1, rows, columns).segment());
                try {
                    run(target, loops, inputs, x, workers);
                } catch (IsomerException refusal) {
                    assertThat(refusal.reason()).as(refusal.getMessage()).isEqualTo(Reason.TOO_LONG);
                    continue;
                }
                assertThat(x.segment().toArray(JAVA_FLOAT))
                        .as(() -> "-Dfuzz.seed=" + seed + " on " + target + ":\n" + algorithm + loops)
                        .isEqualTo(expected.segment().toArray(JAVA_FLOAT));
                compared++;
            }
            return compared;
        }
    }

    private static Operand matrix(Arena arena, long seed, int rows, int columns) {
        MemorySegment values = MemorySegment.ofArray(AwkwardValues.floats(seed, rows * columns, 0));
        return new Operand(
                Guarded.endingAtGuard(arena, values.byteSize()).copyFrom(values),
                F32,
                new long[] {rows, columns},
                new long[] {columns, 1});
    }

    private static void run(Backend target, Nests loops, Map<String, Operand> inputs, Operand y, Schedule workers) {
        List<Operand> operands = new ArrayList<>();
        loops.definition().inputs().forEach(input -> operands.add(inputs.get(input.name())));
        operands.add(y);
        new CompiledKernel(loops.definition(), loops, target, TraceSink.none())
                .bind(operands, Map.of())
                .run(workers, TraceSink.none());
    }
}
