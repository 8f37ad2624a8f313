package dev.isomer.text.chat;

import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Turns an answer's tokens into calls and streamed text. Stop strings see only what is not a call. Not thread-safe. */
public final class AnswerText {
    private final Prompt prompt;
    private final @Nullable CallReader calls;
    private final StopStrings stops;
    private final Consumer<? super String> onText;
    private final StringBuilder text = new StringBuilder();

    public AnswerText(Prompt prompt, List<String> stopStrings, Consumer<? super String> onText) {
        this.prompt = prompt;
        this.calls = prompt.calls();
        this.stops = new StopStrings(stopStrings);
        this.onText = onText;
    }

    public void accept(int token) {
        String marker = prompt.markers().get(token);
        read(marker == null ? prompt.stream().accept(token) : marker);
    }

    /** Streams all that was held back. */
    public void finish() {
        read(prompt.stream().finish());
        if (calls != null) {
            emit(stops.accept(calls.rest()));
        }
        emit(stops.rest());
    }

    private void read(String piece) {
        emit(stops.accept(calls == null ? piece : calls.accept(piece)));
    }

    private void emit(String piece) {
        if (!piece.isEmpty()) {
            text.append(piece);
            onText.accept(piece);
        }
    }

    /** Returns whether a stop string has turned up. */
    public boolean stopped() {
        return stops.stopped();
    }

    /** Returns whether the answer has the one call that it may have. */
    public boolean complete() {
        return calls != null && calls.complete();
    }

    public String text() {
        return text.toString();
    }

    public List<ChatToolCall> toolCalls() {
        return calls == null ? List.of() : calls.calls();
    }
}
