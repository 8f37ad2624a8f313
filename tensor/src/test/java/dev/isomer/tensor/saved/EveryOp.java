package dev.isomer.tensor.saved;

import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I8;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Averaging;
import dev.isomer.tensor.BlockMatrix;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.RecurrentState;
import dev.isomer.tensor.Resampling;
import dev.isomer.tensor.Routing;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;

/**
 * Small programs that have every op between them, and a kernel with every kind of stage. A stored file holds those that its version
 * had, so an entry here never changes: a new op gets a new one. {@link #main} writes such a file.
 */
final class EveryOp {
    private static final int ROWS = 4;

    private final Context context;
    private final Map<String, Program> programs = new LinkedHashMap<>();

    private EveryOp(Context context) {
        this.context = context;
    }

    public static void main(String[] arguments) {
        try (Context context = Context.create()) {
            SavedFile.Writer writer = SavedFile.writer().put("kernel", kernel(context));
            programs(context).forEach(writer::put);
            writer.write(Path.of(arguments[0]));
        }
    }

    static Map<String, Program> programs(Context context) {
        EveryOp all = new EveryOp(context);
        all.arrays();
        all.products();
        all.bytes();
        all.quantized();
        all.sequences();
        all.windows();
        all.usersOwn();
        return all.programs;
    }

    /** Runs one of the programs, and returns the shape and the digest of each result and of the state. */
    static Map<String, String> run(Program program) {
        Tensor state = Tensor.zeros(Arena.ofAuto(), F32, 2, 512);
        Map<String, String> digests = new TreeMap<>();
        program.run(Map.of("x", floats(ROWS, 8), "state", state))
                .forEach((name, tensor) -> digests.put(name, tensor + " " + tensor.digest()));
        digests.put("state", state.digest());
        return digests;
    }

    static Tensor floats(long... shape) {
        float[] values = new float[(int) Tensor.zeros(F32, shape).size()];
        for (int i = 0; i < values.length; i++) {
            values[i] = (i * 37 % 29 - 14) / 16f;
        }
        return Tensor.copyOf(values, shape);
    }

    private static Tensor ints(int... values) {
        return Tensor.copyOf(values, values.length);
    }

    private void add(String name, Dim rows, BiFunction<Graph.Scope, Tensor, List<Tensor>> body) {
        Graph graph = Graph.builder(name)
                .input("x", F32, rows, Dim.of(8))
                .state("state", F32, Dim.of(2), Dim.of(512))
                .define(g -> {
                    List<Tensor> results = body.apply(g, g.input("x"));
                    for (int i = 0; i < results.size(); i++) {
                        g.output("y" + i, results.get(i));
                    }
                });
        programs.put(
                name,
                context.compile(
                        graph, name.equals("products") ? Hints.none().parallel("linear", 1, "rows") : Hints.none()));
    }

    private void add(String name, BiFunction<Graph.Scope, Tensor, List<Tensor>> body) {
        add(name, Dim.of(ROWS), body);
    }

    private void arrays() {
        Dim rows = Dim.upTo("rows", 6);
        Tensor table = floats(9, 8);
        add(
                "views",
                rows,
                (g, x) -> List.of(
                        x.transpose(0, 1).reshape(-1),
                        x.slice(0, rows.div(2), rows)
                                .broadcastTo(List.of(Dim.of(2), rows.minus(rows.div(2)), Dim.of(8))),
                        g.add(x, table.slice(0, Dim.of(1), rows.plus(1))),
                        g.slice(x, 1, Dim.of(1), Dim.of(8), 3),
                        g.arange(rows.times(rows).min(Dim.of(9)).max(Dim.of(2))),
                        g.vectorOf(x.dims()),
                        rows.isAtMost(Dim.of(4)) ? g.exp(x) : g.abs(x)));
        add(
                "copies",
                (g, x) -> List.of(
                        g.flip(x, 1),
                        g.tile(x, List.of(Dim.of(2), Dim.of(1))),
                        g.concat(List.of(x, x), 1),
                        g.pad(x, List.of(Dim.of(1)), List.of(Dim.of(2)), PadMode.REFLECT),
                        g.gather(x, ints(2, 0), 1),
                        g.scatter(x, ints(1, 1), x.slice(0, 0, 2), 0, ScatterMode.ADD),
                        g.checked(g.convert(x, F16), g.lessEqual(x, x), "a NaN")));
        add(
                "rows",
                (g, x) -> List.of(
                        g.sum(x, true, 0),
                        g.cumsum(x, 1, true),
                        g.topK(x, Dim.of(3), 1, true).indices(),
                        g.layerNorm(x, floats(8), floats(8), 0.25f),
                        g.ropeNeighbours(x, floats(4), floats(ROWS, 4))));
    }

