package dev.isomer.text.chat;

import dev.isomer.text.grammar.Constraint;
import dev.isomer.text.grammar.GrammarProbe;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Says which tokens may come next in an answer, and turns those that do into thoughts, calls and text. A constraint binds only
 * what is not a thought, and stop strings see only what is neither a thought nor a call. Not thread-safe.
 */
public final class AnswerText {
    /** What hears the parts of an answer as they come. No piece is empty. */
    public record Listeners(
            Consumer<? super String> onText, Consumer<? super String> onThought, Consumer<ChatCallDelta> onCall) {}

    private final Prompt prompt;
    private final @Nullable Thoughts thoughts;
    private final @Nullable CallReader calls;
    private final StopStrings stops;
    private final Consumer<? super String> onText;
    private final StringBuilder text = new StringBuilder();
    private final Runnable check;
    private @Nullable Constraint constraint;
    private float[] masked = {};

    /** Whether the token being read began in the thoughts of a constrained answer, so that no constraint has seen its text. */
    private boolean unchecked;

    /** Creates the reader of a prompt's answer, which runs {@code check} often while it works on a constraint. */
    public AnswerText(Prompt prompt, List<String> stopStrings, Listeners listeners, Runnable check) {
        this.prompt = prompt;
        this.stops = new StopStrings(stopStrings);
        this.onText = listeners.onText();
        this.check = check;
        this.calls = prompt.calls == null ? null : new CallReader(prompt.calls, this::plain, listeners.onCall());
        this.thoughts = prompt.thoughts == null
                ? null
                : new Thoughts(prompt.thoughts, listeners.onThought(), this::answer, this::addressed);
        this.constraint = prompt.constraint;
        if (constraint != null) {
            constraint.checkWith(check);
        }
    }

    /** Returns the logits with −∞ for each token that cannot come next. It does not change {@code logits}. */
    public float[] allowed(float[] logits) {
        OptionalInt forced = thoughts == null ? OptionalInt.empty() : thoughts.forcedToken();
        OptionalInt barred = thoughts == null ? OptionalInt.empty() : thoughts.barredToken();
        if (constraint == null && forced.isEmpty() && barred.isEmpty()) {
            return logits;
        }
        masked = masked.length == logits.length ? masked : new float[logits.length];
        if (forced.isPresent()) {
            Arrays.fill(masked, Float.NEGATIVE_INFINITY);
            masked[forced.getAsInt()] = logits[forced.getAsInt()];
            return masked;
        }
        System.arraycopy(logits, 0, masked, 0, logits.length);
        barred.ifPresent(id -> masked[id] = Float.NEGATIVE_INFINITY);
        if (constraint != null && thinking()) {
            // An answer that ended here would not be in its format.
            prompt.format.ends(logits.length).forEach(id -> masked[id] = Float.NEGATIVE_INFINITY);
        } else if (constraint != null) {
            constraint.mask(masked);
        }
        return masked;
    }

    /** Returns what looks ahead in the grammar, if one binds the next token. */
    public @Nullable GrammarProbe probe() {
        return constraint == null || thinking() ? null : constraint.probe();
    }

    /** Takes the next token, which {@link #allowed} has not ruled out. */
    public void accept(int token) {
        String marker = prompt.callMarkers.get(token);
        if (thoughts != null && thinking() && (opensCall(marker) || thoughts.isMarker(token))) {
            // A character that the thoughts leave unfinished must not reach the answer.
            thoughts.thought(prompt.stream.finish());
            if (marker != null) {
                thoughts.close();
                constrainAnswer();
            }
        }
        boolean wasThinking = thinking();
        if (constraint != null && !wasThinking) {
            constraint.accept(token);
        }
        String decoded = prompt.stream.accept(token);
        String piece = marker != null && decoded.isEmpty() && !wasThinking ? marker : decoded;
        if (thoughts == null) {
            answer(piece);
            return;
        }
        unchecked = wasThinking && constraint != null;
        thoughts.accept(token, piece);
        unchecked = false;
        if (wasThinking && !thinking()) {
            constrainAnswer();
        }
    }

    private boolean opensCall(@Nullable String marker) {
        return prompt.calls != null
                && prompt.calls.syntax().endsThoughts()
                && prompt.calls.syntax().opener.equals(marker);
    }

    private void constrainAnswer() {
        Supplier<Constraint> afterwards = prompt.thoughts == null ? null : prompt.thoughts.afterwards();
        if (afterwards != null) {
            constraint = afterwards.get();
            constraint.checkWith(check);
        }
    }

    private boolean thinking() {
        return thoughts != null && thoughts.thinking();
    }

    /** Streams all that was held back. */
    public void finish() {
        String rest = prompt.stream.finish();
        if (thoughts == null) {
            answer(rest);
        } else {
            thoughts.finish(rest);
        }
        if (calls != null) {
            calls.finish();
        }
        emit(stops.rest());
    }

    private void answer(String piece) {
        if (unchecked) {
            return;
        } else if (calls == null) {
            plain(piece);
        } else {
            calls.accept(piece);
        }
    }

    private void addressed(String recipient) {
        if (calls != null) {
            calls.open();
        }
        answer("to=" + recipient + " ");
    }

    private void plain(String piece) {
        emit(stops.accept(piece));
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

    /** Returns whether nothing can follow: the answer has the one call that it may have, or has reached the end of its format. */
    public boolean complete() {
        return (calls != null && calls.complete()) || (constraint != null && !thinking() && constraint.finished());
    }

    public String text() {
        return text.toString();
    }

    public String reasoning() {
        return thoughts == null ? "" : thoughts.text();
    }

    public int reasoningTokens() {
        return thoughts == null ? 0 : thoughts.tokens();
    }

    public List<ChatToolCall> toolCalls() {
        return calls == null ? List.of() : calls.calls();
    }
}
