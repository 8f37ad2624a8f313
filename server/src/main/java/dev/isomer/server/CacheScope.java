package dev.isomer.server;

import dev.isomer.formats.json.JsonText;
import dev.isomer.models.GenerationOptions;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;

/**
 * Decides which requests share cached prefixes. Nothing but its fields tells one client from another: all have the server's one
 * key, and a proxy sends many over one connection. So a request that names no scope shares with none.
 */
final class CacheScope {
    private static final List<String> FIELDS = List.of("user", "safety_identifier", "prompt_cache_key", "cache_salt");

    private CacheScope() {}

    /**
     * Sets the scope of a request that came with {@code key}.
     *
     * @param unnamedShare whether requests that name no scope are taken to be one client's
     */
    static void apply(RequestFields request, String key, boolean unnamedShare, GenerationOptions.Builder options) {
        List<Object> parts = new ArrayList<>();
        FIELDS.forEach(field -> parts.add(Objects.requireNonNullElse(request.get(field), "")));
        options.sharePrefixes(unnamedShare || parts.stream().anyMatch(part -> !part.equals("")));
        parts.add(key);
        // The cache outlives the request, so it gets a digest: short, and without the key.
        options.cacheScope(HexFormat.of().formatHex(AccessControl.digest(JsonText.line(parts))));
    }
}
