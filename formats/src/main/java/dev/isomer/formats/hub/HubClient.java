package dev.isomer.formats.hub;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Speaks the hub's protocol for one repository. It follows redirects itself, to decide where the token may go. */
final class HubClient {
    static final String LIST = "the list of files";

    private static final int MAX_REDIRECTS = 10;
    private static final int MAX_LISTING_BYTES = 32 << 20;
    private static final int MAX_MESSAGE_CHARACTERS = 300;

    /** What the hub says about a path. */
    sealed interface Answer {}

    record Found(RemoteFile file) implements Answer {}

    /** The paths of all a commit's files. */
    record Listing(String commit, List<String> paths) implements Answer {}

    /** The commit exists, and has no such file. */
    record NoFile(String commit) implements Answer {}

    /** A 404 that does not say what is missing. */
    record NotFound() implements Answer {}

    /**
     * The repository or the revision is missing or closed to this user.
     *
     * @param missing whether the hub itself says that it has no such repository for this user
     */
    record Refused(String why, boolean missing) implements Answer {}

    private final HubSettings settings;
    private final String repository;
    private final URI endpoint;
    private final @Nullable String token;
    private final Proxies proxies;
    private final Retries retries;

    /** The hub has answered HTTP 401 to the token. */
    private boolean tokenRejected;

    /** It has then served the repository without one. */
    private boolean anonymous;

    // Its threads are daemons, and end when it is collected.
    private final HttpClient http;

    HubClient(HubSettings settings, String repository) {
        this.settings = settings;
        this.repository = repository;
        this.endpoint = settings.endpoint();
        this.token = settings.token();
        this.proxies = new Proxies(settings);
        this.retries = new Retries(settings, repository, proxies);
        this.http = HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .connectTimeout(Duration.ofSeconds(15))
                .proxy(proxies)
                .build();
    }

    Retries retries() {
        return retries;
    }

    Answer lookUp(String revision, String path) {
        return retries.persist(path, () -> head(revision, path));
    }

    /** Asks for the paths of all files. A mirror that serves only files gives {@link NotFound}. */
    Answer list(String revision) {
        return retries.persist(LIST, () -> getList(revision));
    }

    /** Does so, and neither waits nor tries again if it fails. */
    Answer listOnce(String revision) {
        try {
            return getList(revision);
        } catch (IOException e) {
            throw retries.cannotFetch(LIST, e.toString());
        }
    }

    private Answer getList(String revision) throws IOException {
        URI uri = URI.create(endpoint + "/api/models/" + repository + "/revision/" + encode(revision));
        for (int redirects = 0; ; redirects++) {
            try (HubResponse response = send("GET", uri, 0, settings.lookupTimeoutMillis())) {
                if (response.status() == 200) {
                    return listing(response.readAll(MAX_LISTING_BYTES));
                } else if (!response.isRedirect()) {
                    boolean explained = !response.header("X-Error-Code").isEmpty()
                            || !response.header("X-Error-Message").isEmpty();
                    return explained ? failure(response, revision, "", LIST) : new NotFound();
                }
                uri = next(uri, response, redirects, LIST);
            }
        }
    }

    private Answer listing(byte[] body) {
        String source = "The list of files of " + repository + " from " + endpoint;
        JsonObject model = JsonObject.of(Json.parse(body, source), source);
        List<String> paths = model.objects("siblings").stream()
                .map(file -> file.string("rfilename"))
                .filter(RelativeName::staysInside)
                .toList();
        if (!RemoteFile.isHex(model.string("sha"), 40)) {
            throw retries.cannotFetch(LIST, "the answer names no valid commit");
        }
        // A repository always has a file, so this is a server that fills in no list.
        return paths.isEmpty()
                ? new NotFound()
                : new Listing(model.string("sha").toLowerCase(Locale.ROOT), paths);
    }

