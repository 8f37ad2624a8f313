package dev.isomer.runtime;

/** How many regions one thread is inside, on any schedule. Only that thread reads or writes it. */
final class Nesting {
    // The value is of a JDK type, so that an application's long-lived threads do not pin this class's loader.
    private static final ThreadLocal<int[]> DEPTH = new ThreadLocal<>();

    private final int[] depth;

    private Nesting(int[] depth) {
        this.depth = depth;
    }

    static Nesting current() {
        int[] depth = DEPTH.get();
        if (depth == null) {
            depth = new int[1];
            DEPTH.set(depth);
        }
        return new Nesting(depth);
    }

    boolean inRegion() {
        return depth[0] > 0;
    }

    void enter() {
        depth[0]++;
    }

    void leave() {
        depth[0]--;
    }
}
