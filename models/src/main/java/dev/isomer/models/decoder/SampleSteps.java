package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/** Single steps of a model on seeded ids, with the kernels that generation uses. It needs no tokenizer. */
public final class SampleSteps implements AutoCloseable {
    private final int positions;
    private final Decoder decoder;

    /** Packs the model's weights into the context's memory. */
    public SampleSteps(ModelFiles files, Context context, ElementType cacheType, int batch) {
        try (Checkpoint checkpoint = Checkpoint.open(files)) {
            this.positions = checkpoint.positions();
            this.decoder = new Decoder(context, checkpoint, new Decoder.Options(cacheType, batch, 0));
        }
    }

    /** Returns the most tokens in a sequence. */
    public int positions() {
        return positions;
    }

    /** Hands over, with its inputs filled, the step of at most a batch of {@code tokens} that follows {@code depth} others. */
    public void visit(int depth, int tokens, Consumer<Program.Invocation> visitor) {
        int[] before = ids(depth);
        float[] logits = new float[decoder.vocabulary()];
        try (Sequence sequence = decoder.newSequence(before, "")) {
            while (sequence.length() < depth) {
                int[] ids = Arrays.copyOfRange(
                        before, sequence.length(), Math.min(depth, sequence.length() + decoder.batch()));
                decoder.step(List.of(new Decoder.Part(sequence, ids, logits)));
            }
            visitor.accept(decoder.prepare(new Decoder.Part(sequence, ids(tokens), logits)));
        }
    }

    private int[] ids(int count) {
        return new SplittableRandom(0).ints(count, 0, decoder.vocabulary()).toArray();
    }

    @Override
    public void close() {
        decoder.close();
    }
}
