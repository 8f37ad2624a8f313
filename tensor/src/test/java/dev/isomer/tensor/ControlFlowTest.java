package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.runtime.Reason;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ControlFlowTest {
    private final RecordingSink sink = new RecordingSink();
    private final Context context = Context.builder().sink(sink).strict().build();

    @AfterEach
    void close() {
        context.close();
    }

    static Tensor scalar(int value) {
        return Tensor.wrap(new int[] {value});
    }

    private Program compile(BiFunction<Graph.Scope, Tensor, Tensor> body) {
        return context.compile(Graph.builder("test")
                .input("x", F32, Dim.named("rows"), Dim.of(8))
                .input("n", I32)
                .define(g -> g.output("y", body.apply(g, g.input("x")))));
    }

    private static Tensor run(Program program, Tensor x, int n) {
        return program.run(Map.of("x", x, "n", scalar(n))).get("y");
    }

    @Test
    void aConditionalRunsOnlyTheBranchThatItChooses() {
        Tensor table = random(2, 5, 8);
        Program program = compile((g, x) -> g.silu(g.conditional(
                        g.input("n"),
                        then -> List.of(then.add(x, then.embedding(table, then.add(g.input("n"), scalar(-1))))),
                        _ -> List.of(table.slice(0, 4, 5).broadcastTo(x.dims())))
                .getFirst()));
        for (long rows : new long[] {3, 0, 1}) {
            Tensor x = random(1, rows, 8);
            assertThat(run(program, x, 2).digest())
                    .isEqualTo(
                            context.silu(context.add(x, table.slice(0, 1, 2))).digest());
            assertThat(run(program, x, 0).digest())
                    .isEqualTo(context.silu(table.slice(0, 4, 5).broadcastTo(rows, 8))
                            .digest());
        }
        assertRefused(Reason.INVALID_INPUT, () -> run(program, random(1, 3, 8), 9), "the id 8");
        assertThat(sink.events(TraceEvent.Planning.class)).hasSize(1);
    }

    /** It swaps what it carries, and reads an outer value early, whose memory its later results must not take. */
    private static List<Tensor> trip(Ops ops, Tensor outer, Tensor index, List<Tensor> carried) {
        Tensor sum = ops.softmax(ops.add(carried.get(1), outer));
        return List.of(ops.add(ops.softmax(ops.softmax(sum)), ops.convert(index, F32)), carried.get(0), carried.get(2));
    }

    private Tensor oneByOne(Tensor x, int trips) {
        List<Tensor> carried = List.of(x, context.silu(x), x);
        for (int i = 0; i < trips; i++) {
            carried = trip(context, context.softmax(x), scalar(i), carried);
        }
        return context.subtract(carried.get(0), carried.get(2));
    }

    @Test
    void aLoopHasTheBitsOfItsTripsOneByOne() {
        for (boolean byTensor : new boolean[] {true, false}) {
            Program program = compile((g, x) -> {
                Tensor outer = g.softmax(x);
                List<Tensor> initial = List.of(x, g.silu(x), x);
                Graph.Trip<List<Tensor>> body = (scope, index, carried) -> trip(scope, outer, index, carried);
                List<Tensor> last = byTensor
                        ? g.loop(g.input("n"), initial, body)
                        : g.loop(x.dim(0).plus(-2), initial, body);
                return g.subtract(last.get(0), last.get(2));
            });
            for (int rows : new int[] {7, 0, 1, 2, 3, 6}) {
                Tensor x = random(1, rows, 8);
                assertThat(run(program, x, rows - 2).digest())
                        .as("%d rows", rows)
                        .isEqualTo(oneByOne(x, rows - 2).digest());
            }
        }
        assertThat(sink.events(TraceEvent.Planning.class)).hasSize(2);
    }

    /** Adds to a state the numbers below {@code n}, those that are odd twice, by a loop that counts down to 0. */
    static Graph counting() {
        return Graph.builder("count")
                .state("total", I32, Dim.of(1))
                .input("n", I32)
                .define(g -> {
                    Tensor total = g.input("total");
                    List<Tensor> last = g.loop(
                            Dim.of(100),
                            List.of(g.input("n"), scalar(0)),
                            (_, _, carried) -> carried.get(0),
                            (body, index, carried) -> {
                                body.update(total, body.add(total, index));
                                // The outer scope serves inside a body as well.
                                var _ = g.conditional(
                                        carried.get(1),
                                        _ -> {
                                            g.update(total.slice(0, 0, 1), g.add(total, index));
                                            return List.of();
                                        },
                                        _ -> List.of());
                                return List.of(
                                        body.subtract(carried.get(0), scalar(1)),
                                        body.subtract(scalar(1), carried.get(1)));
                            });
                    g.output("left", last.getFirst());
                });
    }

    @Test
    void aConditionEndsALoopWhoseNestedBodiesWriteAState() {
        Program program = context.compile(counting());
        for (int[] expected : new int[][] {{5, 14, 0}, {0, 0, 0}, {103, 4950 + 2500, 3}}) {
            Tensor total = Tensor.zeros(I32, 1);
            Tensor left = program.run(Map.of("total", total, "n", scalar(expected[0])))
                    .get("left");
            assertThat(List.of(total.toIntArray()[0], left.toIntArray()[0])).containsExactly(expected[1], expected[2]);
        }
    }

    @Test
    void aBodyIsListedPrunedFoldedAndFused() {
        Tensor bias = random(2, 8);
        Program program = compile((g, x) -> g.loop(Dim.of(3), List.of(x), (body, _, carried) -> {
                    var _ = body.gelu(carried.getFirst());
                    return List.of(body.add(body.add(carried.getFirst(), body.silu(bias)), x));
                })
                .getFirst());
        run(program, random(1, 2, 8), 0);
        assertThat(program.listing()).isEqualTo("""
                graph test
                  %0: F32[rows, 8] = input x
                  %1: I32[] = input n
                  %2: F32[rows, 8] = loop(%0, %0) 3 trips
                    body loop/body
                      %3: I32[] = input argument0
                      %4: F32[rows, 8] = input argument1
                      %5: F32[rows, 8] = input outer0
                      %6: F32[8] = constant()
                      %7: F32[8] = silu(%6)  # loop/body/silu
                      %8: F32[rows, 8] = add(%4, %7)  # loop/body/add
                      %9: F32[rows, 8] = add(%8, %5)  # loop/body/add_1
                      output result0 = %9
                  output y = %2
                """);
        assertThat(program.nodes())
                .hasToString("[loop/convert, loop, loop/body/add with loop/body/add_1, loop/end/convert, loop/end]");
    }

    @Test
    void anInterruptEndsAnEndlessLoop() {
        AtomicInteger trips = new AtomicInteger();
        Graph.JavaOp interrupt = (_, _, result) -> {
            result.segment().fill((byte) 1);
            if (trips.incrementAndGet() == 3) {
                Thread.currentThread().interrupt();
            }
        };
        Program program = compile((g, x) -> g.loop(
                        g.input("n"),
                        List.of(x),
                        (test, _, _) -> test.apply("more", interrupt, List.of(), I32),
                        (_, _, carried) -> carried)
                .getFirst());
        assertRefused(Reason.CANCELLED, () -> run(program, random(1, 2, 8), Integer.MAX_VALUE), "interrupted");
        assertThat(Thread.interrupted()).isTrue();
        assertThat(trips).hasValue(3);
    }

    private void assertInvalid(String message, BiFunction<Graph.Scope, Tensor, List<Tensor>> body) {
        assertRefused(
                Reason.INVALID_INPUT,
                () -> run(compile((g, x) -> body.apply(g, x).getFirst()), random(1, 2, 8), 1),
                message);
    }

    @Test
    void aRegionThatDoesNotFitIsRefusedWithItsCause() {
        assertInvalid(
                "the predicate of a conditional must be one integer, not F32[2, 8]",
                (g, x) -> g.conditional(x, _ -> List.of(x), _ -> List.of(x)));
        assertInvalid(
                "but give [F32[2, 8]] and [F32[8, 2]]",
                (g, x) -> g.conditional(g.input("n"), _ -> List.of(x), _ -> List.of(x.transpose(0, 1))));
        assertInvalid(
                "a loop carries [F32[2, 8]], but its body gives [I32[]]",
                (g, x) -> g.loop(Dim.of(2), List.of(x), (_, index, _) -> List.of(index)));
        assertInvalid(
                "the trip count of a loop must be one integer",
                (g, x) -> g.loop(x, List.of(x), (_, _, carried) -> carried));
        assertInvalid(
                "the condition of a loop must be one integer",
                (g, x) -> g.loop(Dim.of(2), List.of(x), (_, _, _) -> x, (_, _, carried) -> carried));
        assertInvalid(
                "the output z cannot be set inside",
                (g, x) -> g.loop(Dim.of(2), List.of(x), (body, _, carried) -> {
                    body.output("z", x);
                    return carried;
                }));
        assertInvalid("a body's tensors only inside that body", (g, x) -> {
            List<Tensor> leaked = new ArrayList<>();
            var _ = g.loop(Dim.of(2), List.of(x), (_, _, carried) -> {
                leaked.addAll(carried);
                return carried;
            });
            return leaked;
        });
    }

    @Test
    void anExportNamesTheRegionThatItCannotWrite() {
        Graph graph = Graph.builder("test")
                .input("x", F32, Dim.of(2))
                .define(g -> g.output(
                        "y",
                        g.loop(Dim.of(2), List.of(g.input("x")), (_, _, carried) -> carried)
                                .getFirst()));
        assertRefused(Reason.UNSUPPORTED, () -> graph.exportStableHlo(new StringBuilder()), "loop");
    }
}
