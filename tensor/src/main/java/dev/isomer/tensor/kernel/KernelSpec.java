package dev.isomer.tensor.kernel;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.memory.View;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All that one of an op's algorithms is specialised on. Specs are records, and equal ones share their kernels, so they
 * hold no length that changes from call to call.
 */
public interface KernelSpec {
    Algorithm algorithm();

    /** Returns the algorithms that the planner may choose from. They differ in their stages, and give the same bits. */
    default List<Algorithm> forms() {
        return List.of(algorithm());
    }

    /** Returns those that suit one back end. */
    default List<Algorithm> forms(Backend target) {
        return forms();
    }

    /** Returns further forms that repeat work to need less workspace. The planner sees them only under a budget. */
    default List<Algorithm> frugalForms() {
        return List.of();
    }

    /** Returns the user's own schedule, or null if the planner chooses. */
    default @Nullable LoopSchedule loops() {
        return null;
    }

    /** Returns what a call is named, after its op's node, if it is not the op's last. */
    default String label() {
        return "step";
    }

    /** Returns the names of the algorithm's outputs. */
    default List<String> outputs() {
        return List.of("y");
    }

    /** Returns the dimensions that a hint can name, each with its axis of the output. */
    default Map<String, String> dimensions() {
        return Map.of();
    }

    /** Returns the names of the operands whose elements {@link #check} reads. */
    default List<String> checked() {
        return List.of();
    }

    /** Returns what refuses, before each launch, anything that only these operands' elements can show to be wrong. */
    default Runnable check(Map<String, View> operands) {
        return () -> {};
    }
}
