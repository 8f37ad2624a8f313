package dev.isomer.models;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Objects;

/**
 * What was kept of a {@link Generation}, for {@link TextModel#verifyChat} or {@link TextModel#verifyCompletion} to check.
 * Its prompt is ids, not messages, because a chat template may write the day's date. Immutable.
 */
public final class RecordedAnswer {
    private final int[] promptIds;
    final int[] ids;
    final String text;
    final FinishReason finishReason;
    final String reasoning;
    final List<ToolCall> toolCalls;

    private RecordedAnswer(
            int[] promptIds,
            int[] ids,
            String text,
            FinishReason finishReason,
            String reasoning,
            List<ToolCall> toolCalls) {
        if (ids.length == 0) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "The recorded answer has no ids, but every answer has at least one.");
        }
        this.promptIds = promptIds.clone();
        this.ids = ids.clone();
        this.text = Objects.requireNonNull(text, "text");
        this.finishReason = Objects.requireNonNull(finishReason, "finishReason");
        this.reasoning = Objects.requireNonNull(reasoning, "reasoning");
        this.toolCalls = List.copyOf(toolCalls);
    }

    /** Returns the record of an answer with no thoughts and no tool calls. Each part is what {@link Generation} gives by that name. */
    public static RecordedAnswer of(int[] promptIds, int[] ids, String text, FinishReason finishReason) {
        return new RecordedAnswer(promptIds, ids, text, finishReason, "", List.of());
    }

    /** Returns the record of an answer. */
    public static RecordedAnswer of(Generation answer) {
        return of(answer.promptIds(), answer.ids(), answer.text(), answer.finishReason())
                .withReasoning(answer.reasoning())
                .withToolCalls(answer.toolCalls());
    }

    /** Returns a copy of the prompt's ids. {@link TextModel#spelling} gives their text. */
    public int[] promptIds() {
        return promptIds.clone();
    }

    /** Returns this record with the answer's thoughts. */
    public RecordedAnswer withReasoning(String thoughts) {
        return new RecordedAnswer(promptIds, ids, text, finishReason, thoughts, toolCalls);
    }

    /** Returns this record with the answer's tool calls. */
    public RecordedAnswer withToolCalls(List<ToolCall> calls) {
        return new RecordedAnswer(promptIds, ids, text, finishReason, reasoning, calls);
    }
}
