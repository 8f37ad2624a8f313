package dev.isomer.formats.hub;

import dev.isomer.formats.file.TextFile;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.File;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The environment variables of huggingface_hub. Each is read when needed, so a bad one spoils only what it governs. */
public final class HubSettings {
    /** Waits between attempts at a request. */
    interface Pause {
        void sleep(long millis) throws InterruptedException;
    }

    private final Map<String, String> environment;
    private final Pause pause;
    private final HomePaths paths;

    HubSettings(Map<String, String> environment, Pause pause) {
        this.environment = environment;
        this.pause = pause;
        this.paths = new HomePaths(environment, File.separatorChar == '\\');
    }

    /** Returns the settings that these environment variables give. */
    public static HubSettings of(Map<String, String> environment) {
        return new HubSettings(environment, Thread::sleep);
    }

    /** Returns the first of the variables that is not blank. */
    @Nullable
    String variable(String... names) {
        for (String name : names) {
            String value = environment.get(name);
            if (value != null && !value.isBlank()) {
                return value.strip();
            }
        }
        return null;
    }

    Path cache() {
        Path cache = path("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE");
        return cache != null ? cache : home().resolve("hub");
    }

    boolean offline() {
        return flag("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE");
    }

    boolean links() {
        return !flag("HF_HUB_DISABLE_SYMLINKS");
    }

    Pause pause() {
        return pause;
    }

    long lookupTimeoutMillis() {
        return millis("HF_HUB_ETAG_TIMEOUT");
    }

    long stallTimeoutMillis() {
        return millis("HF_HUB_DOWNLOAD_TIMEOUT");
    }

    /** Returns the hub's address, with no slash at the end. */
    URI endpoint() {
        String text = variable("HF_ENDPOINT");
        text = text == null ? "https://huggingface.co" : text;
        try {
            URI uri = new URI(text.replaceFirst("/+$", ""));
            if (isWebAddress(uri) && uri.getUserInfo() == null && uri.getQuery() == null && uri.getFragment() == null) {
                return uri;
            }
        } catch (URISyntaxException e) {
            throw badEndpoint();
        }
        throw badEndpoint();
    }

    static boolean isWebAddress(URI uri) {
        return ("https".equalsIgnoreCase(uri.getScheme()) || "http".equalsIgnoreCase(uri.getScheme()))
                && uri.getHost() != null
                && uri.getPort() <= 0xFFFF;
    }

    // The value is not quoted, because it may hold a password.
    private static IsomerException badEndpoint() {
        return new IsomerException(
                Reason.INVALID_INPUT,
                "HF_ENDPOINT must be an address such as https://huggingface.co, with no user name or query.");
    }

    @Nullable
    String token() {
        if (flag("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
            return null;
        }
        String source = "HF_TOKEN";
        String token = variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
        if (token == null) {
            Path file = path("HF_TOKEN_PATH");
            file = file != null ? file : home().resolve("token");
            token = Files.exists(file) ? TextFile.read(file).strip() : "";
            source = file.toString();
        }
        if (token.chars().anyMatch(c -> c <= ' ' || c > '~')) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "The token in " + source + " holds a space or a character outside ASCII.");
        }
        return token.isEmpty() ? null : token;
    }

    private Path home() {
        Path home = path("HF_HOME");
        if (home != null) {
            return home;
        }
        Path caches = path("XDG_CACHE_HOME");
        return (caches != null ? caches : Path.of(paths.home(), ".cache")).resolve("huggingface");
    }

    private @Nullable Path path(String... names) {
        String text = variable(names);
        if (text == null) {
            return null;
        }
        try {
            return Path.of(paths.expand(text)).toAbsolutePath();
        } catch (InvalidPathException e) {
            throw new IsomerException(Reason.INVALID_INPUT, names[0] + " is not a valid path: " + e.getMessage(), e);
        }
    }

    private boolean flag(String... names) {
        String value = variable(names);
        return value != null && List.of("1", "ON", "YES", "TRUE").contains(value.toUpperCase(Locale.ROOT));
    }

    private long millis(String name) {
        String text = variable(name);
        double seconds;
        try {
            seconds = text == null ? 30 : Double.parseDouble(text);
        } catch (NumberFormatException e) {
            seconds = 0;
        }
        if (seconds > 0) {
            return (long) Math.ceil(seconds * 1000);
        }
        throw new IsomerException(Reason.INVALID_INPUT, name + " must be a number of seconds, but is " + text + ".");
    }
}
