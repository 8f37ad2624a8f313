package dev.isomer.server;

import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Where a server listens, and its own limits.
 *
 * @param bodyBytes the largest body of JSON
 * @param audioBytes the largest body with a recording
 * @param audioSeconds the longest recording
 * @param memoryBytes the heap that all requests together may take
 * @param requests the most that may be running or waiting for one model
 * @param stall how long a client may take to send or to accept the next bytes
 * @param timeout how long a request may take, from its first byte until its answer has been computed
 * @param sharesPrefixes whether requests that name no scope share cached prefixes with one another
 */
public record ServerSettings(
        InetSocketAddress address,
        @Nullable String apiKey,
        int bodyBytes,
        int audioBytes,
        int audioSeconds,
        long memoryBytes,
        int requests,
        Duration stall,
        @Nullable Duration timeout,
        boolean sharesPrefixes) {
    static final int LEAST_BYTES_A_SECOND = 64 << 10;

    int bodyLimit(Route route) {
        return route == Route.TRANSCRIPTIONS || route == Route.TRANSLATIONS ? audioBytes : bodyBytes;
    }

    /** Returns how long in all a client may keep the server waiting, once it has sent or accepted so many bytes. */
    long patienceNanos(long bytes) {
        return stall.plusMillis(1000 * bytes / LEAST_BYTES_A_SECOND).toNanos();
    }

    /** Throws if a request that began then has passed the timeout. */
    void requireTime(long beganNanos) {
        if (timeout != null && System.nanoTime() - beganNanos > timeout.toNanos()) {
            throw new ApiError(
                    504,
                    "timeout",
                    null,
                    "The request passed the server's --timeout of " + timeout.toMillis() + " ms.");
        }
    }

    /** Leaves out the key. */
    @Override
    public String toString() {
        return "Settings[" + address + "]";
    }
}
