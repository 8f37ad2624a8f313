package dev.isomer.models.audio;

import java.nio.FloatBuffer;

/** A source that computes blocks of its own size, so that the sizes of reads change no bit. */
abstract class BlockSource implements SampleSource {
    private FloatBuffer block = FloatBuffer.allocate(0);
    private boolean ended;

    /** Returns the next block, which is empty at the end. */
    abstract FloatBuffer nextBlock();

    @Override
    public final int read(float[] samples, int offset) {
        int at = offset;
        while (at < samples.length && !ended) {
            if (!block.hasRemaining()) {
                block = nextBlock();
                ended = !block.hasRemaining();
            }
            int count = Math.min(block.remaining(), samples.length - at);
            block.get(samples, at, count);
            at += count;
        }
        return at - offset;
    }
}
