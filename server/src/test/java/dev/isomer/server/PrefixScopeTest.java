package dev.isomer.server;

import static dev.isomer.server.Client.CHAT;
import static dev.isomer.server.Client.COMPLETIONS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PrefixScopeTest {
    private static TextModel model;

    @BeforeAll
    static void load(@TempDir Path folder) {
        model = TextModel.load(TinyModel.write(folder));
    }

    @AfterAll
    static void close() {
        model.close();
    }

    /** Sends a text of one full page and a little more. */
    private static int cached(Client client, String path, String fields) {
        String text = "7".repeat(80);
        String prompt = path.equals(CHAT) ? "'messages': [{'role': 'user', 'content': '%s'}]" : "'prompt': '%s'";
        return client.post(path, "{'max_tokens': 1, " + prompt.formatted(text) + fields + "}")
                .json()
                .object("usage")
                .object("prompt_tokens_details")
                .integer("cached_tokens");
    }

    @ParameterizedTest
    @ValueSource(strings = {CHAT, COMPLETIONS})
    void onlyRequestsWithTheSameKeyAndTheSameFieldsShare(String path) {
        List<String> scopes = List.of(
                ", 'user': 'ab'",
                ", 'safety_identifier': 'ab'",
                ", 'prompt_cache_key': 'ab'",
                ", 'cache_salt': 'ab'",
                ", 'user': 'a', 'cache_salt': 'b'",
                ", 'user': 'ab', 'cache_salt': 'b'",
                ", 'user': 'a\\ud800'",
                ", 'user': 'a?'");
        try (TinyServer server = new TinyServer(model, null, null)) {
            Client client = server.client.with("Authorization: Bearer one");
            assertThat(scopes.stream().map(scope -> cached(client, path, scope)))
                    .containsOnly(0);
            assertThat(scopes.stream().map(scope -> cached(client, path, scope)))
                    .containsOnly(64);
            assertThat(cached(server.client.with("Authorization: Bearer two"), path, scopes.getFirst()))
                    .isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", ", 'user': '', 'cache_salt': null"})
    void requestsThatNameNoScopeShareNothing(String fields) {
        try (TinyServer server = new TinyServer(model, null, "s3cret")) {
            assertThat(List.of(cached(server.client, CHAT, fields), cached(server.client, CHAT, fields)))
                    .containsOnly(0);
        }
    }

    @Test
    void aServerForOneUserLetsThemShareWithOneAnotherOnly() {
        try (TinyServer server = new TinyServer(model, null, "mine", Duration.ofMinutes(2), null, 1 << 30, true)) {
            assertThat(cached(server.client, CHAT, ", 'user': 'ann'")).isZero();
            assertThat(cached(server.client, CHAT, "")).isZero();
            assertThat(cached(server.client, CHAT, "")).isEqualTo(64);
        }
    }
}
