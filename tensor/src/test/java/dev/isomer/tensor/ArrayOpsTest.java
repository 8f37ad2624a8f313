package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.F64;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.I64;
import static dev.isomer.compiler.ElementType.I8;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.runtime.TraceEvent;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the op harness leaves out: wide elements, long axes, symbolic sizes and bad input. */
class ArrayOpsTest {
    private static final List<Dim> ONE = List.of(Dim.of(1));

    private final List<TraceEvent> plans = new CopyOnWriteArrayList<>();
    private final Context context = Context.builder()
            .sink(event -> {
                if (event instanceof TraceEvent.Planning) {
                    plans.add(event);
                }
            })
            .build();

    @AfterEach
    void close() {
        context.close();
    }

    private static Tensor ints(int... values) {
        return Tensor.copyOf(values, values.length);
    }

    @Test
    void severalAxesCountAsOneInRowMajorOrder() {
        Tensor x = random(1, 20, 3, 30);
        Tensor lines = Tensor.copyOf(x.transpose(0, 1)).reshape(3, 600);

        assertThat(context.sum(x, -1, 0).digest())
                .isEqualTo(context.sum(lines, 1).digest());
        assertThat(context.argmax(x, 0, 2).digest())
                .isEqualTo(context.argmax(lines, 1).digest());
        assertThat(context.mean(x, true, 0, 2).shape()).containsExactly(1, 3, 1);
        assertThat(context.max(x.transpose(0, 2)).toFloatArray())
                .containsExactly(context.max(lines.reshape(-1), 0).toFloatArray());
    }

    @Test
    void wideElementsKeepAllTheirBits() {
        long big = 1L << 60;
        Tensor x = Tensor.wrap(new long[] {big + 1, -big, big, 3}, 4);
        Tensor at = Tensor.wrap(new long[] {-1, 0, 0}, 3);
        Tensor y = Tensor.wrap(new double[] {1 + 0x1p-40, Double.NaN, 1, -0x1p200}, 4);

        assertThat(context.sum(x).toLongArray()).containsExactly(big + 4);
        assertThat(context.min(x).toLongArray()).containsExactly(-big);
        assertThat(context.cumsum(x, 0).toLongArray()).containsExactly(big + 1, 1, big + 1, big + 4);
        assertThat(context.topK(x, 2).values().toLongArray()).containsExactly(big + 1, big);
        assertThat(context.gather(x, at, 0).toLongArray()).containsExactly(3, big + 1, big + 1);
        assertThat(context.scatter(x, at, x.slice(0, 2, 3), 0, ScatterMode.ADD).toLongArray())
                .containsExactly(3 * big + 1, -big, big, big + 3);
        assertThat(context.pad(x, ONE, ONE, PadMode.CONSTANT).toLongArray())
                .containsExactly(0, big + 1, -big, big, 3, 0);
        assertThat(context.argsort(y, 0).toIntArray()).containsExactly(3, 2, 0, 1);
        assertThat(context.mean(context.slice(y, 0, Dim.of(0), Dim.of(4), 2)).toDoubleArray())
                .containsExactly(1 + 0x1p-41);
    }

    @Test
    void theSmallestElementsAreTheFirstOfASort() {
        float[] values = {Float.NaN, 0f, 2, Float.POSITIVE_INFINITY, -0f, -Float.MAX_VALUE, 0f, -1};
        Tensor x = Tensor.copyOf(values, 8);

        assertThat(context.argsort(x, 0).toIntArray()).containsExactly(5, 7, 1, 4, 6, 2, 3, 0);
        assertThat(context.topK(x, Dim.of(8), 0, false).indices().toIntArray()).containsExactly(5, 7, 1, 4, 6, 2, 3, 0);
    }

    @Test
    void anExtremeOfNoElementsIsTheBoundOfTheirType() {
        assertThat(context.max(Tensor.zeros(I8, 0)).toIntArray()).containsExactly(-128);
        assertThat(context.min(Tensor.zeros(U8, 0)).toIntArray()).containsExactly(255);
        assertThat(context.min(Tensor.zeros(I64, 0)).toLongArray()).containsExactly(Long.MAX_VALUE);
        assertThat(context.max(Tensor.zeros(F64, 0)).toDoubleArray()).containsExactly(Double.NEGATIVE_INFINITY);
    }

    @Test
    void runningSumsOfFloatsAddBlocksOfBlocks() {
        float[] terms = random(1, 2 * 65536 + 300).toFloatArray();
        for (boolean exclusive : new boolean[] {false, true}) {
            assertThat(context.cumsum(Tensor.copyOf(terms, terms.length), 0, exclusive)
                            .toFloatArray())
                    .isEqualTo(runningSums(terms, exclusive));
        }
    }

