package dev.isomer.formats.audio;

import java.nio.FloatBuffer;
import java.util.Optional;

/** One format's decoder, whose constructor has read the headers. */
interface Codec {
    int rate();

    int channels();

    /** Returns how many frames the header promises, or -1. */
    default long expectedFrames() {
        return -1;
    }

    /** Returns some more whole frames, maybe none, which last until the next call. Empty at the end. */
    Optional<FloatBuffer> next();
}
