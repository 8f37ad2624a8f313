package dev.isomer.compiler.gpu;

import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Device copies of host memory that never changes, a buffer for each operand. Guarded by its {@link DeviceMemory}. */
final class Copies {
    /** The scope tells apart the arenas that have had an address. */
    private record Range(long address, long bytes, MemorySegment.Scope scope) {
        static Range of(MemorySegment memory) {
            return new Range(memory.address(), memory.byteSize(), memory.scope());
        }
    }

    private final Map<Range, Device.Memory> buffers = new HashMap<>();

    Device.Memory of(MemorySegment memory, Supplier<Device.Memory> upload) {
        return buffers.computeIfAbsent(Range.of(memory), _ -> upload.get());
    }

    /** Frees all but the copies of these. */
    void retain(Collection<MemorySegment> kept) {
        Set<Range> ranges = kept.stream().map(Range::of).collect(Collectors.toSet());
        for (Range range : Set.copyOf(buffers.keySet())) {
            if (!ranges.contains(range)) {
                Objects.requireNonNull(buffers.remove(range)).close();
            }
        }
    }
}