    /** The first answer to name each fact counts: a storage host's own ETag is not the file's hash. */
    private Answer head(String revision, String path) throws IOException {
        URI uri = address(revision, path);
        String commit = "";
        String etag = "";
        long size = -1;
        for (int redirects = 0; ; redirects++) {
            try (HubResponse response = send("HEAD", uri, 0, settings.lookupTimeoutMillis())) {
                commit = commit.isEmpty() ? response.header("X-Repo-Commit") : commit;
                etag = etag.isEmpty() ? response.header("X-Linked-Etag") : etag;
                size = size < 0 ? response.number("X-Linked-Size") : size;
                if (response.status() == 200) {
                    etag = etag.isEmpty() ? response.header("ETag") : etag;
                    boolean plain = response.header("Content-Encoding").isEmpty();
                    return found(path, commit, etag, size < 0 && plain ? response.number("Content-Length") : size);
                } else if (!response.isRedirect()) {
                    return failure(response, revision, commit, path);
                } else if (!commit.isEmpty() && !etag.isEmpty() && size >= 0) {
                    return found(path, commit, etag, size);
                }
                uri = next(uri, response, redirects, path);
            }
        }
    }

    private Found found(String path, String commit, String etag, long size) {
        String bare = (etag.startsWith("W/") ? etag.substring(2) : etag).replace("\"", "");
        RemoteFile file = new RemoteFile(path, checkedCommit(commit, path), bare, size);
        if (size < 0 && !file.hasHash()) {
            throw retries.cannotFetch(
                    path, "the server gives neither a hash nor a size, so a download could not be checked");
        }
        return new Found(file);
    }

    private String checkedCommit(String commit, String path) {
        if (!RemoteFile.isHex(commit, 40)) {
            throw retries.cannotFetch(
                    path, "the answer has no valid X-Repo-Commit. Check HF_ENDPOINT, and any proxy or log-in page");
        }
        return commit.toLowerCase(Locale.ROOT);
    }

    private Answer failure(HubResponse response, String revision, String commit, String path) {
        String code = response.header("X-Error-Code");
        String status = " (" + status(response) + ").";
        String access = token == null
                ? "set HF_TOKEN or run `hf auth login`."
                : "check that the token is valid and may read it.";
        if (code.equals("GatedRepo")) {
            return new Refused(
                    "the model is gated" + status + " Accept its terms at " + endpoint + "/" + repository + ", then "
                            + access,
                    false);
        } else if (code.equals("RevisionNotFound")) {
            return new Refused(endpoint + " has the model, but no revision " + revision + status, false);
        } else if (code.equals("RepoNotFound") || response.status() == 401) {
            // The hub hides whether a private repository exists. A 401 with no message may be a gateway's.
            return new Refused(
                    endpoint + " has no such model, or keeps it private" + status + " If private, " + access,
                    !tokenRejected
                            && !(code.isEmpty()
                                    && response.header("X-Error-Message").isEmpty()));
        } else if (response.status() == 403) {
            return new Refused(endpoint + " denies access to it" + status + " Check the name, or " + access, false);
        } else if (response.status() == 404) {
            String asked = commit.isEmpty() && RemoteFile.isHex(revision, 40) ? revision : commit;
            return code.equals("EntryNotFound") && !asked.isEmpty()
                    ? new NoFile(checkedCommit(asked, path))
                    : new NotFound();
        }
        throw retries.cannotFetch(path, "the server answered " + status(response));
    }

    /** Returns the status and the server's own words, as one short line that a terminal shows as it is. */
    private String status(HubResponse response) {
        // Java reads a header's bytes as Latin-1.
        byte[] bytes = response.header("X-Error-Message").getBytes(StandardCharsets.ISO_8859_1);
        String message = new String(bytes, StandardCharsets.UTF_8)
                .replaceAll("[\\p{C}\\p{Z}]+", " ")
                .strip();
        message = token == null ? message : message.replace(token, "***");
        if (message.length() > MAX_MESSAGE_CHARACTERS) {
            message = message.substring(0, MAX_MESSAGE_CHARACTERS) + "...";
        }
        return "HTTP " + response.status() + (message.isEmpty() ? "" : ": \"" + message + "\"");
    }

