package dev.isomer.formats.hub;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;

/** A hub and a storage host on two loopback ports, which serve {@code owner/repo} and {@code owner/original}. */
public final class LocalHub implements AutoCloseable {
    static final String COMMIT = "0123456789abcdef0123456789abcdef01234567";

    enum Style {
        /** Answers directly, and says nothing with a 404. */
        MIRROR,
        /** Redirects to a relative address, as the hub does for small files. */
        RELATIVE,
        /** Redirects to another host, as the hub does for large files. */
        STORAGE
    }

    record Request(boolean toStorage, String method, String path, String token, String range, String proxyUser) {}

    /** Sends a file's content from {@code offset}, after the headers. */
    interface Sender {
        void send(HttpExchange exchange, byte[] content, int offset) throws IOException, InterruptedException;
    }

    static final Sender WHOLE =
            (exchange, content, offset) -> exchange.getResponseBody().write(content, offset, content.length - offset);

    public final Map<String, byte[]> files = new ConcurrentHashMap<>();
    final List<Request> requests = new CopyOnWriteArrayList<>();

    /** Headers that replace those of a normal answer. */
    final Map<String, String> forged = new ConcurrentHashMap<>();

    /** Statuses that replace the next answers. */
    final List<Integer> failures = new CopyOnWriteArrayList<>();

    /** The files of {@code owner/original} at each of its commits. */
    public final Map<String, Map<String, byte[]>> original = new ConcurrentHashMap<>();

    /** Files of {@code owner/repo} that get a bare 404, once for each entry. */
    final List<String> lost = new CopyOnWriteArrayList<>();

    public volatile String originalMain = "";
    volatile boolean rejectsTokens;
    volatile Style style = Style.MIRROR;
    volatile Sender sender = WHOLE;
    volatile boolean ranges = true;
    volatile boolean lists = true;
    volatile String main = COMMIT;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer hub;
    private final HttpServer storage;

    public LocalHub() throws IOException {
        hub = start(exchange -> handle(exchange, false));
        storage = start(exchange -> handle(exchange, true));
    }

