package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.engine.View;
import java.util.List;
import java.util.Map;

/**
 * All that one of an op's kernels is specialised on. Recipes are records, and equal ones share a kernel, so they hold
 * classes of shapes rather than lengths that change from call to call.
 */
public interface Recipe {
    Algorithm algorithm();

    /** Adds steps to the algorithm's plain schedule. */
    LoopSchedule schedule(LoopSchedule plain, Backend target);

    /** Returns the names of the algorithm's outputs. */
    default List<String> outputs() {
        return List.of("y");
    }

    /** Returns the dimensions that a hint can name, each with its axis of the output. */
    default Map<String, String> dimensions() {
        return Map.of();
    }

    /** Returns the recipe in which all the work belongs to the output's loops, so that a hint divides all of it. */
    default Recipe undivided() {
        return this;
    }

    /** Refuses what only the operands' elements can show to be wrong. It runs before each launch. */
    default void check(Map<String, View> operands) {}
}
