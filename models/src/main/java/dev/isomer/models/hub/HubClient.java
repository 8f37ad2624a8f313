package dev.isomer.models.hub;

import dev.isomer.compiler.text.Json;
import dev.isomer.compiler.text.JsonObject;
import dev.isomer.compiler.text.RelativeName;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.nio.channels.UnresolvedAddressException;
import java.nio.charset.StandardCharsets;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Speaks the hub's protocol for one repository. It follows redirects itself, to decide where the token may go. */
final class HubClient {
    private static final int MAX_REDIRECTS = 10;
    private static final int MAX_ATTEMPTS = 4;
    private static final long MAX_RETRY_AFTER_SECONDS = 30;
    private static final int MAX_LISTING_BYTES = 32 << 20;

    /** What the hub says about a path. */
    sealed interface Answer {}

    record Found(RemoteFile file) implements Answer {}

    /** The paths of all a commit's files. */
    record Listing(String commit, List<String> paths) implements Answer {}

    /** The commit exists, and has no such file. */
    record NoFile(String commit) implements Answer {}

    /** A 404 that does not say what is missing. */
    record NotFound() implements Answer {}

    /** The repository or the revision is missing or closed to this user. */
    record Refused(String why) implements Answer {}

    /** A status that asks the client to come back. */
    private static final class Busy extends IOException {
        private static final long serialVersionUID = 1;
        private final long seconds;

        Busy(Response response) {
            super("the server answered HTTP " + response.status()
                    + (response.status() == 429 ? ", too many requests" : ""));
            this.seconds = response.number("Retry-After");
        }
    }

    private final HubSettings settings;
    private final String repository;
    private final URI endpoint;
    private final @Nullable String token;
    private final Proxies proxies;

    // Its threads are daemons, and end when it is collected.
    private final HttpClient http;

    HubClient(HubSettings settings, String repository) {
        this.settings = settings;
        this.repository = repository;
        this.endpoint = settings.endpoint();
        this.token = settings.token();
        this.proxies = new Proxies(settings);
        this.http = HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .connectTimeout(Duration.ofSeconds(15))
                .proxy(proxies)
                .build();
    }

    String name() {
        return endpoint.toString();
    }

    Answer lookUp(String revision, String path) {
        for (int failures = 1; ; failures++) {
            try {
                return head(revision, path);
            } catch (IOException e) {
                // A network that drops every packet has already cost a long wait.
                pauseOrGiveUp(e instanceof HttpConnectTimeoutException ? MAX_ATTEMPTS : failures, path, e);
            }
        }
    }

    /** Asks for the paths of all files. A mirror that serves only files gives {@link NotFound}. */
    Answer list(String revision) {
        String what = "the list of files";
        for (int failures = 1; ; failures++) {
            try {
                return listOnce(revision, what);
            } catch (IOException e) {
                pauseOrGiveUp(e instanceof HttpConnectTimeoutException ? MAX_ATTEMPTS : failures, what, e);
            }
        }
    }

    private Answer listOnce(String revision, String what) throws IOException {
        URI uri = URI.create(endpoint + "/api/models/" + repository + "/revision/" + encode(revision));
        for (int redirects = 0; ; redirects++) {
            try (Response response = send("GET", uri, 0, settings.lookupTimeoutMillis())) {
                if (response.status() == 200) {
                    return listing(response.readAll(MAX_LISTING_BYTES), what);
                } else if (!response.isRedirect()) {
                    boolean explained = !response.header("X-Error-Code").isEmpty();
                    return explained ? failure(response, revision, "", what) : new NotFound();
                }
                uri = next(uri, response, redirects, what);
            }
        }
    }

    private Listing listing(byte[] body, String what) {
        String source = "The list of files of " + repository + " from " + name();
        JsonObject model = JsonObject.of(Json.parse(body, source), source);
        List<String> paths = model.objects("siblings").stream()
                .map(file -> file.string("rfilename"))
                .filter(RelativeName::staysInside)
                .toList();
        if (!RemoteFile.isHex(model.string("sha"), 40)) {
            throw cannotFetch(what, "the answer names no valid commit");
        }
        return new Listing(model.string("sha").toLowerCase(Locale.ROOT), paths);
    }

