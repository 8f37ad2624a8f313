package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import java.util.List;

/** The implementation of {@link Input}. */
public final class InputArray extends Array implements Input {
    private InputArray(String name, ElementType type, List<AxisNode> shape, List<Long> strides) {
        super(name, type, shape, strides);
    }

    /** See {@link Input#of}. */
    public static InputArray of(String name, ElementType type, List<Axis> shape) {
        return new InputArray(name, type, nodes(shape), List.of());
    }

    @Override
    public Input strided(long... strides) {
        return new InputArray(name(), type(), shape(), checkedStrides(strides));
    }
}
