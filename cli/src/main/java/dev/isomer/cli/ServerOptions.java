package dev.isomer.cli;

import dev.isomer.models.TextModel;
import dev.isomer.server.ServerSettings;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say where a server listens, who may call it, and how much it takes on. */
final class ServerOptions {
    static final String KEY_VARIABLE = "ISOMER_API_KEY";

    private static final int CACHE_TOKENS = 32768;
    private static final int MOST_REQUESTS = 4096;
    private static final int MOST_BODY_BYTES = 256 << 20;
    private static final int JSON_BYTES = 8 << 20;
    /** OpenAI takes files of 25 MiB, and the form adds to that. */
    private static final int AUDIO_BYTES = 26 << 20;

    @Option(
            names = "--host",
            paramLabel = "ADDRESS",
            description = "Default: 127.0.0.1. One that is not loopback needs a key.")
    String host = "127.0.0.1";

    @Option(names = "--port", paramLabel = "N", description = "Default: 8080. 0 takes any free port.")
    int port = 8080;

    @Option(
            names = "--api-key",
            paramLabel = "KEY",
            description =
                    "The key that clients must send. Default: " + KEY_VARIABLE + ", which other users cannot see.")
    @Nullable
    String apiKey;

    @Option(
            names = "--max-body",
            paramLabel = "BYTES",
            description = "The largest request. Default: 8 MiB, or 26 MiB with audio.")
    @Nullable
    Integer bodyBytes;

    @Option(
            names = "--max-audio",
            paramLabel = "SECONDS",
            description = "The longest recording. Default: 14400 (4 hours).")
    int audioSeconds = 4 * 3600;

    @Option(names = "--max-running", paramLabel = "N", description = "Generations that run at once. Default: 16.")
    int running = 16;

    @Option(names = "--max-queued", paramLabel = "N", description = "Requests that wait; more get 429. Default: 64.")
    int queued = 64;

    @Option(
            names = "--max-cache",
            paramLabel = "TOKENS",
            description =
                    "The most tokens in the KV cache, of all requests together. Default: 32768, or --context if more.")
    @Nullable
    Integer cacheTokens;

    @Option(
            names = "--prefix-cache",
            paramLabel = "N",
            description = "Tokens of finished requests that the cache may grow to keep; 0 shares none. Default: 4096.")
    @Nullable
    Integer prefixTokens;

    @Option(
            names = "--share-prefixes",
            description =
                    "Let requests that name no user share cached prefixes. Each client can then confirm another's text.")
    boolean sharesPrefixes;

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "A request's time, from its first byte, waiting included. Default: no limit.")
    @Nullable
    Integer timeout;

    @Option(
            names = "--idle-timeout",
            paramLabel = "SECONDS",
            description = "How long a client may neither send nor read. Default: 30.")
    int idleTimeout = 30;

    ServerSettings settings(@Nullable String keyInEnvironment) {
        String key = apiKey != null ? apiKey : keyInEnvironment;
        if (key != null) {
            // A key that was read from a file may still have its line's end.
            key = key.strip();
            if (!key.matches("[ -~]+")) {
                throw Flags.invalid((apiKey != null ? "--api-key" : KEY_VARIABLE)
                        + (key.isEmpty() ? " is empty." : " must be printable ASCII, as a header is."));
            }
        }
        InetSocketAddress address = new InetSocketAddress(host, Flags.within("--port", port, 0, 65535));
        if (address.isUnresolved()) {
            throw Flags.invalid("--host " + host + " is neither an address nor a name that has one.");
        } else if (key == null && !address.getAddress().isLoopbackAddress()) {
            throw Flags.invalid(
                    "--host " + host + " is open to other machines, so it needs --api-key or " + KEY_VARIABLE + ".");
        }
        return new ServerSettings(
                address,
                key,
                bodyBytes(JSON_BYTES),
                bodyBytes(AUDIO_BYTES),
                Flags.within("--max-audio", audioSeconds, 1, Integer.MAX_VALUE),
                // The other half is for the tokenizers, the schemas and the collector's own room.
                Runtime.getRuntime().maxMemory() / 2,
                Flags.within("--max-running", running, 1, MOST_REQUESTS)
                        + Flags.within("--max-queued", queued, 0, MOST_REQUESTS),
                seconds("--idle-timeout", idleTimeout),
                timeout == null ? null : seconds("--timeout", timeout),
                sharesPrefixes);
    }

    private int bodyBytes(int usual) {
        return bodyBytes == null ? usual : Flags.within("--max-body", bodyBytes, 1, MOST_BODY_BYTES);
    }

    private static Duration seconds(String flag, int count) {
        return Duration.ofSeconds(Flags.within(flag, count, 1, Integer.MAX_VALUE));
    }

    boolean limitsGenerations() {
        return cacheTokens != null || prefixTokens != null || sharesPrefixes;
    }

    TextModel.Builder limit(TextModel.Builder builder, @Nullable Integer contextLength) {
        int usual = contextLength == null ? CACHE_TOKENS : Math.max(CACHE_TOKENS, contextLength);
        builder.maxCacheTokens(cacheTokens == null ? usual : cacheTokens);
        if (prefixTokens != null) {
            builder.prefixCache(prefixTokens);
        }
        return builder.maxRunning(running).maxQueued(queued);
    }
}
