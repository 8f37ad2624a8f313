package dev.isomer.models.decoder;

import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.WeightSlab;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A language model's weights, by the names that GGUF gives them. */
final class Parameters {
    static final String EMBEDDING = "token_embd.weight";
    static final String HEAD = "output.weight";

    private final Checkpoint file;
    private final Config config;
    private final WeightSlab slab;
    private final String embedding;
    private final boolean tied;

    Parameters(Context context, Checkpoint file) {
        this.file = file;
        this.config = file.config;
        Set<String> names = file.names();
        String table = file.storedName(EMBEDDING);
        String head = file.storedName(HEAD);
        // As in transformers, a stored head that differs from the embedding wins over the setting.
        boolean both = names.contains(head) && names.contains(table);
        this.tied = config.tied() && (!both || WeightSlab.same(file.tensor(head), file.tensor(table)));
        if (tied && both) {
            names.remove(head);
        }
        this.embedding = tied && names.contains(head) ? head : table;
        this.slab = new WeightSlab(context, names, file::tensor, file::transposed);
    }

    /** Returns what owns the memory of every weight. */
    WeightSlab slab() {
        return slab;
    }

    /** Returns the tokens' vectors. Like all matrices, it holds its elements once {@link WeightSlab#load} has run. */
    Weights embedding() {
        return slab.matrix(embedding, config.vocabulary(), config.hidden());
    }

    /** Returns what turns the last hidden state into logits, which may be the embedding itself. */
    Weights head(Weights table) {
        return tied ? table : matrix(HEAD, config.vocabulary(), config.hidden());
    }

    Weights matrix(String name, long outputs, long inputs) {
        return slab.matrix(file.storedName(name), outputs, inputs);
    }

    /** Returns one of the projections of {@code block}, such as {@code blk.0.}, with its bias if the model has one. */
    Projection projection(String block, String name, long outputs, long inputs) {
        return new Projection(
                matrix(block + name + ".weight", outputs, inputs),
                config.biased().contains(name) ? vector(block + name + ".bias", outputs) : null);
    }

    /** Returns projections of one input, laid out so that their products can be merged. */
    List<Projection> projections(String block, long inputs, WeightSlab.Matrix... matrices) {
        List<Weights> packed = slab.matrices(
                inputs,
                Stream.of(matrices)
                        .map(each -> new WeightSlab.Matrix(file.storedName(block + each.name() + ".weight"), each.outputs()))
                        .toList());
        List<Projection> projections = new ArrayList<>();
        for (int i = 0; i < matrices.length; i++) {
            String name = matrices[i].name();
            projections.add(new Projection(
                    packed.get(i), config.biased().contains(name) ? vector(block + name + ".bias", matrices[i].outputs()) : null));
        }
        return projections;
    }

    /** Returns what a norm multiplies by. */
    Tensor gain(String norm, long length) {
        String stored = file.storedName(norm + ".weight");
        return file.gainsLessOne() ? slab.incremented(stored, length) : slab.vector(stored, length);
    }

    Tensor vector(String name, long length) {
        return slab.vector(file.storedName(name), length);
    }
}
