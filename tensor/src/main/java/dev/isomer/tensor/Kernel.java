package dev.isomer.tensor;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.ScheduleSnapshot;
import dev.isomer.tensor.exec.UserKernel;

/**
 * A compiled algorithm, which {@link Context#run} runs. Thread-safe; the collector frees its code with it.
 *
 * <p>{@link #loops}, {@link #snapshot} and {@link #code} describe what its last finished call ran, on any thread. A
 * planned kernel has a schedule for each class of extents, and before its first call describes the one for large extents.
 * A schedule of your own never changes, but its code may: a call that works in place, whose indices leave an array
 * where the element is not used, or that has bytecode use an array or a mapped file, runs a variant.
 */
public sealed interface Kernel permits UserKernel {
    /** Returns what the kernel computes. */
    Algorithm algorithm();

    /** Returns the schedule of its last call. */
    LoopSchedule loops();

    /** Returns its schedule as data. {@link ScheduleSnapshot#applyTo} gives a schedule that runs the same code for the same call. */
    default ScheduleSnapshot snapshot() {
        return loops().snapshot();
    }

    /** Returns a copy of the code of its last call: machine code after its constants, or class files, one after another. */
    byte[] code();
}
