package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Where a nest's loops stand, as they are opened from the outside in.
 *
 * <p>An axis's index is the start of its region plus an offset from each of its parts. Two rules give every tail: the
 * offsets together stay below the region's length, and those of the parts finer than a given one stay below its step.
 *
 * @param regions for each axis that has outer loops, the indices to compute
 * @param offsets for each open loop, its counter times its stride
 */
record Position(Nest nest, Machine machine, Map<String, Box> regions, Map<String, Index> offsets) {
    Position open(Loop loop, Index counter) {
        Map<String, Index> opened = new HashMap<>(offsets);
        opened.put(loop.name(), counter.times(stride(loop)));
        return new Position(nest, machine, regions, opened);
    }

    /** Returns this position with an axis that has no open loop confined to a box. */
    Position within(String axis, Box box) {
        Map<String, Box> narrowed = new HashMap<>(regions);
        narrowed.put(axis, box);
        return new Position(nest, machine, narrowed, offsets);
    }

    /** Returns this position with an axis confined to a part of its {@link #rest}. */
    Position confined(String axis, Box box) {
        Map<String, Index> restarted = new HashMap<>(offsets);
        nest.parts(axis).forEach(part -> restarted.replace(part.name(), Index.ZERO));
        return new Position(nest, machine, regions, restarted).within(axis, box);
    }

    boolean opened(Loop loop) {
        return offsets.containsKey(loop.name());
    }

    /** Returns the lanes of each vector of a loop; 1 if it is not vectorized. */
    int lanes(Loop loop) {
        return Math.clamp(loop.width(), 1, machine.lanes());
    }

    /** Returns how far one iteration moves the index. */
    long stride(Loop loop) {
        return loop.step() * copies(loop) * lanes(loop);
    }

    /** Returns how many vectors or scalars a loop gives to the tile. A plain copy takes a whole cache line a step. */
    int copies(Loop loop) {
        if (machine.threads() > 0 && loop.grid() != null && loop.width() > 0) {
            // A thread has no lanes, so it takes a vector's elements as a row of its tile.
            return loop.width() * Math.max(1, loop.unroll());
        }
        boolean halved = !nest.layout().isEmpty()
                && loop.width() == 2 * machine.lanes()
                && loop.equals(nest.loops().getLast());
        return loop.copies() * (halved ? 2 : 1);
    }

    /** Returns whether a loop of this axis is open, which it is only while at least one index is left to the others. */
    boolean inside(String axis) {
        for (Loop part : nest.parts(axis)) {
            if (offsets.containsKey(part.name())) {
                return true;
            }
        }
        return false;
    }

    /** Returns how many indices are left to this loop, after the offsets of the open ones. */
    Index room(Loop loop) {
        List<Loop> parts = nest.parts(loop.axis());
        Index room = null;
        // The finest limit is usually the tightest, and then the others vanish.
        for (int i = parts.indexOf(loop) - 1; i >= -1; i--) {
            Index limit =
                    i < 0 ? region(loop.axis()).length() : Index.of(parts.get(i).step());
            limit = limit.minus(sum(parts.subList(i + 1, parts.size())));
            room = room == null ? limit : room.min(limit);
        }
        return Objects.requireNonNull(room);
    }

    /** Returns the indices of an axis that the loops yet to be opened, and the register tile, will cover. */
    Box rest(String axis) {
        List<Loop> parts = nest.parts(axis);
        Box region = region(axis);
        Index start = region.start().plus(sum(parts));
        Index end = region.end();
        for (int i = 0; i < parts.size() && offsets.containsKey(parts.get(i).name()); i++) {
            end = end.min(region.start().plus(sum(parts.subList(0, i + 1))).plus(stride(parts.get(i))));
        }
        return new Box(start, end);
    }

    Box region(String axis) {
        return Objects.requireNonNull(regions.get(axis));
    }

    private Index sum(List<Loop> parts) {
        Index sum = Index.ZERO;
        for (Loop part : parts) {
            sum = sum.plus(offsets.getOrDefault(part.name(), Index.ZERO));
        }
        return sum;
    }
}
