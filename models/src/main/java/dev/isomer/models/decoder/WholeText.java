package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;

/** A model's graph for a text of one length, with the weights that it refers to. It needs no tokenizer. */
public final class WholeText implements AutoCloseable {
    private final Decoder decoder;
    private final int tokens;

    /** Packs the model's weights into the context's memory. */
    public WholeText(ModelFiles files, Context context, int tokens) {
        try (Checkpoint checkpoint = Checkpoint.open(files)) {
            checkpoint.requirePositions("A text", tokens);
            this.decoder = new Decoder(context, checkpoint, new Decoder.Options(ElementType.F32, 1, 0));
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
