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
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.TraceEvent;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class UserKernelTest {
    private final Axis m = Axis.dynamic("m");
    private final Axis n = Axis.dynamic("n");
    private final Axis k = Axis.dynamic("k");
    private final Algorithm product = Algorithm.of(
            "y",
            List.of(m, n),
            Reductions.dot(
                    k, Input.f32("x", m, k).at(m, k), Input.f32("w", k, n).at(k, n)));
    private final RecordingSink trace = new RecordingSink();

    @AutoClose
    private final Context context = Context.builder().sink(trace).build();

    @Test
    void anAlgorithmGivesTheLibrarysBitsWithOrWithoutASchedule() {
        Map<String, Tensor> tensors = Map.of("x", random(1, 7, 263), "w", random(2, 263, 37));
        Kernel planned = context.compile(product);
        Kernel plain = context.compile(product, LoopSchedule.of(product));
        assertThat(planned.code()).isNotEqualTo(plain.code());
        assertThat(context.run(planned, tensors).get("y").digest())
                .isEqualTo(context.run(plain, tensors).get("y").digest())
                .isEqualTo(context.matmul(tensors.get("x"), tensors.get("w")).digest());
    }

    @Test
    void aPlannedKernelDescribesWhatItsLastCallRan() {
        Kernel kernel = context.compile(product);
        byte[] large = kernel.code();
        Map<String, Tensor> tensors = Map.of("x", random(1, 1, 5), "w", random(2, 5, 3));
        context.run(kernel, tensors);
        assertThat(kernel.code())
                .isNotEqualTo(large)
                .hasSize(trace.events(TraceEvent.Compilation.class).getLast().codeBytes())
                .isEqualTo(context.compile(product, kernel.snapshot().applyTo(product))
                        .code());
        assertThat(context.compile(product).code()).isEqualTo(large);
    }

    @Test
    void aCallThatClampsAnUnusedIndexIsTracedAndDescribed() {
        Input x = Input.f32("x", n);
        Algorithm shift = Algorithm.of("y", List.of(n), Expr.select(n.eq(Expr.of(0)), Expr.of(0f), x.at(n.sub(1))));
        Kernel kernel = context.compile(shift, LoopSchedule.of(shift));
        byte[] plain = kernel.code();
        for (int call = 0; call < 2; call++) {
            assertThat(context.run(kernel, Map.of("x", counting(4))).get("y").toFloatArray())
                    .containsExactly(0, 0, 1, 2);
        }
        assertThat(kernel.code()).isNotEqualTo(plain);
        assertThat(trace.events(TraceEvent.Compilation.class))
                .map(TraceEvent.Compilation::codeBytes)
                .containsExactly(plain.length, kernel.code().length);
    }

    @Test
    void aKernelIsCompiledOnceForEachSchedule() {
        for (int distance : new int[] {1, 2, 1}) {
            context.compile(product, LoopSchedule.of(product).prefetch("w", "k", distance));
        }
        assertThat(trace.events(TraceEvent.Compilation.class)).hasSize(2);
    }

    @Test
    void aStridedTensorReachesADenseKernelThroughATracedCopy() {
        Tensor y = counting(2, 2);
        Map<String, Tensor> tensors =
                Map.of("x", counting(2, 2).transpose(0, 1), "w", counting(2, 2), "y", y.transpose(0, 1));
        assertThat(context.run(context.compile(product), tensors)).containsExactly(Map.entry("y", tensors.get("y")));
        assertThat(y.toFloatArray()).containsExactly(4, 6, 6, 10);
        assertThat(trace.events(TraceEvent.Copy.class))
                .map(TraceEvent.Copy::operand)
                .containsExactly("x", "y");
    }

    @Test
    void aCallThatDoesNotMatchTheKernelIsRefused() {
        Kernel kernel = context.compile(product);
        Tensor x = counting(2, 3);
        Tensor w = counting(3, 4);
        assertRefused(INVALID_INPUT, () -> context.run(kernel, Map.of("x", x)), "no tensor was given for the input w");
        assertRefused(INVALID_INPUT, () -> context.run(kernel, Map.of("x", x, "w", w, "z", x)), "no operand named z");
        assertRefused(
                INVALID_INPUT, () -> context.run(kernel, Map.of("x", x, "w", counting(5, 4))), "[2, 3]", "[5, 4]");
        assertRefused(
                INVALID_INPUT, () -> context.run(kernel, Map.of("x", x, "w", counting(3))), "[3]", "2 dimensions");
        assertRefused(
                INVALID_INPUT, () -> context.run(kernel, Map.of("x", x, "w", Tensor.zeros(F16, 3, 4))), "F32", "F16");
        assertRefused(
                INVALID_INPUT,
                () -> context.run(kernel, Map.of("x", x, "w", w, "y", counting(2, 3))),
                "[2, 3]",
                "[2, 4]");
        assertRefused(
                INVALID_INPUT,
                () -> context.run(kernel, Map.of("x", x, "w", w), Map.of("p", 1)),
                "no parameter named p");
        assertThat(trace.events(TraceEvent.KernelRun.class)).isEmpty();
    }

    @Test
    void aParameterThatLeadsOutOfATensorIsRefused() {
        Axis two = Axis.of("two", 2);
        Kernel window = context.compile(
                Algorithm.of("y", List.of(two), Input.f32("x", n).at(two.add(Param.i32("start")))));
        Map<String, Tensor> x = Map.of("x", counting(5));
        assertThat(context.run(window, x, Map.of("start", 3)).get("y").toFloatArray())
                .containsExactly(3, 4);
        assertRefused(INVALID_INPUT, () -> context.run(window, x, Map.of("start", 4)), "is 5 where", "extent 5");
        assertRefused(INVALID_INPUT, () -> context.run(window, x, Map.of("start", 0.5)), "32-bit integer");
        assertRefused(INVALID_INPUT, () -> context.run(window, x), "parameter start");
    }

    @Test
    void twoOutputsCannotShareAnArray() {
        Expr x = Input.f32("x", n).at(n);
        Kernel kernel =
                context.compile(Algorithm.of("both", Stage.of("a", List.of(n), x.neg()), Stage.of("b", List.of(n), x)));
        Tensor shared = Tensor.wrap(new float[2], 2);
        assertRefused(
                INVALID_INPUT,
                () -> context.run(kernel, Map.of("x", counting(2), "a", shared, "b", shared)),
                "overlaps");
        assertThat(context.run(kernel, Map.of("x", counting(2), "a", shared)).keySet())
                .containsExactly("a", "b");
        assertThat(shared.toFloatArray()).containsExactly(-0f, -1);
    }

    @Test
    void aScatterIntoAnArrayLeavesItsOtherSlotsAlone() {
        Stage y = Stage.of("y", List.of(n), Input.f32("x", n).at(n)).scattered(n, Input.i32("slots", n), m, 2);
        float[] pages = {9, 9, 9, 9};
        context.run(
                context.compile(Algorithm.of("write", y)),
                Map.of("x", counting(2), "slots", Tensor.wrap(new int[] {3, 0}, 2), "y", Tensor.wrap(pages, 2, 2)));
        assertThat(pages).containsExactly(1, 9, 9, 0);
    }
}
