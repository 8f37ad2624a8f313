package dev.isomer.text.chat;

import dev.isomer.text.grammar.Constraint;
import dev.isomer.text.tokenizer.StreamDecoder;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The ids that one request starts from, and what shapes and reads its answer. For one {@link AnswerText}. */
public final class Prompt {
    final StreamDecoder stream;

    /** The constraint from the first token on. Thoughts suspend it. */
    final @Nullable Constraint constraint;

    final CallReader.@Nullable Calls calls;

    /** The spellings, by id, of the tokens that the reader of calls must see even if they are special. */
    final Map<Integer, String> callMarkers;

    final Thoughts.@Nullable Plan thoughts;
    final TextFormat format;
    private final int[] ids;

    Prompt(
            TextFormat format,
            int[] ids,
            StreamDecoder stream,
            @Nullable Constraint constraint,
            CallReader.@Nullable Calls calls,
            Map<Integer, String> callMarkers,
            Thoughts.@Nullable Plan thoughts) {
        this.format = format;
        this.ids = ids;
        this.stream = stream;
        this.constraint = constraint;
        this.calls = calls;
        this.callMarkers = callMarkers;
        this.thoughts = thoughts;
    }

    public int[] ids() {
        return ids;
    }
}
