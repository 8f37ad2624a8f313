package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.ScalarType;
import java.util.List;

/** The implementation of {@link Input}. */
public final class InputArray extends Array implements Input {
    private final int runValues;
    private final int wordsInShort;

    private InputArray(
            String name, ElementType type, List<AxisNode> shape, List<Long> strides, int runValues, int wordsInShort) {
        super(name, type, shape, strides);
        this.runValues = runValues;
        this.wordsInShort = wordsInShort;
    }

    /** See {@link Input#of}. */
    public static InputArray of(String name, ElementType type, List<Axis> shape) {
        return new InputArray(name, type, nodes(shape), List.of(), 0, 0);
    }

    @Override
    public Input strided(long... strides) {
        return new InputArray(name(), type(), shape(), checkedStrides(strides), runValues, wordsInShort);
    }

    @Override
    public Input inRuns(int values) {
        Nodes.require(
                shape().size() == 1 && type().scalarType() == ScalarType.I32 && values > 0,
                name() + " cannot lie in runs of " + values
                        + " values: it must be a vector of integers of up to 32 bits, with at least one value");
        return new InputArray(name(), type(), shape(), strides(), values, wordsInShort);
    }

    /**
     * Returns this input with a promise about the dots that take their signed bytes from it: whatever the unsigned ones, the products of
     * each run of so many {@code words} fit in the 16-bit halves of a word. If that is untrue, back ends may differ, so it is only for
     * memory that the library itself lays out.
     */
    public Input withWordsInShort(int words) {
        return new InputArray(name(), type(), shape(), strides(), runValues, words);
    }

    int wordsInShort() {
        return wordsInShort;
    }

    /** Returns what {@link #inRuns} was given, or 0. */
    public int runValues() {
        return runValues;
    }
}
