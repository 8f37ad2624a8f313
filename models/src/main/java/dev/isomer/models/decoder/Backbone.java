package dev.isomer.models.decoder;

import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;

/** A language model's layers as an encoder runs them: over several whole texts, with no cache, up to the last norm. */
public final class Backbone {
    /** Lets each token attend within its own text. */
    public interface Mixer {
        /**
         * Takes {@code [tokens, heads, dim]}, and returns a row for each token.
         *
         * @param window the most keys that a query sees on one side, its own included; 0 for all
         */
        Tensor attend(Ops ops, Tensor q, Tensor k, Tensor v, float scale, int window);
    }

    /** The layers with their weights. */
    public static final class Layers {
        private final Config config;
        private final Architecture.Stack stack;

        private Layers(Config config, Architecture.Stack stack) {
            this.config = config;
            this.stack = stack;
        }

        /** Returns a row for each of the graph's {@code ids}. */
        public Tensor hidden(Graph.Scope ops, Tensor positions, Mixer mixer) {
            return stack.hidden(ops, Pass.packed(ops, config, positions, mixer));
        }
    }

    private final Config config;

    private Backbone(Config config) {
        this.config = config;
    }

    /** Returns what transformers calls the tensors of a family. */
    public static TensorNames names(String modelType) {
        return Families.ofType(modelType).names();
    }

    /** Reads the {@code config.json} of a family whose layers are all attention and a gated MLP. */
    public static Backbone read(JsonObject json) {
        Config config = ConfigJson.readText(Families.ofConfigJson(json), json);
        config.rotaries().forEach(rotary -> RopeJson.forWholeTexts(json, rotary));
        return new Backbone(config);
    }

    /** Returns the length of a token's row. */
    public int hidden() {
        return config.hidden();
    }

    /** Returns whether a projection adds a bias. */
    public boolean biased(String module) {
        return config.biased().contains(module);
    }

    /** Takes the weights, among which must be a head: it may be another name for the embedding. */
    public Layers load(Parameters weights) {
        return new Layers(config, (Architecture.Stack) config.architecture().apply(config, weights));
    }
}
