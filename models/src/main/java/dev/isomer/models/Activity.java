package dev.isomer.models;

/** What a {@link TextModel} was doing at one moment. Immutable. */
public final class Activity {
    private final int running;
    private final int queued;
    private final int cacheTokens;

    Activity(int running, int queued, int cacheTokens) {
        this.running = running;
        this.queued = queued;
        this.cacheTokens = cacheTokens;
    }

    /** Returns the number of requests that have had their turn and have not ended. */
    public int running() {
        return running;
    }

    /** Returns the number of requests that are being prepared or wait for their turn. */
    public int queued() {
        return queued;
    }

    /** Returns the tokens that the KV cache's pages in use can hold: those of running requests and of kept prompts. */
    public int cacheTokens() {
        return cacheTokens;
    }

    @Override
    public String toString() {
        return running + " running, " + queued + " queued, " + cacheTokens + " tokens in the cache";
    }
}
