package dev.isomer.formats.hub;

import static dev.isomer.formats.hub.LocalHub.COMMIT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.hub.LocalHub.Style;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What a model's files say never depends on the network, or on the day. */
@Timeout(120)
class HubRecordsTest {
    private static final String SETTINGS = "sentence_bert_config.json";
    private static final String ABSENT = "absent.json";
    private static final String FIRST = "a".repeat(40);
    private static final String SECOND = "b".repeat(40);

    @TempDir
    Path home;

    private final Map<String, String> environment = new HashMap<>();
    private LocalHub hub;
    private Path cache;

    @BeforeEach
    void start() throws IOException {
        hub = new LocalHub();
        hub.files.put("config.json", "{}".getBytes(UTF_8));
        hub.files.put(SETTINGS, "256".getBytes(UTF_8));
        hub.original.put(FIRST, Map.of(SETTINGS, "first".getBytes(UTF_8)));
        hub.original.put(SECOND, Map.of(SETTINGS, "second".getBytes(UTF_8), ABSENT, new byte[1]));
        hub.originalMain = FIRST;
        environment.put("HF_HOME", home.toString());
        environment.put("HF_ENDPOINT", hub.address());
        cache = home.resolve("hub/models--owner--repo");
    }

    @AfterEach
    void stop() {
        hub.close();
    }

    private ModelFiles model(String revision) {
        return ModelFiles.locate("owner/repo", revision, (_, _, _) -> {}, new HubSettings(environment, _ -> {}));
    }

    private ModelFiles model() {
        return model(null);
    }

    private Optional<ModelFiles> original(String revision) {
        return model(revision).repository("owner/original");
    }

    private void offline(boolean offline) {
        environment.put("HF_HUB_OFFLINE", Boolean.toString(offline));
    }

    private Path plant(String path, String content) throws IOException {
        Path file = cache.resolve(path);
        Files.createDirectories(file.getParent());
        return Files.writeString(file, content);
    }

    private void plantSnapshot() throws IOException {
        plant("refs/main", COMMIT);
        plant("snapshots/" + COMMIT + "/config.json", "{}");
    }

    private Path plantMarker(String name) throws IOException {
        return plant(".no_exist/" + COMMIT + "/" + name, "");
    }

    private void assertUnknown(String name, String why) {
        assertThatThrownBy(() -> model().find(name))
                .hasMessageContainingAll("Cannot tell whether owner/repo has " + name, why);
    }

    @Test
    void aBare404ForAListedFileIsTriedAgainAndNeverRemembered() {
        hub.lost.addAll(Collections.nCopies(5, SETTINGS));
        assertThatThrownBy(() -> model().find(SETTINGS)).hasMessageContaining("the commit has the file, but");
        assertThat(model().find(SETTINGS).orElseThrow()).hasContent("256");
    }

    @Test
    void aBare404WithNoListProvesNothing() {
        hub.lists = false;
        ModelFiles files = model();
        files.require("config.json");
        hub.lost.add(SETTINGS);
        assertThatThrownBy(() -> files.find(SETTINGS)).hasMessageContainingAll("Cannot tell", "no X-Error-Code");
        assertThat(model().find(SETTINGS)).isPresent();
    }

    @Test
    void theHubsOwnWordNeedsNoListAndHoldsOffline() {
        hub.style = Style.RELATIVE;
        hub.lists = false;
        model().require("config.json");
        assertThat(model().find(ABSENT)).isEmpty();
        offline(true);
        assertThat(model().find(ABSENT)).isEmpty();
        assertUnknown(SETTINGS, "HF_HUB_OFFLINE");
        assertThatThrownBy(() -> model().hasSafetensors()).hasMessageContaining("has model.safetensors, and");
        offline(false);
        hub.close();
        assertUnknown(SETTINGS, "no connection");
    }

