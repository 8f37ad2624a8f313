package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.F32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.management.ThreadMXBean;
import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.ops.OpLibrary;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class GraphTest {
    private static final Dim ROWS = Dim.upTo("rows", 40);

    private final RecordingSink sink = new RecordingSink();
    private final Context context = Context.builder().sink(sink).build();

    @AfterEach
    void close() {
        context.close();
    }

    static Tensor random(long... shape) {
        long size = LongStream.of(shape).reduce(1, (a, b) -> a * b);
        return Tensor.copyOf(AwkwardValues.floats(size, (int) size, 0), shape);
    }

    private static Graph of(BiFunction<Graph.Scope, Tensor, Tensor> body) {
        return Graph.builder("test")
                .input("x", F32, ROWS, Dim.of(24))
                .define(g -> g.output("y", body.apply(g, g.input("x"))));
    }

    private static Tensor run(Program program, Tensor x) {
        return program.run(Map.of("x", x)).get("y");
    }

    private Program assertSameAsOneByOne(BiFunction<Ops, Tensor, Tensor> body) {
        Program program = context.compile(of(body::apply));
        for (long rows : new long[] {40, 1, 0, 7, 1}) {
            Tensor x = random(rows, 24);
            assertThat(run(program, x).digest())
                    .as("%d rows", rows)
                    .isEqualTo(body.apply(context, x).digest());
        }
        return program;
    }

    @Test
    void elementwiseWorkJoinsItsProducerAndChangesNoBit() {
        Weights gate = context.pack(random(40, 24));
        Weights up = context.pack(context.convert(random(40, 24), F16));
        Tensor down = random(40, 24);
        Tensor bias = random(24);
        Program program = assertSameAsOneByOne((ops, x) -> {
            Tensor gated = ops.multiply(ops.silu(ops.linear(x, gate)), ops.linear(x, up));
            return ops.add(x, ops.add(ops.matmul(gated, down), bias));
        });
        assertThat(program.nodes()).hasToString("[linear with silu, linear_1 with multiply, matmul with add, add_1]");
    }

    @Test
    void aValueThatIsNarrowedSharedOrViewedOtherwiseIsNotFused() {
        assertThat(assertSameAsOneByOne((ops, x) -> ops.silu(ops.convert(ops.gelu(x), F16)))
                        .nodes())
                .hasToString("[gelu with convert, silu]");
        assertThat(assertSameAsOneByOne((ops, x) -> {
                            Tensor shared = ops.softmax(x);
                            return ops.add(ops.softmax(shared), shared);
                        })
                        .nodes())
                .hasToString("[softmax, softmax_1 with add]");
        assertThat(assertSameAsOneByOne((ops, x) -> ops.silu(ops.softmax(x).transpose(0, 1)))
                        .nodes())
                .hasSize(2);
    }

    @Test
    void aValueThatOneChainReadsByTwoWaysJoinsIt() {
        assertThat(assertSameAsOneByOne((ops, x) -> {
                            Tensor shared = ops.softmax(x);
                            return ops.multiply(ops.silu(shared), ops.add(shared, x));
                        })
                        .nodes())
                .hasSize(1);
    }

    @Test
    void elementwiseWorkJoinsAcrossAReshapeThatItsOperandsCanFollow() {
        Tensor bias = random(24);
        assertThat(assertSameAsOneByOne((ops, x) ->
                                ops.silu(ops.add(ops.softmax(x), bias).reshape(x.shape(0), 4, 6)))
                        .nodes())
                .hasSize(1);
        // No strides repeat the bias along one flat axis.
        assertThat(assertSameAsOneByOne((ops, x) -> ops.silu(ops.add(x, bias).reshape(x.size())))
                        .nodes())
                .hasSize(2);
    }

    private record TwoRows() implements TensorOp.Single {
        @Override
        public String name() {
            return "rows";
        }

        @Override
        public TensorType result(List<TensorType> inputs) {
            return Views.checked(F32, 2, 24);
        }

        @Override
        public View lower(Site site, List<View> inputs, TensorType result) {
            View whole = site.result(result, true);
            for (int i = 0; i < 2; i++) {
                site.submit(Elementwise.call(Formula.CONVERT, inputs.subList(i, i + 1), whole.slice(0, i, i + 1L)));
            }
            return whole;
        }
    }

    @Test
    void aTensorThatIsWrittenInPartsIsNeitherFusedNorFolded() {
        Tensor constant = random(1, 24);
        Program program = context.compile(of((g, x) -> {
            Tensor whole = ((OpLibrary) g).apply(new TwoRows(), constant, g.gelu(x.slice(0, 0, 1)));
            return g.silu(whole.slice(0, 0, 1));
        }));
        assertThat(program.nodes()).hasToString("[gelu, rows/convert, rows, silu]");
        assertThat(run(program, random(3, 24)).digest())
                .isEqualTo(context.silu(constant).digest());
    }

    @Test
    void randomGraphsGiveTheBitsOfTheirOpsOneByOne() {
        Tensor square = random(24, 24);
        Tensor vector = random(24);
        for (int seed = 0; seed < 25; seed++) {
            int fixed = seed;
            assertSameAsOneByOne((ops, x) -> {
                        SplittableRandom random = new SplittableRandom(fixed);
                        List<Tensor> values = new ArrayList<>(List.of(x, x));
                        for (int i = 0; i < 9; i++) {
                            Tensor a = values.get(values.size() - 1 - random.nextInt(2));
                            Tensor b = values.get(random.nextInt(values.size()));
                            values.add(
                                    switch (random.nextInt(9)) {
                                        case 0 -> ops.matmul(a, square);
                                        case 1 -> ops.rmsNorm(a, vector, 1e-5f);
                                        case 2 -> ops.multiply(a, a);
                                        case 3 -> ops.subtract(b, a);
                                        case 4 -> ops.maximum(a, ops.silu(vector));
                                        case 5 -> ops.convert(ops.convert(a, ElementType.I32), F32);
                                        case 6 -> ops.divide(a, b.slice(1, 3, 4));
                                        case 7 -> ops.convert(a, F16);
                                        default -> ops.add(a, b);
                                    });
                        }
                        return values.getLast();
                    })
                    .close();
        }
    }

    @Test
    void constantsAreFoldedAndCopiedOnceForAllSizes() {
        Tensor onHeap = Tensor.wrap(random(24, 24).toFloatArray(), 24, 24);
        Program program = context.compile(of((g, x) -> g.matmul(x, g.softmax(onHeap))));
        assertThat(program.nodes()).hasToString("[matmul]");
        run(program, random(3, 24));
        Tensor result = run(program, random(20, 24));
        assertThat(sink.events(TraceEvent.KernelRun.class))
                .map(TraceEvent.KernelRun::kernel)
                .containsOnlyOnce("softmax");
        assertThat(sink.events(TraceEvent.Copy.class))
                .map(TraceEvent.Copy::operand)
                .containsOnlyOnce("a constant of softmax");
        assertThat(result.digest())
                .isEqualTo(
                        context.matmul(random(20, 24), context.softmax(onHeap)).digest());
    }

    @Test
    void memoryIsReusedAndFreedOnClose() {
        Function<Integer, Program> chain = length -> context.compile(of((g, x) -> {
            Tensor value = x;
            for (int i = 0; i < length; i++) {
                value = g.softmax(value);
            }
            return value;
        }));
        Program program = chain.apply(100);
        assertThat(program.workspaceBytes()).isEqualTo(2 * 40 * 24 * 4).isEqualTo(context.memoryInUse());
        program.close();
        program.close();
        assertThat(context.memoryInUse()).isZero();
        assertThatThrownBy(() -> run(program, random(1, 24))).hasFieldOrPropertyWithValue("reason", Reason.CLOSED);
    }

    @Test
    void usersAddOpsAsAlgorithmsAndAsJava() {
        Graph.JavaOp twice = (schedule, inputs, result) -> {
            float[] values = inputs.getFirst().toFloatArray();
            schedule.forEach(
                    values.length, i -> result.segment().setAtIndex(ValueLayout.JAVA_FLOAT, i, 2 * values[(int) i]));
        };
        Program program = context.compile(of((g, x) -> {
            Axis r = Axis.dynamic("r");
            Axis c = Axis.dynamic("c");
            Algorithm shift = Algorithm.of(
                    "shift", List.of(r, c), Input.f32("a", r, c).at(r, c).add(Param.f32("by")));
            Tensor shifted = g.apply(shift, Map.of("a", x.transpose(0, 1)), Map.of("by", 1f))
                    .get("shift");
            return g.silu(g.apply("twice", twice, List.of(shifted), F32, shifted.shape()));
        }));
        for (long rows : new long[] {3, 9}) {
            Tensor x = random(rows, 24);
            Tensor shifted = context.add(x.transpose(0, 1), Tensor.copyOf(new float[] {1}, 1));
            assertThat(run(program, x).digest())
                    .isEqualTo(context.silu(context.add(shifted, shifted)).digest());
        }
        assertThat(sink.events(TraceEvent.Compilation.class))
                .map(TraceEvent.Compilation::kernel)
                .containsOnlyOnce("shift");
    }

    @Test
    void anAlgorithmOfConstantsIsFoldedEvenIfItsLastOutputIsEmpty() {
        Axis i = Axis.dynamic("i");
        Axis j = Axis.dynamic("j");
        Algorithm both = Algorithm.of(
                "both",
                Stage.of("next", List.of(i), Input.f32("a", i).at(i).add(1f)),
                Stage.of("same", List.of(j), Input.f32("b", j).at(j)));
        Map<String, Tensor> constants = Map.of("a", Tensor.copyOf(new float[] {1, 2}, 2), "b", Tensor.zeros(F32, 0));
        Program program =
                context.compile(of((g, _) -> g.apply(both, constants, Map.of()).get("next")));
        assertThat(program.nodes()).isEmpty();
        assertThat(run(program, random(1, 24)).toFloatArray()).containsExactly(2, 3);
    }

    @Test
    void aFailureSurfacesAndLeavesTheProgramUsable() {
        Tensor table = random(5, 3);
        Program program = context.compile(Graph.builder("lookUp")
                .input("x", ElementType.I32, ROWS)
                .define(g -> g.output("y", g.silu(g.embedding(table, g.input("x"))))));
        assertThatThrownBy(() -> run(program, Tensor.copyOf(new int[] {5}, 1)))
                .hasMessageContaining("the id 5, but the table has 5 rows");
        assertThat(run(program, Tensor.copyOf(new int[] {4}, 1)).digest())
                .isEqualTo(context.silu(table.slice(0, 4, 5)).digest());
    }

    @Test
    void inputsAndOutputsThatDoNotFitAreNamed() {
        Program program = context.compile(of(Ops::silu));
        assertThatThrownBy(() -> run(program, random(41, 24)))
                .hasFieldOrPropertyWithValue("reason", Reason.TOO_LONG)
                .hasMessage("test: the input x is F32[41, 24], but was declared as F32[rows <= 40, 24]");
        assertThatThrownBy(() -> run(program, random(4, 23)))
                .hasMessageContaining("is F32[4, 23], but was declared as");
        assertThatThrownBy(() -> program.run(Map.of())).hasMessageContaining("no tensor was given for the input x");
        assertThatThrownBy(() -> program.run(Map.of("x", random(4, 24), "y", random(5, 24))))
                .hasMessageContaining("the output y is F32[4, 24]");
        assertThatThrownBy(() -> context.compile(of((_, x) -> context.silu(x))))
                .hasMessageContaining("has a shape, but no elements");

        float[] mine = new float[4 * 24];
        program.run(Map.of("x", random(4, 24), "y", Tensor.wrap(mine, 4, 24)));
        assertThat(mine).isEqualTo(context.silu(random(4, 24)).toFloatArray());
    }

    @Test
    void aWarmRunOfMachineCodeAllocatesNothing() {
        try (Context quiet = Context.builder().schedule(Schedule.sequential()).build()) {
            assumeTrue(quiet.target().name().startsWith("avx"), "the jvm target allocates a little for each kernel");
            Weights table = quiet.pack(random(40, 24));
            Graph graph = Graph.builder("step")
                    .input("x", ElementType.I32, Dim.of(1))
                    .define(g -> g.output("y", g.softmax(g.linear(g.embedding(table, g.input("x")), table))));
            Program.Invocation instance = quiet.compile(graph).prepare(Map.of(), Map.of());
            MemorySegment id = instance.input("x").segment();
            ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
            long least = Long.MAX_VALUE;
            // Linking and compiling allocate, at moments of HotSpot's choosing.
            for (int run = 0; run < 5000 && least > 0; run++) {
                id.set(ValueLayout.JAVA_INT, 0, 3);
                long before = threads.getCurrentThreadAllocatedBytes();
                instance.run();
                least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            }
            assertThat(least).isZero();
        }
    }

    @Test
    void manyThreadsShareOneProgram() {
        Program program = context.compile(of((g, x) -> g.softmax(g.gelu(x))));
        assertThat(IntStream.range(0, 200).parallel().mapToObj(i -> random(i % 41, 24)))
                .allSatisfy(x -> assertThat(run(program, x).digest())
                        .isEqualTo(context.softmax(context.gelu(x)).digest()));
    }
}
