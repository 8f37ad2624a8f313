package dev.isomer.text.grammar;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.function.LongConsumer;

/**
 * Bounds the time and memory of compiling all the schemas of one request, or of finding the tokens that may come next. A
 * unit is about one entry of a table. One thread.
 */
public final class GrammarBudget {
    private static final long UNITS = 10_000_000;

    /** Well under a millisecond's work. */
    private static final long UNITS_A_CHECK = 2_000;

    private final LongConsumer check;
    private long spent;
    private long nextCheck;
    private String place = "";
    private long earlier;

    /** Creates a budget for work that nothing cancels. */
    public GrammarBudget() {
        this(_ -> {});
    }

    /** Creates a budget that often tells {@code check} the units spent so far, before the work is done. It may wait or throw. */
    public GrammarBudget(LongConsumer check) {
        this.check = check;
    }

    /** Runs the check now, for work of the same request that has limits of its own. */
    public void check() {
        check.accept(spent);
    }

    void nextSchema() {
        earlier = spent;
        workOn("#");
    }

    /** Sets the place in the schema that a refusal names. */
    void workOn(String place) {
        this.place = place;
    }

    void spend(long units) {
        spent += units;
        if (spent > UNITS) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The schema is too complex: " + (place.isEmpty() ? "" : "at " + place + " ")
                            + "its patterns and combinations of alternatives pass the limit of " + UNITS + " steps"
                            + (earlier == 0 ? "." : ", of which the request's other schemas took " + earlier + "."));
        } else if (spent >= nextCheck) {
            nextCheck = spent + UNITS_A_CHECK;
            check();
        }
    }
}
