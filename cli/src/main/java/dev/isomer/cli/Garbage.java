package dev.isomer.cli;

/**
 * Keeps a long job's memory level. On a large machine HotSpot grows the heap by gigabytes before it collects what has
 * lived for a while, as a program's dropped plans have, and their native memory waits for that too.
 */
final class Garbage {
    private static final long SLACK = 64 << 20;

    private long live = used();

    /** Collects if the heap's contents have doubled since the last time, so the cost stays in proportion to the work. */
    void limit() {
        if (used() > 2 * live + SLACK) {
            System.gc();
            live = used();
        }
    }

    private static long used() {
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
}
