package dev.isomer.compiler;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Four measures of a {@link LoopSchedule}'s size: the most that it may use, or what it does use. Immutable. */
public final class LoopLimits {
    private static final LoopLimits DEFAULT = new LoopLimits(64, 256, 16 << 10, 512);
    private static final LoopLimits HIGHEST = new LoopLimits(1024, 4096, 1 << 20, 8192);

    private final int axes;
    private final int steps;
    private final int nameBytes;
    private final int axisIds;

    private LoopLimits(int axes, int steps, int nameBytes, int axisIds) {
        this.axes = axes;
        this.steps = steps;
        this.nameBytes = nameBytes;
        this.axisIds = axisIds;
    }

    /** Returns 64 axes, 256 steps, 16 KiB of names and 512 axis ids. */
    public static LoopLimits defaults() {
        return DEFAULT;
    }

    /** Returns the most that can be set: 1,024 axes, 4,096 steps, 1 MiB of names and 8,192 axis ids. */
    public static LoopLimits highest() {
        return HIGHEST;
    }

    private static int checked(String what, int value, int most) {
        if (value < 0 || value > most) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "the limit on " + what + " must be from 0 to " + most + ", not " + value);
        }
        return value;
    }

    /** Returns a copy with another number of {@link #axes}. */
    public LoopLimits withAxes(int count) {
        return new LoopLimits(checked("axes", count, HIGHEST.axes), steps, nameBytes, axisIds);
    }

    /** Returns a copy with another number of {@link #steps}. */
    public LoopLimits withSteps(int count) {
        return new LoopLimits(axes, checked("steps", count, HIGHEST.steps), nameBytes, axisIds);
    }

    /** Returns a copy with another number of {@link #nameBytes}. */
    public LoopLimits withNameBytes(int count) {
        return new LoopLimits(axes, steps, checked("name bytes", count, HIGHEST.nameBytes), axisIds);
    }

    /** Returns a copy with another number of {@link #axisIds}. */
    public LoopLimits withAxisIds(int count) {
        return new LoopLimits(axes, steps, nameBytes, checked("axis ids", count, HIGHEST.axisIds));
    }

    /** Returns the number of loops, of all stages together. */
    public int axes() {
        return axes;
    }

    /** Returns the number of steps. */
    public int steps() {
        return steps;
    }

    /** Returns the length of all the loops' names together, in UTF-8. */
    public int nameBytes() {
        return nameBytes;
    }

    /** Returns the number of loops that there have ever been. A cut ends one and makes two. */
    public int axisIds() {
        return axisIds;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof LoopLimits that
                && axes == that.axes
                && steps == that.steps
                && nameBytes == that.nameBytes
                && axisIds == that.axisIds;
    }

    @Override
    public int hashCode() {
        return Objects.hash(axes, steps, nameBytes, axisIds);
    }

    @Override
    public String toString() {
        return axes + " axes, " + steps + " steps, " + nameBytes + " name bytes, " + axisIds + " axis ids";
    }
}
