package dev.isomer.formats.hub;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.hub.LocalHub.Style;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class HubGgufTest {
    @TempDir
    Path home;

    private final Map<String, String> environment = new HashMap<>();
    private LocalHub hub;

    @BeforeEach
    void start() throws IOException {
        hub = new LocalHub();
        environment.put("HF_HOME", home.toString());
        environment.put("HF_ENDPOINT", hub.address());
        serve("m-BF16.gguf", "m.f16.gguf", "m-Q4_K_M.gguf", "m-Q6_K_L.gguf", "mmproj-Q4_K_M.gguf", "README.md");
        for (Path shard : new GgufWriter().writeSplit(home, "m-Q8_0", 2)) {
            serve("Q8_0/" + shard.getFileName(), shard);
        }
    }

    @AfterEach
    void stop() {
        hub.close();
    }

    private void serve(String... names) throws IOException {
        for (String name : names) {
            serve(name, new GgufWriter().write(home.resolve("served")));
        }
    }

    private void serve(String name, Path file) throws IOException {
        hub.files.put(name, Files.readAllBytes(file));
    }

    private ModelFiles locate(String name) {
        return ModelFiles.locate(name, null, (_, _, _) -> {}, new HubSettings(environment, _ -> {}));
    }

    private Optional<Path> gguf(String name) {
        return locate(name).gguf(_ -> {});
    }

    /** Serves a model with a header of 2 MB and weights of 24 MB, and returns its bytes. */
    private byte[] serveLarge(String type) throws IOException {
        GgufWriter model = new GgufWriter()
                .put("tokens", Collections.nCopies(200_000, "ab"))
                .hole("w", "F32", 24 << 20, 6 << 20)
                .hole("last", type, 1024, 256);
        serve("large.gguf", model.write(home.resolve("served")));
        return hub.files.get("large.gguf");
    }

    /** Makes a client that reads on past the header wait in vain. */
    private void withholdWeights() {
        hub.sender = (exchange, content, offset) -> {
            exchange.getResponseBody().write(content, offset, (5 << 20) - offset);
            exchange.getResponseBody().flush();
            new CountDownLatch(1).await();
        };
    }

    @ParameterizedTest
    @CsvSource({"MIRROR, true", "MIRROR, false", "STORAGE, true"})
    void aModelIsRefusedFromItsHeaderAlone(Style style, boolean ranges) throws IOException {
        hub.style = style;
        hub.ranges = ranges;
        serveLarge("TQ2_0");
        withholdWeights();
        assertThatThrownBy(() -> gguf("owner/repo/large.gguf"))
                .hasMessageContainingAll("large.gguf", "\"last\" has the type TQ2_0");
        assertThat(home.resolve("hub/models--owner--repo/blobs")).isEmptyDirectory();
    }

    @Test
    void aModelThatPassesIsCheckedOnceAndFetchedWhole() throws IOException {
        byte[] content = serveLarge("F32");
        List<Set<String>> seen = new ArrayList<>();
        for (int load = 0; load < 2; load++) {
            Path file = locate("owner/repo/large.gguf")
                    .gguf(headers -> seen.add(headers.names()))
                    .orElseThrow();
            assertThat(Arrays.mismatch(Files.readAllBytes(file), content)).isEqualTo(-1);
        }
        assertThat(seen).containsExactly(Set.of("w", "last"));
    }

    @Test
    void aLaterShardIsCheckedBeforeTheFirstIsFetched() throws IOException {
        GgufWriter model = new GgufWriter().hole("a", "F32", 1024, 256).hole("b", "TQ1_0", 1024, 256);
        for (Path shard : model.writeSplit(home, "odd", 2)) {
            serve(String.valueOf(shard.getFileName()), shard);
        }
        assertThatThrownBy(() -> gguf("owner/repo/odd-00001-of-00002.gguf")).hasMessageContaining("TQ1_0");
        assertThat(home.resolve("hub/models--owner--repo/blobs")).isEmptyDirectory();
    }

    @Test
    void theMetadataComesWithoutTheWeightsAndStaysInTheCache() throws IOException {
        serveLarge("TQ2_0");
        withholdWeights();
        assertThat(locate("owner/repo").isGguf()).isTrue();
        assertThat(hub.downloads()).isEmpty();
        for (String offline : List.of("0", "1")) {
            environment.put("HF_HUB_OFFLINE", offline);
            Path header = locate("owner/repo/large.gguf").ggufHeader().orElseThrow();
            assertThat(Gguf.readMetadata(header).list("tokens")).hasSize(200_000);
        }
    }

    @ParameterizedTest
    @EnumSource
    void takesTheDefaultAndThenNeedsNoNetwork(Style style) {
        hub.style = style;
        assertThat(gguf("owner/repo").orElseThrow()).hasFileName("m-Q4_K_M.gguf");
        assertThat(hub.downloads()).noneMatch(request -> request.path().contains("16"));
        hub.requests.clear();
        assertThat(gguf("owner/repo").orElseThrow()).hasFileName("m-Q4_K_M.gguf");
        assertThat(gguf("owner/repo:Q4_K_M").orElseThrow()).hasFileName("m-Q4_K_M.gguf");
        assertThat(hub.requests).isEmpty();
    }

    @Test
    void aTypeIsAWholeWordInAnyLetterCase() {
        assertThat(gguf("owner/repo:F16").orElseThrow()).hasFileName("m.f16.gguf");
        assertThatThrownBy(() -> gguf("owner/repo:Q6_K"))
                .hasMessageContainingAll("names none", "m-Q6_K_L.gguf", "m-BF16.gguf");
    }

    @ParameterizedTest
    @ValueSource(strings = {"owner/repo:q8_0", "owner/repo/Q8_0", "owner/repo/Q8_0/m-Q8_0-00002-of-00002.gguf"})
    void fetchesEveryShard(String name) {
        Path shard = gguf(name).orElseThrow();
        assertThat(shard.resolveSibling("m-Q8_0-00001-of-00002.gguf")).exists();
        assertThat(shard.resolveSibling("m-Q8_0-00002-of-00002.gguf")).exists();
    }

    @Test
    void safetensorsWinUnlessATypeIsGiven() throws IOException {
        serve("model.safetensors");
        assertThat(gguf("owner/repo")).isEmpty();
        assertThat(hub.downloads()).isEmpty();
        assertThat(gguf("owner/repo:BF16")).isPresent();
        assertThat(gguf("owner/repo")).isEmpty();
    }

    @Test
    void whatHappensToBeCachedNeverMakesTheChoice() {
        hub.style = Style.RELATIVE;
        hub.lists = false;
        assertThat(gguf("owner/repo/m-BF16.gguf")).isPresent();
        for (String offline : List.of("0", "1")) {
            environment.put("HF_HUB_OFFLINE", offline);
            for (String name : List.of("owner/repo", "owner/repo:BF16")) {
                assertThatThrownBy(() -> gguf(name))
                        .hasMessageContainingAll("Give the file as owner/repo/FILE.gguf", "The cache has m-BF16.gguf");
            }
        }
        assertThat(gguf("owner/repo/m-BF16.gguf")).isPresent();
    }
}
