package dev.isomer.models;

import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;

/** Writes the small Whispers that {@code bench/check_whisper.py} recorded with transformers' tokens. Their text is random ASCII. */
public final class SeededWhisper {
    /** The samples in a second of {@link #speech}. */
    public static final int RATE = 16_000;

    private SeededWhisper() {}

    static JsonObject record(String name) {
        return SeededEncoder.named(name, SeededModel.records("transcripts.jsonl"));
    }

    /** Writes a model that knows the languages en, de and jw into {@code folder}, and returns the folder. */
    public static Path write(Path folder) {
        return SeededEncoder.write(record("multilingual"), folder);
    }

    /** Returns a sawtooth that changes its pitch, and pauses, every half second. 16 bits hold its samples exactly. */
    public static float[] speech(int seconds) {
        float[] samples = new float[seconds * RATE];
        for (int i = 0; i < samples.length; i++) {
            int period = 60 + i / 8000 * 37 % 90;
            samples[i] = i % 8000 < 5000 ? (i % period * 256 - period * 128) / 32768f : 0;
        }
        return samples;
    }
}
