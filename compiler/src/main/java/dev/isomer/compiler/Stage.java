package dev.isomer.compiler;

import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.lang.Sweeps;
import java.util.List;

/** An array whose every element is defined by one expression of its axes. It may be an output, and may be read. */
public sealed interface Stage extends Source permits StageArray {
    /** Returns a stage stored as the type of {@code value}. */
    static Stage of(String name, List<Axis> axes, Expr value) {
        return Sweeps.hoisted(StageArray.of(name, axes, value));
    }

    /** Returns this stage narrowed to {@code type}. Its readers see the narrowed values under every schedule. */
    Stage storedAs(ElementType type);

    /** Returns this stage with the strides that it has as an output. Each is a constant or {@link #ANY_STRIDE}. */
    Stage strided(long... strides);

    /**
     * Returns an output that writes index {@code i} of {@code axis} to slot {@code slots[i]} of a paged array, and
     * leaves the other slots alone. In the output's shape, {@code axis} gives way to two dimensions: {@code pages}, and
     * {@code pageSize} slots. Each call checks that the slots are in range and distinct.
     */
    Stage scattered(Axis axis, Input slots, Axis pages, int pageSize);
}
