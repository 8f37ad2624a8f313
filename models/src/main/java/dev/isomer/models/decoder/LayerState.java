package dev.isomer.models.decoder;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a layer remembers of a sequence's earlier tokens. */
sealed interface LayerState {
    /**
     * Keys and values of its own.
     *
     * @param window the most keys that a query sees; 0 for all
     * @param scale what multiplies the scores
     * @param rotary what turns the queries and the keys, if anything. It may have fewer pairs than a head
     */
    record Kv(
            Config.Heads heads,
            int window,
            float scale,
            @Nullable Rotary rotary) implements LayerState {
        Kv withWindow(int value) {
            return new Kv(heads, value, scale, rotary);
        }

        Kv withScale(float value) {
            return new Kv(heads, window, value, rotary);
        }

        Kv withRotary(@Nullable Rotary value) {
            return new Kv(heads, window, scale, value);
        }
    }

    /** Nothing of its own: it reads the {@link Kv} of an earlier layer, with that layer's settings. */
    record SharedKv(int source) implements LayerState {}

    /** States that do not grow with the sequence, with the f32 elements of each. */
    record Recurrent(List<Long> sizes) implements LayerState {
        static Recurrent of(long... sizes) {
            return new Recurrent(Arrays.stream(sizes).boxed().toList());
        }
    }

    /** Nothing: each token is on its own. */
    record None() implements LayerState {}
}
