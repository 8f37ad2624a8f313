package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.text.tokenizer.TinyTokenizer;
import dev.isomer.text.tokenizer.TokenizerJson;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class TextModelTest {
    private static final int START = TinyTokenizer.IM_START;
    private static final int END = TinyTokenizer.IM_END;
    private static final GenerationOptions ONE = tokens(1).build();

    @AutoClose
    private static final Context context = Context.create();

    @TempDir
    Path folder;

    @BeforeEach
    void writeModel() {
        TinyModel.write(folder);
    }

    private TextModel load() {
        return TextModel.builder().context(context).load(folder);
    }

    private static GenerationOptions.Builder tokens(int count) {
        return GenerationOptions.builder().maxTokens(count).ignoreEndTokens(true);
    }

    private int[] chatIds() {
        try (TextModel model = load()) {
            return model.chat(List.of(Message.user("x")), ONE).promptIds();
        }
    }

    private static void assertRefused(ThrowingCallable call, Reason reason, String... words) {
        assertThatThrownBy(call)
                .hasMessageContainingAll(words)
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(reason));
    }

    @Test
    void aConversationGoesThroughTheTemplate() {
        try (TextModel model = load()) {
            List<Message> turns = List.of(Message.system("1"), Message.assistant("2"), Message.user("3"));
            assertThat(model.chat(turns, ONE).promptIds())
                    .containsExactly(START, 's', '1', END, START, 'a', '2', END, START, 'u', '3', END, START);
            assertRefused(() -> model.chat(List.of(), ONE), Reason.INVALID_INPUT, "at least one message");
        }
    }

    @Test
    void aNamedListGivesItsDefaultAndATemplateFileWinsOverIt() {
        TinyModel.put(folder, "tokenizer_config.json", """
                {"bos_token": {"content": "<|im_start|>"}, "pad_token": null, "chat_template": [
                 {"name": "tool_use", "template": "t"},
                 {"name": "default", "template": "d{{ bos_token }}{{ 'n' if tools is none }}"}]}""");
        assertThat(chatIds()).containsExactly('d', START, 'n');
        TinyModel.put(folder, "chat_template.jinja", "f{{ messages[0].content }}\r\n");
        assertThat(chatIds()).containsExactly('f', 'x');
    }

    @Test
    void aChatHasOnlyTheStartTokensThatItsTemplateWrites() {
        TinyTokenizer.writeWithStartToken(folder);
        assertThat(chatIds()).containsExactly(START, 'u', 'x', END, START);
        TinyModel.put(folder, "chat_template.jinja", "y");
        assertThat(chatIds()).containsExactly('y');
        TinyModel.put(folder, "chat_template.jinja", " <|im_start|>y");
        assertThat(chatIds()).containsExactly(' ', START, 'y');
    }

    @Test
    void aRawTextHasTheStartTokenThatTheSettingsAskFor() {
        TinyModel.put(folder, "tokenizer_config.json", "{\"add_bos_token\": true, \"bos_token\": \"<|im_start|>\"}");
        try (TextModel model = load()) {
            assertThat(model.complete("z", ONE).promptIds()).containsExactly(START, 'z');
            assertThat(model.complete("", ONE).promptIds()).containsExactly(START);
            assertThat(model.complete(new int[] {7}, ONE, _ -> {}).promptIds()).containsExactly(7);
        }
    }

    @Test
    void aMissingOrBrokenTemplateRefusesOnlyAChat() {
        TinyModel.put(folder, "tokenizer_config.json", "{}");
        assertRefused(this::chatIds, Reason.UNSUPPORTED, "has no chat template", "--raw");
        TinyModel.put(folder, "chat_template.jinja", "{% if %}");
        assertRefused(this::chatIds, Reason.INVALID_INPUT, "chat_template.jinja, line 1");
        try (TextModel model = load()) {
            assertThat(model.complete("x", ONE).ids()).hasSize(1);
        }
    }

    @Test
    void anEndTokenNamedInAnyOfThreeFilesEndsTheAnswer() {
        GenerationOptions.Builder varied =
                GenerationOptions.builder().maxTokens(8).temperature(5);
        int[] free;
        try (TextModel model = load()) {
            free = model.complete("x", varied.ignoreEndTokens(true).build()).ids();
        }
        TokenizerPipeline tokenizer = TokenizerJson.read(folder.resolve("tokenizer.json"));
        String spelled =
                tokenizer.token(free[2]).chars().mapToObj("\\u%04x"::formatted).collect(Collectors.joining());
        Map.of(
                        "config.json", TinyModel.CONFIG.replace("}", ", \"eos_token_id\": " + free[2] + "}"),
                        "generation_config.json", "{\"eos_token_id\": [999, " + free[2] + "]}",
                        "tokenizer_config.json", "{\"eos_token\": {\"content\": \"" + spelled + "\"}}")
                .forEach((name, text) -> {
                    TinyModel.put(TinyModel.write(folder), "generation_config.json", "{}");
                    TinyModel.put(folder, name, text);
                    try (TextModel model = load()) {
                        Generation ended = model.complete(
                                "x", varied.ignoreEndTokens(false).build());
                        assertThat(ended.finishReason()).as(name).isEqualTo(FinishReason.END_TOKEN);
                        assertThat(ended.ids()).containsExactly(free[0], free[1], free[2]);
                        assertThat(ended.text()).isEqualTo(tokenizer.decode(Arrays.copyOf(free, 2)));
                        assertThat(model.complete(
                                                "x",
                                                varied.ignoreEndTokens(true).build())
                                        .ids())
                                .isEqualTo(free);
                    }
                });
    }

    @Test
    void streamedPiecesAreWholeCharactersAndASeedRepeatsThem() {
        try (TextModel model = load()) {
            List<String> pieces = new ArrayList<>();
            Generation answer =
                    model.complete("x", tokens(400).temperature(5).seed(1).build(), pieces::add);
            String whole = TokenizerJson.read(folder.resolve("tokenizer.json")).decode(answer.ids());
            assertThat(whole.codePoints()).as("characters of several tokens").anyMatch(c -> c > 0xFF && c != 0xFFFD);
            assertThat(String.join("", pieces)).isEqualTo(answer.text()).isEqualTo(whole);
            assertThat(pieces).doesNotContain("");
            assertThat(answer.finishReason()).isEqualTo(FinishReason.MAX_TOKENS);
            assertThat(model.complete("x", tokens(400).temperature(5).seed(1).build())
                            .ids())
                    .isEqualTo(answer.ids());
            assertThat(model.complete("x", tokens(400).temperature(5).seed(2).build())
                            .ids())
                    .isNotEqualTo(answer.ids());
        }
    }

    @Test
    void aStopStringThatSpansTokensEndsTheAnswerAndIsNeverStreamed() {
        try (TextModel model = load()) {
            GenerationOptions.Builder varied = tokens(200).temperature(5).seed(1);
            List<String> pieces = new ArrayList<>();
            String whole = model.complete("x", varied.build(), pieces::add).text();
            String stop = String.join("", pieces.subList(20, 24));
            pieces.clear();
            Generation cut =
                    model.complete("x", varied.stopStrings(List.of(stop)).build(), pieces::add);
            assertThat(cut.finishReason()).isEqualTo(FinishReason.STOP_STRING);
            assertThat(String.join("", pieces))
                    .isEqualTo(cut.text())
                    .isEqualTo(whole.substring(0, whole.indexOf(stop)));

            String unfinished = whole.substring(whole.offsetByCodePoints(whole.length(), -5)) + "more";
            assertThat(model.complete(
                                    "x", varied.stopStrings(List.of(unfinished)).build())
                            .text())
                    .isEqualTo(whole);
        }
    }

    @Test
    void logProbabilitiesAreThoseOfTheModelsOwnLogits() {
        List<Double> expected = new ArrayList<>();
        GenerationOptions options = tokens(5)
                .temperature(3)
                .repetitionPenalty(2)
                .logProbabilities(3)
                .logitsListener((token, logits) -> expected.add(logits.get(token)
                        - Math.log(IntStream.range(0, logits.limit())
                                .mapToDouble(i -> Math.exp(logits.get(i)))
                                .sum())))
                .build();
        try (TextModel model = load()) {
            Generation answer = model.complete("x", options);
            assertThat(answer.logProbabilities()).hasSize(5);
            for (int i = 0; i < 5; i++) {
                ScoredToken token = answer.logProbabilities().get(i);
                assertThat(token.id()).isEqualTo(answer.ids()[i]);
                assertThat(token.logProbability()).isCloseTo(expected.get(i), within(1e-12));
                assertThat(token.alternatives())
                        .hasSize(3)
                        .isSortedAccordingTo(Comparator.comparingDouble(ScoredToken::logProbability)
                                .reversed());
            }
            Generation greedy = model.complete("x", ONE);
            ScoredToken likeliest =
                    answer.logProbabilities().getFirst().alternatives().getFirst();
            assertThat(likeliest.id()).isEqualTo(greedy.ids()[0]);
            assertThat(likeliest.text()).isEqualTo(greedy.text());
            assertThat(greedy.logProbabilities()).isEmpty();
        }
    }

    @Test
    void aConditionCancelsTheCallAtItsNextStep() {
        List<Integer> seen = new ArrayList<>();
        GenerationOptions options = tokens(99)
                .logitsListener((token, _) -> seen.add(token))
                .cancelWhen(() -> seen.size() == 3)
                .build();
        try (TextModel model = load()) {
            assertRefused(() -> model.complete("x", options), Reason.CANCELLED, "cancelled");
            assertThat(seen).hasSize(3);
        }
    }

    @Test
    void theContextBoundsThePromptAndTheAnswerTogether() {
        try (TextModel model =
                TextModel.builder().context(context).contextLength(10).load(folder)) {
            Generation cut = model.complete("x".repeat(7), tokens(99).build());
            assertThat(cut.ids()).hasSize(3);
            assertThat(cut.finishReason()).isEqualTo(FinishReason.CONTEXT_FULL);
            assertRefused(() -> model.complete("x".repeat(10), ONE), Reason.TOO_LONG, "has 10 tokens", "holds 10");
            assertRefused(() -> model.complete("x".repeat(25), ONE), Reason.TOO_LONG, "has 25 tokens", "holds 10");
            assertRefused(() -> model.complete("", ONE), Reason.INVALID_INPUT, "empty");
            assertRefused(() -> model.complete(new int[] {272}, ONE, _ -> {}), Reason.INVALID_INPUT, "id 272");
        }
    }

    @Test
    void concurrentCallersGetWhatEachWouldGetAlone() throws Exception {
        try (TextModel model = TextModel.builder().context(context).batch(50).load(folder);
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Map<Integer, Future<String>> together = new HashMap<>();
            for (int length : List.of(1, 30, 64, 200, 500, 900)) {
                together.put(length, threads.submit(() -> SameBitsTest.digest(model, length, 40)));
            }
            for (var caller : together.entrySet()) {
                assertThat(caller.getValue().get()).isEqualTo(SameBitsTest.digest(model, caller.getKey(), 40));
            }
        }
    }

    @Test
    void aCallbackHoldsUpNoOtherCallerAndItsExceptionIsRethrown() {
        try (TextModel model = load()) {
            RuntimeException mine = new IllegalStateException();
            int[] alone = model.complete("y", tokens(5).build()).ids();
            assertThatThrownBy(() -> model.chat("x", _ -> {
                        assertThat(CompletableFuture.supplyAsync(() ->
                                                model.complete("y", tokens(5).build()))
                                        .join()
                                        .ids())
                                .isEqualTo(alone);
                        throw mine;
                    }))
                    .isSameAs(mine);
            assertThat(model.complete("y", tokens(5).build()).ids()).isEqualTo(alone);
        }
    }

    @Test
    void anInterruptCancelsTheCall() {
        try (TextModel model = load()) {
            assertRefused(
                    () -> model.complete(
                            "x", tokens(99).build(), _ -> Thread.currentThread().interrupt()),
                    Reason.CANCELLED,
                    "Interrupted");
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void closeCancelsAndAwaitsACallAndLeavesTheBorrowedContextOpen() throws InterruptedException {
        TextModel model = load();
        Thread closer = new Thread(model::close);
        GenerationOptions closing = tokens(99)
                .logitsListener((_, _) -> {
                    assertRefused(model::close, Reason.INVALID_INPUT, "inside one of its own calls");
                    closer.start();
                    while (closer.getState() != Thread.State.WAITING && closer.isAlive()) {
                        Thread.onSpinWait();
                    }
                    assertThat(context.memoryInUse()).isPositive();
                })
                .build();
        assertRefused(() -> model.complete("x", closing), Reason.CANCELLED, "closed during the call");
        closer.join();
        model.close();
        assertThat(context.memoryInUse()).isZero();
        assertRefused(() -> model.chat("x"), Reason.CLOSED, "the model is closed");
        assertThat(chatIds()).isNotEmpty();
    }

    @Test
    void aModelWhoseContextWasClosedSaysSo() {
        Context borrowed = Context.create();
        try (TextModel model = TextModel.builder().context(borrowed).load(folder)) {
            assertRefused(
                    () -> model.complete("x", tokens(99).build(), _ -> borrowed.close()),
                    Reason.CLOSED,
                    "the context is closed");
        }
    }

    @Test
    void aFailedLoadKeepsNoMemory() {
        TinyModel.put(folder, "tokenizer_config.json", "{\"eos_token\": \"</s>\"}");
        assertRefused(this::load, Reason.INVALID_INPUT, "tokenizer_config.json", "eos_token", "</s>");
        assertThat(context.memoryInUse()).isZero();
    }

    @Test
    void aModelInsideAnArchiveGivesTheSameBits() throws IOException {
        try (FileSystem zip = FileSystems.newFileSystem(folder.resolve("model.zip"), Map.of("create", "true"))) {
            Path inside = TinyModel.write(zip.getPath("/"));
            try (TextModel zipped = TextModel.builder().context(context).load(inside);
                    TextModel plain = load()) {
                assertThat(SameBitsTest.digest(zipped, 5, 1)).isEqualTo(SameBitsTest.digest(plain, 5, 1));
            }
        }
    }

    @Test
    void anOverflowOfTheF16CacheNamesTheWayOut() {
        TinyModel.amplify(folder, 1e6f);
        try (TextModel narrow = load();
                TextModel wide = TextModel.builder()
                        .context(context)
                        .cacheType(ElementType.F32)
                        .load(folder)) {
            assertRefused(() -> narrow.complete("abc", ONE), Reason.INVALID_INPUT, "NaN", "--kv f32");
            assertRefused(() -> narrow.score("abc"), Reason.INVALID_INPUT, "NaN", "--kv f32");
            assertThat(wide.complete("abc", ONE).ids()).hasSize(1);
        }
    }

    @Test
    void badOptionsAreRefusedByName() {
        assertRefused(() -> tokens(0), Reason.INVALID_INPUT, "tokens", "0");
        assertRefused(() -> tokens(1).temperature(Double.NaN), Reason.INVALID_INPUT, "temperature");
        assertRefused(() -> TextModel.builder().batch(0), Reason.INVALID_INPUT, "batch");
        assertRefused(() -> TextModel.builder().cacheType(ElementType.BF16), Reason.UNSUPPORTED, "f16 or f32");
        assertRefused(() -> TextModel.builder().revision("v1").load(folder), Reason.INVALID_INPUT, "no revision v1");
        assertRefused(() -> TextModel.builder().contextLength(1025).load(folder), Reason.TOO_LONG, "1025", "1024");
    }

    @Test
    void aToolsResultTakesNoName() {
        assertThatThrownBy(() -> Message.tool("x", "3").withName("f")).hasMessageContaining("takes no name");
    }
}
