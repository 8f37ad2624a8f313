package dev.isomer.examples;

import static dev.isomer.tensor.KvCache.PAGE;
import static dev.isomer.tensor.WeightFormat.BF16;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;

/** A Llama-style language model with a KV cache, for one text at a time. Its weights are noise, so its tokens mean nothing. */
final class Transformer implements AutoCloseable {
    static final float EPSILON = 1e-5f;
    static final double THETA = 10_000;

    /** The model's sizes. The heads' widths and {@code inner} must be multiples of {@link Weights#ROW_GROUP}. */
    record Sizes(int vocabulary, int hidden, int inner, int layers, int heads, int kvHeads, int positions) {
        int dim() {
            return hidden / heads;
        }
    }

    /** Gives a weight by the name that transformers has for it. Matrices are BF16. */
    interface Store {
        Tensor get(String name, long... shape);
    }

    private record Layer(
            Tensor attentionNorm, Weights qkv, Weights output, Tensor mlpNorm, Weights gateUp, Weights down) {}

    private final Sizes sizes;
    private final int kvWidth;
    private final MemoryBlock weightMemory;
    private final Weights embedding;
    private final List<Layer> layers = new ArrayList<>();
    private final Tensor finalNorm;
    private final Tensor cosines;
    private final Tensor sines;
    private final MemoryBlock cacheMemory;
    private final Tensor cache;
    private final Program program;
    private long packedBytes;

    /** Packs the weights, and compiles the one graph that serves prompts and single tokens. */
    Transformer(Context context, Sizes sizes, Store store) {
        this.sizes = sizes;
        kvWidth = sizes.kvHeads() * sizes.dim();
        // One large block gets large pages, which are faster to read through.
        long layerBytes = Weights.bytes(BF16, 2L * (sizes.hidden() + kvWidth + sizes.inner()), sizes.hidden())
                + Weights.bytes(BF16, sizes.hidden(), sizes.inner());
        long embeddingBytes = Weights.bytes(BF16, sizes.vocabulary(), sizes.hidden());
        weightMemory = context.allocate("the weights", embeddingBytes + sizes.layers() * layerBytes);
        embedding = pack(context, store.get("embed_tokens", sizes.vocabulary(), sizes.hidden()));
        for (int i = 0; i < sizes.layers(); i++) {
            layers.add(load(context, store, "layers." + i + "."));
        }
        finalNorm = store.get("norm", sizes.hidden());
        cosines = rotary(StrictMath::cos);
        sines = rotary(StrictMath::sin);

        int pages = Math.ceilDiv(sizes.positions(), PAGE);
        long pageElements = 2L * kvWidth * PAGE;
        cacheMemory =
                context.allocateState("the KV cache", pageElements * pages * sizes.layers() * ElementType.F16.bytes());
        cache = Tensor.wrap(cacheMemory.memory(), ElementType.F16, sizes.layers(), pages, pageElements);

        Dim tokens = Dim.upTo("tokens", sizes.positions());
        Graph graph = Graph.builder("step")
                .input("ids", ElementType.I32, tokens)
                .input("positions", ElementType.I32, tokens)
                .input("table", ElementType.I32, Dim.of(1), Dim.upTo("pages", pages))
                .state("cache", ElementType.F16, Dim.of(sizes.layers()), Dim.of(pages), Dim.of(pageElements))
                .define(g -> g.output("logits", logits(g)));
        program = context.compile(graph);
    }

    /** Matrices that multiply the same input are packed as one, so that the graph merges their products. */
    private Layer load(Context context, Store store, String layer) {
        int hidden = sizes.hidden(), inner = sizes.inner();
        List<Tensor> qkv = List.of(
                store.get(layer + "self_attn.q_proj", hidden, hidden),
                store.get(layer + "self_attn.k_proj", kvWidth, hidden),
                store.get(layer + "self_attn.v_proj", kvWidth, hidden));
        List<Tensor> gateUp = List.of(
                store.get(layer + "mlp.gate_proj", inner, hidden), store.get(layer + "mlp.up_proj", inner, hidden));
        return new Layer(
                store.get(layer + "input_layernorm", hidden),
                pack(context, context.concat(qkv, 0)),
                pack(context, store.get(layer + "self_attn.o_proj", hidden, hidden)),
                store.get(layer + "post_attention_layernorm", hidden),
                pack(context, context.concat(gateUp, 0)),
                pack(context, store.get(layer + "mlp.down_proj", hidden, inner)));
    }

    private Weights pack(Context context, Tensor matrix) {
        Weights weights = context.reserve(weightMemory, packedBytes, BF16, matrix.shape(0), matrix.shape(1));
        packedBytes += Weights.bytes(BF16, matrix.shape(0), matrix.shape(1));
        context.pack(weights, matrix, 0, 1);
        return weights;
    }

    /** Returns a function of each position's angle for each pair of a head's elements. */
    private Tensor rotary(DoubleUnaryOperator function) {
        int pairs = sizes.dim() / 2;
        float[] table = new float[sizes.positions() * pairs];
        for (int i = 0; i < table.length; i++) {
            int position = i / pairs;
            float frequency = 1 / (float) StrictMath.pow(THETA, (float) (i % pairs) / pairs);
            table[i] = (float) function.applyAsDouble(position * frequency);
        }
        return Tensor.copyOf(table, sizes.positions(), pairs);
    }