    /**
     * Asks for the file from byte {@code offset}, and returns an answer with status 200, 206 or 416. Each attempt starts
     * at the hub, because the addresses that it redirects to expire.
     */
    HubResponse get(RemoteFile file, long offset) throws IOException {
        URI uri = address(file.commit(), file.path());
        for (int redirects = 0; ; redirects++) {
            HubResponse response = send("GET", uri, offset, settings.stallTimeoutMillis());
            int status = response.status();
            if (status == 200 || status == 206 || (status == 416 && offset > 0)) {
                return response;
            }
            response.close();
            if (!response.isRedirect()) {
                throw retries.cannotFetch(file.path(), uri.getHost() + " answered " + status(response));
            }
            uri = next(uri, response, redirects, file.path());
        }
    }

    /** The hub answers 401 to an expired token even for a public model, so a refusal is tried again without it. */
    private HubResponse send(String method, URI uri, long offset, long timeoutMillis) throws IOException {
        boolean signed = token != null && !anonymous && sameOrigin(uri, endpoint);
        HubResponse response = send(method, uri, offset, timeoutMillis, signed);
        if (!signed || !response.isDenial()) {
            return response;
        }
        // Only its headers are of use.
        response.close();
        tokenRejected |= response.status() == 401;
        HubResponse second = send(method, uri, offset, timeoutMillis, false);
        boolean hidden = second.header("X-Error-Code").equals("RepoNotFound");
        if (second.isDenial() || hidden) {
            second.close();
            return response;
        }
        anonymous = second.status() < 400;
        if (anonymous) {
            System.getLogger(HubClient.class.getName())
                    .log(
                            System.Logger.Level.WARNING,
                            endpoint + " rejected the token (" + status(response) + "), so " + repository
                                    + " is fetched without it.");
        }
        return second;
    }

    private HubResponse send(String method, URI uri, long offset, long timeoutMillis, boolean signed)
            throws IOException {
        HttpRequest.Builder request = HttpRequest.newBuilder(uri)
                .method(method, HttpRequest.BodyPublishers.noBody())
                .header("User-Agent", "isomer")
                .header("Accept-Encoding", "identity");
        if (offset > 0) {
            request.header("Range", "bytes=" + offset + "-");
        }
        if (signed) {
            request.header("Authorization", "Bearer " + token);
        }
        String proxyAuthorization = proxies.authorization(uri);
        if (proxyAuthorization != null) {
            request.header("Proxy-Authorization", proxyAuthorization);
        }
        HubResponse response = HubResponse.of(http, request.build(), timeoutMillis);
        int status = response.status();
        if (status == 407) {
            response.close();
            throw new IsomerException(
                    Reason.IO,
                    "The proxy wants a user name and password (HTTP 407). Put them in HTTPS_PROXY, as"
                            + " http://user:password@host:port, and start Java with"
                            + " -Djdk.http.auth.tunneling.disabledSchemes= so that it may send them.");
        }
        if (ServerBusy.isBusy(status)) {
            response.close();
            throw new ServerBusy(response, status(response));
        }
        return response;
    }

    static boolean sameOrigin(URI a, URI b) {
        return a.getScheme().equalsIgnoreCase(b.getScheme())
                && a.getHost().equalsIgnoreCase(b.getHost())
                && port(a) == port(b);
    }

    static int port(URI uri) {
        return uri.getPort() >= 0 ? uri.getPort() : uri.getScheme().equalsIgnoreCase("https") ? 443 : 80;
    }

    private URI next(URI from, HubResponse redirect, int redirects, String path) {
        if (redirects == MAX_REDIRECTS) {
            throw retries.cannotFetch(path, "the server redirects more than " + MAX_REDIRECTS + " times");
        }
        String location = redirect.header("Location");
        URI to;
        try {
            to = from.resolve(location.replace(" ", "%20"));
        } catch (IllegalArgumentException e) {
            to = null;
        }
        if (location.isEmpty() || to == null || !HubSettings.isWebAddress(to)) {
            throw retries.cannotFetch(path, "the server redirects to something that is not a web address");
        }
        return to;
    }

    private URI address(String revision, String path) {
        return URI.create(endpoint + "/" + repository + "/resolve/" + encode(revision) + "/"
                + encode(path).replace("%2F", "/"));
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
    }
}
