package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.counting;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.OpenClTarget;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.TraceEvent;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class InPlaceTest {
    private final Axis n = Axis.dynamic("n");
    private final Input x = Input.f32("x", n);
    private final RecordingSink trace = new RecordingSink();

    @AutoClose
    private final Context context = Context.builder().sink(trace).build();

    @ParameterizedTest
    @MethodSource("dev.isomer.tensor.OperandMemoryTest#targets")
    void anElementwiseOpUpdatesItsOperandOnEveryTarget(Target target) {
        Tensor row = random(2, 37);
        Tensor sum = context.add(random(1, 13, 40).slice(1, 0, 37), row);
        try (Context other = Context.builder().target(target).build()) {
            Tensor whole = random(1, 13, 40);
            Tensor part = whole.slice(1, 0, 37);
            other.into(part).add(part, row);
            other.into(part).multiply(part, part);
            assertThat(part.digest()).isEqualTo(context.multiply(sum, sum).digest());
            assertThat(whole.slice(1, 37, 40).digest())
                    .isEqualTo(random(1, 13, 40).slice(1, 37, 40).digest());
        }
    }

    @Test
    void anElementwiseOpUpdatesItsOperandOnAGpu() {
        anElementwiseOpUpdatesItsOperandOnEveryTarget(OpenClTarget.orSkip());
    }

    @Test
    void anOpThatReadsOtherElementsOrAnotherViewOfThemIsRefused() {
        Tensor square = counting(4, 4);
        Ops into = context.into(square);
        assertRefused(INVALID_INPUT, () -> into.softmax(square), "overlaps", "only at the index being written");
        assertRefused(INVALID_INPUT, () -> into.matmul(square, counting(4, 4)), "overlaps");
        assertRefused(INVALID_INPUT, () -> into.add(square, square.slice(0, 0, 1)), "overlaps");
        assertRefused(INVALID_INPUT, () -> into.silu(square.transpose(0, 1)), "overlaps");
        assertRefused(INVALID_INPUT, () -> into.silu(Tensor.wrap(square.segment(), F16, 4, 4)), "overlaps");
        assertThat(square.digest()).isEqualTo(counting(4, 4).digest());
    }

    @Test
    void aKernelThatReadsAnotherElementByAnyRouteIsRefused() {
        Stage twice = Stage.of("twice", List.of(n), x.at(n).add(x.at(n)));
        Axis two = Axis.of("two", 2);
        for (Expr value : List.of(
                x.clampedAt(n.sub(1)),
                twice.clampedAt(n.add(1)),
                Stage.of("head", List.of(two), x.at(two)).clampedAt(n),
                x.at(Input.i32("ids", n).at(n)),
                x.at(n).add(Reductions.sum(n, x.at(n))))) {
            Kernel kernel = context.compile(Algorithm.of("y", List.of(n), value));
            Tensor values = counting(5);
            Map<String, Tensor> tensors = kernel.algorithm().inputs().size() == 1
                    ? Map.of("x", values, "y", values)
                    : Map.of("x", values, "y", values, "ids", Tensor.wrap(new int[5], 5));
            assertRefused(INVALID_INPUT, () -> context.run(kernel, tensors), "overlaps the operand x");
        }
    }

    @Test
    void aLoneSlotIsMadeFromTheSamePlacesOfAnySlotButFromNoOtherPlace() {
        Axis page = Axis.dynamic("page");
        Input pool = Input.f32("pool", page, Axis.of("slot", 1), n);
        BiConsumer<Long, Expr> update = (slots, column) -> {
            Axis s = Axis.of("s", slots);
            Stage y = Stage.of(
                            "y",
                            List.of(s, n),
                            pool.clampedAt(Expr.of(1), Expr.of(0), column).add(10))
                    .scattered(s, Input.i32("to", s), page, 1);
            Tensor rows = counting(3, 1, 2);
            Tensor to = Tensor.wrap(new int[] {1, 2}, 2).slice(0, 0, slots);
            context.run(context.compile(Algorithm.of("y", y)), Map.of("pool", rows, "y", rows, "to", to));
            assertThat(rows.toFloatArray()).containsExactly(0, 1, 12, 13, 4, 5);
        };
        update.accept(1L, n);
        assertRefused(INVALID_INPUT, () -> update.accept(1L, n.sub(1)), "overlaps the operand pool");
        assertRefused(INVALID_INPUT, () -> update.accept(2L, n), "overlaps the operand pool");
    }

    @Test
    void anInputThatAnotherOutputNeedsIsReadBeforeItIsUpdated() {
        Stage speed = Stage.of("speed", List.of(n), Input.f32("v", n).at(n).sub(x.at(n)));
        Stage place = Stage.of("place", List.of(n), x.at(n).add(speed.at(n)));
        Stage before = Stage.of("before", List.of(n), x.at(n));
        Tensor places = counting(3);
        Tensor speeds = Tensor.copyOf(new float[] {10, 20, 30}, 3);
        Map<String, Tensor> outputs = context.run(
                context.compile(Algorithm.of("step", speed, place, before)),
                Map.of("x", places, "place", places, "v", speeds, "speed", speeds));
        assertThat(speeds.toFloatArray()).containsExactly(10, 19, 28);
        assertThat(places.toFloatArray()).containsExactly(10, 20, 30);
        assertThat(outputs.get("before").toFloatArray()).containsExactly(0, 1, 2);
        assertThat(trace.events(TraceEvent.Copy.class))
                .map(TraceEvent.Copy::operand)
                .containsExactly("x");
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.tensor.OperandMemoryTest#targets")
    void aStateGoesOnFromTheLastCallsValue(Target target) {
        Axis t = Axis.dynamic("t");
        Input terms = Input.f32("terms", t, n);
        State s = State.of("s", t, List.of(n), x.at(n));
        Stage steps =
                Stage.of("steps", List.of(t, n), s.before().clampedAt(n.sub(1)).add(terms.at(t, n)));
        s.update(steps.at(t, n));
        Algorithm shift = Algorithm.of(
                "shift", steps, Stage.of("last", List.of(n), s.last().at(n)));
        float[] expected = random(1, 6, 37).toFloatArray();
        for (int at = 0; at < expected.length; at++) {
            int from = Math.max(0, at % 37 - 1);
            expected[at] += at < 37 ? (float) from : expected[(at / 37 - 1) * 37 + from];
        }
        Tensor state = counting(37);
        Tensor all = random(1, 6, 37);
        try (Context other = Context.builder().target(target).build()) {
            Kernel kernel = other.compile(shift);
            for (Tensor part : List.of(all.slice(0, 0, 3), all.slice(0, 3, 3), all.slice(0, 3, 6))) {
                other.run(kernel, Map.of("x", state, "last", state, "terms", part, "steps", part));
            }
        }

        assertThat(all.toFloatArray()).isEqualTo(expected);
        assertThat(state.digest()).isEqualTo(all.slice(0, 5, 6).reshape(37).digest());
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.tensor.OperandMemoryTest#targets")
    void aHistogramGoesOnFromItsCounts(Target target) {
        Axis i = Axis.dynamic("i");
        Expr counted = Reductions.scatter(
                List.of(i),
                List.of(Input.i32("ids", i).at(i)),
                List.of(n),
                Input.i32("x", n).at(n),
                sum -> sum.add(1));
        int[] ids = new SplittableRandom(1).ints(150_000, 0, 37).toArray();
        int[] counts = new int[37];
        int[] expected = new int[37];
        for (int id : ids) {
            expected[id] += 2;
        }
        Tensor bins = Tensor.wrap(counts, 37);
        try (Context other = Context.builder().target(target).build()) {
            Kernel kernel = other.compile(Algorithm.of("y", List.of(n), counted));
            for (int call = 0; call < 2; call++) {
                other.run(kernel, Map.of("ids", Tensor.wrap(ids, ids.length), "x", bins, "y", bins));
            }
        }

        assertThat(counts).isEqualTo(expected);
    }

    @Test
    void statesAndHistogramsGoOnInPlaceOnAGpu() {
        aStateGoesOnFromTheLastCallsValue(OpenClTarget.orSkip());
        aHistogramGoesOnFromItsCounts(OpenClTarget.orSkip());
    }

    @Test
    void whatStepsOrTermsStillReadIsNotOverwritten() {
        State s = State.of("s", Axis.of("t", 3), List.of(n), Expr.of(0f));
        s.update(s.before().at(n).add(x.at(n)));
        Axis i = Axis.of("i", n.extent());
        for (Expr value : List.of(
                s.last().at(n),
                Range.of(n).scan(0f, sum -> sum.add(x.at(n))),
                Reductions.scatterAdd(i, i.div(2), n, x.at(i)),
                Reductions.argsort(n, x.at(n), n).toFloat())) {
            Kernel kernel = context.compile(Algorithm.of("y", List.of(n), value));
            Tensor values = counting(5);
            assertRefused(
                    INVALID_INPUT,
                    () -> context.run(kernel, Map.of("x", values, "y", values)),
                    "overlaps the operand x");
        }
    }
}
