package dev.isomer.text.chat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.isomer.runtime.IsomerException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Takes the tool calls out of a stream of text, however the text is divided into pieces. What may be a call is held back
 * until that is known, and given back as text if it is malformed, cut off or of no offered tool. Not thread-safe.
 */
public final class CallReader {
    private static final JsonFactory JSON = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .build();
    private static final String CLOSER = "</tool_call>";
    private static final Pattern NAMED =
            Pattern.compile("([\\w.-]++)(?:\\[CALL_ID]\\w*+)?(?:\\[ARGS])?\\s*+(\\{.*)", Pattern.DOTALL);

    private final CallSyntax syntax;
    private final Set<String> tools;
    private final boolean onlyFirst;
    private final boolean onlyAtStart;
    private final int promptHash;
    private final List<ChatToolCall> calls = new ArrayList<>();
    private final StringBuilder out = new StringBuilder();

    /** White space that is dropped if a call is next to it. */
    private final StringBuilder space = new StringBuilder();

    /** The beginning of an opener, or an opener and what has followed. */
    private final StringBuilder held = new StringBuilder();

    /** The length of the opener in {@link #held}, or -1. A brace belongs to the call, and so has none. */
    private int opened = -1;

    private boolean hasText;
    private boolean afterCall;
    private int depth;
    private char first;
    private boolean quoted;
    private boolean escaped;

    /**
     * Creates the reader of one answer.
     *
     * @param onlyAtStart whether all that follows other text is text
     */
    CallReader(CallSyntax syntax, Set<String> tools, boolean several, boolean onlyAtStart, int[] prompt) {
        this.syntax = syntax;
        this.tools = tools;
        this.onlyFirst = !several || syntax == CallSyntax.LLAMA;
        this.onlyAtStart = onlyAtStart || syntax == CallSyntax.LLAMA;
        this.promptHash = Arrays.hashCode(prompt);
    }

    /** Returns 9 letters and digits, which is all that Mistral's templates take as an id. */
    static String id(String seed) {
        long bits =
                UUID.nameUUIDFromBytes(seed.getBytes(StandardCharsets.UTF_8)).getLeastSignificantBits();
        String digits = Long.toUnsignedString(bits, Character.MAX_RADIX);
        return digits.substring(digits.length() - 9);
    }

    /** Takes the next piece, and returns what is now known to be text. */
    public String accept(String piece) {
        for (int i = 0; i < piece.length() && !complete(); i++) {
            held.append(piece.charAt(i));
            if (opened < 0) {
                seekOpener();
            }
            if (opened >= 0 && held.length() > opened && closes(piece.charAt(i))) {
                close();
            }
        }
        String text = out.toString();
        out.setLength(0);
        return text;
    }

    /** Returns what is held back, for an answer that ends here. */
    public String rest() {
        return afterCall && held.isEmpty() ? "" : space.toString() + held;
    }

    /** Returns whether the answer has the one call that it may have. */
    public boolean complete() {
        return onlyFirst && !calls.isEmpty();
    }

    public List<ChatToolCall> calls() {
        return calls;
    }

    private void seekOpener() {
        while (!held.isEmpty()) {
            String start = held.toString();
            for (String opener : onlyAtStart && hasText ? List.<String>of() : syntax.openers) {
                if (opener.startsWith(start)) {
                    opened = !opener.equals(start) ? -1 : opener.equals("{") ? 0 : opener.length();
                    return;
                }
            }
            if (" \t\r\n".indexOf(start.charAt(0)) >= 0) {
                space.append(start.charAt(0));
            } else {
                release(start.substring(0, 1));
            }
            held.deleteCharAt(0);
        }
    }

    private void release(String text) {
        out.append(space).append(text);
        space.setLength(0);
        hasText = true;
        afterCall = false;
    }

    /** Follows strings and braces, and returns whether this character is the last of a call or of a list of calls. */
    private boolean closes(char c) {
        if (first == 0 && !Character.isWhitespace(c)) {
            first = c;
        }
        if (quoted) {
            quoted = escaped || c != '"';
            escaped = !escaped && c == '\\';
            return false;
        }
        quoted = c == '"';
        depth += c == '{' ? 1 : c == '}' ? -1 : 0;
        if (syntax == CallSyntax.QWEN) {
            return c == '>' && held.indexOf(CLOSER, held.length() - CLOSER.length()) >= 0;
        }
        return depth <= 0 && c == (isList() && !onlyFirst ? ']' : '}');
    }

    private boolean isList() {
        return syntax.isMistral() && first == '[';
    }

    private void close() {
        String body = held.substring(opened, held.length() - (syntax == CallSyntax.QWEN ? CLOSER.length() : 0));
        List<ChatToolCall> found = parse(isList() && onlyFirst ? body + "]" : body.strip());
        if (found.isEmpty()) {
            release(held.toString());
        } else {
            calls.addAll(found);
            space.setLength(0);
            afterCall = true;
        }
        held.setLength(0);
        opened = -1;
        depth = 0;
        first = 0;
    }

    /** Returns the calls, or none if anything is wrong with one. */
    private List<ChatToolCall> parse(String body) {
        List<ChatToolCall> found = new ArrayList<>();
        try (JsonParser json = JSON.createParser(body.toCharArray())) {
            Matcher named = NAMED.matcher(body);
            if (syntax.isMistral() && named.matches()) {
                return List.of(call(named.group(1), named.group(2), 0));
            } else if (json.nextToken() == JsonToken.START_ARRAY) {
                while (json.nextToken() != JsonToken.END_ARRAY) {
                    found.add(read(json, body, found.size()));
                }
            } else {
                found.add(read(json, body, 0));
            }
            return json.nextToken() == null ? found : List.of();
        } catch (IOException | IsomerException malformed) {
            return List.of();
        }
    }

    private ChatToolCall read(JsonParser json, String body, int index) throws IOException {
        if (json.currentToken() != JsonToken.START_OBJECT) {
            throw new IOException("not an object");
        }
        String name = "";
        // With no opener to go by, an object that only has a name is no call.
        String arguments = syntax == CallSyntax.LLAMA ? "null" : "{}";
        for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
            boolean isString = json.nextToken() == JsonToken.VALUE_STRING;
            int start = (int) json.currentTokenLocation().getCharOffset();
            json.skipChildren();
            // The model's own spelling is kept, so that no number is rounded.
            String value = isString
                    ? json.getText()
                    : body.substring(start, (int) json.currentLocation().getCharOffset());
            switch (key) {
                case "name" -> name = value;
                case "arguments", "parameters" -> arguments = value;
                case "id", "type" -> {}
                default -> throw new IOException("a member that would be lost");
            }
        }
        return call(name, arguments, index);
    }

    private ChatToolCall call(String name, String arguments, int index) throws IOException {
        if (!tools.contains(name)) {
            throw new IOException("no such tool");
        }
        // ToolCall would let NaN pass, as Python does.
        try (JsonParser strict = JSON.createParser(arguments)) {
            strict.nextToken();
            strict.skipChildren();
        }
        return ChatToolCall.of(id(promptHash + " " + (calls.size() + index) + " " + name + arguments), name, arguments);
    }
}
