package dev.isomer.server;

import dev.isomer.runtime.IsomerException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A refusal with its HTTP status, in OpenAI's shape. */
final class ApiError extends RuntimeException {
    private static final long serialVersionUID = 1;

    final int status;
    private final @Nullable String code;
    private final @Nullable String param;

    ApiError(int status, @Nullable String code, @Nullable String param, String message) {
        super(message, null, false, false);
        this.status = status;
        this.code = code;
        this.param = param;
    }

    /** Translates a model's refusal, which concerns the parameter {@code param} if that is known. */
    static ApiError of(IsomerException refusal, @Nullable String param) {
        String message = String.valueOf(refusal.getMessage());
        return switch (refusal.reason()) {
            case INVALID_INPUT -> new ApiError(400, "invalid_value", param, message);
            case UNSUPPORTED -> new ApiError(400, "unsupported_value", param, message);
            case TOO_LONG -> new ApiError(400, "limit_exceeded", param, message);
            case BUSY -> busy(message);
            case TIMED_OUT -> new ApiError(504, "timeout", null, message);
            case OUT_OF_MEMORY, CANCELLED, CLOSED -> new ApiError(503, "unavailable", null, message);
            default -> new ApiError(500, null, null, message);
        };
    }

    static ApiError busy(String message) {
        return new ApiError(429, "rate_limit_exceeded", null, message);
    }

    Map<String, ?> json() {
        String type = status >= 500 ? "server_error" : status == 429 ? "rate_limit_error" : "invalid_request_error";
        return OrderedJson.map(
                "error", OrderedJson.map("message", getMessage(), "type", type, "param", param, "code", code));
    }
}