    private HttpServer start(HttpHandler handler) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        server.createContext("/", handler);
        server.setExecutor(threads);
        server.start();
        return server;
    }

    public String address() {
        return "http://127.0.0.1:" + hub.getAddress().getPort();
    }

    String storageAddress() {
        return "http://127.0.0.1:" + storage.getAddress().getPort();
    }

    List<Request> downloads() {
        return requests.stream()
                .filter(r -> r.method.equals("GET") && !r.path.startsWith("/api/"))
                .toList();
    }

    /** Returns the path of each request for a file's content. */
    public List<String> downloadedPaths() {
        return downloads().stream().map(Request::path).toList();
    }

    String etag(String name) {
        return etag(name, files.get(name));
    }

    private static String etag(String name, byte[] content) {
        boolean large = name.endsWith(".safetensors");
        try {
            MessageDigest digest = MessageDigest.getInstance(large ? "SHA-256" : "SHA-1");
            digest.update((large ? "" : "blob " + content.length + "\0").getBytes(UTF_8));
            return HexFormat.of().formatHex(digest.digest(content));
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError(e);
        }
    }

    private void handle(HttpExchange exchange, boolean toStorage) throws IOException {
        try (exchange) {
            String path = exchange.getRequestURI().getPath();
            var sent = exchange.getRequestHeaders();
            requests.add(new Request(
                    toStorage,
                    exchange.getRequestMethod(),
                    path,
                    sent.getFirst("Authorization"),
                    sent.getFirst("Range"),
                    sent.getFirst("Proxy-Authorization")));
            if (!failures.isEmpty()) {
                answer(exchange, failures.removeFirst(), -1);
            } else if (rejectsTokens && sent.containsKey("Authorization")) {
                exchange.getResponseHeaders().set("X-Error-Message", "Invalid credentials in Authorization header");
                answer(exchange, 401, -1);
            } else if (path.contains("/owner/original/") && !original.isEmpty()) {
                original(exchange, path);
            } else if (path.startsWith("/api/")) {
                boolean known = List.of("main", main).contains(path.replace("/api/models/owner/repo/revision/", ""));
                list(exchange, main, known ? files : Map.of());
            } else if (lost.remove(path.substring(path.lastIndexOf('/') + 1))) {
                answer(exchange, 404, -1);
            } else if (path.startsWith("/content/")) {
                String name = path.substring("/content/".length());
                content(exchange, files.get(name), toStorage ? "the storage host's own" : etag(name));
            } else {
                resolve(exchange, exchange.getRequestURI().getRawPath().split("/", 6), path);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Answers as a mirror does, whatever the style. */
    private void original(HttpExchange exchange, String path) throws IOException, InterruptedException {
        String[] parts = path.replaceFirst(".*/owner/original/\\w+/", "").split("/", 2);
        String commit = parts[0].equals("main") ? originalMain : parts[0];
        Map<String, byte[]> held = original.getOrDefault(commit, Map.of());
        if (parts.length == 1) {
            list(exchange, commit, held);
        } else if (held.containsKey(parts[1])) {
            exchange.getResponseHeaders().set("X-Repo-Commit", commit);
            content(exchange, held.get(parts[1]), etag(parts[1], held.get(parts[1])));
        } else {
            answer(exchange, 404, -1);
        }
    }

    private void list(HttpExchange exchange, String commit, Map<String, byte[]> held) throws IOException {
        if (!lists || held.isEmpty()) {
            answer(exchange, 404, -1);
            return;
        }
        String siblings = held.keySet().stream()
                .map(name -> "{\"rfilename\": \"" + name + "\"}")
                .collect(Collectors.joining(", "));
        byte[] body = ("{\"sha\": \"" + commit + "\", \"siblings\": [" + siblings + "]}").getBytes(UTF_8);
        answer(exchange, 200, body.length);
        exchange.getResponseBody().write(body);
    }

    private void resolve(HttpExchange exchange, String[] parts, String path) throws IOException, InterruptedException {
        var headers = exchange.getResponseHeaders();
        boolean mirror = style == Style.MIRROR;
        String commit = List.of("main", "refs%2Fpr%2F1").contains(parts[4]) ? main : parts[4];
        String name = java.net.URI.create(parts[5]).getPath();
        String missing = !path.startsWith("/owner/repo/")
                ? "Repo"
                : !commit.equals(main) && (mirror || !commit.equals(COMMIT))
                        ? "Revision"
                        : !files.containsKey(name) ? "Entry" : "";
        if (missing.isEmpty() || (!mirror && missing.equals("Entry"))) {
            headers.set("X-Repo-Commit", commit);
        }
        if (!missing.isEmpty()) {
            if (!mirror) {
                headers.set("X-Error-Code", missing + "NotFound");
            }
            answer(exchange, !mirror && missing.equals("Repo") ? 401 : 404, -1);
        } else if (mirror) {
            content(exchange, files.get(name), etag(name));
        } else {
            headers.set("X-Linked-Etag", "\"" + etag(name) + "\"");
            if (style == Style.STORAGE) {
                headers.set("X-Linked-Size", Integer.toString(files.get(name).length));
            }
            headers.set("Location", (style == Style.STORAGE ? storageAddress() : "") + "/content/" + parts[5]);
            answer(exchange, style == Style.STORAGE ? 302 : 307, -1);
        }
    }

    private void content(HttpExchange exchange, byte[] content, String etag) throws IOException, InterruptedException {
        var headers = exchange.getResponseHeaders();
        headers.set("ETag", "W/\"" + etag + "\"");
        if (exchange.getRequestMethod().equals("HEAD")) {
            headers.set("Content-Length", Integer.toString(content.length));
            answer(exchange, 200, -1);
            return;
        }
        String range = ranges ? exchange.getRequestHeaders().getFirst("Range") : null;
        int offset = range == null ? 0 : Integer.parseInt(range.replaceAll("\\D", ""));
        if (range != null) {
            headers.set("Content-Range", "bytes " + offset + "-" + (content.length - 1) + "/" + content.length);
        }
        answer(exchange, range == null ? 200 : 206, content.length - offset);
        sender.send(exchange, content, offset);
    }

    private void answer(HttpExchange exchange, int status, long length) throws IOException {
        forged.forEach(exchange.getResponseHeaders()::set);
        exchange.sendResponseHeaders(status, length);
    }

    @Override
    public void close() {
        hub.stop(0);
        storage.stop(0);
        threads.shutdownNow();
    }
}
