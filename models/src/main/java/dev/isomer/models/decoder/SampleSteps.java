package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.text.JsonObject;
import dev.isomer.models.hub.ModelFiles;
import dev.isomer.models.safetensors.Safetensors;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.graph.Instance;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/** Single steps of a model on seeded ids, with the kernels that generation uses. It needs no tokenizer. */
public final class SampleSteps implements AutoCloseable {
    private final Config config;
    private final Decoder decoder;

    /** Packs the model's weights into the context's memory. */
    public SampleSteps(ModelFiles files, Context context, ElementType cacheType, int batch) {
        this.config = Config.read(JsonObject.read(files.require("config.json")));
        try (Safetensors weights = Safetensors.open(files.weights())) {
            this.decoder = new Decoder((Session) context, config, weights, cacheType, batch);
        }
    }

    /** Returns the most tokens in a sequence. */
    public int positions() {
        return config.positions();
    }

    /** Hands over, with its inputs filled, the step of at most a batch of {@code tokens} that follows {@code depth} others. */
    public void visit(int depth, int tokens, Consumer<Instance> visitor) {
        try (Decoder.Sequence sequence = decoder.newSequence()) {
            sequence.append(ids(depth), new float[config.vocabulary()]);
            visitor.accept(sequence.next(ids(tokens)));
        }
    }

    private int[] ids(int count) {
        return new SplittableRandom(0).ints(count, 0, config.vocabulary()).toArray();
    }

    @Override
    public void close() {
        decoder.close();
    }
}
