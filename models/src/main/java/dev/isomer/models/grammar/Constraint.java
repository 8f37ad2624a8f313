package dev.isomer.models.grammar;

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
    private final Machine machine = new Machine();
    private final LinkedHashMap<Position, BitSet> masks = new LinkedHashMap<>(16, 0.75f, true);
    private Position position;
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
    private Budget startTokenBudget() {
        Budget budget = new Budget(_ -> check.run());
        machine.chargeTo(budget);
        return budget;
    }

    /**
     * Sets to −∞ the logit of each token that cannot come next. An end token can once the text is complete.
     *
     * @throws IsomerException if the vocabulary has no token for any byte that could come next, or the work passes
     *     its {@link Budget}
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
        List<Position> readings = token < 0 || token >= index.size() ? List.of() : readings(token);
        if (readings.isEmpty()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "Token " + token + " does not fit the required format here.");
        }
        position = machine.either(readings);
        machine.forgetIfLarge();
    }

    /** Returns whether the text is complete and nothing but an end token can follow. */
    public boolean finished() {
        return position.complete()
                && IntStream.range(0, Term.FIRST_TOKEN).allMatch(b -> machine.next(position, b) == null)
                && grammar.tokens().stream().allMatch(token -> afterWhole(token) == null);
    }

    /** Returns whether {@code token} is special and stands in prose, where it writes nothing and so changes nothing. */
    private boolean isSilent(int token) {
        return position.term() instanceof Prose
                && index.bytes(token).length == 0
                && !grammar.tokens().contains(token);
    }

    private List<Position> readings(int token) {
        if (isSilent(token)) {
            return List.of(position);
        }
        List<Position> readings = new ArrayList<>();
        byte[] bytes = index.bytes(token);
        Position spelled = bytes.length == 0 ? null : position;
        for (int i = 0; i < bytes.length && spelled != null; i++) {
            spelled = machine.next(spelled, bytes[i] & 0xFF);
        }
        if (spelled != null) {
            readings.add(spelled);
        }
        Position whole = grammar.tokens().contains(token) ? afterWhole(token) : null;
        if (whole != null) {
            readings.add(whole);
        }
        if (position.complete() && index.ends().get(token)) {
            readings.add(machine.done());
        }
        return readings;
    }

    private @Nullable Position afterWhole(int token) {
        return machine.next(position, Term.FIRST_TOKEN + token);
    }

    private BitSet allowed() {
        Budget budget = startTokenBudget();
        BitSet allowed = new BitSet(index.size());
        Position outside = outsideStrings(position, allowed, new HashMap<>(), budget);
        if (outside != null) {
            index.unquoted().walk(outside, this::step, (_, token) -> allowed.set(token));
        }
        index.quoted().walk(position, this::step, (_, token) -> allowed.set(token));
        for (int token : grammar.tokens()) {
            if (afterWhole(token) != null) {
                allowed.set(token);
            }
        }
        if (position.term() instanceof Prose) {
            IntStream.range(0, index.size()).filter(this::isSilent).forEach(allowed::set);
        }
        if (position.complete()) {
            allowed.or(index.ends());
        }
        return allowed;
    }

    private @Nullable Position step(Position from, int nextByte) {
        machine.forgetIfLarge();
        return machine.next(from, nextByte);
    }

    /** Adds the tokens that stay within an open string, and returns the readings of {@code at} that are in none. */
    private @Nullable Position outsideStrings(
            Position at, BitSet allowed, Map<Position, @Nullable Position> seen, Budget budget) {
        if (seen.containsKey(at)) {
            return seen.get(at);
        }
        Position outside = at;
        if (at.term() instanceof Text text) {
            allowed.or(index.within(text, budget));
            outside = null;
        } else if (at.term() instanceof Term.Then(Position head, Position tail)) {
            Position rest = outsideStrings(head, allowed, seen, budget);
            outside = rest == null ? null : machine.then(rest, tail);
        } else if (at.term() instanceof Term.Either(List<Position> choices)) {
            List<Position> others = new ArrayList<>();
            for (Position choice : choices) {
                Position rest = outsideStrings(choice, allowed, seen, budget);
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
