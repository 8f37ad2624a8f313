package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Follows one text through a grammar, a token at a time. Not thread-safe. */
public final class Constraint {
    private static final int MAX_MASKS = 32;

    private final Grammar grammar;
    private final TokenIndex index;
    private final LazyDfa machine = new LazyDfa();
    private final LinkedHashMap<DfaState, BitSet> masks = new LinkedHashMap<>(16, 0.75f, true);
    private DfaState position;
    private Runnable check = () -> {};

    /** Stands at the start of {@code grammar}. */
    public Constraint(Grammar grammar, TokenIndex index) {
        for (int token : grammar.tokens()) {
            if (token >= index.size()) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, "Token " + token + " is not among the model's " + index.size() + ".");
            }
        }
        this.grammar = grammar;
        this.index = index;
        this.position = grammar.start(machine);
    }

    /** Sets what is run often while a mask is found or a token is followed. It may throw, to end that. */
    public void checkWith(Runnable often) {
        check = often;
    }

    /** Starts the work for one token, which has a budget of its own, since an answer may have any number. */
    private GrammarBudget startTokenBudget() {
        GrammarBudget budget = new GrammarBudget(_ -> check.run());
        machine.chargeTo(budget);
        return budget;
    }

    /**
     * Sets to −∞ the logit of each token that cannot come next. An end token can once the text is complete.
     *
     * @throws IsomerException if the vocabulary has no token for any byte that could come next, or the work passes
     *     its {@link GrammarBudget}
     */
    public void mask(float[] logits) {
        BitSet allowed = masks.get(position);
        if (allowed == null) {
            allowed = allowed();
            masks.put(position, allowed);
            if (masks.size() > MAX_MASKS) {
                masks.pollFirstEntry();
            }
        }
        if (allowed.isEmpty()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, "The model's vocabulary has no token that continues the required format.");
        }
        for (int from = allowed.nextClearBit(0); from < logits.length; ) {
            int next = allowed.nextSetBit(from);
            int to = next < 0 ? logits.length : Math.min(next, logits.length);
            Arrays.fill(logits, from, to, Float.NEGATIVE_INFINITY);
            from = allowed.nextClearBit(to);
        }
    }

    /**
     * Moves past {@code token}.
     *
     * @throws IsomerException if {@link #mask} rules it out, and then nothing changes
     */
    public void accept(int token) {
        startTokenBudget();
        List<DfaState> readings = readings(position, token);
        if (readings.isEmpty()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "Token " + token + " does not fit the required format here.");
        }
        position = machine.either(readings);
        machine.forgetIfLarge();
    }

    /** Returns a probe that stands where this does. All its work has the budget of one token. */
    public GrammarProbe probe() {
        startTokenBudget();
        return new GrammarProbe(this, machine, index, position);
    }

    /** Returns whether the text is complete and nothing but an end token can follow. */
    public boolean finished() {
        return position.complete()
                && IntStream.range(0, GrammarTerm.FIRST_TOKEN).allMatch(b -> machine.next(position, b) == null)
                && grammar.tokens().stream().allMatch(token -> afterWhole(position, token) == null);
    }

    /** Returns whether {@code token} is special and stands in prose, where it writes nothing and so changes nothing. */
    private boolean isSilent(DfaState at, int token) {
        return at.term() instanceof TriggeredText
                && index.bytes(token).length == 0
                && !grammar.tokens().contains(token);
    }

    /** Returns the positions that a token can lead to. */
    List<DfaState> readings(DfaState from, int token) {
        if (token < 0 || token >= index.size()) {
            return List.of();
        } else if (isSilent(from, token)) {
            return List.of(from);
        }
        List<DfaState> readings = new ArrayList<>();
        byte[] bytes = index.bytes(token);
        DfaState spelled = bytes.length == 0 ? null : from;
        for (int i = 0; i < bytes.length && spelled != null; i++) {
            spelled = machine.next(spelled, bytes[i] & 0xFF);
        }
        if (spelled != null) {
            readings.add(spelled);
        }
        DfaState whole = grammar.tokens().contains(token) ? afterWhole(from, token) : null;
        if (whole != null) {
            readings.add(whole);
        }
        if (from.complete() && index.ends().get(token)) {
            readings.add(machine.done());
        }
        return readings;
    }

    private @Nullable DfaState afterWhole(DfaState from, int token) {
        return machine.next(from, GrammarTerm.FIRST_TOKEN + token);
    }

    private BitSet allowed() {
        GrammarBudget budget = startTokenBudget();
        BitSet allowed = new BitSet(index.size());
        DfaState outside = outsideStrings(position, allowed, new HashMap<>(), budget);
        if (outside != null) {
            index.unquoted().walk(outside, this::step, (_, token) -> allowed.set(token));
        }
        index.quoted().walk(position, this::step, (_, token) -> allowed.set(token));
        for (int token : grammar.tokens()) {
            if (afterWhole(position, token) != null) {
                allowed.set(token);
            }
        }
        if (position.term() instanceof TriggeredText) {
            IntStream.range(0, index.size())
                    .filter(token -> isSilent(position, token))
                    .forEach(allowed::set);
        }
        if (position.complete()) {
            allowed.or(index.ends());
        }
        return allowed;
    }

    private @Nullable DfaState step(DfaState from, int nextByte) {
        machine.forgetIfLarge();
        return machine.next(from, nextByte);
    }

    /** Adds the tokens that stay within an open string, and returns the readings of {@code at} that are in none. */
    private @Nullable DfaState outsideStrings(
            DfaState at, BitSet allowed, Map<DfaState, @Nullable DfaState> seen, GrammarBudget budget) {
        if (seen.containsKey(at)) {
            return seen.get(at);
        }
        DfaState outside = at;
        if (at.term() instanceof StringTerm text) {
            allowed.or(index.within(text, budget));
            outside = null;
        } else if (at.term() instanceof GrammarTerm.Then(DfaState head, DfaState tail)) {
            DfaState rest = outsideStrings(head, allowed, seen, budget);
            outside = rest == null ? null : machine.then(rest, tail);
        } else if (at.term() instanceof GrammarTerm.Either(List<DfaState> choices)) {
            List<DfaState> others = new ArrayList<>();
            for (DfaState choice : choices) {
                DfaState rest = outsideStrings(choice, allowed, seen, budget);
                if (rest != null) {
                    others.add(rest);
                }
            }
            outside = others.isEmpty() ? null : machine.either(others);
        }
        seen.put(at, outside);
        return outside;
    }
}
