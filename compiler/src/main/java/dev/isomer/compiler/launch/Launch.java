package dev.isomer.compiler.launch;

import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.util.function.BooleanSupplier;

/** A call that has passed the launch check. */
@FunctionalInterface
public interface Launch {
    /** Runs the kernel on the workers of {@code schedule}. On return the outputs are complete and visible. */
    default void run(Schedule schedule, TraceSink sink) {
        run(schedule, sink, () -> false);
    }

    /** Runs the kernel, and gives up within milliseconds once {@code cancelled} holds. */
    void run(Schedule schedule, TraceSink sink, BooleanSupplier cancelled);
}
