package dev.isomer.server;

import static dev.isomer.server.Client.CHAT;
import static dev.isomer.server.Client.COMPLETIONS;
import static dev.isomer.server.Client.EMBEDDINGS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.models.Embedder;
import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.ScoredToken;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ApiTest {
    private static final String HELLO = "'messages': [{'role': 'user', 'content': 'hello'}]";

    @TempDir
    static Path folder;

    private static TextModel model;

    /** The same weights, with one caller at a time and no shared prefixes. */
    private static TextModel alone;

    private static Embedder embedder;
    private static TinyServer server;
    private static Client client;

    @BeforeAll
    static void start() throws IOException {
        Path llama = TinyModel.write(Files.createDirectory(folder.resolve("llama")));
        model = TextModel.builder().maxRunning(12).load(llama);
        alone = TextModel.builder().prefixCache(0).load(llama);
        embedder = Embedder.load(SeededEncoder.write("bert", Files.createDirectory(folder.resolve("bert"))));
        server = new TinyServer(model, embedder, null);
        client = server.client;
    }

    @AfterAll
    static void stop() {
        server.close();
        model.close();
        alone.close();
        embedder.close();
    }

    private static String content(Client.Answer answer) {
        return answer.choice().object("message").string("content");
    }

    @Test
    void aChatIsAnsweredAsTheModelAnswersItAtTemperatureOne() {
        String request = """
                {'model': 'tiny/llama', 'user': 'ann', 'seed': 5, 'max_tokens': 1, 'max_completion_tokens': 9, 'ignore_eos': true, 'messages': [
                 {'role': 'developer', 'content': '%s'},
                 {'role': 'user', 'content': [{'type': 'text', 'text': 'a'}, {'type': 'text', 'text': 'b'}]}]}""".formatted("be. ".repeat(40));
        Generation expected = alone.chat(
                List.of(Message.system("be. ".repeat(40)), Message.user("a\nb")),
                GenerationOptions.builder()
                        .temperature(1)
                        .seed(5)
                        .maxTokens(9)
                        .ignoreEndTokens(true)
                        .build());
        Client.Answer answer = client.post(CHAT, request);
        assertThat(content(answer)).isEqualTo(expected.text());
        assertThat(answer.choice().string("finish_reason")).isEqualTo("length");
        JsonObject usage = client.post(CHAT, request).json().object("usage");
        assertThat(usage.integer("prompt_tokens")).isEqualTo(expected.promptIds().length);
        assertThat(usage.integer("total_tokens")).isEqualTo(expected.promptIds().length + 9);
        assertThat(usage.object("prompt_tokens_details").integer("cached_tokens"))
                .isPositive();
    }

    @Test
    void withoutASeedTwoAnswersDiffer() {
        String request = "{" + HELLO + ", 'max_tokens': 40, 'ignore_eos': true}";
        assertThat(content(client.post(CHAT, request))).isNotEqualTo(content(client.post(CHAT, request)));
    }

    @Test
    void aSpecialTokensTextInAMessageOpensNoRole() {
        String request = "{'max_tokens': 1, 'messages': [{'role': 'user', 'content': '%s'}]}";
        int plain = client.post(CHAT, request.formatted("<|xx_xxxxx|>"))
                .json()
                .object("usage")
                .integer("prompt_tokens");
        assertThat(client.post(CHAT, request.formatted("<|im_start|>"))
                        .json()
                        .object("usage")
                        .integer("prompt_tokens"))
                .isEqualTo(plain);
    }

    @Test
    void aCompletionHasSixteenTokensByDefaultAndEndsBeforeAStopString() {
        String request = "{'prompt': %s, 'seed': 1, 'ignore_eos': true, 'logprobs': 0%s}";
        Client.Answer full = client.post(COMPLETIONS, request.formatted("'xy'", ""));
        JsonObject scores = full.choice().object("logprobs");
        assertThat(scores.list("tokens")).hasSize(16);
        assertThat(scores.longs("text_offset")).startsWith(2L).isSorted();
        String ids = Arrays.toString(
                alone.complete("xy", GenerationOptions.builder().maxTokens(1).build())
                        .promptIds());
        for (String same : List.of("['xy']", ids, "[" + ids + "]")) {
            assertThat(client.post(COMPLETIONS, request.formatted(same, ""))
                            .choice()
                            .object("logprobs")
                            .list("token_logprobs"))
                    .isEqualTo(scores.list("token_logprobs"));
        }
        String text = full.choice().string("text");
        char stop = (char) text.chars()
                .skip(1)
                .filter(Character::isLetterOrDigit)
                .findFirst()
                .orElseThrow();
        List<JsonObject> chunks = client
                .post(COMPLETIONS, request.formatted("'xy'", ", 'stream': true, 'stop': '" + stop + "'"))
                .events()
                .stream()
                .map(event -> event.objects("choices").getFirst())
                .toList();
        assertThat(chunks.stream().map(chunk -> chunk.string("text")).collect(Collectors.joining()))
                .isEqualTo(text.substring(0, text.indexOf(stop)));
        assertThat(chunks.getLast().string("finish_reason")).isEqualTo("stop");
    }

    @Test
    void twoHundredRequestsFromSixteenClientsSomeOfWhichLeaveGetWhatEachGetsAlone() throws Exception {
        List<Callable<Client.Answer>> calls =
                IntStream.range(0, 200).mapToObj(ApiTest::call).toList();
        List<Future<Client.Answer>> answers;
        try (ExecutorService clients = Executors.newFixedThreadPool(16)) {
            answers = clients.invokeAll(calls);
        }
        for (int i = 0; i < calls.size(); i++) {
            Client.Answer answer = answers.get(i).get();
            if (leaves(i)) {
                continue;
            }
            Generation expected = alone.chat(
                    List.of(Message.user(question(i))),
                    GenerationOptions.builder()
                            .temperature(i % 3)
                            .seed(i)
                            .maxTokens(4 + i % 13)
                            .logProbabilities(2)
                            .build());
            List<JsonObject> choices = i % 2 == 0
                    ? answer.events().stream()
                            .map(event -> event.objects("choices").getFirst())
                            .toList()
                    : List.of(answer.choice());
            String part = i % 2 == 0 ? "delta" : "message";
            assertThat(choices.stream()
                            .map(choice -> choice.object(part).string("content", ""))
                            .collect(Collectors.joining()))
                    .isEqualTo(expected.text());
            assertThat(choices.stream()
                            .filter(choice -> choice.has("logprobs"))
                            .flatMap(choice -> choice.object("logprobs").objects("content").stream())
                            .map(ApiTest::exactly))
                    .containsExactlyElementsOf(expected.logProbabilities().stream()
                            .map(ApiTest::exactly)
                            .toList());
        }
        client.awaitLoad(0, 0);
    }

    private static boolean leaves(int request) {
        return request % 7 == 3;
    }

    private static String question(int request) {
        return ("topic " + request % 4 + ". ").repeat(request % 17) + request;
    }

    private static Callable<Client.Answer> call(int i) {
        String request =
                ("{'messages': [{'role': 'user', 'content': '%s'}], 'temperature': %s, 'seed': %s, 'max_tokens': %s,"
                                + " 'logprobs': true, 'top_logprobs': 2, 'stream': %s, 'ignore_eos': %s, 'user': 'u'}")
                        .formatted(question(i), i % 3, i, leaves(i) ? 800 : 4 + i % 13, i % 2 == 0, leaves(i));
        return () -> {
            try (Socket socket = client.begin(CHAT, request)) {
                if (leaves(i)) {
                    var _ = socket.getInputStream().readNBytes(i % 2 == 0 ? 1500 : 0);
                    return null;
                }
                return Client.read(socket);
            }
        };
    }

    private static String exactly(JsonObject token) {
        List<JsonObject> others = token.has("top_logprobs") ? token.objects("top_logprobs") : List.of();
        return token.longs("bytes")
                + Double.toHexString(token.number("logprob"))
                + others.stream().map(ApiTest::exactly).toList();
    }

    private static String exactly(ScoredToken token) {
        return IntStream.range(0, token.bytes().length)
                        .mapToObj(i -> token.bytes()[i] & 255)
                        .toList()
                + Double.toHexString(token.logProbability())
                + token.alternatives().stream().map(ApiTest::exactly).toList();
    }

    @Test
    void aNameReachesTheModel() {
        String request = "{'messages': [{'role': 'user', %s}], 'max_tokens': 3, 'seed': 1, 'logprobs': true}";
        assertThat(client.post(CHAT, request.formatted("'name': 'Ann', 'content': 'hello'"))
                        .choice()
                        .asMap())
                .isEqualTo(client.post(CHAT, request.formatted("'content': 'Ann: hello'"))
                        .choice()
                        .asMap());
    }

    @Test
    void aStrictToolLeavesTextAloneAndNeedsASchemaThatCanBeEnforced() {
        String request = "{" + HELLO
                + ", 'max_tokens': 20, 'seed': 1, 'tools': [{'function': {'name': 'f', 'parameters': %s, 'strict': %b}}]}";
        assertThat(client.post(CHAT, request.formatted("{}", true)).choice().asMap())
                .isEqualTo(client.post(CHAT, request.formatted("{}", false))
                        .choice()
                        .asMap());
        client.post(CHAT, request.formatted("{'not': {}}", true)).error(400, "The parameters of the tool f");
    }

    @Test
    void tokenIdsToEmbedAreRefusedWithLangChainsWayOut() {
        client.post(EMBEDDINGS, "{'input': [[1, 2]]}").error(400, "check_embedding_ctx_length=False");
    }

    @Test
    void bothEncodingsGiveTheEmbeddersBits() {
        float[] expected = embedder.embed("café").vector();
        JsonObject floats = client.post(EMBEDDINGS, "{'input': ['hello', 'café']}")
                .json()
                .objects("data")
                .get(1);
        assertThat(floats.integer("index")).isEqualTo(1);
        assertThat(floats.list("embedding"))
                .isEqualTo(IntStream.range(0, expected.length)
                        .mapToObj(i -> (double) expected[i])
                        .toList());
        JsonObject packed = client.post(EMBEDDINGS, "{'input': 'café', 'encoding_format': 'base64'}")
                .json();
        ByteBuffer bytes = ByteBuffer.wrap(
                Base64.getDecoder().decode(packed.objects("data").getFirst().string("embedding")));
        assertThat(bytes.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer()).isEqualTo(FloatBuffer.wrap(expected));
        assertThat(packed.object("usage").integer("total_tokens"))
                .isEqualTo(embedder.embed("café").tokens());
    }

    @Test
    void aLongInputIsEmbeddedWholeUnlessCuttingIsAskedForAndALongPromptIsRefused() {
        String input = "'input': ['a', '" + "a ".repeat(2000) + "']";
        JsonObject whole = client.post(EMBEDDINGS, "{" + input + "}").json();
        assertThat(whole.object("usage").integer("total_tokens")).isEqualTo(3 + 2002);
        assertThat(whole.objects("data").getLast().list("embedding").getFirst())
                .isEqualTo((double) embedder.embed("a ".repeat(2000)).vector()[0]);
        assertThat(client.post(EMBEDDINGS, "{" + input + ", 'truncate': true}")
                        .json()
                        .objects("data"))
                .extracting(entry -> entry.bool("truncated"))
                .containsExactly(false, true);
        JsonObject error = client.post(COMPLETIONS, "{'stream': true, 'prompt': '" + "x".repeat(2000) + "'}")
                .error(400, "2000");
        assertThat(error.string("code")).isEqualTo("context_length_exceeded");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            chat/completions | 'n': 2                                   | n
            chat/completions | 'logit_bias': {'1': 5}                   | logit_bias
            chat/completions | 'modalities': ['audio']                  | modalities
            chat/completions | 'mirostat': 2                            | mirostat
            chat/completions | 'temperature': 'hot'                     | temperature
            chat/completions | 'temperature': NaN                       | temperature
            chat/completions | 'min_p': 2                               | min_p
            chat/completions | 'seed': 1.5                              | seed
            chat/completions | 'max_tokens': 0                          | max_tokens
            chat/completions | 'top_logprobs': 2                        | top_logprobs
            chat/completions | 'tool_choice': 'any'                     | tool_choice
            chat/completions | 'tools': [{'type': 'custom'}]            | tools[0].type
            chat/completions | 'response_format': {'type': 'json_schema', 'json_schema': {'schema': {'type': 7}}} | response_format.json_schema.schema
            chat/completions | 'messages': []                           | messages
            chat/completions | 'messages': [{'role': 'bot'}]            | messages[0].role
            chat/completions | 'messages': [{'role': 'user', 'content': 'a', 'name': 7}] | messages[0].name
            chat/completions | 'messages': [{'role': 'user', 'content': [{'type': 'image_url'}]}] | messages[0].content[0].type
            completions      | 'prompt': ['a', 7]                       | prompt
            completions      | 'prompt': [1.5]                          | prompt
            completions      | 'prompt': 'a', 'max_tokens': 0           | max_tokens
            completions      | 'prompt': 'a', 'suffix': 'b'             | suffix
            embeddings       | 'input': [[1, 2]]                        | input
            embeddings       | 'input': []                              | input
            embeddings       | 'input': 'a', 'dimensions': 999          | dimensions
            embeddings       | 'input': 'a', 'input_type': 'title'      | input_type
            """)
    void aParameterThatCannotBeHonouredIsNamed(String path, String fields, String name) {
        String request = "{" + (path.startsWith("chat") ? HELLO + ", " : "") + fields + "}";
        assertThat(client.post("/v1/" + path, request).error(400, name).string("param"))
                .isEqualTo(name);
    }

    @Test
    void neutralValuesAndNullsChangeNothing() {
        String request = "{" + HELLO + ", 'seed': 1, 'max_tokens': 8";
        String neutral =
                ", 'n': 1.0, 'logit_bias': {}, 'stop': null, 'tools': [], 'audio': null, 'user': 'u', 'top_k': -1,"
                        + " 'presence_penalty': 0, 'modalities': ['text'], 'response_format': {'type': 'text'}, 'model': './llama'}";
        assertThat(content(client.post(CHAT, request + neutral))).isEqualTo(content(client.post(CHAT, request + "}")));
    }

    @ParameterizedTest
    @CsvSource({
        "UTF-8, true,",
        "UTF-16LE, true,",
        "UTF-8, true, ISO-8859-1",
        "windows-1252, false, Windows-1252",
        "UTF-16BE, false, utf-16be"
    })
    void aBodyInAnotherEncodingGivesTheSameAnswer(String charset, boolean marked, String declared) {
        String request = "{\"input\":\r\n\"café\"}";
        Client sender =
                client.with("Content-Type: application/json" + (declared == null ? "" : "; charset=" + declared));
        byte[] body = ((marked ? "\ufeff" : "") + request).getBytes(Charset.forName(charset));
        assertThat(Client.read(sender.begin(EMBEDDINGS, body)).json().asMap())
                .isEqualTo(client.post(EMBEDDINGS, request).json().asMap());
    }

    @Test
    void everyOtherRefusalHasOpenAisShapeToo() {
        client.get("/v2/chat").error(404, CHAT);
        client.get("/v1/models/other").error(404, "tiny/llama and bert");
        client.post(CHAT, "{'model': 'bert', " + HELLO + "}").error(404, "tiny/llama");
        client.get(CHAT).error(405, "POST");
        assertThat(client.post("/health", "{}").head()).contains(" 405 ", "Allow: GET, HEAD");
        client.post(CHAT, "{'messages': ").error(400, "not valid JSON");
        client.post(CHAT, "").error(400, "empty");
        client.post(CHAT, "[]").error(400, "must be a JSON object");
        client.post(CHAT, "[".repeat(100_000)).error(400, "limit");
        Client.read(client.begin(CHAT, "\"café\"".getBytes(StandardCharsets.ISO_8859_1)))
                .error(400, "not valid UTF-8");
        client.with("Content-Type: application/json; charset=nonesuch")
                .post(CHAT, "{}")
                .error(415, "nonesuch");
        client.with("Content-Encoding: gzip").post(CHAT, "{}").error(415, "gzip");
        client.with("X-Long: " + "a".repeat(9000)).get("/health").error(431, "Too Large");
        client.get("/%zz").error(400, "Bad");
    }

    @Test
    void aBodyPastTheLimitIsRefusedWhetherOrNotItsLengthIsDeclared() {
        String padded = "{'input': 'a'}" + " ".repeat(TinyServer.BODY_BYTES - 14);
        assertThat(client.post(EMBEDDINGS, padded).status()).isEqualTo(200);
        client.post(EMBEDDINGS, padded + " ").error(413, "--max-body");
        client.post(EMBEDDINGS, padded.repeat(12)).error(413, "--max-body");
        String chunks = ("100000\r\n" + padded + "\r\n").repeat(12) + "0\r\n\r\n";
        String head =
                "POST /v1/embeddings HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n";
        Client.read(client.open(head, chunks.getBytes(StandardCharsets.UTF_8))).error(413, "--max-body");
    }

    @Test
    void modelsAreListedAndFoundByANameWithASlash() {
        assertThat(client.get("/v1/models").json().objects("data"))
                .extracting(entry -> entry.string("id"))
                .containsExactly("tiny/llama", "bert");
        assertThat(client.get("/v1/models/tiny/llama").json().string("id")).isEqualTo("tiny/llama");
        assertThat(client.get("/v1/models/tiny%2Fllama").json().string("id")).isEqualTo("tiny/llama");
    }

    @Test
    void withoutAKeyAWebPageIsRefused() {
        client.with("Origin: http://page.example").post(CHAT, "{" + HELLO + "}").error(403, "Origin");
        new Client(client.port(), "Host: page.example\r\n").get("/v1/models").error(403, "Host");
        assertThat(new Client(client.port(), "Host: [::1]:80\r\n")
                        .get("/v1/models")
                        .status())
                .isEqualTo(200);
    }

    @Test
    void withAKeyOnlyHealthIsOpenAndMetricsHoldNothingThatAClientWrote() {
        try (TinyServer keyed = new TinyServer(model, null, "s3cret")) {
            Client stranger = Client.of(keyed.url(), "");
            assertThat(stranger.get("/health").json().asMap()).isEqualTo(Map.of("status", "ok"));
            stranger.get("/metrics").error(401, "Bearer");
            stranger.with("Authorization: Bearer s3cre").post(CHAT, "{}").error(401, "wrong");
            keyed.client.post(EMBEDDINGS, "{'input': 'a'}").error(404, "--embedding-model");
            keyed.client.get("/nonesuch").error(404, "path");
            var _ = keyed.client
                    .post(COMPLETIONS, "{'prompt': 'xyz', 'max_tokens': 5, 'ignore_eos': true}")
                    .json();
            keyed.client.awaitMetrics(
                    "isomer_requests_total{route=\"other\",status=\"404\"} 1",
                    "isomer_request_duration_seconds_bucket{route=\"/v1/completions\",le=\"+Inf\"} 1",
                    "isomer_prompt_tokens_total 3",
                    "isomer_generated_tokens_total 5");
            assertThat(keyed.client.get("/metrics").body()).doesNotContain("nonesuch", "s3cre");
        }
    }

    @Test
    void theOfficialClientChatsStreamsGetsJsonCallsAToolAndEmbeds() throws Exception {
        assumeFalse(
                System.getenv().getOrDefault("ISOMER_PYTHON", "").isEmpty(),
                "ISOMER_PYTHON does not name a Python that has openai");
        Path log = folder.resolve("python.log");
        assumeTrue(
                python(log, "-c", "from importlib.util import find_spec; assert find_spec('openai')") == 0,
                "ISOMER_PYTHON lacks the package openai");
        Path script = folder.resolve("official_client.py");
        try (InputStream source = ApiTest.class.getResourceAsStream("official_client.py");
                TinyServer keyed = new TinyServer(model, embedder, "s3cret")) {
            Files.copy(source, script);
            int status = python(log, script.toString(), keyed.url(), "s3cret");
            assertThat(status).as(Files.readString(log)).isZero();
            assertThat(Files.readString(log)).contains("chat:", "schema:", "tool: report", "embeddings: 2");
        }
    }

    private static int python(Path log, String... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(System.getenv("ISOMER_PYTHON")));
        command.addAll(List.of(arguments));
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment().put("no_proxy", "127.0.0.1");
        Process process = builder.start();
        try {
            assertThat(process.waitFor(3, TimeUnit.MINUTES)).isTrue();
            return process.exitValue();
        } finally {
            process.destroyForcibly();
        }
    }
}
