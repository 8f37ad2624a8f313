package dev.isomer.server;

import static dev.isomer.server.Client.COMPLETIONS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code echo}, and several prompts in a request. The server has 4 MiB for its requests. */
class EchoTest {
    private static final List<String> COLUMNS = List.of("tokens", "token_logprobs", "top_logprobs", "text_offset");

    private static TextModel model;
    private static TinyServer server;
    private static Client client;

    @BeforeAll
    static void start(@TempDir Path folder) {
        model = TextModel.load(TinyModel.write(folder));
        server = new TinyServer(model, null, null, Duration.ofMinutes(2), null, 4 << 20, true);
        client = server.client;
    }

    @AfterAll
    static void stop() {
        server.close();
        model.close();
    }

    private static Client.Answer echo(String fields) {
        return client.post(COMPLETIONS, "{'echo': true, 'temperature': 0, " + fields + "}");
    }

    private static List<Object> column(JsonObject choice, String name) {
        return choice.has("logprobs")
                ? new ArrayList<>(choice.object("logprobs").list(name))
                : List.of();
    }

    @Test
    void aPromptAloneGetsItsScoresAndEachTokensPlaceInItsText() {
        String prompt = "<|im_start|>xé😀z";
        Client.Answer answer = echo("'prompt': '" + prompt + "', 'max_tokens': 0, 'logprobs': 2");
        JsonObject choice = answer.choice();
        assertThat(choice.string("text")).isEqualTo(prompt);
        assertThat(choice.string("finish_reason")).isEqualTo("length");
        assertThat(column(choice, "tokens")).startsWith("<|im_start|>", "x").endsWith("bytes:\\x80", "z");
        assertThat(column(choice, "text_offset")).startsWith(0L, 12L, 13L).endsWith(15L);
        List<Object> expected = new ArrayList<>();
        expected.add(null);
        model.score(prompt).logProbabilities().forEach(token -> expected.add(token.logProbability()));
        assertThat(column(choice, "token_logprobs")).isEqualTo(expected);
        assertThat(column(choice, "top_logprobs"))
                .hasSameSizeAs(expected)
                .first()
                .isNull();
        assertThat(answer.json().object("usage").asMap())
                .containsEntry("prompt_tokens", (long) expected.size())
                .containsEntry("completion_tokens", 0L);
    }

    /** The request and its reading are those of lm-evaluation-harness, which drops the last entry as the generated one. */
    @Test
    void aHarnessCanTellTheGreedyContinuationFromAnother() {
        JsonObject first = client.post(
                        COMPLETIONS, "{'prompt': [65, 66], 'temperature': 0, 'max_tokens': 1, 'logprobs': 1}")
                .choice();
        int greedy = likeliestAfter(65, 66);
        Client.Answer answer =
                echo("'prompt': [[65, 66, %d], [65, 66, %d]], 'max_tokens': 1, 'logprobs': 1, 'seed': 1234"
                        .formatted(greedy, greedy ^ 1));
        List<JsonObject> choices = answer.json().objects("choices");
        assertThat(choices).extracting(choice -> choice.integer("index")).containsExactly(0, 1);
        assertThat(choices)
                .allSatisfy(choice ->
                        COLUMNS.forEach(name -> assertThat(column(choice, name)).hasSize(4)));
        Object likeliest = column(first, "token_logprobs").getFirst();
        assertThat(column(choices.get(0), "token_logprobs").get(2)).isEqualTo(likeliest);
        assertThat(column(choices.get(1), "token_logprobs").get(2)).isNotEqualTo(likeliest);
        assertThat(new ArrayList<Object>(
                        ((Map<?, ?>) column(choices.get(1), "top_logprobs").get(2)).values()))
                .contains(likeliest);
        assertThat(answer.json().object("usage").integer("total_tokens")).isEqualTo(8);
    }

    private static int likeliestAfter(int... prompt) {
        return model.complete(prompt, GenerationOptions.builder().maxTokens(1).build(), _ -> {})
                .ids()[0];
    }

    @Test
    void aStreamJoinsToTheWholeAnswerThoughThePromptIsCached() {
        for (int tokens : new int[] {0, 9}) {
            String fields = "'prompt': ['" + "xy".repeat(70) + "', 'z'], 'logprobs': 1, 'max_tokens': " + tokens;
            List<JsonObject> whole = echo(fields).json().objects("choices");
            List<JsonObject> chunks = echo(fields + ", 'stream': true").events().stream()
                    .map(event -> event.objects("choices").getFirst())
                    .toList();
            for (JsonObject choice : whole) {
                List<JsonObject> own = chunks.stream()
                        .filter(chunk -> chunk.integer("index") == choice.integer("index"))
                        .toList();
                assertThat(String.join(
                                "",
                                own.stream().map(chunk -> chunk.string("text")).toList()))
                        .isEqualTo(choice.string("text"));
                assertThat(own.getLast().string("finish_reason")).isEqualTo(choice.string("finish_reason"));
                for (String name : COLUMNS) {
                    assertThat(own.stream()
                                    .flatMap(chunk -> column(chunk, name).stream())
                                    .toList())
                            .isEqualTo(column(choice, name));
                }
            }
            assertThat(column(whole.getFirst(), "tokens")).hasSize(140 + tokens);
        }
    }

    @Test
    void withoutLogprobsOnlyTheTextIsEchoed() {
        String ids = Arrays.toString(model.score("<|im_end|>é!").ids());
        String plain = client.post(COMPLETIONS, "{'temperature': 0, 'prompt': " + ids + "}")
                .choice()
                .string("text");
        JsonObject choice = echo("'prompt': " + ids).choice();
        assertThat(choice.string("text")).isEqualTo("<|im_end|>é!" + plain);
        assertThat(choice.has("logprobs")).isFalse();
    }

    @Test
    void whatPassesALimitIsRefusedAndItsMemoryIsGivenBack() {
        assertThat(echo("'prompt': [[1], [1, 999]], 'max_tokens': 0")
                        .error(400, "999")
                        .string("param"))
                .isEqualTo("prompt[1]");
        assertThat(echo("'prompt': '" + "x".repeat(1025) + "', 'max_tokens': 0")
                        .error(400, "1025")
                        .string("code"))
                .isEqualTo("context_length_exceeded");
        echo("'prompt': [" + "'x',".repeat(2048) + "'x']").error(400, "2048");
        for (int tokens : new int[] {0, 1}) {
            echo("'prompt': '" + "x".repeat(500) + "', 'logprobs': 20, 'max_tokens': " + tokens)
                    .error(413, "memory");
        }
        client.awaitMetrics("isomer_request_memory_bytes 0", "isomer_generations_running 0");
    }

    @Test
    void offsetsFollowATextThatItsTokensDoNotSpellExactly() {
        // A start token and a space are put first, an accent is composed, and the spaces after a special token are
        // dropped.
        TextOffsets offsets = new TextOffsets("Hi cafe\u0301 <e>  <s>");
        assertThat(Stream.of("<s>", " Hi", " caf", "é", " ", "<e>", "<s>")
                        .map(token -> offsets.next(token.getBytes(UTF_8))))
                .containsExactly(0, 0, 2, 6, 8, 9, 14);
    }
}