    /** The first answer to name each fact counts: a storage host's own ETag is not the file's hash. */
    private Answer head(String revision, String path) throws IOException {
        URI uri = address(revision, path);
        String commit = "";
        String etag = "";
        long size = -1;
        for (int redirects = 0; ; redirects++) {
            try (Response response = send("HEAD", uri, 0, settings.lookupTimeoutMillis())) {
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
            throw cannotFetch(path, "the server gives neither a hash nor a size, so a download could not be checked");
        }
        return new Found(file);
    }

    private String checkedCommit(String commit, String path) {
        if (!RemoteFile.isHex(commit, 40)) {
            throw cannotFetch(
                    path, "the answer has no valid X-Repo-Commit. Check HF_ENDPOINT, and any proxy or log-in page");
        }
        return commit.toLowerCase(Locale.ROOT);
    }

    private Answer failure(Response response, String revision, String commit, String path) {
        String code = response.header("X-Error-Code");
        String status = " (HTTP " + response.status() + ").";
        String access = token == null
                ? "set HF_TOKEN or run `hf auth login`."
                : "check that the token is valid and may read it.";
        if (code.equals("GatedRepo")) {
            return new Refused("the model is gated" + status + " Accept its terms at " + endpoint + "/" + repository
                    + ", then " + access);
        } else if (code.equals("RevisionNotFound")) {
            return new Refused(name() + " has the model, but no revision " + revision + status);
        } else if (code.equals("RepoNotFound") || response.status() == 401) {
            // The hub hides whether a private repository exists.
            return new Refused(name() + " has no such model, or keeps it private" + status + " If private, " + access);
        } else if (response.status() == 403) {
            return new Refused(name() + " denies access to it" + status + " Check the name, or " + access);
        } else if (response.status() == 404) {
            return code.equals("EntryNotFound") && !commit.isEmpty()
                    ? new NoFile(checkedCommit(commit, path))
                    : new NotFound();
        }
        throw cannotFetch(path, "the server answered HTTP " + response.status());
    }

    /**
     * Asks for the file from byte {@code offset}, and returns an answer with status 200, 206 or 416. Each attempt starts
     * at the hub, because the addresses that it redirects to expire.
     */
    Response get(RemoteFile file, long offset) throws IOException {
        URI uri = address(file.commit(), file.path());
        for (int redirects = 0; ; redirects++) {
            Response response = send("GET", uri, offset, settings.stallTimeoutMillis());
            int status = response.status();
            if (status == 200 || status == 206 || (status == 416 && offset > 0)) {
                return response;
            }
            response.close();
            if (!response.isRedirect()) {
                throw cannotFetch(file.path(), uri.getHost() + " answered HTTP " + status);
            }
            uri = next(uri, response, redirects, file.path());
        }
    }

    private Response send(String method, URI uri, long offset, long timeoutMillis) throws IOException {
        HttpRequest.Builder request = HttpRequest.newBuilder(uri)
                .method(method, HttpRequest.BodyPublishers.noBody())
                .header("User-Agent", "isomer")
                .header("Accept-Encoding", "identity");
        if (offset > 0) {
            request.header("Range", "bytes=" + offset + "-");
        }
        if (token != null && sameOrigin(uri, endpoint)) {
            request.header("Authorization", "Bearer " + token);
        }
        String proxyAuthorization = proxies.authorization(uri);
        if (proxyAuthorization != null) {
            request.header("Proxy-Authorization", proxyAuthorization);
        }
        Response response = Response.of(http, request.build(), timeoutMillis);
        int status = response.status();
        if (status == 407) {
            response.close();
            throw new IsomerException(
                    Reason.IO,
                    "The proxy wants a user name and password (HTTP 407). Put them in HTTPS_PROXY, as"
                            + " http://user:password@host:port, and start Java with"
                            + " -Djdk.http.auth.tunneling.disabledSchemes= so that it may send them.");
        }
        if (status == 408 || status == 429 || status >= 500) {
            response.close();
            throw new Busy(response);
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

    private URI next(URI from, Response redirect, int redirects, String path) {
        if (redirects == MAX_REDIRECTS) {
            throw cannotFetch(path, "the server redirects more than " + MAX_REDIRECTS + " times");
        }
        String location = redirect.header("Location");
        URI to;
        try {
            to = from.resolve(location.replace(" ", "%20"));
        } catch (IllegalArgumentException e) {
            to = null;
        }
        if (location.isEmpty() || to == null || !HubSettings.isWebAddress(to)) {
            throw cannotFetch(path, "the server redirects to something that is not a web address");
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

    /** Waits before another attempt, or throws if {@code failures} in a row are too many. */
    void pauseOrGiveUp(int failures, String path, IOException cause) {
        if (failures >= MAX_ATTEMPTS || stemsFrom(cause, CertificateException.class)) {
            throw new IsomerException(Reason.IO, describe(path, explain(cause)), cause);
        }
        long asked = cause instanceof Busy busy ? 1000 * Math.min(busy.seconds, MAX_RETRY_AFTER_SECONDS) : 0;
        try {
            Thread.sleep(Math.max(asked, settings.firstPauseMillis() << (failures - 1)));
        } catch (InterruptedException e) {
            throw Response.cancelled(e);
        }
    }

    private String explain(IOException e) {
        if (stemsFrom(e, CertificateException.class)) {
            return "Java does not trust the server's certificate. Name a trust store with -Djavax.net.ssl.trustStore";
        }
        if (e instanceof ConnectException || e instanceof HttpConnectTimeoutException) {
            return (stemsFrom(e, UnresolvedAddressException.class) ? "the host name is unknown" : "no connection")
                    + proxies.describe(endpoint) + ". Check the network, HF_ENDPOINT and HTTPS_PROXY";
        }
        return (e.getMessage() == null ? e.toString() : e.getMessage()) + proxies.describe(endpoint);
    }

    private static boolean stemsFrom(Throwable thrown, Class<? extends Throwable> kind) {
        return kind.isInstance(thrown) || (thrown.getCause() != null && stemsFrom(thrown.getCause(), kind));
    }

    IsomerException cannotFetch(String path, String why) {
        return new IsomerException(Reason.IO, describe(path, why));
    }

    private String describe(String path, String why) {
        return "Cannot fetch " + path + " of " + repository + " from " + name() + ": " + why + ".";
    }
}
