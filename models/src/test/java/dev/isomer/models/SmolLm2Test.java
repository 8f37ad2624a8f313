package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.runtime.task.Recording;
import dev.isomer.tensor.Context;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A real model against what transformers computed for it in f32. */
class SmolLm2Test {
    private static final String MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

    @ParameterizedTest
    @CsvSource({"F32, 0.001", "F16, 0.1"})
    void idsAndLogitsAgreeWithTransformers(ElementType cache, double tolerance) throws IOException {
        Path file = Path.of(System.getProperty("isomer.root", "."), "../shared/reference/smollm2.jsonl");
        assumeTrue(Files.isRegularFile(file), () -> "the reference is not at " + file);
        List<String> lines = Files.readAllLines(file);
        assertThat(lines).isNotEmpty();
        try (TextModel model = loadOrSkip(TextModel.builder().cacheType(cache))) {
            for (String line : lines) {
                check(
                        model,
                        JsonObject.of(Json.parse(line.getBytes(StandardCharsets.UTF_8), "a line"), "a line"),
                        tolerance);
            }
        }
    }

    @Test
    void aDecodeStepHasAtMost250Tasks() {
        AtomicReference<Recording> last = new AtomicReference<>();
        TraceSink sink = event -> {
            if (event instanceof Recording run) {
                last.set(run);
            }
        };
        try (Context context = Context.builder()
                        .schedule(Schedule.sequential())
                        .sink(sink)
                        .build();
                TextModel model = loadOrSkip(TextModel.builder().context(context))) {
            var _ = model.complete(
                    "Once upon a time", GenerationOptions.builder().maxTokens(2).build());
        }
        assertThat(last.get().executions().stream()
                        .map(Recording.Execution::task)
                        .distinct()
                        .count())
                .isBetween(30L, 250L);
    }

    private static TextModel loadOrSkip(TextModel.Builder builder) {
        try {
            return builder.load(MODEL);
        } catch (IsomerException e) {
            if (e.reason() == Reason.IO || e.getMessage().contains("HF_HUB_OFFLINE")) {
                return abort(MODEL + " cannot be downloaded: " + e.getMessage());
            }
            throw e;
        }
    }

    private static void check(TextModel model, JsonObject expected, double tolerance) {
        List<Long> ids = expected.longs("ids");
        AtomicInteger steps = new AtomicInteger();
        GenerationOptions options = GenerationOptions.builder()
                .maxTokens(ids.size())
                .logitsListener((_, logits) -> {
                    int step = steps.getAndIncrement();
                    List<?> topIds = (List<?>) expected.list("top_ids").get(step);
                    List<?> topLogits = (List<?>) expected.list("top_logits").get(step);
                    for (int i = 0; i < topIds.size(); i++) {
                        assertThat((double) logits.get(((Number) topIds.get(i)).intValue()))
                                .as("step %d after %s", step, expected.string("prompt"))
                                .isCloseTo(((Number) topLogits.get(i)).doubleValue(), within(tolerance));
                    }
                })
                .build();
        String prompt = expected.string("prompt");
        Generation answer = expected.bool("raw")
                ? model.complete(prompt, options)
                : model.chat(List.of(Message.user(prompt)), options);
        assertThat(Arrays.stream(answer.promptIds()).asLongStream()).isEqualTo(expected.longs("prompt_ids"));
        assertThat(Arrays.stream(answer.ids()).asLongStream()).isEqualTo(ids);
        assertThat(steps).hasValue(ids.size());
    }

    @Test
    void aForcedCallFollowsItsSchemaAndTheNextTurnUsesItsResult() {
        Tool weather = Tool.of("weather", "Gives the temperature in a city", """
                {"type": "object", "properties": {"city": {"enum": ["Paris", "Oslo"]}}, "required": ["city"],
                 "additionalProperties": false}""");
        Message question = Message.user("How warm is it in Oslo?");
        GenerationOptions.Builder options = GenerationOptions.builder().tools(List.of(weather));
        try (TextModel model = loadOrSkip(TextModel.builder())) {
            List<ToolCall> calls = model.chat(
                            List.of(question),
                            options.toolChoice(ToolChoice.named("weather")).build())
                    .toolCalls();
            assertThat(calls.toString().replaceAll("\\s", "")).isEqualTo("[weather({\"city\":\"Oslo\"})]");
            List<Message> chat = List.of(
                    question,
                    Message.assistant("", calls),
                    Message.tool(calls.getFirst().id(), "It is 17 degrees in Oslo."));
            assertThat(model.chat(
                                    chat,
                                    options.toolChoice(ToolChoice.auto())
                                            .maxTokens(24)
                                            .build())
                            .text())
                    .contains("17");
        }
    }
}
