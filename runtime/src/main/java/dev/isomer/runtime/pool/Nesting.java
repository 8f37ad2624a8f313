package dev.isomer.runtime.pool;

/** How many regions one thread is inside, on any schedule. Only that thread reads or writes it. */
final class Nesting {
    // The value is of a JDK type, so that an application's long-lived threads do not pin this class's loader.
    private static final ThreadLocal<int[]> DEPTH = new ThreadLocal<>();

    private final int[] depth;

    private Nesting(int[] depth) {
        this.depth = depth;
    }

    static Nesting current() {
        return new Nesting(depth());
    }

    /** Returns this thread's count itself, for code that must not allocate even before it is compiled. */
    static int[] depth() {
        int[] depth = DEPTH.get();
        if (depth == null) {
            depth = new int[1];
            DEPTH.set(depth);
        }
        return depth;
    }

    boolean inRegion() {
        return depth[0] > 0;
    }

    int regions() {
        return depth[0];
    }

    void enter() {
        depth[0]++;
    }

    void leave() {
        depth[0]--;
    }
}
