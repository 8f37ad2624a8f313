package dev.isomer.formats.hub;

import static dev.isomer.formats.hub.LocalHub.COMMIT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.hub.LocalHub.Request;
import dev.isomer.formats.hub.LocalHub.Style;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class HubTest {
    private static final String WEIGHTS = "model.safetensors";

    @TempDir
    Path home;

    private final Map<String, String> environment = new HashMap<>();
    private final byte[] weights = new byte[300_000];
    private final List<Long> pauses = new CopyOnWriteArrayList<>();
    private DownloadProgress listener = (_, _, _) -> {};
    private LocalHub hub;
    private Path cache;
    private Path snapshot;

    @BeforeEach
    void start() throws IOException {
        hub = new LocalHub();
        new Random(1).nextBytes(weights);
        hub.files.put(WEIGHTS, weights);
        serve("config.json", "{}\n");
        environment.put("HF_HOME", home.toString());
        environment.put("HF_ENDPOINT", hub.address() + "/");
        cache = home.resolve("hub/models--owner--repo");
        snapshot = cache.resolve("snapshots/" + COMMIT);
    }

    @AfterEach
    void stop() {
        hub.close();
    }

    private void serve(String name, String text) {
        hub.files.put(name, text.getBytes(UTF_8));
    }

    private ModelFiles locate(String name, String revision) {
        return ModelFiles.locate(name, revision, listener, new HubSettings(environment, pauses::add));
    }

    private ModelFiles model() {
        return locate("owner/repo", null);
    }

    private Path partial() {
        return cache.resolve("blobs/" + hub.etag(WEIGHTS) + ".isomer.incomplete");
    }

    private void assertNoWeights() {
        assertThat(snapshot.resolve(WEIGHTS)).doesNotExist();
        assertThat(cache.resolve("blobs/" + hub.etag(WEIGHTS))).doesNotExist();
    }

    private Process startJava() throws IOException {
        var java = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-verbose:class",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                LoadModel.class.getName(),
                "owner/repo");
        java.environment().clear();
        java.environment().putAll(environment);
        return java.redirectErrorStream(true)
                .redirectOutput(home.resolve("output").toFile())
                .start();
    }

    @ParameterizedTest
    @EnumSource
    void fillsTheStandardLayoutAndThenNeedsNoNetwork(Style style) throws IOException {
        hub.style = style;
        List<Long> progress = new ArrayList<>();
        listener = (file, done, total) -> progress.add(file.equals(WEIGHTS) ? done - total : Long.MIN_VALUE);
        ModelFiles files = model();
        assertThat(hub.requests).isEmpty();
        assertThat(files.find("absent.json")).isEmpty();
        assertThat(files.require("config.json")).hasContent("{}");
        assertThat(hub.requests).noneMatch(r -> r.path().endsWith(WEIGHTS));
        assertThat(files.weights()).isEqualTo(snapshot.resolve(WEIGHTS)).hasBinaryContent(weights);

        assertThat(progress).isSorted().contains(-300_000L).containsOnlyOnce(0L);
        // From `echo '{}' | git hash-object --stdin`.
        assertThat(Files.readSymbolicLink(snapshot.resolve("config.json")))
                .isEqualTo(Path.of("../../blobs/0967ef424bce6791893e9a57bb952f80fd536e93"));
        assertThat(Files.readString(cache.resolve("refs/main"))).isEqualTo(COMMIT);
        assertThat(Files.exists(cache.resolve(".no_exist/" + COMMIT + "/absent.json")))
                .isEqualTo(style != Style.MIRROR);
        assertThat(cache.resolve("blobs").toFile().list()).hasSize(2);

        hub.requests.clear();
        assertThat(model().find("absent.json")).isEmpty();
        assertThat(model().weights()).hasBinaryContent(weights);
        assertThat(hub.requests).isEmpty();
    }

    @Test
    void aCachedModelLoadsNoHttpClass() throws Exception {
        model().require("config.json");
        assertThat(model().find("chat_template.jinja")).isEmpty();
        model().weights();
        assertThat(startJava().waitFor()).isZero();
        assertThat(Files.readAllLines(home.resolve("output")))
                .contains(snapshot.resolve(WEIGHTS).toString())
                .noneMatch(line -> line.contains("net.http") || line.contains("javax.net"));
    }

    @Test
    void theTokenGoesToTheHubAlone() throws IOException {
        hub.style = Style.STORAGE;
        Files.writeString(home.resolve("token"), "\uFEFFsaved\r\n");
        model().require("config.json");
        environment.put("HF_TOKEN", "given");
        model().weights();
        assertThat(hub.requests.stream().filter(r -> !r.toStorage()).map(Request::token))
                .containsExactly("Bearer saved", "Bearer saved", "Bearer saved", "Bearer given", "Bearer given");
        assertThat(hub.requests.stream().filter(Request::toStorage).map(Request::token))
                .containsExactly(null, null);
    }

    @Test
    void allFilesComeFromOneCommit() {
        hub.style = Style.RELATIVE;
        ModelFiles files = locate("owner/repo", "refs/pr/1");
        files.require("config.json");
        hub.main = "f".repeat(40);
        assertThat(files.weights()).hasParentRaw(snapshot);
        assertThat(cache.resolve("refs/refs/pr/1")).hasContent(COMMIT);
        hub.requests.clear();
        assertThat(locate("owner/repo", COMMIT).weights()).hasParentRaw(snapshot);
        assertThat(model().weights()).hasBinaryContent(weights).hasParentRaw(snapshot.resolveSibling(hub.main));
        assertThat(hub.downloads()).isEmpty();
    }

    @Test
    void fetchesShardsBesideTheirIndex() {
        serve(
                "a b/model.safetensors.index.json",
                "{\"weight_map\":{\"x\":\"1.safetensors\",\"y\":\"2+.safetensors\"}}");
        serve("a b/1.safetensors", "one");
        serve("a b/2+.safetensors", "two");
        Path index = locate("owner/repo/a b", null).weights();
        assertThat(index.resolveSibling("2+.safetensors")).hasContent("two");
        hub.requests.clear();
        assertThat(locate("owner/repo/a b", null).weights()).isEqualTo(index);
        ModelFiles file = locate("owner/repo/a b/1.safetensors", null);
        assertThat(file.weights()).hasContent("one");
        assertThat(file.require("2+.safetensors")).hasContent("two");
        assertThat(hub.requests).isEmpty();
    }

    @Test
    void storesPlainFilesWhereThereAreNoLinks() {
        model().weights();
        hub.files.put("twin.safetensors", weights);
        environment.put("HF_HUB_DISABLE_SYMLINKS", "true");
        assertThat(model().require("config.json")).hasContent("{}").matches(file -> !Files.isSymbolicLink(file));
        assertThat(model().require("twin.safetensors"))
                .hasBinaryContent(weights)
                .matches(f -> !Files.isSymbolicLink(f));
        assertThat(model().weights()).hasBinaryContent(weights);
    }

    @ParameterizedTest
    @EnumSource
    void anInterruptedDownloadLeavesNoWholeFileAndResumes(Style style) throws IOException {
        hub.style = style;
        hub.sender = (exchange, content, offset) -> {
            exchange.getResponseBody().write(content, 0, 100_000);
            exchange.getResponseBody().flush();
            new CountDownLatch(1).await();
        };
        listener = (file, done, total) -> {
            if (done == 100_000) {
                Thread.currentThread().interrupt();
            }
        };
        assertThatThrownBy(() -> model().weights())
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(Reason.CANCELLED));
        assertThat(Thread.interrupted()).isTrue();
        assertNoWeights();

        hub.sender = LocalHub.WHOLE;
        listener = (_, _, _) -> {};
        assertThat(model().weights()).hasBinaryContent(weights);
        assertThat(hub.downloads().getLast().range()).isEqualTo("bytes=100000-");
    }

    @Test
    void outlastsBusyAnswersAndAConnectionThatKeepsBreaking() {
        hub.failures.addAll(List.of(503, 429));
        hub.sender = (exchange, content, offset) -> {
            exchange.getResponseBody().write(content, offset, Math.min(50_000, content.length - offset));
            exchange.getResponseBody().flush();
            while (partial().toFile().length() <= offset && !Files.exists(snapshot.resolve(WEIGHTS))) {
                Thread.sleep(1);
            }
        };
        assertThat(model().weights()).hasBinaryContent(weights);
        assertThat(hub.downloads()).hasSizeGreaterThan(5);
    }

    @Test
    void givesUpOnAServerThatStalls() {
        environment.put("HF_HUB_DOWNLOAD_TIMEOUT", "0.1");
        hub.sender = (exchange, content, offset) -> {
            exchange.getResponseBody().flush();
            new CountDownLatch(1).await();
        };
        assertThatThrownBy(() -> model().weights()).hasMessageContainingAll(WEIGHTS, "sent nothing for 0.1 seconds");
        assertNoWeights();
    }

    @ParameterizedTest
    @CsvSource({"true, 1000", "false, 1000", "true, 300000", "true, 400000"})
    void aBadPartialFileIsReplaced(boolean ranges, int length) throws IOException {
        hub.ranges = ranges;
        Files.createDirectories(cache.resolve("blobs"));
        Files.write(partial(), new byte[length]);
        assertThat(model().weights()).hasBinaryContent(weights);
    }

    @Test
    void aDamagedBlobIsFetchedAgainOnceItsLinkIsDeleted() throws IOException {
        Files.delete(Files.write(model().weights(), new byte[weights.length]));
        assertThat(model().weights()).hasBinaryContent(weights);
    }

    @Test
    void wrongBytesAreDiscarded() {
        hub.sender = (exchange, content, offset) -> exchange.getResponseBody().write(new byte[content.length]);
        assertThatThrownBy(() -> model().weights()).hasMessageContainingAll(WEIGHTS, "corrupt", "SHA-256");
        assertThatThrownBy(() -> model().require("config.json")).hasMessageContainingAll("config.json", "SHA-1");
        hub.forged.put("X-Linked-Size", "10");
        assertThatThrownBy(() -> model().weights()).hasMessageContaining("bytes, not 10");
        assertThat(cache.resolve("blobs")).isEmptyDirectory();
        assertThat(snapshot).isEmptyDirectory();
    }

    @Test
    void threadsAndProcessesShareOneDownload() throws Exception {
        var waiting = new CountDownLatch(2);
        var sending = new CountDownLatch(1);
        model().require("config.json");
        hub.sender = (exchange, content, offset) -> {
            sending.countDown();
            waiting.await();
            LocalHub.WHOLE.send(exchange, content, offset);
        };
        Process other = startJava();
        try (var threads = Executors.newCachedThreadPool()) {
            sending.await();
            List<CompletableFuture<Path>> loads = new ArrayList<>();
            for (int i = 0; i < 2; i++) {
                var heard = new CompletableFuture<Void>();
                listener = (file, done, total) -> {
                    if (heard.complete(null)) {
                        waiting.countDown();
                    }
                };
                loads.add(CompletableFuture.supplyAsync(model()::weights, threads));
            }
            loads.forEach(load -> assertThat(load.join()).hasBinaryContent(weights));
            assertThat(other.waitFor()).isZero();
        } finally {
            other.destroy();
        }
        assertThat(hub.downloads()).filteredOn(r -> r.path().endsWith(WEIGHTS)).hasSize(1);
    }

    @Test
    void namesFromTheServerStayInsideTheCache() throws IOException {
        serve("sub/model.safetensors.index.json", "{\"weight_map\":{\"x\":\"../../../../../outside\"}}");
        hub.forged.put("X-Repo-Commit", "../../../outside");
        assertThatThrownBy(() -> model().weights()).hasMessageContaining("no valid X-Repo-Commit");
        hub.forged.clear();
        hub.forged.put("ETag", "../../../outside");
        assertThat(model().require("config.json").toRealPath()).hasParent(cache.resolve("blobs"));
        assertThatThrownBy(() -> locate("owner/repo/sub", null).weights()).hasMessageContaining("not a file inside");
        assertThatThrownBy(() -> model().find("../outside")).hasMessageContaining("not a file inside");
        assertThatThrownBy(() -> locate("owner/repo", "../outside")).hasMessageContaining("not a branch");
        try (Stream<Path> all = Files.walk(home)) {
            assertThat(all).noneMatch(path -> path.toString().contains("outside"));
        }
    }

    @ParameterizedTest
    @CsvSource({"/owner/repo/resolve/main/config.json, more than 10 times", "mailto:x, not a web address"})
    void badRedirectsAreRefused(String location, String message) {
        hub.style = Style.RELATIVE;
        hub.forged.put("Location", location);
        assertThatThrownBy(() -> model().require("config.json")).hasMessageContaining(message);
    }

    @ParameterizedTest
    @EnumSource
    void saysWhatIsMissing(Style style) {
        hub.style = style;
        assertThatThrownBy(() -> locate("owner/typo", null).find("tokenizer.json"))
                .hasMessageContainingAll("owner/typo is not a file or folder", "has no such model");
        assertThatThrownBy(() -> locate("owner/repo", "v9").require("config.json"))
                .hasMessageContaining("v9");
        assertThat(home.resolve("hub")).doesNotExist();
        assertThatThrownBy(() -> model().require("tokenizer.json"))
                .hasMessage("The hub's repository owner/repo has no tokenizer.json.");
        assertThatThrownBy(() -> locate("owner/repo/sub", null).weights())
                .hasMessageContaining("Only safetensors and GGUF weights");
    }

    @ParameterizedTest
    @CsvSource({
        "401, GatedRepo, Accept its terms",
        "401, '', set HF_TOKEN",
        "403, '', denies access",
        "407, '', proxy wants a user name",
        "418, '', HTTP 418",
        "500, '', HTTP 500"
    })
    void explainsARefusal(int status, String code, String message) {
        hub.failures.addAll(List.of(status, status, status, status));
        hub.forged.put("X-Error-Code", code);
        assertThatThrownBy(() -> model().require("config.json"))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining(message);
    }

    @Test
    void aMirrorThatLostTheCommitIsNotTakenToLackTheFile() {
        model().require("config.json");
        hub.main = "f".repeat(40);
        assertThatThrownBy(() -> model().weights()).hasMessageContaining("delete " + cache.resolve("refs/main"));
        assertThat(cache.resolve(".no_exist")).doesNotExist();
    }

    @Test
    void offlineModeUsesTheCacheAlone() {
        environment.put("HF_HUB_OFFLINE", "yes");
        assertThatThrownBy(() -> model().find("config.json"))
                .hasMessageContainingAll("not a file or folder", "not in the cache", "HF_HUB_OFFLINE");
        environment.put("HF_HUB_OFFLINE", "0");
        model().require("config.json");
        hub.requests.clear();
        environment.put("HF_HUB_OFFLINE", "1");
        assertThat(model().require("config.json")).exists();
        assertThat(model().find("unlisted.json")).isEmpty();
        assertThatThrownBy(() -> model().find(WEIGHTS)).hasMessageContainingAll(WEIGHTS, "HF_HUB_OFFLINE");
        assertThat(hub.requests).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            429 | "resolvers";r=0;t=55  | 7 | 56000
            429 | "api"; r = 0; t = 299 |   | 300000
            429 | "api";r=12;t=55       | 7 | 7000
            503 | "api";r=0;t=55        |   | 500
            503 |                       | 45 | 45000
            """)
    void waitsAsLongAsTheHubAsks(int status, String rateLimit, String retryAfter, long millis) {
        hub.failures.add(status);
        hub.forged.put("RateLimit", String.valueOf(rateLimit));
        hub.forged.put("Retry-After", String.valueOf(retryAfter));
        assertThat(model().require("config.json")).hasContent("{}");
        assertThat(pauses).containsExactly(millis);
    }

    @Test
    void aVeryLongWaitIsLeftToTheUser() {
        hub.failures.add(429);
        hub.forged.put("RateLimit", "\"api\";r=0;t=3599");
        assertThatThrownBy(() -> model().weights()).hasMessageContainingAll("too many", "Try again in 3600 seconds");
        assertThat(pauses).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {401, 403, 418, 429, 500})
    void showsTheHubsOwnWordsAsOnePlainLine(int status) {
        environment.put("HF_TOKEN", "hf_secret");
        hub.failures.addAll(Collections.nCopies(4, status));
        String words = "Caf\u00e9 \u009b2J\u202eclosed\u2028to hf_secret " + "x".repeat(1000);
        hub.forged.put("X-Error-Message", new String(words.getBytes(UTF_8), ISO_8859_1));
        assertThatThrownBy(() -> model().weights())
                .hasMessageContaining("HTTP " + status + ": \"Caf\u00e9 2J closed to *** xxx")
                .hasMessageNotContaining("x".repeat(300));
    }

    @ParameterizedTest
    @EnumSource
    void aPublicModelLoadsDespiteARejectedToken(Style style) {
        hub.style = style;
        hub.rejectsTokens = true;
        environment.put("HF_TOKEN", "expired");
        ModelFiles files = model();
        assertThat(files.find("absent.json")).isEmpty();
        assertThat(files.weights()).hasBinaryContent(weights);
        assertThat(hub.downloads()).allMatch(request -> request.token() == null);
    }

    @Test
    void aPrivateModelBlamesTheRejectedToken() {
        hub.style = Style.RELATIVE;
        hub.rejectsTokens = true;
        environment.put("HF_TOKEN", "expired");
        assertThatThrownBy(() -> locate("owner/private", null).weights())
                .hasMessageContainingAll("Invalid credentials", "check that the token is valid");
    }

    @Test
    @DisabledOnOs(OS.WINDOWS)
    void aGroupMayWriteALockFile() throws IOException {
        model().weights();
        Path lock = home.resolve("hub/.locks/models--owner--repo/" + hub.etag(WEIGHTS) + ".isomer.lock");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(lock)))
                .isEqualTo("rw-rw-r--");
    }

    @Test
    void anAddressOfTheHubIsFetchedFromTheEndpoint() {
        assertThat(locate("hf.co/owner/repo", null).weights()).isEqualTo(snapshot.resolve(WEIGHTS));
        String address = hub.address() + "/owner/repo/resolve/" + COMMIT + "/config.json";
        assertThat(locate(address, COMMIT).weights()).isEqualTo(snapshot.resolve("config.json"));
        assertThatThrownBy(() -> locate(address, "v2")).hasMessageContainingAll(COMMIT, "but v2 was asked for");
    }

    @Test
    void goesThroughTheProxyWithItsPassword() {
        // The storage host answers as the hub does, so it can stand in for a proxy.
        environment.put("http_proxy", hub.storageAddress().replace("//", "//me:p%40ss@"));
        model().require("config.json");
        assertThat(hub.requests)
                .isNotEmpty()
                .allMatch(r -> r.toStorage() && "Basic bWU6cEBzcw==".equals(r.proxyUser()));
        hub.requests.clear();
        environment.put("NO_PROXY", "127.0.0.1");
        model().weights();
        assertThat(hub.requests).isNotEmpty().allMatch(r -> !r.toStorage() && r.proxyUser() == null);
    }

    @Test
    void aProxyThatRefusesATunnelIsNamedAndSeesNoToken() throws IOException {
        try (var proxy = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            var request = CompletableFuture.supplyAsync(() -> {
                try (var socket = proxy.accept()) {
                    var in = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
                    List<String> lines =
                            in.lines().takeWhile(line -> !line.isEmpty()).toList();
                    socket.getOutputStream().write("HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n".getBytes(UTF_8));
                    return String.join("\n", lines);
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            });
            environment.put("HF_TOKEN", "secret");
            environment.put("HF_ENDPOINT", hub.address().replace("http:", "https:"));
            environment.put("HTTPS_PROXY", "127.0.0.1:" + proxy.getLocalPort());
            assertThatThrownBy(() -> model().weights()).hasMessageContaining("proxy wants a user name");
            assertThat(request.join()).startsWith("CONNECT").doesNotContain("secret");
        }
    }
}
