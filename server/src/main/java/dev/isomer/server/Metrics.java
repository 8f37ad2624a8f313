package dev.isomer.server;

import dev.isomer.models.Activity;
import dev.isomer.models.TextModel;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Counts of what was served, in version 0.0.4 of Prometheus's text format. */
final class Metrics {
    static final String CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

    private static final double[] BOUNDS = {0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300};

    /** The requests to one route. Each bucket counts all that took no longer than its bound. */
    private static final class Traffic {
        final Map<Integer, Long> statuses = new TreeMap<>();
        final long[] buckets = new long[BOUNDS.length];
        long count;
        double seconds;
    }

    private final Map<Route, Traffic> routes = new EnumMap<>(Route.class);
    private long promptTokens;
    private long cachedTokens;
    private long generatedTokens;
    private long embeddedTokens;
    private long rerankedTokens;
    private long transcribedSeconds;

    synchronized void answered(Route route, int status, long beganNanos) {
        double seconds = (System.nanoTime() - beganNanos) / 1e9;
        Traffic traffic = routes.computeIfAbsent(route, _ -> new Traffic());
        traffic.statuses.merge(status, 1L, Long::sum);
        traffic.count++;
        traffic.seconds += seconds;
        for (int i = 0; i < BOUNDS.length; i++) {
            traffic.buckets[i] += seconds <= BOUNDS[i] ? 1 : 0;
        }
    }

    synchronized void generated(TokenCounts usage) {
        promptTokens += usage.prompt();
        cachedTokens += usage.cached();
        generatedTokens += usage.generated();
    }

    synchronized void embedded(int tokens) {
        embeddedTokens += tokens;
    }

    synchronized void reranked(long tokens) {
        rerankedTokens += tokens;
    }

    synchronized void transcribed(long seconds) {
        transcribedSeconds += seconds;
    }

    String text(@Nullable TextModel model, long claimedBytes) {
        StringBuilder text = new StringBuilder();
        counts(text);
        if (model != null) {
            Activity now = model.activity();
            single(text, "generations_running", "gauge", "Generations that hold a slot.", now.running());
            single(text, "generations_queued", "gauge", "Generations that wait for a slot.", now.queued());
            single(text, "kv_cache_tokens", "gauge", "Tokens in the KV cache.", now.cacheTokens());
        }
        single(text, "request_memory_bytes", "gauge", "The heap that requests have claimed.", claimedBytes);
        residentBytes()
                .ifPresent(
                        bytes -> single(text, "resident_memory_bytes", "gauge", "The process's memory in RAM.", bytes));
        return text.toString();
    }

    /** Only Linux tells. Most of a model's memory is outside the heap, so the JVM's own figures say little. */
    private static Optional<Long> residentBytes() {
        try {
            return Files.readAllLines(Path.of("/proc/self/status"), StandardCharsets.ISO_8859_1).stream()
                    .filter(line -> line.startsWith("VmRSS:"))
                    .map(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
                    .findFirst();
        } catch (IOException notLinux) {
            return Optional.empty();
        }
    }

    private synchronized void counts(StringBuilder text) {
        family(text, "requests_total", "counter", "Requests that have ended; 499 means that the client left.");
        routes.forEach((route, traffic) -> traffic.statuses.forEach(
                (status, count) -> sample(text, "requests_total", route, ",status=\"" + status + "\"", count)));
        String duration = "request_duration_seconds";
        family(text, duration, "histogram", "From a request's first byte to its answer's last.");
        routes.forEach((route, traffic) -> {
            for (int i = 0; i < BOUNDS.length; i++) {
                sample(text, duration + "_bucket", route, ",le=\"" + BOUNDS[i] + "\"", traffic.buckets[i]);
            }
            sample(text, duration + "_bucket", route, ",le=\"+Inf\"", traffic.count);
            sample(text, duration + "_sum", route, "", traffic.seconds);
            sample(text, duration + "_count", route, "", traffic.count);
        });
        single(text, "prompt_tokens_total", "counter", "Prompt tokens of finished generations.", promptTokens);
        single(text, "cached_tokens_total", "counter", "Those of them that the prefix cache had.", cachedTokens);
        single(text, "generated_tokens_total", "counter", "Answer tokens of finished generations.", generatedTokens);
        single(text, "embedded_tokens_total", "counter", "Tokens of embedded texts.", embeddedTokens);
        single(
                text,
                "reranked_tokens_total",
                "counter",
                "Tokens of reranked pairs of a query and a document.",
                rerankedTokens);
        single(text, "transcribed_seconds_total", "counter", "Seconds of transcribed audio.", transcribedSeconds);
    }

    private static void family(StringBuilder text, String name, String type, String help) {
        text.append("# HELP isomer_" + name + " " + help + "\n# TYPE isomer_" + name + " " + type + "\n");
    }

    private static void sample(StringBuilder text, String name, Route route, String labels, Number value) {
        text.append("isomer_" + name + "{route=\"" + route.path + "\"" + labels + "} " + value + "\n");
    }

    private static void single(StringBuilder text, String name, String type, String help, long value) {
        family(text, name, type, help);
        text.append("isomer_" + name + " " + value + "\n");
    }
}
