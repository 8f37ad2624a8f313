package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.text.JsonObject;
import dev.isomer.models.hub.ModelFiles;
import dev.isomer.models.safetensors.Safetensors;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.engine.Session;

/** A model's graph for a text of one length, with the weights that it refers to. It needs no tokenizer. */
public final class WholeText implements AutoCloseable {
    private final Decoder decoder;
    private final int tokens;

    /** Packs the model's weights into the context's memory. */
    public WholeText(ModelFiles files, Context context, int tokens) {
        Config config = Config.read(JsonObject.read(files.require("config.json")));
        if (tokens > config.positions()) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "A text of " + tokens + " tokens was asked for, but " + files.name() + " has at most "
                            + config.positions() + " (max_position_embeddings).");
        }
        try (Safetensors weights = Safetensors.open(files.weights())) {
            this.decoder = new Decoder((Session) context, config, weights, ElementType.F32, 1);
        }
        this.tokens = tokens;
    }

    /** Returns {@link Decoder#wholeText}, which is of use until this is closed. */
    public Graph graph() {
        return decoder.wholeText(tokens);
    }

    @Override
    public void close() {
        decoder.close();
    }
}
