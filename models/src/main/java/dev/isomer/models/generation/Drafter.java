package dev.isomer.models.generation;

import dev.isomer.text.grammar.GrammarProbe;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Guesses how one answer goes on, from its text so far and from its grammar, and says how likely each guess is. It learns that from
 * the tokens that come, so also while no step checks its guesses.
 */
final class Drafter {
    /**
     * How often a guess is right, before this answer has shown it, by its basis: none, a match of 1, 2 or 3 tokens, of up to 7, of
     * up to 15, a longer one, one that leads to an edit, and the grammar.
     */
    private static final double[] PRIORS = {0, 0.15, 0.3, 0.45, 0.6, 0.8, 0.92, 0.5, 0.8};

    private static final int NONE = 0;
    private static final int EDITED = PRIORS.length - 2;
    private static final int GRAMMAR = PRIORS.length - 1;

    /** How many guesses a prior counts as. */
    private static final double PRIOR_WEIGHT = 4;

    /** What is left of a guess's weight after each later one of its basis. */
    private static final double DECAY = 0.95;

    private final NgramLookup lookup;
    private final double[] right = new double[PRIORS.length];
    private final double[] tried = new double[PRIORS.length];
    private int[] guesses = {};
    private int[] bases = {};

    /** How many of the guesses have been compared with what came. */
    private int compared;

    Drafter(int[] prompt) {
        this.lookup = new NgramLookup(prompt);
    }

    /** Takes the answer's next token. */
    void accept(int token) {
        lookup.append(token);
        if (compared < guesses.length) {
            int basis = bases[compared];
            boolean hit = guesses[compared] == token;
            right[basis] = DECAY * right[basis] + (hit ? 1 : 0);
            tried[basis] = DECAY * tried[basis] + 1;
            compared = hit ? compared + 1 : guesses.length;
        }
    }

    /** Returns so many tokens that may follow the last one that it took. Those that it cannot guess are 0, with no chance. */
    int[] draft(int count, @Nullable GrammarProbe grammar) {
        guesses = new int[count];
        bases = new int[count];
        compared = 0;
        for (int i = 0; i < count && guess(i, grammar); i++) {
            lookup.suppose(guesses[i]);
        }
        return guesses;
    }

    private boolean guess(int index, @Nullable GrammarProbe grammar) {
        int matched = lookup.matched();
        if (matched > 0 && (grammar == null || grammar.follow(lookup.guess()))) {
            guesses[index] = lookup.guess();
            bases[index] = lookup.guessesAnEdit() ? EDITED : basis(matched);
        } else if (grammar != null) {
            OptionalInt forced = grammar.forcedToken();
            if (forced.isPresent() && grammar.follow(forced.getAsInt())) {
                guesses[index] = forced.getAsInt();
                bases[index] = GRAMMAR;
            }
        }
        return bases[index] != NONE;
    }

    private static int basis(int matched) {
        return matched < 4 ? matched : matched < 8 ? 4 : matched < 16 ? 5 : 6;
    }

    /** Returns, for each token of the last draft, the chance that it is right if those before it are. */
    double[] chances() {
        double[] chances = new double[bases.length];
        for (int i = 0; i < chances.length; i++) {
            chances[i] = bases[i] == NONE ? 0 : chance(bases[i]);
        }
        return chances;
    }

    private double chance(int basis) {
        return (right[basis] + PRIOR_WEIGHT * PRIORS[basis]) / (tried[basis] + PRIOR_WEIGHT);
    }
}
