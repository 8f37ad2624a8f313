package dev.isomer.tensor;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The options of {@link Ops#averagePool(Tensor, Window, Averaging)}. Immutable: each setter returns a copy. */
public final class Averaging {
    private static final Averaging PLAIN = new Averaging(false, false);

    private final boolean countsPadding;
    private final boolean runningSum;

    private Averaging(boolean countsPadding, boolean runningSum) {
        this.countsPadding = countsPadding;
        this.runningSum = runningSum;
    }

    /** Returns the mean that ignores the padding, and adds each row of the window and then the rows. */
    public static Averaging plain() {
        return PLAIN;
    }

    /** Counts the padding as zeros. */
    public Averaging withPaddingCounted(boolean counted) {
        return new Averaging(counted, runningSum);
    }

    /** Adds all the window's elements to one sum, as imported ONNX models do. It changes only the rounding. */
    public Averaging withRunningSum(boolean running) {
        return new Averaging(countsPadding, running);
    }

    /** Returns whether the padding counts as zeros. */
    public boolean countsPadding() {
        return countsPadding;
    }

    /** Returns whether all the window's elements are added to one sum. */
    public boolean runningSum() {
        return runningSum;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Averaging that && countsPadding == that.countsPadding && runningSum == that.runningSum;
    }

    @Override
    public int hashCode() {
        return Objects.hash(countsPadding, runningSum);
    }

    @Override
    public String toString() {
        return (runningSum ? "in one sum" : "by rows") + (countsPadding ? ", with the padding" : "");
    }
}
