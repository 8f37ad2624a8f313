package dev.isomer.server;

import java.util.Arrays;
import java.util.List;

/** What a path asks for. Metrics are labelled with these, so a client cannot add a label's value. */
enum Route {
    CHAT("/v1/chat/completions", true),
    COMPLETIONS("/v1/completions", true),
    EMBEDDINGS("/v1/embeddings", true),
    RERANK("/v1/rerank", true),
    RERANK_V2("/v2/rerank", true),
    TRANSCRIPTIONS("/v1/audio/transcriptions", true),
    TRANSLATIONS("/v1/audio/translations", true),
    TOKENIZE("/tokenize", true),
    MODELS("/v1/models", false),
    MODEL("/v1/models/{id}", false),
    HEALTH("/health", false),
    METRICS("/metrics", false),
    OTHER("other", false);

    static final String MODEL_PREFIX = "/v1/models/";

    final String path;
    final boolean hasBody;

    Route(String path, boolean hasBody) {
        this.path = path;
        this.hasBody = hasBody;
    }

    static Route of(String path) {
        return Arrays.stream(values())
                .filter(route -> path.equals(route.path) || path.equals(route.path + "/"))
                .findFirst()
                .orElse(path.startsWith(MODEL_PREFIX) ? MODEL : OTHER);
    }

    List<String> methods() {
        return hasBody ? List.of("POST") : List.of("GET", "HEAD");
    }

    static ApiError notFound() {
        List<String> paths = Arrays.stream(values())
                .filter(route -> route != OTHER)
                .map(route -> route.path)
                .toList();
        return new ApiError(
                404, "unknown_url", null, "There is no such path. The paths are " + String.join(", ", paths) + ".");
    }
}
