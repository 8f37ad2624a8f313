package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A set of texts that a model may write. Immutable, and independent of any vocabulary. */
public final class Grammar {
    private static final Grammar OBJECT = schema("{\"type\": \"object\"}");

    private final Function<LazyDfa, DfaState> start;
    private final Set<Integer> tokens;

    private Grammar(Function<LazyDfa, DfaState> start, Set<Integer> tokens) {
        this.start = start;
        this.tokens = tokens;
    }

    /** Returns the grammar of any JSON object. */
    public static Grammar json() {
        return OBJECT;
    }

    /**
     * Returns a grammar of JSON that is valid by {@code jsonSchema}, with no white space before or after it.
     *
     * @throws SchemaException if the schema is malformed, passes a limit, has a keyword that cannot be honoured, or
     *     allows no value
     */
    public static Grammar schema(String jsonSchema) {
        return schema(jsonSchema, new GrammarBudget());
    }

    /** Returns what {@link #schema(String)} does, within a budget that other schemas may share. */
    public static Grammar schema(String jsonSchema, GrammarBudget budget) {
        return schema(jsonSchema, Notation.JSON, budget);
    }

    /** Returns what {@link #schema(String, GrammarBudget)} does, with the values spelled in a notation. */
    public static Grammar schema(String jsonSchema, Notation notation, GrammarBudget budget) {
        try {
            ValueSet root = SchemaCompiler.compile(jsonSchema, notation, budget);
            return new Grammar(machine -> root.start(ValueSet.MAX_DEPTH, machine), Set.of());
        } catch (IsomerException refusal) {
            throw switch (refusal.reason()) {
                case INVALID_INPUT, UNSUPPORTED, TOO_LONG -> new SchemaException(refusal);
                default -> refusal;
            };
        }
    }

    /** Returns the grammar of exactly {@code text}, in any ordinary tokens. */
    public static Grammar literal(String text) {
        return oneOf(text);
    }

    /** Returns the grammar of any text in ordinary tokens. */
    public static Grammar anyText() {
        return new Grammar(machine -> machine.at(new GrammarTerm.AnyBytes()), Set.of());
    }

    /** Returns the grammar of one of {@code texts}, which may be empty. */
    public static Grammar oneOf(String... texts) {
        LiteralSet words = new LiteralSet(List.of(texts));
        return new Grammar(machine -> words.start(0, machine), Set.of());
    }

    /** Returns the grammar of exactly one token, which may be special. */
    public static Grammar token(int id) {
        if (id < 0) {
            throw new IsomerException(Reason.INVALID_INPUT, "A token's id cannot be " + id + ".");
        }
        return new Grammar(machine -> machine.symbol(GrammarTerm.FIRST_TOKEN + id), Set.of(id));
    }

    /** Returns the grammar of {@code parts}, one after another. */
    public static Grammar sequence(Grammar... parts) {
        List<Grammar> all = List.of(parts);
        return new Grammar(machine -> machine.sequence(starts(all, machine).toArray(DfaState[]::new)), tokensOf(all));
    }

    /** Returns the grammar of any one of {@code choices}. */
    public static Grammar choice(List<Grammar> choices) {
        List<Grammar> all = List.copyOf(choices);
        if (all.isEmpty()) {
            throw new IsomerException(Reason.INVALID_INPUT, "A choice needs at least one grammar.");
        }
        return new Grammar(machine -> machine.either(starts(all, machine)), tokensOf(all));
    }

    /** Returns the grammar of one or more of {@code item}, with {@code separator} between them. */
    public static Grammar repeat(Grammar item, Grammar separator) {
        return new Grammar(
                machine -> {
                    DfaState one = item.start(machine);
                    DfaState another = machine.then(separator.start(machine), one);
                    return machine.then(one, machine.at(new GrammarTerm.Repeated(another)));
                },
                tokensOf(List.of(item, separator)));
    }

    /**
     * Returns the grammar of any text in which each of the ASCII {@code openers} is the beginning of a {@code passage}.
     *
     * @param anywhere false if an opener that follows other text than white space is text too
     */
    public static Grammar prose(List<String> openers, Grammar passage, boolean anywhere) {
        List<String> all = List.copyOf(openers);
        return new Grammar(
                machine -> machine.at(new TriggeredText(all, passage.start(machine), anywhere, "")), passage.tokens);
    }

    /** Returns this grammar, in which a token, which may be special, may also stand for its ASCII {@code spelling}. */
    public Grammar withToken(int id, String spelling) {
        return new Grammar(
                machine -> machine.at(new GrammarTerm.Abbreviated(start(machine), id, spelling)),
                tokensOf(List.of(this, token(id))));
    }

    DfaState start(LazyDfa machine) {
        return start.apply(machine);
    }

    /** Returns the tokens that are named by id. */
    Set<Integer> tokens() {
        return tokens;
    }

    private static List<DfaState> starts(List<Grammar> parts, LazyDfa machine) {
        return parts.stream().map(part -> part.start(machine)).toList();
    }

    private static Set<Integer> tokensOf(List<Grammar> parts) {
        return parts.stream().flatMap(part -> part.tokens.stream()).collect(Collectors.toUnmodifiableSet());
    }
}