    private static float[] runningSums(float[] terms, boolean exclusive) {
        float[] sums = new float[terms.length];
        float[] totals = new float[Math.ceilDiv(terms.length, 256)];
        for (int i = 0; i < terms.length; i++) {
            sums[i] = exclusive ? totals[i / 256] : totals[i / 256] + terms[i];
            totals[i / 256] += terms[i];
        }
        float[] earlier = totals.length > 1 ? runningSums(totals, true) : new float[1];
        for (int i = 0; i < terms.length; i++) {
            sums[i] += earlier[i / 256];
        }
        return sums;
    }

    @Test
    void oneSymbolicPlanGivesTheBitsOfEachOpAtEveryLength() {
        BiFunction<Ops, Tensor, List<Tensor>> body = (ops, x) -> {
            Dim rows = x.dim(0);
            Tensor turned = x.transpose(0, 1);
            Tensor order = ops.argsort(ops.sum(x, 1), 0);
            return List.of(
                    ops.silu(ops.concat(List.of(turned, ops.flip(turned, 1)), 1)),
                    ops.pad(turned, List.of(rows), ONE, PadMode.REFLECT),
                    ops.tile(ops.slice(x, 0, Dim.of(0), rows, 2), List.of(rows, Dim.of(1))),
                    ops.silu(ops.cumsum(x, 0)),
                    ops.add(ops.arange(rows), order),
                    ops.silu(ops.gather(x, order, 0)),
                    ops.add(x, ops.scatter(x, order, x, 0, ScatterMode.ADD)),
                    ops.topK(x, rows.div(2), 0, true).values(),
                    ops.mean(x));
        };
        Program program = context.compile(Graph.builder("arrays")
                .input("x", F32, Dim.named("rows"), Dim.of(6))
                .define(g -> {
                    List<Tensor> results = body.apply(g, g.input("x"));
                    IntStream.range(0, results.size()).forEach(i -> g.output("y" + i, results.get(i)));
                }));
        for (int rows : new int[] {7, 1, 4}) {
            Tensor x = random(rows, rows, 6);
            assertThat(program.run(Map.of("x", x)).values().stream().map(Tensor::digest))
                    .containsExactlyElementsOf(
                            body.apply(context, x).stream().map(Tensor::digest).toList());
        }
        assertThat(plans).hasSize(1);
    }

    @Test
    void anIndexOutOfRangeIsRefusedInAGraphToo() {
        Tensor x = random(1, 3, 4);
        Program program = context.compile(Graph.builder("lookup")
                .input("at", I32, Dim.of(2))
                .define(g -> g.output("y", g.silu(g.scope("words").gather(x, g.input("at"), 0)))));

        assertRefused(
                INVALID_INPUT,
                () -> program.run(Map.of("at", ints(0, 3))),
                "words/gather: the index 3 is outside an axis of 3");
        assertRefused(INVALID_INPUT, () -> context.gatherNd(x, ints(0, -5), 0), "the index -5 is outside an axis of 4");
        assertRefused(
                INVALID_INPUT,
                () -> context.scatter(x, Tensor.wrap(new long[] {1L << 32}, 1), x.slice(0, 0, 1), 0, ScatterMode.ADD),
                "scatter: the index 4294967296");
        assertRefused(INVALID_INPUT, () -> context.gather(x.slice(0, 0, 0), ints(0), 0), "an axis of 0 elements");
    }

    @Test
    void badArgumentsAreNamed() {
        Tensor x = random(1, 4, 2);
        Tensor none = x.slice(1, 0, 0);

        assertRefused(INVALID_INPUT, () -> context.sum(x, 1, -1), "[1, -1] names a dimension of F32[4, 2] twice");
        assertRefused(INVALID_INPUT, () -> context.mean(ints(1)), "mean takes a float tensor");
        assertRefused(INVALID_INPUT, () -> context.argmin(none, 1), "argmin", "no elements");
        assertRefused(INVALID_INPUT, () -> context.reduce("own", x, (_, v) -> v, false), "k");
        assertRefused(INVALID_INPUT, () -> context.topK(x, 3), "topK asks for 3 of 2");
        assertRefused(INVALID_INPUT, () -> context.concat(List.of(x, none), 0), "cannot be joined along axis 0");
        assertRefused(INVALID_INPUT, () -> context.concat(List.of(x, ints(1)), 0), "concat mixes");
        assertRefused(INVALID_INPUT, () -> context.pad(none, ONE, ONE, PadMode.WRAP), "only with a constant");
        assertRefused(INVALID_INPUT, () -> context.slice(x, 0, Dim.of(0), Dim.of(2), 0), "a positive step");
        assertRefused(INVALID_INPUT, () -> context.tile(x, ONE), "for each dimension");
        assertRefused(INVALID_INPUT, () -> context.gather(x, x, 0), "integer indices");
        assertRefused(
                INVALID_INPUT,
                () -> context.scatterNd(x, ints(1), x, ScatterMode.MAX),
                "the updates F32[4, 2] do not fit");
        assertRefused(
                INVALID_INPUT,
                () -> context.into(x).concat(List.of(x.slice(0, 2, 4), x.slice(0, 0, 2)), 0),
                "overlaps");
    }
}
