package dev.isomer.text.chat;

import dev.isomer.runtime.IsomerException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes the tool calls out of a stream of text, however the text is divided into pieces. What may be a call is held back
 * until that is known, and given back as text if it is malformed, cut off or of no offered tool. Not thread-safe.
 *
 * <p>A call's arguments are streamed meanwhile, all but their closing brace. So those of a call that fails are never whole.
 */
final class CallReader {
    /**
     * What one answer may call, and how.
     *
     * @param onlyAtStart whether all that follows other text is text
     * @param seed what tells this answer's ids from those of another prompt
     */
    record Calls(CallSyntax syntax, Map<String, ChatTool> tools, boolean several, boolean onlyAtStart, int seed) {}

    private enum State {
        TEXT,
        BEFORE_CALL,
        IN_CALL,
        AFTER_CALL
    }

    private final Calls allowed;
    private final CallSyntax syntax;
    private final Consumer<String> onText;
    private final Consumer<ChatCallDelta> onDelta;
    private final List<ChatToolCall> calls = new ArrayList<>();
    private final StringBuilder out = new StringBuilder();

    /** White space that is dropped if a call is next to it. */
    private final StringBuilder space = new StringBuilder();

    /** The beginning of an opener, or all since the opener or the last call of its list. */
    private final StringBuilder held = new StringBuilder();

    private State state = State.TEXT;
    private @Nullable CallParser parser;

    /** The open call, once all that must follow it has. */
    private @Nullable ChatToolCall confirmed;

    private boolean hasText;
    private boolean afterCall;
    private boolean inList;

    /** How much of the closer has followed the call. */
    private int closed;

    /** How many calls have been streamed and have ended, well or not. */
    private int index;

    /** How much of the open call's arguments has been streamed. */
    private int sent;

    CallReader(Calls allowed, Consumer<String> onText, Consumer<ChatCallDelta> onDelta) {
        this.allowed = allowed;
        this.syntax = allowed.syntax();
        this.onText = onText;
        this.onDelta = onDelta;
    }

    /** Returns 9 letters and digits, which is all that Mistral's templates take as an id. */
    static String id(String seed) {
        long bits =
                UUID.nameUUIDFromBytes(seed.getBytes(StandardCharsets.UTF_8)).getLeastSignificantBits();
        String digits = Long.toUnsignedString(bits, Character.MAX_RADIX);
        return digits.substring(digits.length() - 9);
    }

    void accept(String piece) {
        for (int i = 0; i < piece.length() && !complete(); i++) {
            held.append(piece.charAt(i));
            if (state == State.TEXT) {
                seekOpener();
            } else {
                follow(piece.charAt(i));
            }
        }
        flushText();
        if (parser != null && parser.name() != null) {
            CharSequence arguments = parser.arguments();
            int end = arguments.length();
            // Arguments that the model wrote as a string may be anything.
            if (end > 0 && arguments.charAt(0) == '{') {
                send(parser, arguments.charAt(end - 1) == '}' ? end - 1 : end, null);
            }
        }
    }

    /** Begins a call with no opener in the text. */
    void open() {
        if (state != State.TEXT) {
            abandon();
        }
        state = State.BEFORE_CALL;
    }

    /** Gives back what is held, for an answer that ends here. */
    void finish() {
        if (!afterCall || !held.toString().isBlank()) {
            out.append(space).append(held);
        }
        flushText();
    }

    /** Returns whether the answer has the one call that it may have. */
    boolean complete() {
        return (!allowed.several() || syntax.isSingle()) && !calls.isEmpty();
    }

    List<ChatToolCall> calls() {
        return calls;
    }

    private void seekOpener() {
        while (!held.isEmpty()) {
            String start = held.toString();
            if (afterCall && syntax.isList() && syntax.closer.startsWith(start)) {
                held.setLength(syntax.closer.equals(start) ? 0 : held.length());
                return;
            }
            boolean late = hasText && (allowed.onlyAtStart() || syntax == CallSyntax.LLAMA);
            for (String opener : late ? List.<String>of() : syntax.openers()) {
                if (opener.startsWith(start)) {
                    state = opener.equals(start) ? State.BEFORE_CALL : State.TEXT;
                    if (opener.equals("{")) {
                        follow('{');
                    }
                    return;
                }
            }
            if (isSpace(start.charAt(0))) {
                space.append(start.charAt(0));
            } else {
                release(start.substring(0, 1));
            }
            held.deleteCharAt(0);
        }
    }

    private static boolean isSpace(char c) {
        return " \t\r\n".indexOf(c) >= 0;
    }

    private void release(String text) {
        out.append(space).append(text);
        space.setLength(0);
        hasText = true;
        afterCall = false;
    }

    /** Reads a character of a call, or of what stands around one. */
    private void follow(char c) {
        try {
            if (state != State.IN_CALL && closed == 0 && isSpace(c)) {
                return;
            } else if (parser != null) {
                followOpen(parser, c);
            } else if (c == '[' && !inList && (syntax.isList() || syntax.isMistral())) {
                inList = true;
            } else {
                parser = syntax.parser(c, allowed.tools());
                state = State.IN_CALL;
                followOpen(parser, c);
            }
        } catch (IOException | IsomerException malformed) {
            abandon();
        }
        // Outside the try, since what a listener throws says nothing of the call.
        if (confirmed != null && parser != null) {
            deliver(parser, confirmed);
        }
    }

    private void followOpen(CallParser call, char c) throws IOException {
        if (state == State.IN_CALL) {
            if (call.accept(c)) {
                state = State.AFTER_CALL;
                if (!inList && syntax.closer.isEmpty()) {
                    confirm(call);
                }
            }
        } else if (inList ? c != ',' && c != ']' : c != syntax.closer.charAt(closed++)) {
            throw new IOException("something else follows the call");
        } else if (inList || closed == syntax.closer.length()) {
            confirm(call);
            inList = inList && c == ',';
        }
    }

    private void confirm(CallParser call) throws IOException {
        String arguments = call.arguments().toString();
        // ChatToolCall would let NaN pass, as Python does.
        if (!JsonArguments.isValue(arguments)) {
            throw new IOException("not JSON");
        }
        confirmed = ChatToolCall.of(id(call), Objects.requireNonNull(call.name()), arguments);
    }

    private String id(CallParser call) {
        return id(allowed.seed() + " " + index + " " + call.name());
    }

    private void deliver(CallParser parsed, ChatToolCall call) {
        calls.add(call);
        space.setLength(0);
        afterCall = true;
        flushText();
        send(parsed, parsed.arguments().length(), call);
        endCall();
    }

    private void abandon() {
        // A list may have a comma at its end.
        if (!(afterCall && inList && held.toString().strip().equals("]"))) {
            release(held.toString());
        }
        inList = false;
        endCall();
    }

    private void endCall() {
        state = inList ? State.BEFORE_CALL : State.TEXT;
        index += sent > 0 ? 1 : 0;
        held.setLength(0);
        parser = null;
        confirmed = null;
        closed = 0;
        sent = 0;
    }

    private void send(CallParser call, int end, @Nullable ChatToolCall whole) {
        if (end > sent) {
            String piece = call.arguments().subSequence(sent, end).toString();
            boolean first = sent == 0;
            sent = end;
            onDelta.accept(new ChatCallDelta(
                    index, id(call), Objects.requireNonNull(call.name()), piece, first, Optional.ofNullable(whole)));
        }
    }

    private void flushText() {
        String text = out.toString();
        out.setLength(0);
        onText.accept(text);
    }
}
