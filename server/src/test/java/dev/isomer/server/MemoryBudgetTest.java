package dev.isomer.server;

import static dev.isomer.server.Client.CHAT;
import static dev.isomer.server.Client.COMPLETIONS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.Embedder;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TextModel;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A server with 4 MiB for its requests, of which a large one may take 3.5. */
class MemoryBudgetTest {
    private static final String SHORT = "{'prompt': 'a', 'max_tokens': 1}";
    private static final String PADDED = SHORT + " ".repeat(200_000);

    private static TextModel model;
    private static TinyServer server;
    private static Client client;

    @BeforeAll
    static void start(@TempDir Path folder) {
        model = TextModel.load(TinyServer.writeLongModel(folder));
        server = new TinyServer(model, null, null, Duration.ofMinutes(2), null, 4 << 20, false);
        client = server.client;
    }

    @AfterAll
    static void stop() {
        server.close();
        model.close();
    }

    @AfterEach
    void everyClaimHasBeenGivenBack() {
        client.awaitMetrics("isomer_request_memory_bytes 0");
    }

    @Test
    void aLargeBodyIsRefusedWhileAnotherHoldsTheMemoryAndASmallOneIsNot() throws IOException {
        try (Socket _ = client.beginUpload(COMPLETIONS, TinyServer.BODY_BYTES, 1_000_000)) {
            client.awaitMetrics("isomer_request_memory_bytes " + 1_000_000 * Upload.HEAP_A_BYTE);
            client.post(COMPLETIONS, PADDED).error(429, "memory");
            client.post(COMPLETIONS, PADDED.repeat(4)).error(429, "memory");
            assertThat(client.post(COMPLETIONS, SHORT + " ".repeat(80_000)).status())
                    .isEqualTo(200);
        }
        client.awaitMetrics("isomer_request_memory_bytes 0");
        assertThat(client.post(COMPLETIONS, PADDED).status()).isEqualTo(200);
    }

    @Test
    void aRequestKeepsItsClaimWhileItsModelHasIt() throws IOException {
        try (Socket _ = client.begin(COMPLETIONS, "{" + TinyServer.ENDLESS + "}" + " ".repeat(200_000))) {
            client.awaitLoad(1, 0);
            client.post(COMPLETIONS, PADDED).error(429, "memory");
        }
    }

    @Test
    void manyTinyValuesCostMoreThanTheirBytesWhereverTheyWillBeParsed() {
        String values = "[" + "{},".repeat(10_000) + "{}]";
        String chat = "{'max_tokens': 1, 'messages': [{'role': 'user', 'content': 'a'}%s], 'metadata': %s}";
        assertThat(client.post(CHAT, chat.formatted("", "'\\'" + values + "'")).status())
                .isEqualTo(200);
        client.post(CHAT, chat.formatted("", values)).error(413, "JSON values");
        String call =
                ", {'role': 'assistant', 'tool_calls': [{'id': 'a', 'function': {'name': 'f', 'arguments': '%s'}}]}"
                        .formatted("{\\'a\\': " + values + "}");
        client.post(CHAT, chat.formatted(call, "null")).error(413, "JSON values");
        // The bytes of the bullet, U+2022, are a space and a quotation mark.
        Client.read(client.begin(CHAT, ("\ufeff[\"•\", " + values + "]").getBytes(StandardCharsets.UTF_16LE)))
                .error(413, "JSON values");
    }

    @Test
    void vectorsAreClaimedBeforeTheyAreComputedAndTheirTextIsNotHeld(@TempDir Path folder) {
        try (Embedder embedder = Embedder.load(SeededEncoder.write("bert", folder));
                TinyServer small = new TinyServer(model, embedder, null, Duration.ofMinutes(2), null, 400_000, false)) {
            Client.Answer answer = small.client.post(Client.EMBEDDINGS, "{'input': [" + "'a',".repeat(299) + "'a']}");
            assertThat(answer.head()).doesNotContain("Content-Length");
            assertThat(answer.json().objects("data")).hasSize(300);
            small.client
                    .post(Client.EMBEDDINGS, "{'input': [" + "'a',".repeat(999) + "'a']}")
                    .error(413, "answer");
        }
    }

    @Test
    void anAnswersScoresAreClaimedAsTheyCome() {
        client.post(COMPLETIONS, "{" + TinyServer.ENDLESS + ", 'logprobs': 20}").error(413, "answer");
        client.awaitLoad(0, 0);
    }
}
