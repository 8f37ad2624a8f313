package dev.isomer.formats.audio;

import dev.isomer.runtime.Reason;

/** Tells a file's format from its first bytes. */
final class Containers {
    private Containers() {}

    static Codec open(AudioInput input) {
        String head = input.peekText(16);
        if (head.startsWith("WAVE", 8)) {
            return new WavCodec(input);
        }
        throw input.failure(Reason.INVALID_INPUT, head.isEmpty() ? "is empty" : "is not a WAV file");
    }
}