    @Test
    void pythonsMarkersHoldWithNoNetwork() throws IOException {
        plantSnapshot();
        plantMarker(ABSENT);
        hub.close();
        for (boolean offline : List.of(false, true)) {
            offline(offline);
            assertThat(model().find(ABSENT)).isEmpty();
            assertUnknown(SETTINGS, "with the network");
        }
    }

    @Test
    void pythonsListHoldsOfflineAndOverrulesAMarker() throws IOException {
        plantSnapshot();
        plantMarker(SETTINGS);
        String tree = "{\"format_version\": 1, \"files\": {\"config.json\": {}, \"" + SETTINGS + "\": {}}}";
        plant("trees/" + COMMIT + ".json", tree);
        offline(true);
        assertThat(model().find(ABSENT)).isEmpty();
        assertThatThrownBy(() -> model().find(SETTINGS)).hasMessageContainingAll(SETTINGS, "not in the cache");
        plant("trees/" + COMMIT + ".json", tree.replace("1", "2"));
        assertUnknown(ABSENT, "HF_HUB_OFFLINE");
    }

    @Test
    void aMarkerOfTheFirstReleaseIsNotBelievedAndIsMendedOnline() throws IOException {
        plantSnapshot();
        Path marker = plantMarker(SETTINGS);
        plant("../.locks/models--owner--repo/0123.isomer.lock", "");
        offline(true);
        assertUnknown(SETTINGS, "HF_HUB_OFFLINE");
        offline(false);
        assertThat(model().find(SETTINGS).orElseThrow()).hasContent("256");
        assertThat(marker).doesNotExist();
    }

    @Test
    void anyEmptyMarkerIsCheckedWhileTheHubCanBeAsked() throws IOException {
        plantSnapshot();
        plantMarker(SETTINGS);
        assertThat(model().find(SETTINGS)).isPresent();
    }

    @Test
    void anOriginalsSettingsStayWithTheCachedCommit() throws IOException {
        assertThat(original(null).orElseThrow().find(SETTINGS).orElseThrow()).hasContent("first");
        assertThat(original(null).orElseThrow().find(ABSENT)).isEmpty();
        hub.originalMain = SECOND;
        Files.move(cache.resolveSibling("models--owner--original"), home.resolve("deleted"));
        hub.requests.clear();
        for (boolean offline : List.of(false, true)) {
            offline(offline);
            assertThat(original("main").orElseThrow().require(SETTINGS)).hasContent("first");
            assertThat(original("main").orElseThrow().find(ABSENT)).isEmpty();
        }
        assertThat(hub.requests).isEmpty();
    }

    @Test
    void aPinnedRevisionKeepsItsOriginalAndMayNameItForOtherMachines() {
        assertThat(original(COMMIT).orElseThrow().require(SETTINGS)).hasContent("first");
        hub.originalMain = SECOND;
        assertThat(original(COMMIT).orElseThrow().require(SETTINGS)).hasContent("first");
        environment.put("HF_HOME", home.resolve("another machine").toString());
        assertThat(original(null).orElseThrow().require(SETTINGS)).hasContent("second");
        assertThat(original(COMMIT + "+" + FIRST).orElseThrow().require(SETTINGS))
                .hasContent("first");
    }

    @Test
    void anOriginalIsMissingOnlyOnTheHubsOwnWord() {
        hub.original.clear();
        model().require("config.json");
        Runnable fails = () ->
                assertThatThrownBy(() -> original(null)).hasMessageContaining("takes its settings from owner/original");
        fails.run();
        offline(true);
        fails.run();
        offline(false);
        hub.style = Style.RELATIVE;
        hub.rejectsTokens = true;
        environment.put("HF_TOKEN", "expired");
        fails.run();

        environment.remove("HF_TOKEN");
        assertThat(original(null)).isEmpty();
        offline(true);
        assertThat(original(COMMIT)).isEmpty();
        assertThat(model().repository("/tmp/export")).isEmpty();
    }
}
