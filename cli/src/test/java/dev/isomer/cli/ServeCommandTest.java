package dev.isomer.cli;

import static dev.isomer.server.Client.CHAT;
import static dev.isomer.server.Client.COMPLETIONS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.models.SeededEncoder;
import dev.isomer.server.Client;
import dev.isomer.server.TinyServer;
import dev.isomer.text.tokenizer.TokenizerFiles;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ServeCommandTest {
    @TempDir
    Path folder;

    private Process child;

    private void start(Object... words) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "--add-modules=jdk.incubator.vector",
                "-XX:TieredStopAtLevel=1",
                "-Xmx256m",
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName()));
        List.of(words).forEach(word -> command.add(word.toString()));
        ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
        builder.environment().put("ISOMER_API_KEY", "s3cret\r\n");
        builder.environment().put("HF_HUB_CACHE", folder.toString());
        builder.environment().put("HF_HUB_OFFLINE", "1");
        child = builder.start();
    }

    private Client serve(Object... words) throws IOException {
        start(words);
        String url = child.inputReader(StandardCharsets.UTF_8).readLine();
        assertThat(url).matches("http://127\\.0\\.0\\.1:[1-9]\\d*/v1");
        Client.of(url, "").get("/v1/models").error(401, "key");
        return Client.of(url, "Authorization: Bearer s3cret\r\n");
    }

    @AfterEach
    void endChild() {
        if (child != null) {
            child.destroyForcibly();
        }
    }

    @Test
    @DisabledOnOs(value = OS.WINDOWS, disabledReason = "Windows has no SIGTERM")
    void sigtermLetsAcceptedRequestsFinishAndRefusesNewOnes() throws Exception {
        Path model = TinyServer.writeLongModel(Files.createDirectory(folder.resolve("llama")));
        Client client = serve("serve", model, "--port", 0, "--max-running", 1, "--threads", 1, "--context", 524288);
        Socket waiting;
        try (Socket _ = client.begin(COMPLETIONS, "{" + TinyServer.ENDLESS + "}")) {
            client.awaitLoad(1, 0);
            waiting = client.begin(
                    COMPLETIONS, "{'model': 'llama', 'prompt': 'a', 'max_tokens': 30, 'ignore_eos': true}");
            client.awaitLoad(1, 1);
            child.toHandle().destroy();
            BufferedReader notices = child.errorReader(StandardCharsets.UTF_8);
            for (String line = ""; !line.contains("Stopping"); line = notices.readLine()) {
                assertThat(line).doesNotContain("s3cret");
            }
            client.post(COMPLETIONS, "{'prompt': 'a'}").error(503, "shutting down");
            client.get("/health").error(503, "shutting down");
        }
        assertThat(Client.read(waiting).json().object("usage").integer("completion_tokens"))
                .isEqualTo(30);
        assertThat(child.waitFor()).isZero();
        assertThat(child.errorReader(StandardCharsets.UTF_8).lines()).isEmpty();
    }

    @Test
    @DisabledOnOs(value = OS.WINDOWS, disabledReason = "Windows has no SIGTERM")
    void aSecondSigtermDoesNotWait() throws Exception {
        Path model = TinyServer.writeLongModel(Files.createDirectory(folder.resolve("llama")));
        Client client = serve("serve", model, "--port", 0, "--threads", 1, "--context", 524288);
        try (Socket _ = client.begin(COMPLETIONS, "{" + TinyServer.ENDLESS + "}")) {
            client.awaitLoad(1, 0);
            child.toHandle().destroy();
            assertThat(child.errorReader(StandardCharsets.UTF_8).lines().anyMatch(line -> line.contains("Stopping")))
                    .isTrue();
            child.toHandle().destroy();
            assertThat(child.waitFor()).isEqualTo(1);
        }
    }

    @Test
    @DisabledOnOs(value = OS.WINDOWS, disabledReason = "Windows has no SIGTERM")
    void theLargestBodiesFitASmallHeapAndAnUploadDoesNotDelaySigterm() throws Exception {
        Path model = TinyServer.writeLongModel(Files.createDirectory(folder.resolve("llama")));
        Client client = serve("serve", model, "--port", 0, "--threads", 1, "--idle-timeout", 600);
        // One character past Latin-1 doubles the size of each copy.
        String text = "\u4e16" + "a b <|im_end|>, ".repeat((8 << 20) / 16 - 8);
        String completion = "{'prompt': '" + text + "'}";
        String chat = "{'messages': [{'role': 'user', 'content': '" + text + "'}]}";
        assertThat(List.of(client.post(COMPLETIONS, completion), client.post(CHAT, chat)))
                .extracting(answer -> answer.error(400, "").string("code"))
                .containsOnly("context_length_exceeded");
        client.post(CHAT, "{'messages': [" + "{},".repeat(2_700_000) + "{}]}").error(413, "JSON values");
        try (ExecutorService clients = Executors.newCachedThreadPool()) {
            Callable<Integer> large = () -> client.post(CHAT, chat).status();
            for (Future<Integer> status : clients.invokeAll(Collections.nCopies(12, large))) {
                assertThat(status.get()).isIn(400, 429);
            }
        }
        try (Socket _ = client.beginUpload(CHAT, 100, 1)) {
            client.awaitMetrics("isomer_request_memory_bytes 3");
            child.toHandle().destroy();
            assertThat(child.waitFor()).isZero();
        }
        assertThat(child.errorReader(StandardCharsets.UTF_8).lines().toList().getLast())
                .contains("Stopping");
    }

    @Test
    void anEmbeddingModelIsRecognized() throws IOException {
        Client client = serve("serve", SeededEncoder.write("bert", folder), "--port", 0, "--name", "small");
        assertThat(client.post(Client.EMBEDDINGS, "{'model': 'small', 'input': 'a'}")
                        .json()
                        .objects("data"))
                .hasSize(1);
        client.post(COMPLETIONS, "{'prompt': 'a'}").error(404, "no language model");
    }

    @Test
    void aLanguageModelIsServedOfflineFromPythonsCacheWhichHasNoRecordOfModulesJson() throws IOException {
        String commit = "a".repeat(40);
        Path cache = folder.resolve("models--owner--repo");
        TinyServer.writeLongModel(Files.createDirectories(cache.resolve("snapshots/" + commit)));
        Path absent = Files.createDirectories(cache.resolve(".no_exist/" + commit));
        for (String name : TokenizerFiles.NAMES) {
            Files.createFile(absent.resolve(name));
        }
        Files.createFile(absent.resolve("generation_config.json"));
        Files.createFile(absent.resolve("chat_template.jinja"));
        Client client = serve("serve", "owner/repo", "--revision", commit, "--port", 0, "--context", 64);
        assertThat(client.post(COMPLETIONS, "{'prompt': 'a', 'max_tokens': 1}").status())
                .isEqualTo(200);
    }

    @Test
    void aPortInUseIsRefusedBeforeTheModelIsLookedFor() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            Outcome.of("serve", "absent", "--port", taken.getLocalPort())
                    .isRefusedWith("Cannot listen on port " + taken.getLocalPort(), "--port 0");
        }
    }

    @Test
    void flagsThatMakeNoSenseAreRefused() {
        Outcome.of("serve").isRefusedWith("MODEL");
        Outcome.of("serve", "absent", "--api-key", " ").isRefusedWith("--api-key is empty");
        Outcome.of("serve", "absent", "--port", 70000).isRefusedWith("--port must be");
        Outcome.of("serve", "absent", "--port", 0).isRefusedWith("absent does not exist");
        ServerOptions open = new ServerOptions();
        open.host = "0.0.0.0";
        assertThatThrownBy(() -> open.settings(null)).hasMessageContaining("needs --api-key");
        assertThat(open.settings("s3cret").toString()).contains("0.0.0.0").doesNotContain("s3cret");
    }
}
