package dev.isomer.models.encoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.models.weights.WeightSlab;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A table with a vector for each token, as model2vec and sentence-transformers' StaticEmbedding save it. Tokens may share rows
 * through a mapping, and each may have a weight.
 */
final class StaticEncoder extends Encoder {
    private static final String MAPPING = "mapping";
    private static final String WEIGHTS = "weights";

    private static final List<ElementType> STORED = List.of(
            ElementType.F32,
            ElementType.F16,
            ElementType.BF16,
            ElementType.F64,
            ElementType.I8,
            ElementType.I32,
            ElementType.I64);

    private final Context context;
    private final SavedTensors saved;
    private final ConstantStore store;
    private final Tensor table;
    private final @Nullable Tensor mapping;
    private final @Nullable Tensor weights;

    private StaticEncoder(Context context, Safetensors file, SavedTensors saved, int vocabulary, ConstantStore store) {
        this.context = context;
        this.saved = saved;
        this.store = store;
        StoredTensor rows = file.tensor(file.has("embedding.weight") ? "embedding.weight" : "embeddings");
        table = load(rows, 2, file.has(MAPPING) ? 1 : vocabulary);
        mapping = file.has(MAPPING) ? load(file.tensor(MAPPING), 1, vocabulary) : null;
        weights = file.has(WEIGHTS) ? load(file.tensor(WEIGHTS), 1, vocabulary) : null;
        if (mapping != null
                && Arrays.stream(context.convert(mapping, ElementType.I32).toIntArray())
                        .anyMatch(row -> row < 0 || row >= table.shape(0))) {
            throw WeightSlab.invalid(file.tensor(MAPPING), "names a row that is not among the " + table.shape(0));
        }
    }

    /** Loads the table for a tokenizer that has {@code vocabulary} ids. */
    static StaticEncoder load(Context context, Path path, SavedTensors saved, int vocabulary) {
        try (Safetensors file = saved.safetensors(() -> Safetensors.open(path))) {
            return ConstantStore.fill(context, 0, store -> new StaticEncoder(context, file, saved, vocabulary, store));
        } catch (RuntimeException | Error failure) {
            saved.store().free();
            throw failure;
        }
    }

    /** Returns a tensor as floats of up to 32 bits. Those hold every 8-bit value, and the number of every row, exactly. */
    private Tensor load(StoredTensor tensor, int rank, int leastRows) {
        long[] shape = tensor.shape().stream().mapToLong(Long::longValue).toArray();
        if (shape.length != rank
                || shape[0] < leastRows
                || Arrays.stream(shape).anyMatch(extent -> extent < 1 || extent > ModelSettings.MAX_SIZE)) {
            throw WeightSlab.invalid(
                    tensor,
                    "has the shape " + tensor.shape() + ", but must be a " + (rank == 1 ? "vector" : "matrix") + " of "
                            + leastRows + " to " + ModelSettings.MAX_SIZE
                            + " rows, to serve all the tokenizer's tokens");
        }
        ElementType type = STORED.stream()
                .filter(each -> each.name().equals(tensor.dtype()))
                .findFirst()
                .orElseThrow(() -> WeightSlab.invalid(tensor, "holds " + tensor.dtype() + ", not one of " + STORED));
        return saved.floats(context, tensor.name(), shape, () -> {
            Tensor stored = Tensor.wrap(tensor.data(), type, shape);
            return store.keep(
                    switch (type) {
                        case F32, F16, BF16 -> stored;
                        case I8 -> context.convert(Tensor.copyOf(stored), ElementType.F16);
                        default -> context.convert(Tensor.copyOf(stored), ElementType.F32);
                    });
        });
    }

    @Override
    public int width() {
        return Math.toIntExact(table.shape(1));
    }

    @Override
    boolean takes(int texts, int tokens, int longest) {
        return true;
    }

    @Override
    Lane lane(Context view, Head head, int texts, int tokens) {
        Program program = view.compile(HeadGraph.inputs("look up", texts)
                .input("ids", ElementType.I32, Dim.upTo("tokens", tokens))
                .define(g -> HeadGraph.finish(g, head, rows(g, g.input("ids")))));
        return new Lane(
                program,
                step -> HeadGraph.run(program, head, step, Map.of("ids", Tensor.wrap(step.ids(), step.tokens()))),
                () -> {});
    }

    private Tensor rows(Graph.Scope ops, Tensor ids) {
        Tensor rows =
                ops.embedding(table, mapping == null ? ids : ops.convert(ops.gather(mapping, ids, 0), ElementType.I32));
        return weights == null ? rows : ops.multiply(rows, ops.embedding(weights.reshape(-1, 1), ids));
    }

    @Override
    public void close() {
        store.close();
        saved.store().free();
    }
}
