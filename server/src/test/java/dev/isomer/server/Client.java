package dev.isomer.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.json.Json;
import dev.isomer.runtime.json.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A client on bare sockets, which can say anything and leave at any moment. {@code headers} end with CRLF. */
public record Client(int port, String headers) {
    public static final String CHAT = "/v1/chat/completions";
    public static final String COMPLETIONS = "/v1/completions";
    public static final String EMBEDDINGS = "/v1/embeddings";

    public record Answer(int status, String head, String body) {
        public JsonObject json() {
            assertThat(status).as(body).isEqualTo(200);
            return parse(body);
        }

        public JsonObject choice() {
            return json().objects("choices").getFirst();
        }

        List<JsonObject> events() {
            assertThat(head).contains("text/event-stream");
            assertThat(body).endsWith("\n\ndata: [DONE]\n\n");
            return body.lines()
                    .filter(line -> line.startsWith("data: {"))
                    .map(line -> parse(line.substring(6)))
                    .toList();
        }

        /** Asserts OpenAI's shape. */
        public JsonObject error(int expected, String words) {
            assertThat(status).as(body).isEqualTo(expected);
            assertThat(head).contains("application/json");
            JsonObject error = parse(body).object("error");
            assertThat(error.keys()).containsExactly("message", "type", "param", "code");
            assertThat(error.string("message")).contains(words);
            return error;
        }
    }

    public static Client of(String url, String headers) {
        return new Client(URI.create(url).getPort(), "Host: localhost\r\n" + headers);
    }

    static JsonObject parse(String json) {
        return JsonObject.of(Json.parse(json.getBytes(StandardCharsets.UTF_8), "the answer"), "the answer");
    }

    Client with(String header) {
        return new Client(port, headers + header + "\r\n");
    }

    public Answer get(String path) {
        return read(open("GET " + path + " HTTP/1.1\r\n" + headers + "Connection: close\r\n\r\n", new byte[0]));
    }

    /** Posts JSON that is written with single quotes. */
    public Answer post(String path, String json) {
        return read(begin(path, json));
    }

    public Socket begin(String path, String json) {
        return begin(path, json.replace('\'', '"').getBytes(StandardCharsets.UTF_8));
    }

    Socket begin(String path, byte[] body) {
        return open(postHead(path, body.length), body);
    }

    /** Declares a body of {@code length} bytes, and sends {@code sent} spaces of it. */
    public Socket beginUpload(String path, int length, int sent) {
        return open(postHead(path, length), " ".repeat(sent).getBytes(StandardCharsets.UTF_8));
    }

    private String postHead(String path, int length) {
        return "POST " + path + " HTTP/1.1\r\n" + headers + "Connection: close\r\nContent-Length: " + length
                + "\r\n\r\n";
    }

    Socket open(String head, byte[] body) {
        try {
            Socket socket = new Socket();
            socket.setReceiveBufferSize(1 << 14);
            socket.setSoTimeout(120_000);
            socket.connect(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), port));
            socket.getOutputStream().write(head.getBytes(StandardCharsets.ISO_8859_1));
            socket.getOutputStream().write(body);
            return socket;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Reads until the server closes the connection. */
    public static Answer read(Socket socket) {
        try (socket) {
            byte[] bytes = socket.getInputStream().readAllBytes();
            String all = new String(bytes, StandardCharsets.ISO_8859_1);
            int at = all.indexOf("\r\n\r\n") + 4;
            String head = all.substring(0, at);
            ByteArrayOutputStream body = new ByteArrayOutputStream();
            while (at < bytes.length) {
                int size = bytes.length - at;
                if (head.contains("chunked")) {
                    int end = all.indexOf("\r\n", at);
                    size = Integer.parseInt(all.substring(at, end), 16);
                    at = end + 2;
                }
                body.write(bytes, at, size);
                at += size + 2;
            }
            return new Answer(Integer.parseInt(head.substring(9, 12)), head, body.toString(StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Waits until the metrics show so many generations. */
    public void awaitLoad(int running, int queued) {
        awaitMetrics("isomer_generations_running " + running, "isomer_generations_queued " + queued);
    }

    public void awaitMetrics(String... lines) {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
        List<String> seen = get("/metrics").body().lines().toList();
        while (!seen.containsAll(List.of(lines)) && System.nanoTime() - deadline < 0) {
            LockSupport.parkNanos(10_000_000);
            seen = get("/metrics").body().lines().toList();
        }
        assertThat(seen).contains(lines);
    }
}
