package dev.isomer.models.embedding;

import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.weights.LayerNorm;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.WeightSlab;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** An encoder's weights in a safetensors file, whichever class saved them. The heads for other tasks are left out. */
final class EncoderWeights {
    static final String WORDS = "embeddings.word_embeddings";

    private static final Pattern BODY = Pattern.compile("(embeddings|encoder|transformer)\\..*(?<!_ids)");

    private final Safetensors file;
    private final EncoderConfig config;
    private final String prefix;
    private final WeightSlab slab;

    EncoderWeights(Context context, Safetensors file, EncoderConfig config) {
        this.file = file;
        this.config = config;
        this.prefix = file.has(config.family().prefix + WORDS + ".weight") ? config.family().prefix : "";
        Set<String> names = new LinkedHashSet<>(file.names());
        names.removeIf(name -> !name.startsWith(prefix)
                || !BODY.matcher(name.substring(prefix.length())).matches());
        this.slab = new WeightSlab(context, names, file::tensor, _ -> false);
    }

    /** Returns what owns the memory of every weight. */
    WeightSlab slab() {
        return slab;
    }

    Tensor table(String name, long rows, long columns) {
        return slab.table(prefix + name + ".weight", rows, columns);
    }

    Projection projection(String name, long outputs, long inputs) {
        return new Projection(
                slab.matrix(prefix + name + ".weight", outputs, inputs), slab.vector(prefix + name + ".bias", outputs));
    }

    /** Returns square projections of one input, laid out so that their products can be merged. */
    List<Projection> projections(long size, String... names) {
        List<Weights> packed = slab.matrices(
                size, Stream.of(names).map(name -> new WeightSlab.Matrix(prefix + name + ".weight", size)).toList());
        return IntStream.range(0, names.length)
                .mapToObj(i -> new Projection(packed.get(i), slab.vector(prefix + names[i] + ".bias", size)))
                .toList();
    }

    /** Checkpoints that came from TensorFlow keep its names. */
    LayerNorm norm(String name) {
        boolean older = file.has(prefix + name + ".gamma");
        return new LayerNorm(
                slab.vector(prefix + name + (older ? ".gamma" : ".weight"), config.hidden()),
                slab.vector(prefix + name + (older ? ".beta" : ".bias"), config.hidden()),
                config.epsilon());
    }
}
