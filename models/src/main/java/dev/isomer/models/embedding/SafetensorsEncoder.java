package dev.isomer.models.embedding;

import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.weights.WeightSlab;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import java.nio.file.Path;

/** An encoder that Isomer builds from its settings and weights. Texts of any lengths share a step. */
final class SafetensorsEncoder implements Encoder {
    private final EncoderConfig config;
    private final int maxTokens;
    private final WeightSlab slab;
    private final Bert network;

    /** Loads the weights. Unless the model is {@code listed} as an embedder in its own files, they must be no classifier's. */
    SafetensorsEncoder(Context context, EncoderConfig config, Path path, int maxTokens, boolean listed) {
        this.config = config;
        this.maxTokens = maxTokens;
        try (Safetensors file = Safetensors.open(path)) {
            if (!listed) {
                Classifiers.refuseByWeights(path.toString(), file.names());
            }
            EncoderWeights weights = new EncoderWeights(context, file, config);
            slab = weights.slab();
            try {
                network = new Bert(config, weights, maxTokens);
                slab.requireAllRead();
                slab.load();
            } catch (RuntimeException | Error failure) {
                slab.close();
                throw failure;
            }
        }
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
        slab.close();
    }
}