    private void products() {
        Weights weights = context.pack(floats(40, 8));
        ExpertWeights experts = context.packExperts(floats(2, 3, 8));
        add("products", (g, x) -> {
            Routing routing = g.groupByExpert(ints(1, 0, 0, 1).reshape(ROWS, 1), 2);
            Tensor bytes = g.convert(g.multiply(x, Tensor.copyOf(new float[] {16})), I8);
            return List.of(
                    g.linear(x, weights.rows(32, 40)),
                    g.embedding(weights, ints(39, 2)),
                    g.matmul(x, floats(8, 3)),
                    g.matmulQuantized(bytes, ints(1), bytes.transpose(0, 1), ints(2)),
                    g.combineExperts(g.expertLinear(x, experts, routing), routing, floats(ROWS, 1)));
        });
    }

    private void bytes() {
        Weights rounded = context.pack(floats(40, 8), WeightFormat.INT8);
        Tensor sixteen = Tensor.copyOf(new float[] {16});
        Weights exact = context.pack(context.convert(context.multiply(floats(3, 8), sixteen), I8), WeightFormat.BYTES);
        add(
                "bytes",
                (g, x) -> List.of(
                        g.linear(x, rounded.rows(32, 40)),
                        g.matmulQuantized(g.convert(g.multiply(x, sixteen), I8), ints(1), exact, ints(2))));
    }

    private void quantized() {
        Tensor sixteen = Tensor.copyOf(new float[] {16});
        Tensor filters = context.convert(context.multiply(floats(3, 4, 2), sixteen), I8);
        Weights packed = context.pack(filters.reshape(3, 8), WeightFormat.BYTES);
        BlockMatrix blocks = new BlockMatrix(ints(7, -9, 1 << 20, 333).reshape(1, 2, 2), floats(1, 1, 2), ints(8), 4);
        add("quantized", (g, x) -> {
            Tensor line = g.convert(g.multiply(x, sixteen), I8).unsqueeze(0);
            return List.of(
                    g.convolveQuantized(line, ints(1), filters, ints(2), Window.of(2), 1),
                    g.convolveQuantized(line, ints(1), packed, ints(0), Window.of(2)),
                    g.matmulBlocks(x, blocks, true));
        });
    }

    private void sequences() {
        add("attention", (g, x) -> {
            Tensor heads = x.reshape(ROWS, 2, 4);
            Tensor one = heads.slice(1, 0, 1);
            Tensor places = ints(0, 1, 2, 3);
            KvCache cache = KvCache.of(g.input("state"), ints(0).reshape(1, 1), places, places);
            Tensor dense = x.reshape(1, 2, ROWS, 4);
            return List.of(
                    g.attention(heads, one, one, cache.withScale(0.75f).withWindow(3)),
                    g.attention(heads, cache.withSinks(floats(2))),
                    g.attention(
                            dense,
                            dense,
                            dense,
                            Attention.plain().withCausal(true).withSinks(floats(2))));
        });
        add("recurrences", (g, x) -> {
            RecurrentState kept = RecurrentState.of(g.input("state").slice(1, 0, 8), ints(0), ints(1), ints(0, ROWS));
            Tensor heads = x.reshape(ROWS, 2, 4);
            Tensor gates = x.slice(1, 0, 2);
            return List.of(
                    g.causalConvolution(x, floats(2, 8), kept),
                    g.gatedDeltaRule(heads, heads, heads, gates, gates, RecurrentState.none()));
        });
    }

