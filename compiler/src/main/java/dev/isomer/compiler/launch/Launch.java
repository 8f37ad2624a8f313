package dev.isomer.compiler.launch;

import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;

/** A call that has passed the launch check. */
@FunctionalInterface
public interface Launch {
    /** Runs the kernel on the workers of {@code schedule}. On return the outputs are complete and visible. */
    void run(Schedule schedule, TraceSink sink);
}
