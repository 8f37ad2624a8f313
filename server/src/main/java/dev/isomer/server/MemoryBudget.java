package dev.isomer.server;

/** The heap that all requests share. Each claims what a step will take before it takes that step. Thread-safe. */
final class MemoryBudget {
    /** Claims up to this size may also use the last eighth of the budget, so that large ones cannot shut them out. */
    private static final long SMALL = 1 << 20;

    private final long capacity;
    private long claimed;

    MemoryBudget(long capacity) {
        this.capacity = capacity;
    }

    synchronized long claimed() {
        return claimed;
    }

    /** One request's share. */
    final class Claim implements AutoCloseable {
        private long bytes;
        private boolean closed;

        /** Adds to the claim, or refuses: with 429 if there could be room later, and else with 413. */
        void grow(long more) {
            synchronized (MemoryBudget.this) {
                if (closed) {
                    return;
                }
                long room = bytes + more <= SMALL ? capacity : capacity - capacity / 8;
                if (bytes + more > room) {
                    throw new ApiError(
                            413,
                            "request_too_large",
                            null,
                            "The request's text, JSON values and answer need more than the " + (room >> 20)
                                    + " MiB of memory that this server has for one. Send less, or give the server a larger"
                                    + " heap with ISOMER_JAVA_OPTS=-Xmx...");
                } else if (claimed + more > room) {
                    throw ApiError.busy("Other requests hold the memory that this one needs. Try again later.");
                }
                bytes += more;
                claimed += more;
            }
        }

        /** Gives all of it back. A generation that has yet to notice its cancellation adds nothing afterwards. */
        @Override
        public void close() {
            synchronized (MemoryBudget.this) {
                claimed -= bytes;
                bytes = 0;
                closed = true;
            }
        }
    }
}
