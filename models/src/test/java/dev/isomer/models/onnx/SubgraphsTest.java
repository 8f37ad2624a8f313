package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT64;
import static dev.isomer.models.onnx.FlowGraphs.choose;
import static dev.isomer.models.onnx.FlowGraphs.loop;
import static dev.isomer.models.onnx.FlowGraphs.rows;
import static dev.isomer.models.onnx.FlowGraphs.scalar;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Target;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class SubgraphsTest {
    private static final Map<String, Tensor> X = x(1, -8, 0, 4);

    private final AtomicInteger plans = new AtomicInteger();

    @AutoClose
    private final Context context = Context.builder()
            .sink(event -> plans.addAndGet(event instanceof TraceEvent.Planning ? 1 : 0))
            .build();

    @TempDir
    Path folder;

    private static OnnxModel load(OnnxWriter g, Context on) {
        return OnnxModel.builder().context(on).load(new ByteArrayInputStream(g.toBytes()));
    }

    private OnnxModel load(OnnxWriter g) {
        return load(g, context);
    }

    private OnnxModel saved(OnnxWriter g, Context on) {
        OnnxModel.Builder builder = OnnxModel.builder().context(on);
        builder.compile(g.write(folder.resolve("model.onnx")), folder.resolve("saved"));
        return builder.load(folder.resolve("saved"));
    }

    private static Map<String, Tensor> x(float... values) {
        return Map.of("x", Tensor.wrap(values, values.length / 2, 2));
    }

    private static float[] y(OnnxModel model, Map<String, Tensor> inputs) {
        return model.run(inputs).get("y").toFloatArray();
    }

    private static void assertRefused(ThrowingCallable call, Reason reason, String message) {
        assertThatThrownBy(call)
                .hasMessageContaining(message)
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }

    @Test
    void eachKindOfGraphGivesItsValues() {
        assertThat(y(load(FlowGraphs.scan()), X)).containsExactly(0, 4, 1, -4);
        assertThat(load(FlowGraphs.scan()).run(x()).get("y").shape()).containsExactly(0, 2);
        assertThat(y(load(FlowGraphs.functions()), X)).containsExactly(-1, 1, -0f, -4);
        assertThat(y(load(FlowGraphs.sequences()), X)).containsExactly(-1, -0f, 8, -4);
        OnnxModel branches = load(FlowGraphs.branches());
        assertThat(y(branches, x(1, 2))).containsExactly(1, 2, 1, 2);
        assertThat(branches.run(X).get("y").shape()).containsExactly(2, 3);
    }

    /** Boxes 2n and 2n + 1 are the same, and the later boxes score higher. */
    @Test
    void suppressionTakesTheSameBoxesOfFewCandidatesAsOfMany() {
        float[] boxes = new float[600 * 4];
        float[] scores = new float[600];
        for (int i = 0; i < scores.length; i++) {
            int place = i / 2;
            System.arraycopy(new float[] {place, 0, place + 1, 1}, 0, boxes, 4 * i, 4);
            scores[i] = i;
        }
        OnnxWriter g = new OnnxWriter(13);
        String[] inputs = {
            g.floats(boxes, 1, 600, 4), g.floats(scores, 1, 1, 600), g.longs(3), g.scalar(0.5f), g.input("least", FLOAT)
        };
        OnnxModel model = load(g.output("y", g.op("NonMaxSuppression", inputs), INT64));
        Function<Float, long[]> above = least -> model.run(Map.of("least", Tensor.wrap(new float[] {least})))
                .get("y")
                .toLongArray();
        assertThat(above.apply(0f)).containsExactly(0, 0, 599, 0, 0, 597, 0, 0, 595);
        assertThat(above.apply(596f)).containsExactly(0, 0, 599, 0, 0, 597);
        assertThat(above.apply(599f)).isEmpty();
    }

    @Test
    void theBitsAreTheSameOnAnyThreadsAndTargetAndOnceSaved() {
        try (Context other = Context.builder()
                .target(Target.named("reference"))
                .schedule(Schedule.sequential())
                .build()) {
            for (OnnxWriter g : FlowGraphs.all()) {
                try (OnnxModel model = load(g);
                        OnnxModel copy = saved(g, other)) {
                    Map<String, Tensor> x = x(0.3f, 2.7f, -0.9f, 0, 2.7f, 1.1f);
                    assertThat(copy.run(x).get("y").digest())
                            .isEqualTo(model.run(x).get("y").digest());
                }
            }
        }
    }

    @Test
    void aLengthThatElementsDecideNeedsNoNewPlan() {
        OnnxModel repeats = load(FlowGraphs.repeats());
        OnnxModel selections = load(FlowGraphs.selections());
        assertThat(y(repeats, x(1, 2))).containsExactly(0, 1, 2);
        assertThat(y(selections, x(7, 0, 5, 7, 0, 0))).containsExactly(5, 7);
        int before = plans.get();
        assertThat(y(repeats, x(3, 2))).containsExactly(0, 1, 2, 3, 4);
        assertThat(y(selections, x(3, 1, 0, 2, 3, 9))).containsExactly(1, 2, 3, 9);
        assertThat(plans).hasValue(before);
        assertThat(y(repeats, x(0, -2))).isEmpty();
        assertThat(y(selections, x(0, 0))).isEmpty();
    }

    @Test
    void aLoopThatKeepsItsShapesIsOneProgram() {
        OnnxModel model = load(FlowGraphs.recurrence());
        OnnxWriter g = new OnnxWriter(18);
        String w = SeededGraphs.weights(g, 2, 2);
        String twice = g.op("Tanh", g.op("MatMul", g.op("Tanh", g.op("MatMul", rows(g), w)), w));
        float[] y = y(model, X);
        assertThat(plans).as("the loop, and the Identity after it").hasValue(2);
        assertThat(y).isEqualTo(y(load(g.output("y", g.op("Add", twice, "x"), FLOAT)), X));
    }

    @Test
    void anOutputThatNothingReadsMakesNoProgram() {
        OnnxWriter g = new OnnxWriter(18);
        g.node("Unique", List.of(rows(g)), List.of("kept", "unread"), Map.of());
        g.node("SequenceInsert", List.of("start", "kept"), List.of("all"), Map.of());
        Map<String, Object> inputs = Map.of("x", x(3, 1, 1, 3).get("x"), "start", List.of());
        List<?> all =
                (List<?>) load(g.sequences("start", "all")).evaluate(inputs).get("all");
        assertThat(((Tensor) all.getFirst()).toFloatArray()).containsExactly(1, 3);
        assertThat(plans).hasValue(2);
    }

    @Test
    void aCarriedValueMayGrow() {
        OnnxWriter g = new OnnxWriter(18);
        g.output(
                "y", loop(g, scalar(g, 2), rows(g), body -> body.op("Concat", Map.of("axis", 0), "state", "x")), FLOAT);
        assertThat(y(load(g), x(1, 2))).containsExactly(1, 2, 1, 2, 1, 2);
    }

    @Test
    void aBranchThatARateRulesOutIsNotTraced() {
        OnnxWriter g = new OnnxWriter(18);
        String x = rows(g);
        String wide = g.op("Equal", g.input("rate", INT64), scalar(g, 16000));
        g.output("y", choose(g, wide, a -> a.op("Neg", x), b -> b.op("Reshape", b.longs(1, 2), b.longs(3))), FLOAT);
        OnnxModel model = load(g);
        Function<Long, Map<String, Tensor>> at =
                rate -> Map.of("x", x(1, 2).get("x"), "rate", Tensor.wrap(new long[] {rate}));
        assertThat(y(model, at.apply(16000L))).containsExactly(-1, -2);
        assertThat(plans).hasValue(1);
        assertRefused(() -> model.run(at.apply(8000L)), Reason.INVALID_INPUT, "the Reshape node");
    }

    /** A body that changes a shape leaves the trips to the caller. */
    private static OnnxWriter endless(boolean turns, boolean gathers) {
        OnnxWriter g = new OnnxWriter(18);
        OnnxWriter body = FlowGraphs.body(g);
        body.output("next", turns ? body.op("Flatten", Map.of("axis", 0), "state") : body.op("Neg", "state"), FLOAT);
        if (gathers) {
            body.output("each", "x", FLOAT);
        }
        return g.output("y", g.op("Loop", Map.of("body", body), "", "", rows(g)), FLOAT);
    }

    @Test
    void anEndlessLoopEndsWhenItIsCancelledInterruptedOrClosed() {
        for (boolean turns : new boolean[] {false, true}) {
            OnnxModel model = load(endless(turns, false));
            AtomicInteger asked = new AtomicInteger();
            assertRefused(() -> model.run(X, () -> asked.incrementAndGet() > 50), Reason.CANCELLED, "cancelled");
            BooleanSupplier interrupts = () -> {
                if (asked.incrementAndGet() == 100) {
                    Thread.currentThread().interrupt();
                }
                return false;
            };
            assertRefused(() -> model.run(X, interrupts), Reason.CANCELLED, "interrupt");
            assertThat(Thread.interrupted()).isTrue();
            CompletableFuture<Boolean> running = new CompletableFuture<>();
            CompletableFuture<Void> closed = running.thenRunAsync(model::close);
            BooleanSupplier tells = () -> {
                if (asked.incrementAndGet() == 150) {
                    running.complete(true);
                }
                return false;
            };
            assertRefused(() -> model.run(X, tells), Reason.CANCELLED, "the ONNX stream");
            closed.join();
        }
        assertThat(context.memoryInUse()).isZero();
    }

    @Test
    void whatALoopGathersHasALimit() {
        try (Context small = Context.builder().memoryLimit(100_000).build()) {
            assertRefused(() -> load(endless(false, true), small).run(X), Reason.TOO_LONG, "past 100000 bytes");
            assertRefused(() -> load(endless(true, true), small).run(X), Reason.TOO_LONG, "past 100000 bytes");
        }
    }

    private static String nested(OnnxWriter g, int depth) {
        return depth == 0 ? g.op("Neg", "x") : loop(g, scalar(g, 1), "x", body -> nested(body, depth - 1));
    }

    private static OnnxWriter nested(int depth) {
        OnnxWriter g = new OnnxWriter(18);
        rows(g);
        return g.output("y", nested(g, depth), FLOAT);
    }

    /** Each function calls the next so many times, and the last calls {@code innermost}. */
    private static OnnxWriter calls(int depth, int times, String innermost) {
        OnnxWriter g = new OnnxWriter(18);
        for (int i = 0; i < depth; i++) {
            OnnxWriter body = g.subgraph();
            String y = "x";
            for (int call = 0; call < times; call++) {
                y = body.op(i == depth - 1 ? innermost : "local.f" + (i + 1), y);
            }
            g.function("local.f" + i, List.of("x"), List.of(y), Map.of(), body);
        }
        return g.output("y", g.op("local.f0", rows(g)), FLOAT);
    }

    @Test
    void nestingAndExpansionHaveLimits() {
        assertThat(y(saved(nested(32), context), x(1, 2))).containsExactly(-1, -2);
        assertRefused(() -> load(nested(33)), Reason.TOO_LONG, "more than 32 subgraphs and functions");
        assertRefused(() -> load(calls(33, 1, "Neg")), Reason.TOO_LONG, "more than 32 subgraphs and functions");
        assertRefused(() -> load(calls(30, 2, "Neg")), Reason.TOO_LONG, "once its functions are expanded");
        assertRefused(() -> load(calls(2, 1, "local.f0")), Reason.INVALID_INPUT, "local.f0 calls itself");
        assertRefused(() -> load(calls(2, 1, "Adam")), Reason.UNSUPPORTED, "not supported: Adam.");
    }

    @Test
    void labelsComeAsStringsAndMapsOrAsTensors() {
        OnnxWriter g = new OnnxWriter(18);
        String[] classes = {"cat", "dog"};
        String best = g.op("ArgMax", Map.of("axis", 1, "keepdims", 0), rows(g));
        g.output("label", g.op("Gather", g.op("Constant", Map.of("value_strings", classes)), best), OnnxWriter.STRING);
        g.node("ai.onnx.ml.ZipMap", List.of("x"), List.of("scores"), Map.of("classlabels_strings", classes));
        OnnxModel model = saved(g.mapsOutput("scores"), context);
        assertThat(model.evaluate(X))
                .containsEntry("label", List.of("cat", "dog"))
                .containsEntry("scores", List.of(Map.of("cat", 1f, "dog", -8f), Map.of("cat", 0f, "dog", 4f)));
        assertThat(model.strings().get(model.run(X).get("label").toIntArray()[1]))
                .isEqualTo("dog");
        assertThat(model.run(X).get("scores").toFloatArray()).containsExactly(1, -8, 0, 4);
    }

    private static List<float[]> inThreads(int count, Supplier<float[]> run) throws Exception {
        try (ExecutorService threads = Executors.newFixedThreadPool(count)) {
            List<float[]> results = new ArrayList<>();
            for (Future<float[]> result : threads.invokeAll(Collections.<Callable<float[]>>nCopies(count, run::get))) {
                results.add(result.get());
            }
            return results;
        }
    }

    @Test
    void threadsAreInsideOneModelAtOnce() throws Exception {
        OnnxModel model = load(FlowGraphs.recurrence());
        Phaser together = new Phaser(3);
        BooleanSupplier meets = () -> together.arriveAndAwaitAdvance() < 0;
        assertThat(inThreads(3, () -> model.run(X, meets).get("y").toFloatArray()))
                .containsOnly(y(model, X));
    }

    @Test
    void underALimitThatHoldsOneWorkspaceThreadsWait() throws Exception {
        Map<String, Tensor> x = Map.of("x", SeededGraphs.random(2000, 2));
        long needed;
        float[] expected;
        try (Context roomy = Context.builder().memoryLimit(1 << 30).build()) {
            expected = y(load(FlowGraphs.recurrence(), roomy), x);
            needed = roomy.memoryInUse();
        }
        try (Context tight = Context.builder().memoryLimit(needed * 5 / 4).build()) {
            OnnxModel model = load(FlowGraphs.recurrence(), tight);
            Phaser started = new Phaser(3);
            Supplier<float[]> run = () -> {
                AtomicInteger asked = new AtomicInteger();
                BooleanSupplier meetsOnce = () -> asked.getAndIncrement() == 0 && started.arriveAndAwaitAdvance() < 0;
                return model.run(x, meetsOnce).get("y").toFloatArray();
            };
            assertThat(inThreads(3, run)).containsOnly(expected);
            Map<String, Tensor> more = Map.of("x", SeededGraphs.random(8000, 2));
            assertRefused(() -> model.run(more), Reason.OUT_OF_MEMORY, "limit");
            assertThat(y(model, x)).isEqualTo(expected);
        }
    }
}
