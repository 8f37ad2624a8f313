package dev.isomer.models.speech;

import static java.lang.Float.NEGATIVE_INFINITY;

import dev.isomer.models.sampling.Distribution;
import java.util.Arrays;
import java.util.List;

/** Rules out the tokens that may not come next. With timestamps, a window is a row of segments, each a start, some text and an end. */
record TokenRules(SpeechTokens tokens, boolean timestamps) {
    /** Sets the logits of those tokens to −∞, given the ones that the window has so far. */
    void apply(float[] logits, List<Integer> chosen) {
        Arrays.stream(tokens.suppressed).forEach(id -> logits[id] = NEGATIVE_INFINITY);
        if (chosen.isEmpty()) {
            Arrays.stream(tokens.suppressedFirst).forEach(id -> logits[id] = NEGATIVE_INFINITY);
        }
        if (timestamps) {
            logits[tokens.noTimestamps] = NEGATIVE_INFINITY;
            keepSegmentsInOrder(logits, chosen);
            if (timestampIsLikelier(logits)) {
                ruleOut(logits, 0, tokens.firstTimestamp);
            }
        } else {
            ruleOut(logits, tokens.firstTimestamp, logits.length);
        }
    }

    private void keepSegmentsInOrder(float[] logits, List<Integer> chosen) {
        if (chosen.isEmpty()) {
            ruleOut(logits, 0, tokens.firstTimestamp);
            ruleOut(logits, tokens.latestStart + 1, logits.length);
            return;
        }
        int latest = chosen.stream().mapToInt(Integer::intValue).max().orElseThrow();
        if (!tokens.isTimestamp(chosen.getLast())) {
            ruleOut(logits, tokens.firstTimestamp, latest + 1);
        } else if (chosen.size() == 1 || tokens.isTimestamp(chosen.get(chosen.size() - 2))) {
            ruleOut(logits, tokens.firstTimestamp, logits.length);
        } else {
            // A segment has ended. The next may start at the same time.
            ruleOut(logits, 0, tokens.end);
            ruleOut(logits, tokens.firstTimestamp, latest);
        }
    }

    /** Returns whether all timestamps together are likelier than any one other token. */
    private boolean timestampIsLikelier(float[] logits) {
        float other = NEGATIVE_INFINITY;
        for (int id = 0; id < tokens.firstTimestamp; id++) {
            other = Math.max(other, logits[id]);
        }
        float[] rivals = Arrays.copyOfRange(logits, tokens.firstTimestamp - 1, logits.length);
        rivals[0] = other;
        return new Distribution(rivals).logProbability(0) < StrictMath.log(0.5);
    }

    private static void ruleOut(float[] logits, int from, int to) {
        Arrays.fill(logits, from, to, NEGATIVE_INFINITY);
    }
}
