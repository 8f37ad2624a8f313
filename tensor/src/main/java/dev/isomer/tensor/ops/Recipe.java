package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.launch.Backend;

/**
 * All that one of an op's kernels is specialised on. Recipes are records, and equal ones share a kernel, so they hold
 * classes of shapes rather than lengths that change from call to call.
 */
public interface Recipe {
    Algorithm algorithm();

    /** Adds steps to the algorithm's plain schedule. */
    LoopSchedule schedule(LoopSchedule plain, Backend target);
}
