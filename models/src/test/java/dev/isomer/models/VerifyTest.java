package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Target;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class VerifyTest {
    private static final List<Message> CHAT = List.of(Message.user("Why?"));

    @TempDir
    static Path tiny;

    private static TextModel model;

    @TempDir
    Path folder;

    @BeforeAll
    static void load() {
        model = TextModel.builder().batch(16).contextLength(100).load(TinyModel.write(tiny));
    }

    @AfterAll
    static void close() {
        model.close();
    }

    private static GenerationOptions.Builder sampled() {
        return GenerationOptions.builder().temperature(1.2).topP(0.95).seed(5).maxTokens(40);
    }

    private static RecordedAnswer withIds(Generation answer, int[] ids) {
        return RecordedAnswer.of(answer.promptIds(), ids, answer.text(), answer.finishReason());
    }

    private static void assertDiffers(Verification found, int index, String words) {
        assertThat(found.verified()).isFalse();
        assertThat(found.answer()).isEmpty();
        assertThat(found.firstDifference()).hasValue(index);
        assertThat(found.toString()).contains(words);
    }

    @Test
    void trueAnswersPassOnAnotherTargetWithOtherThreadsAndSteps() {
        String middle = model.chat(CHAT, sampled().build())
                .text()
                .replaceAll("[^!-~]", "")
                .substring(3, 4);
        List<GenerationOptions> ways = Stream.of(
                        GenerationOptions.builder().maxTokens(1),
                        GenerationOptions.builder().ignoreEndTokens(true),
                        sampled().repetitionPenalty(1.3).presencePenalty(0.5).frequencyPenalty(0.5),
                        sampled().stopStrings(List.of(middle)),
                        sampled().responseFormat(ResponseFormat.jsonSchema("{\"enum\": [\"north\", \"south\"]}")))
                .map(GenerationOptions.Builder::build)
                .toList();
        List<Generation> answers =
                ways.stream().map(way -> model.chat(CHAT, way)).toList();
        assertThat(answers)
                .extracting(Generation::finishReason)
                .contains(
                        FinishReason.MAX_TOKENS,
                        FinishReason.CONTEXT_FULL,
                        FinishReason.STOP_STRING,
                        FinishReason.END_TOKEN);
        try (Schedule.Dedicated three = Schedule.dedicated(3);
                Context bytecode = Context.builder()
                        .target(Target.named("jvm-scalar"))
                        .schedule(three)
                        .build();
                TextModel other =
                        TextModel.builder().context(bytecode).contextLength(100).load(tiny)) {
            for (int i = 0; i < ways.size(); i++) {
                Verification found = other.verifyChat(RecordedAnswer.of(answers.get(i)), ways.get(i));
                assertThat(found.verified()).as(found.toString()).isTrue();
                assertThat(found.firstDifference()).isEmpty();
            }
        }
    }

    @Test
    void anyOneChangedTokenIsNamed() {
        GenerationOptions options = sampled().ignoreEndTokens(true).build();
        Generation answer = model.chat(CHAT, options);
        for (int i = 0; i < 40; i++) {
            int[] ids = answer.ids();
            ids[i] ^= 1;
            assertDiffers(model.verifyChat(withIds(answer, ids), options), i, "the model gives " + answer.ids()[i]);
        }
    }

    @Test
    void anAnswerThatWasCutExtendedOrEditedFails() {
        GenerationOptions options = sampled().ignoreEndTokens(true).build();
        Generation answer = model.complete("Why", options);
        Generation cut = model.complete("Why", options.toBuilder().maxTokens(39).build());
        Generation extended =
                model.complete("Why", options.toBuilder().maxTokens(41).build());
        assertDiffers(model.verifyCompletion(RecordedAnswer.of(cut), options), 39, "goes on");
        assertDiffers(model.verifyCompletion(RecordedAnswer.of(extended), options), 40, "ends after 40");
        int[] pastTheContext = Arrays.copyOf(answer.ids(), 5000);
        assertDiffers(model.verifyCompletion(withIds(answer, pastTheContext), options), 40, "has 5000");
        RecordedAnswer edited =
                RecordedAnswer.of(answer.promptIds(), answer.ids(), answer.text() + "!", answer.finishReason());
        assertDiffers(model.verifyCompletion(edited, options), 40, "text");
        RecordedAnswer ended =
                RecordedAnswer.of(answer.promptIds(), answer.ids(), answer.text(), FinishReason.END_TOKEN);
        assertDiffers(model.verifyCompletion(ended, options), 40, "finish reason");
        GenerationOptions reseeded = options.toBuilder().seed(6).build();
        assertThat(model.verifyCompletion(RecordedAnswer.of(answer), reseeded).verified())
                .isFalse();
    }

    @Test
    void thoughtsAndToolCallsAreCheckedToo() {
        GenerationOptions options = GenerationOptions.builder()
                .tools(List.of(Tool.of("weather", "", "{}")))
                .reasoningBudget(1)
                .build();
        try (TextModel scripted = TextModel.load(ScriptedModel.write(folder))) {
            Generation answer = scripted.chat(CHAT, options);
            RecordedAnswer recorded = RecordedAnswer.of(answer);
            int count = answer.ids().length;
            assertThat(scripted.verifyChat(recorded, options)
                            .answer()
                            .orElseThrow()
                            .toolCalls())
                    .hasSize(1);
            assertDiffers(scripted.verifyChat(recorded.withReasoning("Let us"), options), count, "reasoning");
            ToolCall other = ToolCall.of(answer.toolCalls().getFirst().id(), "weather", "{\"city\": \"Rome\"}");
            assertDiffers(scripted.verifyChat(recorded.withToolCalls(List.of(other)), options), count, "tool calls");
            assertDiffers(
                    scripted.verifyChat(
                            recorded, options.toBuilder().reasoningBudget(2).build()),
                    2,
                    "Token 2");
        }
    }

    /** The prompt's first page comes from the prefix cache, and the answer passes the end of LongRoPE's short factors. */
    @ParameterizedTest
    @ValueSource(strings = {"qwen3_5_text", "phi3-longrope-long"})
    void aHybridsAndALongRopesAnswersPass(String name) {
        GenerationOptions options =
                sampled().ignoreEndTokens(true).logProbabilities(0).build();
        try (TextModel seeded = TextModel.load(SeededModel.write(name, folder))) {
            Generation answer = seeded.complete(new int[110], options, _ -> {});
            Generation again = seeded.verifyCompletion(RecordedAnswer.of(answer), options)
                    .answer()
                    .orElseThrow();
            assertThat(again.cachedTokens()).isEqualTo(64);
            assertThat(again.logProbabilities())
                    .hasToString(answer.logProbabilities().toString());
        }
    }

    @Test
    void aRecordThatNoModelCouldGiveIsRefused() {
        Generation answer = model.chat(CHAT, sampled().build());
        assertThatThrownBy(() -> withIds(answer, new int[0])).hasMessageContaining("no ids");
        assertThatThrownBy(() -> model.verifyChat(
                        withIds(answer, new int[] {1, 272}), sampled().build()))
                .hasMessageContaining("The recorded answer holds the token id 272");
        assertThat(model.activity().running()).isZero();
    }
}
