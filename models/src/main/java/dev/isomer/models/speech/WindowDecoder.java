package dev.isomer.models.speech;

import dev.isomer.models.sampling.Distribution;
import dev.isomer.models.sampling.Sampler;
import dev.isomer.models.sampling.Sampling;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the tokens of a window that has been encoded.
 *
 * @param positions the most tokens, with those that come before the window's own
 */
record WindowDecoder(Steps steps, SpeechTokens tokens, DecodingOptions options, int positions) {
    /** Each further attempt is warmer by one in so many, up to 1. */
    private static final double WARMINGS = 5;

    /** The decoder, with the keys and values of the tokens so far. */
    interface Steps {
        /** Puts tokens in place of those from a position on, and returns the next one's logits in an array that it may use again. */
        float[] logits(int position, int... ids);
    }

    /** Returns the code of the likeliest language. */
    String detectLanguage() {
        float[] logits = steps.logits(0, tokens.start);
        return tokens.languages.entrySet().stream()
                .max(Comparator.comparingDouble(language -> logits[language.getValue()]))
                .map(Map.Entry::getKey)
                .orElseThrow();
    }

    /** Returns how many tokens of earlier text a window is given at most. */
    int mostContext() {
        return positions / 2 - 1;
    }

    /**
     * Returns the first attempt that passes Whisper's checks, or else the last.
     *
     * @param context the text before the window, of which the end is used
     * @param language its token, or null for a model that knows only English
     */
    DecodedWindow decode(List<Integer> context, @Nullable Integer language) {
        IntStream.Builder opening = IntStream.builder();
        if (!context.isEmpty()) {
            opening.add(tokens.previous);
            context.subList(Math.max(0, context.size() - mostContext()), context.size())
                    .forEach(opening::add);
        }
        int[] first = opening.add(tokens.start).build().toArray();
        float[] logits = steps.logits(0, first);
        double noSpeech = StrictMath.exp(new Distribution(logits).logProbability(tokens.noSpeech));
        int[] task = task(language);
        float[] afterTask = (task.length == 0 ? logits : steps.logits(first.length, task)).clone();

        for (int attempt = 0; ; attempt++) {
            double temperature = Math.min(1, options.temperature() + attempt / WARMINGS);
            DecodedWindow window =
                    attempt(afterTask.clone(), first.length + task.length, temperature, attempt, noSpeech);
            if (!window.failed() || !options.fallback() || temperature == 1) {
                return window;
            }
        }
    }

    private int[] task(@Nullable Integer language) {
        IntStream.Builder ids = IntStream.builder();
        if (language != null) {
            ids.add(language).add(options.translate() ? tokens.translate : tokens.transcribe);
        }
        return (options.timestamps() ? ids : ids.add(tokens.noTimestamps))
                .build()
                .toArray();
    }

    private DecodedWindow attempt(float[] first, int position, double temperature, long seed, double noSpeech) {
        TokenRules rules = new TokenRules(tokens, options.timestamps());
        Sampler sampler = new Sampler(Sampling.GREEDY.withTemperature(temperature), seed, new int[0]);
        List<Integer> chosen = new ArrayList<>();
        double logProbability = 0;
        float[] logits = first;
        while (true) {
            rules.apply(logits, chosen);
            int token = sampler.next(logits);
            logProbability += new Distribution(logits).logProbability(token);
            if (token == tokens.end) {
                break;
            }
            chosen.add(token);
            if (position + chosen.size() == positions) {
                break;
            }
            logits = steps.logits(position + chosen.size() - 1, token);
        }
        byte[] text = tokens.text(chosen).strip().getBytes(StandardCharsets.UTF_8);
        return new DecodedWindow(
                List.copyOf(chosen),
                temperature,
                logProbability / (chosen.size() + 1),
                (double) text.length / ZlibLength.of(text),
                noSpeech);
    }
}
