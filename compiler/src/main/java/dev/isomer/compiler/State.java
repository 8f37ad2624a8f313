package dev.isomer.compiler;

import dev.isomer.compiler.lang.StateArray;
import java.util.List;

/**
 * An array that is carried along an axis, one step for each index. Any element of a step may depend on any element of the step
 * before, as in a recurrent layer or a simulation. Only two steps are ever in memory. Where each element depends on its own past
 * alone, {@link Range#scan} is simpler, and keeps it in a register.
 *
 * <pre>{@code
 * State h = State.of("h", t, List.of(j), h0.at(j));
 * h.update(Functions.tanh(Reductions.dot(k, h.before().at(k), u.at(k, j)).add(x.at(t, j))));
 * Stage steps = Stage.of("steps", List.of(t, j), h.after().at(j));
 * Stage last = Stage.of("last", List.of(j), h.last().at(j));
 * }</pre>
 *
 * <p>A stage that reads {@link #before} or {@link #after} is computed within each step, so it must have the state's axis. So is
 * a stage that lies between such stages. They read each other at the present step, and any later stage may read all their steps.
 */
public sealed interface State permits StateArray {
    /**
     * Declares a state. It brings two stages, {@code NAME_initial} and {@code NAME_next}.
     *
     * @param along the axis of the steps
     * @param initial an expression of {@code axes}: the state before the first step
     */
    static State of(String name, Axis along, List<Axis> axes, Expr initial) {
        return StateArray.of(name, along, axes, initial);
    }

    /** Returns the state as the present step finds it. */
    Source before();

    /** Defines, once, what a step makes of the state: an expression of its axes and the step's index. */
    void update(Expr next);

    /** Returns the state as the present step leaves it. It must have its {@link #update}. */
    Source after();

    /** Returns the state after the last step, or the initial one if there is no step. It must have its {@link #update}. */
    Source last();
}
