package dev.isomer.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.Embedder;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TokenizeTest {
    private static final String PATH = "/tokenize";

    private static TextModel model;
    private static Embedder embedder;
    private static TinyServer server;

    @BeforeAll
    static void start(@TempDir Path llama, @TempDir Path bert) {
        TinyTokenizer.writeWithStartToken(TinyModel.write(llama));
        model = TextModel.load(llama);
        embedder = Embedder.load(SeededEncoder.write("bert", bert));
        server = new TinyServer(model, embedder, "key", Duration.ofMinutes(2), null, 4 << 20, false);
    }

    @AfterAll
    static void stop() {
        server.close();
        embedder.close();
        model.close();
    }

    private static JsonObject tokenize(String body) {
        return server.client.post(PATH, body).json();
    }

    @Test
    void contentGetsSpecialTokensOnlyOnRequest() {
        assertThat(tokenize("{'content': 'hello the'}").longs("tokens")).containsExactly(261L, 258L);
        assertThat(tokenize("{'content': ''}").longs("tokens")).isEmpty();
        assertThat(tokenize("{'content': ' the\\u00e8', 'add_special': true, 'with_pieces': true}")
                        .objects("tokens"))
                .extracting(token -> token.integer("id") + ":" + token.get("piece"))
                .containsExactly("270:<|im_start|>", "258: the", "195:[195]", "168:[168]");
    }

    @Test
    void aPromptGetsThemByDefaultAndMayPassTheContext() {
        JsonObject answer = tokenize("{'model': 'tiny/llama', 'prompt': 'hello the', 'return_token_strs': true}");
        assertThat(answer.strings("token_strs")).containsExactly("<|im_start|>", "hello", "Ġthe");
        assertThat(answer.integer("max_model_len")).isEqualTo(model.contextLength());
        assertThat(tokenize("{'prompt': 'hello', 'add_special_tokens': false}").longs("tokens"))
                .containsExactly(261L);
        assertThat(tokenize("{'prompt': '" + "x".repeat(20_000) + "'}").integer("count"))
                .isEqualTo(20_001);
    }

    @Test
    void aChatHasTheTokensThatAnsweringItReads() {
        String messages = "{'messages': [{'role': 'user', 'content': 'hello'}]";
        JsonObject usage = server.client
                .post(Client.CHAT, messages + ", 'max_tokens': 1}")
                .json()
                .object("usage");
        assertThat(tokenize(messages + ", 'add_generation_prompt': true}").longs("tokens"))
                .hasSize(usage.integer("prompt_tokens"))
                .contains(261L);
        server.client.post(PATH, messages + ", 'model': 'bert'}").error(404, "language model is tiny/llama");
    }

    @Test
    void theNamedModelsTokenizerIsUsed() {
        JsonObject answer = tokenize("{'model': 'bert', 'prompt': 'a b'}");
        List<Long> ids = Arrays.stream(embedder.tokenizer().encode("a b").ids())
                .asLongStream()
                .boxed()
                .toList();
        assertThat(answer.longs("tokens")).isEqualTo(ids).hasSize(4);
        assertThat(answer.integer("max_model_len")).isEqualTo(embedder.maxTokens());
        server.client.post(PATH, "{'model': 'other', 'prompt': 'a'}").error(404, "tiny/llama and bert");
    }

    @Test
    void theGuardsOfOtherRoutesHold() {
        Client.of(server.url(), "").post(PATH, "{'content': 'a'}").error(401, "key");
        server.client.post(PATH, "{'content': '" + "x".repeat(200_000) + "'}").error(413, "memory");
        server.client.post(PATH, "{}").error(400, "must be given");
        server.client.post(PATH, "{'content': 'a', 'prompt': 'a'}").error(400, "only one");
        server.client.post(PATH, "{'content': 3}").error(400, "content");
        server.client.post(PATH, "{'content': 'a', 'parse_special': false}").error(400, "parse_special");
    }
}
