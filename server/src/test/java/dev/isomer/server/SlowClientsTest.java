package dev.isomer.server;

import static dev.isomer.server.Client.COMPLETIONS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The limit on each test is below the servers' usual idle timeout, so that one cannot make a test pass. */
@Timeout(value = 90, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SlowClientsTest {
    private static final String SHORT = "{'prompt': 'a', 'max_tokens': 1}";

    private static TextModel model;

    private final List<Socket> sockets = new ArrayList<>();

    @BeforeAll
    static void load(@TempDir Path folder) {
        model = TextModel.load(TinyModel.write(folder));
    }

    @AfterAll
    static void close() {
        model.close();
    }

    @AfterEach
    void closeSockets() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    private Socket kept(Socket socket) {
        sockets.add(socket);
        return socket;
    }

    @Test
    void slowUploadsHoldUpNeitherOtherRequestsNorTheServersEnd() {
        try (TinyServer server = new TinyServer(model, null, null)) {
            for (int i = 0; i < 240; i++) {
                kept(server.client.beginUpload(COMPLETIONS, TinyServer.BODY_BYTES, 1));
            }
            server.client.awaitMetrics("isomer_request_memory_bytes " + 240 * Upload.HEAP_A_BYTE);
            assertThat(server.client.get("/health").status()).isEqualTo(200);
            assertThat(server.client.post(COMPLETIONS, SHORT).status()).isEqualTo(200);
        }
    }

    @ParameterizedTest
    @CsvSource({"/v1/completions, 1000, 0, 408", "/nonesuch, 1000, 0, 404", "/v1/completions, 120000, 200, 504"})
    void anUploadThatNeverFallsSilentStillEnds(String path, int stallMillis, int timeoutMillis, int status)
            throws Exception {
        Duration timeout = timeoutMillis == 0 ? null : Duration.ofMillis(timeoutMillis);
        try (TinyServer server = new TinyServer(model, null, null, Duration.ofMillis(stallMillis), timeout)) {
            Socket socket = kept(server.client.beginUpload(path, 100_000, 1));
            while (socket.getInputStream().available() == 0) {
                socket.getOutputStream().write(' ');
                Thread.sleep(50);
            }
            assertThat(new String(socket.getInputStream().readNBytes(12), StandardCharsets.UTF_8))
                    .isEqualTo("HTTP/1.1 " + status);
        }
    }

    @Test
    void headersThatNeverFallSilentStillEnd() {
        try (TinyServer server = new TinyServer(model, null, null, Duration.ofMillis(500), null)) {
            Socket socket = kept(server.client.open("GET /health HTTP/1.1\r\nX-Slow: ", new byte[0]));
            assertThatThrownBy(() -> {
                        for (int i = 0; i < 1000; i++) {
                            socket.getOutputStream().write('a');
                            Thread.sleep(50);
                        }
                    })
                    .isInstanceOf(IOException.class);
        }
    }

    @Test
    void pastTheLimitOnConnectionsTheOneThatHasWaitedLongestMakesRoom() throws IOException {
        try (TinyServer server = new TinyServer(model, null, null)) {
            Socket oldest = kept(server.client.beginUpload(COMPLETIONS, 100, 1));
            server.client.awaitMetrics("isomer_request_memory_bytes " + Upload.HEAP_A_BYTE);
            for (int i = 0;
                    i < ApiServer.SPARE_CONNECTIONS + (ModelCatalog.MOST_MODELS + 1) * TinyServer.REQUESTS;
                    i++) {
                kept(server.client.open("", new byte[0]));
            }
            assertThat(oldest.getInputStream().read()).isEqualTo(-1);
            server.client.awaitMetrics("isomer_request_memory_bytes 0");
            assertThat(server.client.post(COMPLETIONS, SHORT).status()).isEqualTo(200);
        }
    }

    /** The answers come to more than the sockets' buffers hold, and the count stands still once those are full. */
    @Test
    void aClientThatAsksAndNeverReadsDoesNotHoldUpTheServersEnd() throws Exception {
        try (TinyServer server = new TinyServer(model, null, null)) {
            Socket socket = kept(server.client.open("", new byte[0]));
            String request = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";
            socket.getOutputStream().write(request.repeat(3000).getBytes(StandardCharsets.UTF_8));
            for (long before = -2, now = 0; now > before + 1; now = metricsAnswered(server.client)) {
                before = now;
                Thread.sleep(200);
            }
            assertThat(server.client.get("/health").status()).isEqualTo(200);
        }
    }

    private static long metricsAnswered(Client client) {
        return client.get("/metrics")
                .body()
                .lines()
                .filter(line -> line.startsWith("isomer_requests_total{route=\"/metrics\""))
                .mapToLong(line -> Long.parseLong(line.substring(line.indexOf(' ') + 1)))
                .sum();
    }
}