    private Tensor logits(Graph.Scope g) {
        Tensor cos = g.embedding(cosines, g.input("positions")).unsqueeze(1);
        Tensor sin = g.embedding(sines, g.input("positions")).unsqueeze(1);
        Tensor x = g.embedding(embedding, g.input("ids"));
        for (int i = 0; i < layers.size(); i++) {
            Layer layer = layers.get(i);
            Graph.Scope ops = g.scope("layer" + i);
            Tensor seen = attend(ops, i, ops.rmsNorm(x, layer.attentionNorm(), EPSILON), cos, sin);
            if (i == layers.size() - 1) {
                // The cache is written, and only the last token's logits are wanted.
                x = lastRow(x);
                seen = lastRow(seen);
            }
            x = ops.add(x, ops.linear(seen, layer.output()));
            x = ops.add(x, mlp(ops, layer, ops.rmsNorm(x, layer.mlpNorm(), EPSILON)));
        }
        return g.linear(g.rmsNorm(x, finalNorm, EPSILON), embedding);
    }

    private Tensor attend(Graph.Scope ops, int layer, Tensor x, Tensor cos, Tensor sin) {
        Weights qkv = layers.get(layer).qkv();
        long keys = sizes.hidden(), values = keys + kvWidth;
        Tensor q = heads(ops.linear(x, qkv.rows(0, keys)));
        Tensor k = heads(ops.linear(x, qkv.rows(keys, values)));
        Tensor v = heads(ops.linear(x, qkv.rows(values, qkv.outputs())));
        // The text takes the pages in order, so a token's slot is its position.
        Tensor pages = ops.input("cache").slice(0, layer, layer + 1).squeeze(0);
        KvCache past = KvCache.of(pages, ops.input("table"), ops.input("positions"), ops.input("positions"));
        Tensor seen = ops.attention(ops.rope(q, cos, sin), ops.rope(k, cos, sin), v, past);
        return seen.reshape(-1, sizes.hidden());
    }

    private Tensor mlp(Ops ops, Layer layer, Tensor x) {
        Tensor gate = ops.silu(ops.linear(x, layer.gateUp().rows(0, sizes.inner())));
        Tensor up = ops.linear(x, layer.gateUp().rows(sizes.inner(), 2L * sizes.inner()));
        return ops.linear(ops.multiply(gate, up), layer.down());
    }

    private Tensor heads(Tensor rows) {
        return rows.reshape(-1, rows.shape(1) / sizes.dim(), sizes.dim());
    }

    private static Tensor lastRow(Tensor rows) {
        return rows.slice(0, rows.dim(0).minus(Dim.of(1)), rows.dim(0));
    }

    /** Appends ids to the first {@code start} tokens of the text so far, and returns the logits of the next. */
    float[] step(int start, int... ids) {
        int end = start + ids.length, pages = Math.ceilDiv(end, PAGE);
        Program.Invocation step = program.prepare(Map.of("tokens", ids.length, "pages", pages), Map.of("cache", cache));
        step.input("ids").copyFrom(Tensor.wrap(ids, ids.length));
        step.input("positions").copyFrom(range(start, end));
        step.input("table").copyFrom(range(0, pages).unsqueeze(0));
        step.run();
        return step.output("logits").toFloatArray();
    }

    private static Tensor range(int from, int to) {
        return Tensor.wrap(IntStream.range(from, to).toArray(), to - from);
    }

    /** Continues a prompt with the likeliest token, so many times. The listener sees each step's logits. */
    int[] generate(int[] prompt, int count, Consumer<float[]> listener) {
        int[] ids = new int[count];
        for (int i = 0; i < count; i++) {
            float[] logits = i == 0 ? step(0, prompt) : step(prompt.length + i - 1, ids[i - 1]);
            listener.accept(logits);
            for (int id = 1; id < logits.length; id++) {
                if (logits[id] > logits[ids[i]]) {
                    ids[i] = id;
                }
            }
        }
        return ids;
    }

    @Override
    public void close() {
        program.close();
        cacheMemory.close();
        weightMemory.close();
    }

    /** Returns seeded weights: gains near 1, and BF16 matrices near 0. */
    static Store seeded(Context context) {
        return (name, shape) -> {
            Tensor noise = context.subtract(Noise.of(name.hashCode(), shape), Tensor.copyOf(new float[] {0.5f}, 1));
            Tensor small = context.multiply(noise, Tensor.copyOf(new float[] {0.25f}, 1));
            return shape.length == 1 ? context.exp(small) : context.convert(small, ElementType.BF16);
        };
    }

    public static void main(String[] args) {
        try (Context context = Context.create();
                Transformer model =
                        new Transformer(context, new Sizes(1000, 256, 768, 4, 8, 2, 256), seeded(context))) {
            int[] prompt = {1, 2, 3, 5, 8};
            Report.console()
                    .line(Arrays.toString(prompt) + " goes on " + Arrays.toString(model.generate(prompt, 12, _ -> {})));
        }
    }
}