    private void windows() {
        Window window = Window.of(2, 3).withStride(1, 2).withPadding(0, 1).withPaddingAfter(1, 0);
        Convolution options = Convolution.of(window.withDilation(2, 1));
        Weights filters = context.packFilters(floats(2, 1, 2, 3), options);
        add("windows", (g, x) -> {
            Tensor image = x.reshape(1, 1, ROWS, 8);
            Resampling how = Resampling.of(Resampling.Interpolation.CUBIC)
                    .withSize(3, 5, 0.625)
                    .withCrop(3, 0.25, 1.25)
                    .withOutsideExcluded(true)
                    .withCubicCoefficient(-0.5f)
                    .withFill(3);
            return List.of(
                    g.convolve(image, filters, options.withBias(floats(2)).withActivation(Convolution.Activation.RELU)),
                    g.convolve(image, floats(1, 2, 2, 3), Convolution.transposed(window, 0, 1)),
                    g.averagePool(
                            image, window.withCeilMode(true), Averaging.plain().withPaddingCounted(true)),
                    g.resize(image, how));
        });
    }

    private void usersOwn() {
        Kernel kernel = kernel(context);
        add(
                "own",
                (g, x) -> List.of(
                        g.map(
                                "mix",
                                List.of(x, floats(8)),
                                values -> values.get(0).mul(3).min(values.get(1))),
                        g.reduce("squares", x, (k, element) -> Reductions.dot(k, element, element), false, 1),
                        g.apply(kernel, Map.of("x", x), Map.of("scale", 0.5f)).get("y")));
        add(
                "regions",
                (g, x) -> g.loop(
                        Dim.of(5),
                        List.of(x),
                        (s, index, _) -> s.less(index, ints(3).reshape()),
                        (s, index, held) -> s.conditional(index, t -> List.of(t.add(held.getFirst(), x)), t -> {
                            t.update(g.input("state").slice(1, 0, 8), x.slice(0, 0, 2));
                            return List.of(t.negative(held.getFirst()));
                        })));
    }

    static Kernel kernel(Context context) {
        Axis r = Axis.dynamic("r");
        Axis c = Axis.of("c", 8);
        Axis k = Axis.of("k", 8);
        Input x = Input.f32("x", r, c).strided(Source.ANY_STRIDE, 1);
        Expr word = x.at(r, c).toBits();
        State h = State.of("h", r, List.of(c), Expr.of(1f));
        h.update(h.before().clampedAt(c.add(1)).mul(x.at(r, c)));
        List<Stage> parts = List.of(
                Stage.of("steps", List.of(r, c), h.after().at(c)),
                Stage.of("sums", List.of(r, c), Range.of(c).scan(0f, sum -> sum.add(x.at(r, c))))
                        .storedAs(F16),
                Stage.of("bins", List.of(r, c), Reductions.scatterAdd(k, k.div(3), c, x.at(r, k))),
                Stage.of("order", List.of(r, c), Reductions.argsort(k, x.at(r, k), c)),
                Stage.of("best", List.of(r, c), Reductions.topK(k, x.at(r, k), 2, c)),
                Stage.of("bytes", List.of(r, c), Expr.dotBytes(List.of(word), List.of(word), Expr.of(3))));
        Expr value = Range.of(k, 1, c).every(2).fold(h.last().at(c), sum -> sum.add(x.atOr(0.5, r, k.add(2))));
        Param scale = Param.f32("scale");
        for (Stage part : parts) {
            value = Expr.fma(value, scale, part.at(r, c).to(value.type()));
        }
        Algorithm algorithm = Algorithm.of("y", List.of(r, c), value);
        return context.compile(
                algorithm,
                LoopSchedule.of(algorithm)
                        .tile("r", 2)
                        .bind("r_tile", GridAxis.BLOCK_X)
                        .vectorize("c", 4)
                        .inline("bytes"));
    }
}
