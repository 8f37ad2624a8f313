package dev.isomer.compiler.schedule;

import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.LoopAxis;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link LoopAxis}: all that a snapshot keeps of a loop.
 *
 * @param whole the name of the loop that it was cut from, or its own
 * @param step how far one iteration moves that loop's index
 * @param count its extent, or -1
 * @param launched whether it belongs to the last output
 */
public record AxisRecord(
        int id,
        String name,
        String whole,
        long step,
        long count,
        @Nullable GridAxis grid,
        int lanes,
        int copies,
        boolean parallel,
        boolean launched)
        implements LoopAxis {
    static AxisRecord of(Nest nest, Loop loop) {
        return new AxisRecord(
                loop.id(),
                loop.name(),
                nest.prefix() + loop.axis(),
                loop.step(),
                loop.extent(),
                loop.grid(),
                loop.width(),
                loop.unroll(),
                loop.parallel(),
                nest.prefix().isEmpty());
    }

    @Override
    public OptionalLong extent() {
        return count < 0 ? OptionalLong.empty() : OptionalLong.of(count);
    }

    @Override
    public Optional<GridAxis> binding() {
        return Optional.ofNullable(grid);
    }

    @Override
    public OptionalInt width() {
        return lanes == 0 ? OptionalInt.empty() : OptionalInt.of(lanes);
    }

    @Override
    public OptionalInt unroll() {
        return copies == 0 ? OptionalInt.empty() : OptionalInt.of(copies);
    }

    @Override
    public String toString() {
        return name
                + (count < 0 ? "" : " in " + count)
                + (grid == null ? "" : ", bound to " + grid)
                + (lanes == 0 ? "" : ", vectors of " + lanes)
                + (copies == 0 ? "" : ", unrolled by " + copies);
    }
}
