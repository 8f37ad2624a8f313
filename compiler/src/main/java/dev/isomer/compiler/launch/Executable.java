package dev.isomer.compiler.launch;

import dev.isomer.runtime.Schedule;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** What a back end makes of a scheduled algorithm. Thread-safe. */
public interface Executable {
    /** A call with all that can be worked out beforehand. */
    interface Prepared {
        /** Runs the call to its end, and returns the number of blocks that it had. */
        long run(Schedule schedule, BooleanSupplier cancelled);
    }

    Prepared prepare(Binding binding);

    /** Returns the generated code. */
    byte[] code();

    /** Returns why the code will run far slower than its schedule suggests, if it will. */
    default Optional<String> handicap() {
        return Optional.empty();
    }
}
