package dev.isomer.compiler;

/** What {@link LoopSchedule#bind} gives a loop to. On a CPU, blocks are parallel work and threads are plain loops. */
public enum GridAxis {
    BLOCK_X,
    BLOCK_Y,
    BLOCK_Z,
    THREAD_X,
    THREAD_Y,
    THREAD_Z;

    /** Returns whether this counts the blocks of a grid, rather than the threads of a block. */
    public boolean isBlock() {
        return compareTo(THREAD_X) < 0;
    }
}
