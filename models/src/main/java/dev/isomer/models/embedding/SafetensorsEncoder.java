package dev.isomer.models.embedding;

import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.regex.Pattern;

/** An encoder that Isomer builds from its settings and weights. Texts of any lengths share a step. */
final class SafetensorsEncoder implements Encoder {
    /** The tensors of the encoder itself. The others are heads for other tasks, or tables of ids. */
    private static final Pattern BODY = Pattern.compile("(embeddings|encoder|transformer)\\..*(?<!_ids)");

    private final EncoderConfig config;
    private final int maxTokens;
    private final Parameters weights;
    private final EncoderFamily.Body network;

    /** Loads the weights. Unless the model is {@code listed} as an embedder in its own files, they must be no classifier's. */
    SafetensorsEncoder(
            Context context, EncoderConfig config, Path path, SavedTensors saved, int maxTokens, boolean listed) {
        this.config = config;
        this.maxTokens = maxTokens;
        try (Safetensors file = saved.safetensors(() -> Safetensors.open(path))) {
            if (!listed) {
                Classifiers.refuseByWeights(path.toString(), file.names());
            }
            weights = parameters(context, file, saved, config.family().names());
            network = weights.load(taken -> config.family().build(config, taken, maxTokens));
        }
    }

    private static Parameters parameters(Context context, Safetensors file, SavedTensors saved, TensorNames withHead) {
        TensorNames names = file.has(withHead.stored("token_embd.weight")) ? withHead : withHead.withPrefix("");
        String prefix = names.prefix();
        Set<String> used = new LinkedHashSet<>(file.names());
        used.removeIf(name -> !name.startsWith(prefix)
                || !BODY.matcher(name.substring(prefix.length())).matches());
        return new Parameters(context, file, saved, used, names, _ -> true);
    }

    @Override
    public int hidden() {
        return config.hidden();
    }

    @Override
    public boolean takes(int texts, int tokens, int longest) {
        return texts * longest <= PackedTexts.mostCells(tokens);
    }

    @Override
    public Lane lane(Context view, Head head, int texts, int tokens) {
        Program program = view.compile(PackedTexts.inputs(texts, tokens, maxTokens)
                .define(g -> head.finish(g, network.encode(g, new PackedTexts(g)))));
        return new Lane(program, step -> head.run(program, step, PackedTexts.inputs(step, config)), () -> {});
    }

    @Override
    public void close() {
        weights.close();
    }
}
