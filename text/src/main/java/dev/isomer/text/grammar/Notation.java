package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/** How the values of a schema are spelled. Some models write a tool's arguments in another notation than JSON. */
public enum Notation {
    JSON("{", ",", "}"),
    /** Keyword arguments: {@code (city="Oslo", exact=True)}. */
    PYTHON_CALL("(", ",", ")"),
    /** JSON, in which Python's single quotes, {@code True}, {@code False} and {@code None} count too. */
    PYTHON_VALUE("{", ",", "}"),
    /** {@code <parameter=city>\nOslo\n</parameter>\n} for each member, and then {@code </function>}. */
    XML_CALL("", "", "</function>"),
    /** A {@link #PYTHON_VALUE}, but a string that is the whole value has no quotation marks or escapes. */
    XML_VALUE("{", ",", "}"),
    /** Bare keys in alphabetical order, and strings with no escapes between two {@link #GEMMA_QUOTE}s. */
    GEMMA("{", ",", "}"),
    /** A key with nothing around it. */
    BARE_KEY("{", ",", "}");

    /** What opens and closes a string of {@link #GEMMA}. */
    public static final String GEMMA_QUOTE = "<|\"|>";

    /** What ends an {@link #XML_VALUE}. */
    public static final String XML_END = "\n</parameter>";

    /** The keys that can be bare, as a pattern that ECMA-262 and Java both read. */
    static final String BARE = "^[^\\x00-\\x20\"'<>=:,(){}\\[\\]]+$";

    private static final Pattern BARE_PATTERN = Pattern.compile(BARE);

    final String open;
    final String separator;
    final String close;

    Notation(String open, String separator, String close) {
        this.open = open;
        this.separator = separator;
        this.close = close;
    }

    /** Returns the notation of an object's values and of an array's items. */
    Notation inner() {
        return switch (this) {
            case PYTHON_CALL, XML_VALUE -> PYTHON_VALUE;
            case XML_CALL -> XML_VALUE;
            default -> this;
        };
    }

    /** Returns the notation of the keys that a schema does not list. */
    Notation keys() {
        return this == PYTHON_CALL || this == XML_CALL || this == GEMMA ? BARE_KEY : JSON;
    }

    String beforeKey() {
        return this == XML_CALL ? "<parameter=" : "";
    }

    String afterKey() {
        return this == XML_CALL ? ">\n" : this == PYTHON_CALL ? "=" : ":";
    }

    String afterValue() {
        return this == XML_CALL ? XML_END + "\n" : "";
    }

    /** Returns the white space that may stand between an object's parts. */
    DfaState space(LazyDfa machine) {
        return this == XML_CALL ? machine.done() : machine.space();
    }

    /** Returns all that comes before the value of a member. */
    String key(String name) {
        if (this == XML_CALL ? name.contains(">") : !canSpell(name)) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "The schema's property " + SchemaJson.write(name) + " cannot be named in this model's tool calls.");
        }
        boolean bare = this == XML_CALL
                || (keys() == BARE_KEY && BARE_PATTERN.matcher(name).matches());
        return beforeKey() + (bare ? name : spelling(name)) + afterKey();
    }

    /** Returns the position before a string. */
    DfaState string(StringTerm text, LazyDfa machine) {
        return switch (this) {
            case GEMMA ->
                machine.sequence(
                        machine.literal(GEMMA_QUOTE),
                        machine.at(new RawStringTerm(text, GEMMA_QUOTE, 0)),
                        machine.literal(GEMMA_QUOTE));
            // The line break before the value could begin its end.
            case XML_VALUE -> machine.at(new RawStringTerm(text, XML_END, 1));
            case BARE_KEY -> machine.at(new RawStringTerm(text, ":", 0));
            case PYTHON_VALUE ->
                machine.either(List.of(
                        JSON.string(text, machine),
                        machine.then(machine.symbol('\''), machine.at(new SingleQuotedTerm(text)))));
            default -> machine.then(machine.symbol('"'), machine.at(text));
        };
    }

    /** Returns the ways to write a constant. There is none for a string that holds what would end it. */
    List<String> spellings(Object value) {
        if (value instanceof String text && !canSpell(text)) {
            return List.of();
        } else if (this == PYTHON_VALUE && value instanceof String text && !text.contains("'")) {
            String json = spelling(text);
            return List.of(json, "'" + json.substring(1, json.length() - 1) + "'");
        } else if ((this == PYTHON_VALUE || this == XML_VALUE)
                && (value instanceof Boolean || value instanceof SchemaJson.Null)) {
            return List.of(spelling(value), value instanceof Boolean truth ? (truth ? "True" : "False") : "None");
        }
        return List.of(spelling(value));
    }

    private boolean canSpell(String text) {
        return switch (this) {
            case GEMMA -> !text.contains(GEMMA_QUOTE);
            case XML_VALUE -> !("\n" + text).contains(XML_END);
            case BARE_KEY -> BARE_PATTERN.matcher(text).matches();
            default -> true;
        };
    }

    private String spelling(Object value) {
        return switch (value) {
            case String text when this == GEMMA -> GEMMA_QUOTE + text + GEMMA_QUOTE;
            case String text when this == XML_VALUE || this == BARE_KEY -> text;
            case List<?> list -> {
                StringJoiner items = new StringJoiner(",", "[", "]");
                list.forEach(item -> items.add(inner().spelling(item)));
                yield items.toString();
            }
            case Map<?, ?> map -> {
                StringJoiner members = new StringJoiner(separator, open, close);
                map.forEach(
                        (name, member) -> members.add(key((String) name) + inner().spelling(member) + afterValue()));
                yield members.toString();
            }
            default -> SchemaJson.write(value);
        };
    }
}
