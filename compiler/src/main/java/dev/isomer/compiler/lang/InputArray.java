package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.ScalarType;
import java.util.List;

/** The implementation of {@link Input}. */
public final class InputArray extends Array implements Input {
    static final int ANY_BYTE = 0xff;

    private final int runValues;
    private final int largestByte;

    private InputArray(
            String name, ElementType type, List<AxisNode> shape, List<Long> strides, int runValues, int largestByte) {
        super(name, type, shape, strides);
        this.runValues = runValues;
        this.largestByte = largestByte;
    }

    /** See {@link Input#of}. */
    public static InputArray of(String name, ElementType type, List<Axis> shape) {
        return new InputArray(name, type, nodes(shape), List.of(), 0, ANY_BYTE);
    }

    @Override
    public Input strided(long... strides) {
        return new InputArray(name(), type(), shape(), checkedStrides(strides), runValues, largestByte);
    }

    @Override
    public Input inRuns(int values) {
        Nodes.require(
                shape().size() == 1 && type().scalarType() == ScalarType.I32 && values > 0,
                name() + " cannot lie in runs of " + values
                        + " values: it must be a vector of integers of up to 32 bits, with at least one value");
        return new InputArray(name(), type(), shape(), strides(), values, largestByte);
    }

    /**
     * Returns this input with a promise that none of its bytes, read as unsigned, exceeds {@code largest}. A dot then needs no mask to
     * be fast. If it is untrue, back ends may differ, so it is only for memory that the library itself lays out.
     */
    public Input withBytesUpTo(int largest) {
        return new InputArray(name(), type(), shape(), strides(), runValues, largest);
    }

    int largestByte() {
        return largestByte;
    }

    /** Returns what {@link #inRuns} was given, or 0. */
    public int runValues() {
        return runValues;
    }
}
