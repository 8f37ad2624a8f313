package dev.isomer.compiler;

import dev.isomer.compiler.lang.InputArray;
import java.util.List;

/** An array that the caller supplies. It is dense and row-major unless {@link #strided} says otherwise. */
public sealed interface Input extends Source permits InputArray {
    /** Returns an input with one dimension for each axis. */
    static Input of(String name, ElementType type, List<Axis> shape) {
        return InputArray.of(name, type, shape);
    }

    /** Returns an f32 input with one dimension for each axis. */
    static Input f32(String name, Axis... shape) {
        return of(name, ElementType.F32, List.of(shape));
    }

    /** Returns an i32 input with one dimension for each axis. */
    static Input i32(String name, Axis... shape) {
        return of(name, ElementType.I32, List.of(shape));
    }

    /** Returns an f64 input with one dimension for each axis. */
    static Input f64(String name, Axis... shape) {
        return of(name, ElementType.F64, List.of(shape));
    }

    /** Returns an i64 input with one dimension for each axis. */
    static Input i64(String name, Axis... shape) {
        return of(name, ElementType.I64, List.of(shape));
    }

    /** Returns this input with the given strides, in elements. Each is a constant or {@link #ANY_STRIDE}. */
    Input strided(long... strides);

    /**
     * Returns this vector of integers with a note for the planner: it has at most so many different {@code values}, and equal ones
     * mostly lie together. The planner may then {@linkplain LoopSchedule#groupBy group} an output by it. If the note is untrue, only
     * speed is lost.
     */
    Input inRuns(int values);
}
