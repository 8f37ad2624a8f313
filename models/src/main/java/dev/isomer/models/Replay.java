package dev.isomer.models;

import dev.isomer.models.generation.DecodeStats;
import dev.isomer.models.generation.SharedDecoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Generates an answer again from the logits of its recorded tokens, which are read many to a step, as a prompt is. Up to the first
 * token that differs, they are the logits that generating would have had.
 */
final class Replay {
    private final RecordedAnswer recorded;
    private final SharedDecoder.Text text;
    private final AnswerBuilder answer;

    /** The logits of the last step. Those from {@link #used} up to {@link #filled} are yet to be used. */
    private final List<float[]> rows = new ArrayList<>();

    private int used;
    private int filled;
    private Duration time = Duration.ZERO;

    /** Starts from a text that has read the prompt, and an empty answer. */
    Replay(RecordedAnswer recorded, SharedDecoder.Text text, AnswerBuilder answer) {
        this.recorded = recorded;
        this.text = text;
        this.answer = answer;
    }

    Verification run(Duration prefill) {
        int[] ids = recorded.ids;
        for (int i = 0; i < ids.length; i++) {
            if (answer.ended()) {
                return Verification.different(
                        i, "The model's answer ends after " + i + " tokens, but the record has " + ids.length + ".");
            }
            int token = answer.next(i == 0 ? text.logits() : logitsAfter(i - 1));
            if (token != ids[i]) {
                return Verification.different(
                        i,
                        "Token " + i + " of the answer, from 0, is " + ids[i] + ", but the model gives " + token + ".");
            }
        }
        if (!answer.ended()) {
            return Verification.different(
                    ids.length, "The record ends after " + ids.length + " tokens, but the model's answer goes on.");
        }
        Generation own = answer.build(text.cached(), prefill, new DecodeStats(time, 0, 0));
        String part = differingPart(own);
        return part == null
                ? Verification.same(own)
                : Verification.different(
                        ids.length, "The tokens are right, but do not give the recorded " + part + ".");
    }

    private float[] logitsAfter(int index) {
        if (used == filled) {
            // The last token of an answer is never read.
            filled = Math.min(text.knownNow(), Math.min(answer.room(), recorded.ids.length - 1 - index));
            used = 0;
            while (rows.size() < filled) {
                rows.add(new float[text.logits().length]);
            }
            time = time.plus(text.appendKnown(Arrays.copyOfRange(recorded.ids, index, index + filled), logits -> {
                for (int row = 0; row < filled; row++) {
                    logits.copy(row, rows.get(row));
                }
            }));
        }
        return rows.get(used++);
    }

    private @Nullable String differingPart(Generation own) {
        if (!own.text().equals(recorded.text)) {
            return "text";
        } else if (!own.reasoning().equals(recorded.reasoning)) {
            return "reasoning";
        } else if (!own.toolCalls().equals(recorded.toolCalls)) {
            return "tool calls";
        }
        return own.finishReason() == recorded.finishReason ? null : "finish reason";
    }
}
