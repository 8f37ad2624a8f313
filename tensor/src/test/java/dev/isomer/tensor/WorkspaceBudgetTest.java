package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.tensor.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.call.Launch;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.exec.KernelCache;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.passes.KernelNode;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class WorkspaceBudgetTest {
    /** The lines in which a worker assembles vectors, which a plan's figure leaves out. */
    private static final long STAGING = 4096;

    /** An op on an input whose dimension {@code varying} is symbolic. */
    @SuppressWarnings("ArrayRecordComponent") // Cases are never compared.
    private record Case(long[] shape, int varying, BiFunction<Ops, Tensor, Tensor> op) {
        Graph graph() {
            Dim[] dims = IntStream.range(0, shape.length)
                    .mapToObj(d -> d == varying ? Dim.upTo("n", shape[d]) : Dim.of(shape[d]))
                    .toArray(Dim[]::new);
            return Graph.builder("case").input("x", F32, dims).define(g -> g.output("y", op.apply(g, g.input("x"))));
        }

        Tensor input(long extent) {
            long[] own = shape.clone();
            own[varying] = extent;
            return Samples.random(extent, own);
        }

        long bound() {
            return shape[varying];
        }
    }

    private static Case draw(int seed, SplittableRandom random, Context context) {
        long a = random.nextInt(20, 130);
        long b = random.nextInt(20, 130);
        long c = random.nextInt(20, 300);
        return switch (seed % 4) {
            case 0 -> {
                Tensor w = Samples.random(1, b, c).transpose(0, 1);
                yield new Case(new long[] {a, c}, 0, (ops, x) -> ops.matmul(x, w));
            }
            case 1 -> {
                Weights w = context.pack(Samples.random(1, b, a / 4 * 9));
                Window window = Window.of(3, 3).withPadding(1).withStride(random.nextInt(1, 3));
                yield new Case(
                        new long[] {c / 10, a / 4, 2, 14}, 0, (ops, x) -> ops.convolve(x, w, Convolution.of(window)));
            }
            case 2 -> {
                Tensor keys = Samples.random(1, 1, 2, c, 16);
                yield new Case(new long[] {1, 4, a, 16}, 2, (ops, x) -> ops.attention(x, keys, keys));
            }
            default -> {
                Tensor w = Samples.random(1, 32, c).transpose(0, 1);
                Weights other = context.pack(Samples.random(2, 32, c));
                yield new Case(new long[] {1, 1, a, c}, 2, (ops, x) -> {
                    Tensor keys = ops.linear(x, other);
                    return ops.attention(ops.matmul(x, w), keys, keys);
                });
            }
        };
    }

    static IntStream seeds() {
        return IntStream.range(0, 8);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aKernelTakesNoMoreThanItsPlanSaysAndThePlanNoMoreThanTheBudget(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        try (Session session = (Session) Context.create()) {
            Case drawn = draw(seed, random, session);
            GraphProgram program = (GraphProgram) session.compile(drawn.graph());
            for (KernelNode node : program.prepare(Map.of("n", drawn.bound()), Map.of())
                    .kernels()
                    .nodes()) {
                KernelCall call = Objects.requireNonNull(node.call());
                int workers = random.nextInt(1, 9);
                long free = session.planned(session.request(call, workers, 1L << 40, List.of()))
                        .plan()
                        .workspaceBytes();
                for (long budget : new long[] {free, random.nextLong(free + 1), 0}) {
                    LongFunction<KernelCache.Planned> under =
                            bytes -> session.planned(session.request(call, workers, bytes, List.of()));
                    boolean fits = session.kernels()
                            .fitting(session.request(call, workers, budget, List.of()))
                            .isPresent();
                    long allowed = fits ? budget : wouldDo(() -> under.apply(budget));
                    KernelCache.Planned planned = under.apply(allowed);
                    Launch launch = KernelCache.bind(planned.kernel(), call);
                    assertThat(planned.plan().workspaceBytes()).isLessThanOrEqualTo(allowed);
                    assertThat(launch.launchBytes() + workers * Math.max(0, launch.workerBytes() - STAGING))
                            .isLessThanOrEqualTo(planned.plan().workspaceBytes());
                }
            }
        }
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aProgramStaysWithinItsBudgetAtEverySizeAndTheFigureInARefusalWorks(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        try (Schedule.Dedicated workers = Schedule.dedicated(1 + seed % 3);
                Context context = Context.builder().schedule(workers).build()) {
            Case drawn = draw(seed, random, context);
            Graph graph = drawn.graph();
            long least = wouldDo(() -> context.compile(graph, Hints.none(), 0));
            long before = context.memoryInUse();
            assertThat(wouldDo(() -> context.compile(graph, Hints.none(), least - 1)))
                    .isEqualTo(least);
            assertThat(context.memoryInUse()).isEqualTo(before);
            for (long budget : new long[] {least, least + random.nextInt(40_000)}) {
                try (Program program = context.compile(graph, Hints.none(), budget)) {
                    for (long extent :
                            new long[] {1, drawn.bound() - 1, random.nextLong(1, drawn.bound()), drawn.bound()}) {
                        Tensor x = drawn.input(extent);
                        assertThat(Objects.requireNonNull(
                                                program.run(Map.of("x", x)).get("y"))
                                        .digest())
                                .isEqualTo(drawn.op().apply(context, x).digest());
                        assertThat(program.workspaceBytes())
                                .isEqualTo(context.memoryInUse() - before)
                                .isLessThanOrEqualTo(budget);
                    }
                }
            }
        }
    }

    @Test
    void packingThatDoesNotFitIsADowngradeAndOneThatFitsIsNot() {
        Tensor keys = Samples.random(1, 1, 2, 512, 16);
        Case attention = new Case(new long[] {1, 4, 128, 16}, 2, (ops, x) -> ops.attention(x, keys, keys));
        try (Context strict = Context.builder().strict().build();
                Program free = strict.compile(attention.graph())) {
            free.run(Map.of("x", attention.input(128)));
            strict.compile(attention.graph(), Hints.none(), free.workspaceBytes())
                    .close();
            for (int attempt = 0; attempt < 2; attempt++) {
                assertRefused(
                        Reason.UNSUPPORTED,
                        () -> strict.compile(attention.graph(), Hints.none(), free.workspaceBytes() - 1),
                        "a packed attention",
                        "beside the tensors");
            }
            assertRefused(Reason.INVALID_INPUT, () -> strict.compile(attention.graph(), Hints.none(), -1), "negative");
        }
    }

    @Test
    void aStrictViewRefusesAPlanThatALenientOneHasCached() {
        Tensor a = Samples.random(1, 128, 256);
        Tensor b = a.transpose(0, 1);
        try (Context context = Context.builder().workspaceBudget(0).build()) {
            var _ = context.matmul(a, b);
            Context strict = context.withSchedule(context.schedule().withSink(TraceSink.strict(TraceSink.none())));
            for (int attempt = 0; attempt < 2; attempt++) {
                assertRefused(Reason.UNSUPPORTED, () -> strict.matmul(a, b), "the budget is 0");
            }
        }
    }

    @Test
    void theScheduleThatAKernelReportsKeepsToTheBudget() {
        Axis m = Axis.of("m", 128);
        Axis n = Axis.of("n", 128);
        Axis k = Axis.of("k", 256);
        Algorithm product = Algorithm.of(
                "y",
                List.of(m, n),
                Reductions.dot(
                        k, Input.f32("a", m, k).at(m, k), Input.f32("b", n, k).at(n, k)));
        try (Context context = Context.builder().workspaceBudget(0).build()) {
            Plan direct = context.planner().plan(product, Map.of());
            assertThat(direct.downgrade()).isPresent();
            assertThat(context.compile(product).snapshot())
                    .isEqualTo(direct.loops().snapshot());
        }
    }

    private static long wouldDo(Supplier<?> refused) {
        IsomerException refusal = catchThrowableOfType(
                IsomerException.class, () -> assertThat(refused.get()).isNull());
        assertThat(refusal.reason()).as(refusal.getMessage()).isEqualTo(Reason.OUT_OF_MEMORY);
        Matcher figure = Pattern.compile("(\\d+) would do").matcher(String.valueOf(refusal.getMessage()));
        assertThat(figure.find()).as(refusal.getMessage()).isTrue();
        return Long.parseLong(figure.group(1));
    }
}
