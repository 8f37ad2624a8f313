package dev.isomer.text.chat;

import dev.isomer.text.grammar.Notation;
import java.io.IOException;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads Qwen's {@code <parameter=name>} elements. A string has no quotation marks there, so the schema tells 7 from "7". */
final class XmlArguments implements ArgumentParser {
    private static final int LONGEST_TAG = 1000;
    private static final Pattern PARAMETER = Pattern.compile("<parameter=([^>]*+)>");
    private static final Pattern INTEGER = Pattern.compile("-?\\d++");

    private final ParameterTypes parameters;
    private final StringBuilder held = new StringBuilder();
    private int count = -1;

    /** The types of the open value, or null between values. */
    private @Nullable Set<String> types;

    private @Nullable Delimiter end;

    /** Whether {@link #held} will begin with the line break before the value. */
    private boolean afterBreak;

    /** Whether the open value is known to be a string, and so is passed on as it comes. */
    private boolean isString;

    XmlArguments(ParameterTypes parameters) {
        this.parameters = parameters;
    }

    @Override
    public boolean accept(char c, StringBuilder json) throws IOException {
        if (count < 0) {
            json.append('{');
            count = 0;
        } else if (types != null) {
            value(c, types, json);
        } else if (!held.isEmpty() || c > ' ') {
            held.append(c);
            if (held.charAt(0) != '<' || held.length() > LONGEST_TAG) {
                throw new IOException("not a tag");
            }
            return c == '>' && tag(json);
        }
        return false;
    }

    private boolean tag(StringBuilder json) throws IOException {
        String tag = held.toString();
        held.setLength(0);
        if (tag.equals("</function>")) {
            json.append('}');
            return true;
        }
        Matcher parameter = PARAMETER.matcher(tag);
        if (!parameter.matches()) {
            throw new IOException("not a parameter");
        }
        json.append(count++ == 0 ? "" : ", ")
                .append(JsonArguments.quoted(parameter.group(1)))
                .append(": ");
        types = parameters.of(parameter.group(1));
        return false;
    }

    private void value(char c, Set<String> allowed, StringBuilder json) {
        if (end == null) {
            afterBreak = c == '\n';
            end = new Delimiter(afterBreak ? Notation.XML_END : Notation.XML_END.strip());
        }
        boolean ended = end.accept(c, held);
        if (afterBreak && !held.isEmpty()) {
            held.deleteCharAt(0);
            afterBreak = false;
        }
        if (!isString && !ended && held.length() > "false".length() && isTextOrWord(allowed)) {
            isString = true;
            json.append('"');
        }
        if (isString) {
            JsonArguments.escape(held, json);
            held.setLength(0);
        }
        if (ended) {
            json.append(isString ? "\"" : typed(held.toString(), allowed));
            held.setLength(0);
            isString = false;
            types = null;
            end = null;
        }
    }

    private static boolean isTextOrWord(Set<String> allowed) {
        return allowed.contains("string") && Set.of("string", "boolean", "null").containsAll(allowed);
    }

    /** Returns the literal that a text is, unless the schema wants a string in its place. Any other text is a string. */
    private static String typed(String text, Set<String> allowed) {
        // A number that JSON does not allow, such as the postal code 02134, would lose characters.
        Optional<String> literal = JsonArguments.isValue(text)
                ? Optional.of(text.trim())
                : LiteralArguments.value(text).filter(json -> !allowed.contains("string") || !isNumber(json));
        return literal.filter(json -> !allowed.contains("string") || isOfAnotherType(json, allowed))
                .orElseGet(() -> JsonArguments.quoted(text));
    }

    private static boolean isNumber(String json) {
        return json.startsWith("-") || Character.isDigit(json.charAt(0));
    }

    private static boolean isOfAnotherType(String json, Set<String> allowed) {
        return switch (json.charAt(0)) {
            case '"' -> false;
            case '{' -> allowed.contains("object");
            case '[' -> allowed.contains("array");
            case 't', 'f' -> allowed.contains("boolean");
            case 'n' -> allowed.contains("null");
            default ->
                allowed.contains("number")
                        || (allowed.contains("integer") && INTEGER.matcher(json).matches());
        };
    }
}
