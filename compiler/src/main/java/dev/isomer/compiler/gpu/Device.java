package dev.isomer.compiler.gpu;

import java.lang.foreign.MemorySegment;
import java.util.List;

/** One GPU behind its driver. Commands take effect in the order in which they are given. Thread-safe. */
public interface Device {
    /**
     * What one launch may ask for.
     *
     * @param threads the most threads in a block
     * @param sides the most of them along X, Y and Z
     * @param blocks the most blocks in a launch
     */
    record Limits(int threads, List<Integer> sides, int sharedBytes, long blocks, long memoryBytes) {}

    /** Memory on the device. It may be closed while commands that use it are under way, and is freed after them. */
    interface Memory extends AutoCloseable {
        long bytes();

        @Override
        void close();
    }

    /** Loaded kernels, which are freed when this is unreachable. */
    interface Kernels {
        /** Returns the most threads in a block of one phase's kernel, which its registers may hold below the device's. */
        int threads(int phase);

        /** Starts a phase's kernel, with the arguments of its {@link Signature}, and does not wait. */
        void launch(int phase, long blocks, int[] threads, List<Memory> buffers, long[] scalars);
    }

    /** Returns its maker's name for it. */
    String name();

    Limits limits();

    /** Returns whether it has 64-bit floats. Without them, it cannot load a kernel that uses one. */
    default boolean hasDoubles() {
        return true;
    }

    /** Compiles and loads the kernels of so many phases. */
    Kernels load(String source, int phases);

    /** Returns memory with any contents, or refuses with {@code OUT_OF_MEMORY} and stays usable. */
    Memory allocate(long bytes);

    /** Copies native memory to the device. It can be changed again when this returns. */
    void write(MemorySegment from, Memory to, long offset);

    /** Copies to native memory, after all earlier commands, and waits for that. */
    void read(Memory from, long offset, MemorySegment to);

    /** Copies within the device, between ranges that do not overlap, and does not wait. */
    void copy(Memory from, long fromOffset, Memory to, long toOffset, long bytes);

    /** Waits for all earlier commands, and throws if one has failed. Other threads can give commands meanwhile. */
    void finish();
}
