package dev.isomer.cli;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.json.Json;
import dev.isomer.formats.json.JsonText;
import dev.isomer.models.ScriptedModel;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ScoreAndVerifyTest {
    @TempDir
    static Path model;

    private static JsonObject record;

    @TempDir
    Path folder;

    @BeforeAll
    static void runOnce() {
        TinyModel.write(model);
        record = run(
                model,
                "--tokens 20 --ignore-eos --temperature 0.9 --seed -9007199254740993 --top-k 50 --top-p 0.9 --min-p 0.01"
                        + " --repetition-penalty 1.2 --kv F32 --logprobs 2 --threads 1");
    }

    private static JsonObject run(Path with, String flags) {
        return Outcome.of(Stream.concat(Stream.of("run", with, "Why?", "--json"), Stream.of(flags.split(" ")))
                        .toArray())
                .json();
    }

    private static Map<String, Object> with(JsonObject json, String key, Object value) {
        Map<String, Object> changed = new LinkedHashMap<>(json.asMap());
        changed.put(key, value);
        return changed;
    }

    private static Outcome verify(Path with, Map<String, ?> json) {
        return Outcome.typing(JsonText.line(json).getBytes(UTF_8), "verify", with, "-", "--json");
    }

    private static Outcome verifySetting(String key, Object value) {
        return verify(model, with(record, "settings", with(record.object("settings"), key, value)));
    }

    private static void assertDiffers(Outcome outcome, int index, String words) {
        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.err()).hasLineCount(1).contains(words);
        JsonObject result = JsonObject.of(Json.parse(outcome.out().getBytes(UTF_8), "the output"), "the output");
        assertThat(result.bool("verified")).isFalse();
        assertThat(result.integer("first_difference")).isEqualTo(index);
    }

    @Test
    void aRecordAsPowerShellSavesItPassesOnAnotherTarget() throws IOException {
        String saved = "\ufeff" + JsonText.line(record.asMap()).replace(",\"ids\"", ",\r\n\"ids\"") + "\r\n";
        Path file = Files.writeString(folder.resolve("answer.json"), saved, UTF_16LE);
        JsonObject result = Outcome.of(
                        "verify", model, file, "--json", "--target", "jvm-scalar", "--threads", 3, "--batch", 7)
                .json();
        assertThat(result.bool("verified")).isTrue();
        assertThat(result.asMap()).containsEntry("first_difference", null);
        assertThat(result.string("digest")).isEqualTo(record.string("digest"));
        assertThat(Outcome.of("verify", model, file).out()).contains("exactly what this model gives");
    }

    @Test
    void theResultShowsThePromptThatWasCheckedAndNotOneThatTheRecordClaims() {
        JsonObject result = verify(model, with(record, "prompt", "How?")).json();
        assertThat(result.string("prompt")).contains("Why?<|im_end|>").doesNotContain("How?");
    }

    @Test
    void everyFlagThatShapesAnAnswerIsRecorded() {
        ScriptedModel.write(folder);
        for (String flags : List.of(
                "--think off",
                "--think high",
                "--think-budget 1",
                "--stop mom",
                "--raw --tokens 4",
                "--context 12",
                "--temperature 2 --tokens 9")) {
            assertThat(verify(folder, run(folder, flags).asMap()).json().bool("verified"))
                    .as(flags)
                    .isTrue();
        }
    }

    @Test
    void aChangeToAnyPartExitsWithOneAndNamesItsPlace() {
        List<Long> ids = new ArrayList<>(record.longs("ids"));
        assertDiffers(verify(model, with(record, "ids", ids.subList(0, 15))), 15, "goes on");
        ids.set(11, ids.get(11) ^ 1);
        assertDiffers(verify(model, with(record, "ids", ids)), 11, "Token 11");
        assertDiffers(verify(model, with(record, "text", "Yes.")), 20, "text");
        assertDiffers(verify(model, with(record, "reasoning", "Hm.")), 20, "reasoning");
        assertDiffers(verify(model, with(record, "finish_reason", "end_token")), 20, "finish reason");
        assertDiffers(verify(model, with(record, "digest", "0".repeat(64))), 20, "digest");
        List<Object> scores = new ArrayList<>(record.list("logprobs"));
        scores.set(3, with(record.objects("logprobs").get(3), "logprob", -0.5));
        assertDiffers(verify(model, with(record, "logprobs", scores)), 20, "log-probabilities");
    }

    @Test
    void aMalformedRecordGetsOneError() {
        Outcome.typing("{\"text\": ".getBytes(UTF_8), "verify", model, "-").isRefusedWith("standard input", "JSON");
        String twoTexts =
                "{\"text\": \"Yes.\", " + JsonText.line(record.asMap()).substring(1);
        Outcome.typing(twoTexts.getBytes(UTF_8), "verify", model, "-").isRefusedWith("Duplicate", "text");
        Outcome.of("verify", model, folder.resolve("none.json")).isRefusedWith("none.json");
        verify(model, with(record, "settings", null)).isRefusedWith("\"settings\" is missing");
        verify(model, with(record, "ids", List.of())).isRefusedWith("\"ids\" is empty");
        verify(model, with(record, "ids", List.of(1L << 32))).isRefusedWith("\"ids\" holds 4294967296");
        verify(model, with(record, "ids", List.of(1, 272))).isRefusedWith("token id 272");
        verify(model, with(record, "prompt_ids", List.of(999))).isRefusedWith("token id 999");
        verify(model, with(record, "finish_reason", "bored")).isRefusedWith("finish_reason");
        verifySetting("temperature", -1).isRefusedWith("standard input has settings", "temperature");
        verifySetting("top_k", "all").isRefusedWith("settings.top_k");
        verifySetting("seed", 1e30).isRefusedWith("settings.seed");
        verifySetting("mirostat", 2).isRefusedWith("settings.mirostat");
        verifySetting("arithmetic", 0).isRefusedWith("settings.arithmetic");
    }

    @Test
    void scoreGivesTheSameBitsHoweverTheTextIsGivenAndComputed() throws IOException {
        Path file = Files.writeString(folder.resolve("text.txt"), "\ufeffone\r\ntwo é", UTF_16LE);
        JsonObject score = Outcome.of("score", model, "--prompt-file", file, "--json", "--logprobs", 3)
                .json();
        int scored = score.list("ids").size() - 1;
        assertThat(score.list("logprobs")).hasSize(scored);
        assertThat(score.list("top")).hasSize(scored);
        assertThat(score.number("perplexity")).isGreaterThan(1);
        JsonObject piped = Outcome.typing(
                        "one\ntwo".getBytes(UTF_8), "score", model, "é", "--json", "--threads", 3, "--batch", 2)
                .json();
        for (String key : List.of("ids", "logprobs", "perplexity", "digest")) {
            assertThat(piped.get(key)).isEqualTo(score.get(key));
        }
        assertThat(Outcome.of("score", model, "one\ntwo è", "--json").json().string("digest"))
                .isNotEqualTo(score.string("digest"));
        assertThat(Outcome.of("score", model, "--prompt-file", file).out())
                .hasLineCount(scored + 1)
                .contains("Perplexity");
    }

    @Test
    void scoreRefusesATextThatItCannotScore() {
        Outcome.of("score", model).isRefusedWith("PROMPT or --prompt-file");
        Outcome.of("score", model, "x").isRefusedWith("one token");
        Outcome.of("score", model, "x".repeat(50), "--context", 20).isRefusedWith("50 tokens", "20");
    }
}
