package dev.isomer.formats.hub;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.net.URI;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A hub model as the user names it: by a plain name, an {@code hf://} URI or a web address. The host of an address only
 * shows that it is the hub's. Requests go to the endpoint.
 *
 * @param revision the one that is part of the address
 * @param type the GGUF type after a colon
 */
record HubAddress(
        HubName name, @Nullable String revision, @Nullable String type) {
    private static final String URI_SCHEME = "hf://";
    private static final List<String> HOSTS = List.of("hf.co", "huggingface.co", "www.huggingface.co");
    private static final List<String> NO_MODELS =
            List.of("datasets", "spaces", "kernels", "buckets", "papers", "collections", "docs");

    /** Compiled only when an address is given, since a plain name is on the path of every start. */
    private static final class Forms {
        static final String REPOSITORY = "(?:models/)?(?<repository>[^/@]+/[^/@]+)";
        static final String PLACE = "(?<revision>refs/pr/\\d+|refs/convert/[^/]+|[^/]+)";
        static final Pattern HF = Pattern.compile(REPOSITORY + "(?:@" + PLACE + ")?(?:/(?<path>.+?))?/?");
        static final Pattern WEB = Pattern.compile(
                REPOSITORY + "(?:/(?<view>blob|resolve|raw|blame|tree)(?:/" + PLACE + "(?:/(?<path>.+?))?)?)?/?");

        private Forms() {}
    }

    /** Returns null if {@code text} can only be meant as a path. */
    static @Nullable HubAddress parse(String text, HubSettings settings) {
        boolean uri = text.startsWith(URI_SCHEME);
        String web = uri ? null : pathOnHub(text, settings);
        String rest = uri ? text.substring(URI_SCHEME.length()) : web == null ? text : web;
        int colon = rest.indexOf(':');
        String type = colon < 0 ? null : rest.substring(colon + 1);
        String place = colon < 0 ? rest : rest.substring(0, colon);
        if (uri || web != null) {
            return match(text, place, web != null, type);
        }
        HubName name = HubName.parse(place);
        return name == null ? null : new HubAddress(name, null, type);
    }

    /** Returns what follows the hub's host in {@code text}, without a query, or null if it has no host. */
    private static @Nullable String pathOnHub(String text, HubSettings settings) {
        String lower = text.toLowerCase(Locale.ROOT);
        int start = lower.startsWith("https://") ? 8 : lower.startsWith("http://") ? 7 : 0;
        int slash = text.indexOf('/', start);
        String host = slash < 0 ? "" : text.substring(start, slash).toLowerCase(Locale.ROOT);
        int end = HOSTS.contains(host) ? slash + 1 : -1;
        if (end < 0 && (start > 0 || host.contains(".") || host.contains(":"))) {
            URI endpoint = settings.endpoint();
            String prefix = endpoint.getRawAuthority() + endpoint.getRawPath() + "/";
            end = text.regionMatches(true, start, prefix, 0, prefix.length()) ? start + prefix.length() : -1;
        }
        if (end < 0 && start > 0) {
            // The address is not quoted, because it may hold a password.
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The model's address is not one of a repository on huggingface.co, hf.co or HF_ENDPOINT. Download"
                            + " the model and give its path.");
        }
        return end < 0 ? null : text.substring(end).split("[?#]", 2)[0];
    }

    private static HubAddress match(String text, String place, boolean web, @Nullable String type) {
        Matcher parts = (web ? Forms.WEB : Forms.HF).matcher(place);
        if (!parts.matches()
                || NO_MODELS.contains(place.split("/", 2)[0])
                || !HubName.isRepository(parts.group("repository"))) {
            throw noModel(text);
        }
        String path = parts.group("path") == null ? "" : web ? decode(text, parts.group("path")) : parts.group("path");
        if (!path.isEmpty() && !RelativeName.staysInside(path)) {
            throw noModel(text);
        }
        boolean folder = web && !path.isEmpty() && "tree".equals(parts.group("view"));
        return new HubAddress(
                new HubName(parts.group("repository"), folder ? path + "/" : path),
                parts.group("revision") == null ? null : decode(text, parts.group("revision")),
                type);
    }

    private static String decode(String text, String part) {
        try {
            return URLDecoder.decode(part.replace("+", "%2B"), StandardCharsets.UTF_8);
        } catch (IllegalArgumentException e) {
            throw noModel(text);
        }
    }

    private static IsomerException noModel(String text) {
        return new IsomerException(
                Reason.INVALID_INPUT,
                text + " is not the address of a model's repository, or of a file or folder in one, such as"
                        + " hf.co/owner/repo or hf.co/owner/repo/blob/main/FILE.");
    }

    /** Returns the address's revision or the one that was given beside it, and refuses two that differ. */
    Revision revision(@Nullable String option) {
        Revision given = Revision.parse(option == null ? revision : option);
        if (revision != null && !Revision.parse(revision).name().equals(given.name())) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The model's address names the revision " + revision + ", but " + option + " was asked for.");
        }
        return given;
    }
}
