package dev.isomer.server;

import static dev.isomer.server.Client.COMPLETIONS;
import static dev.isomer.server.TinyServer.ENDLESS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.Embedder;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TextModel;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A server with one slot and one place in its queue. */
class SlotsTest {
    private static final String SHORT = "{'prompt': 'a', 'max_tokens': 2}";

    private static TextModel model;

    @BeforeAll
    static void load(@TempDir Path folder) {
        model = TextModel.builder().maxRunning(1).maxQueued(1).load(TinyServer.writeLongModel(folder));
    }

    @AfterAll
    static void close() {
        model.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aFullQueueRefusesAndAClientThatLeavesFreesItsPlace(boolean streams) throws IOException {
        String endless = "{" + ENDLESS + ", 'stream': " + streams + "}";
        try (TinyServer server = new TinyServer(model, null, null)) {
            Client client = server.client;
            try (Socket _ = client.begin(COMPLETIONS, endless)) {
                client.awaitLoad(1, 0);
                try (Socket _ = client.begin(COMPLETIONS, endless)) {
                    client.awaitLoad(1, 1);
                    Client.Answer refusal = client.post(COMPLETIONS, endless);
                    assertThat(refusal.error(429, "").string("code")).isEqualTo("rate_limit_exceeded");
                    assertThat(refusal.head()).contains("Retry-After: 1");
                }
                client.awaitLoad(1, 0);
            }
            client.awaitLoad(0, 0);
            client.awaitMetrics("isomer_requests_total{route=\"/v1/completions\",status=\"499\"} 2");
        }
    }

    @Test
    void aClientThatStopsReadingLosesItsSlotAndOneThatWaitsAsLongKeepsItsPlace() throws IOException {
        try (TinyServer server = new TinyServer(model, null, null, Duration.ofSeconds(2), null);
                Socket _ = server.client.begin(COMPLETIONS, "{" + ENDLESS + ", 'stream': true, 'logprobs': 20}")) {
            server.client.awaitLoad(1, 0);
            assertThat(server.client.post(COMPLETIONS, SHORT).status()).isEqualTo(200);
            server.client.awaitMetrics("isomer_requests_total{route=\"/v1/completions\",status=\"499\"} 1");
        }
    }

    @Test
    void aTimeoutIsAStatusOrTheLastEventOfAStream() {
        try (TinyServer server = new TinyServer(model, null, null, Duration.ofMinutes(2), Duration.ofMillis(100))) {
            server.client.post(COMPLETIONS, "{" + ENDLESS + "}").error(504, "");
            server.client.awaitLoad(0, 0);
            String chat = "{'messages': [{'role': 'user', 'content': 'a'}], 'ignore_eos': true, 'stream': true}";
            String last = server.client
                    .post(Client.CHAT, chat)
                    .body()
                    .strip()
                    .lines()
                    .toList()
                    .getLast();
            assertThat(last).contains("{\"error\":", "\"code\":\"timeout\"");
            server.client.awaitLoad(0, 0);
        }
    }

    @Test
    void schemasAreCompiledWithinTheTimeoutOneBudgetAndTheClientsStay() throws IOException {
        String request = TinyServer.costlyTools(128);
        try (TinyServer server = new TinyServer(model, null, null, Duration.ofMinutes(2), Duration.ofMillis(50))) {
            server.client.post(Client.CHAT, request).error(504, "--timeout");
        }
        try (TinyServer server = new TinyServer(model, null, null)) {
            server.client.begin(Client.CHAT, request).close();
            server.client.awaitMetrics("isomer_requests_total{route=\"/v1/chat/completions\",status=\"499\"} 1");
            server.client.awaitLoad(0, 0);
            JsonObject error = server.client.post(Client.CHAT, request).error(400, "too complex");
            assertThat(List.of(error.string("param"), error.string("code"))).containsExactly("tools", "limit_exceeded");
        }
    }

    /** Holds each region until it is opened, or its caller is interrupted. */
    private record Gate(Semaphore entered, Semaphore interrupted, CountDownLatch opened) implements Schedule {
        @Override
        public String name() {
            return "gate";
        }

        @Override
        public int parallelism() {
            return 1;
        }

        @Override
        public void forRange(String label, long n, long grain, RangeBody body) {
            entered.release();
            try {
                opened.await();
            } catch (InterruptedException e) {
                interrupted.release();
                Thread.currentThread().interrupt();
            }
            Schedule.sequential().forRange(label, n, grain, body);
        }
    }

    @Test
    void anEmbeddingEndsAtTheTimeout(@TempDir Path folder) {
        Gate never = new Gate(new Semaphore(0), new Semaphore(0), new CountDownLatch(1));
        try (Embedder embedder = Embedder.load(SeededEncoder.write("bert", folder));
                TinyServer server = new TinyServer(
                        model, embedder.fork(never), null, Duration.ofMinutes(2), Duration.ofMillis(300))) {
            server.client.post(Client.EMBEDDINGS, "{'input': 'a'}").error(504, "--timeout");
            assertThat(never.interrupted().availablePermits())
                    .as("the work has stopped by then")
                    .isEqualTo(never.entered().availablePermits());
        }
    }

    @Test
    void aFullEmbedderRefusesAndAClientThatLeavesStopsItsWorkAndFreesItsPlace(@TempDir Path folder) throws Exception {
        String text = "{'input': 'a'}";
        Gate gate = new Gate(new Semaphore(0), new Semaphore(0), new CountDownLatch(1));
        try (Embedder embedder = Embedder.load(SeededEncoder.write("bert", folder));
                TinyServer server = new TinyServer(model, embedder.fork(gate), null)) {
            Client client = server.client;
            List<Socket> waiting = new ArrayList<>();
            try {
                while (waiting.size() < TinyServer.REQUESTS) {
                    waiting.add(client.begin(Client.EMBEDDINGS, text));
                    assertThat(gate.entered().tryAcquire(1, TimeUnit.MINUTES)).isTrue();
                }
                client.post(Client.EMBEDDINGS, text).error(429, "the most that it takes");
                waiting.removeFirst().close();
                assertThat(gate.interrupted().tryAcquire(1, TimeUnit.MINUTES)).isTrue();
                client.awaitMetrics("isomer_requests_total{route=\"/v1/embeddings\",status=\"499\"} 1");
                waiting.add(client.begin(Client.EMBEDDINGS, text));
                assertThat(gate.entered().tryAcquire(1, TimeUnit.MINUTES)).isTrue();
            } finally {
                gate.opened().countDown();
            }
            assertThat(waiting)
                    .allSatisfy(
                            socket -> assertThat(Client.read(socket).status()).isEqualTo(200));
        }
    }
}
