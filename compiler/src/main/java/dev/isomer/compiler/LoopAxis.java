package dev.isomer.compiler;

import dev.isomer.compiler.schedule.AxisRecord;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** One loop of a {@link LoopSchedule}, as its steps have left it. */
public sealed interface LoopAxis permits AxisRecord {
    /** Returns a number that stays with the loop through every step that does not cut it, and is never used again. */
    int id();

    /** Returns the name that steps use. */
    String name();

    /** Returns the most iterations that it takes, unless only a call can tell. */
    OptionalLong extent();

    /** Returns what it is bound to. */
    Optional<GridAxis> binding();

    /** Returns the lanes of its vectors, if it is vectorized. */
    OptionalInt width();

    /** Returns its unroll factor, if it is unrolled. */
    OptionalInt unroll();

    /** Returns whether it is divided among workers, by {@code parallel} or by a binding to blocks. */
    boolean parallel();
}
