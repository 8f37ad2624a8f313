package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.ScriptedModel;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ThinkFlagTest {
    @TempDir
    Path model;

    @Test
    void thoughtsGoToStandardErrorOrToTheirOwnKey() {
        ScriptedModel.write(model);
        int tokens = ScriptedModel.TOKENS_BEFORE_CALL;
        for (Outcome streamed : List.of(
                Outcome.of("run", model, "hi", "--tokens", tokens, "--think", "on"),
                Outcome.typing("hi\n".getBytes(StandardCharsets.UTF_8), "run", model, "--tokens", tokens))) {
            assertThat(streamed.out()).isEqualTo(ScriptedModel.TEXT + System.lineSeparator());
            assertThat(streamed.err()).contains("Thinking: " + ScriptedModel.THOUGHTS);
        }
        JsonObject brief =
                Outcome.of("run", model, "hi", "--json", "--think-budget", 1).json();
        assertThat(brief.string("reasoning")).isEqualTo("Let me");
        JsonObject off =
                Outcome.of("run", model, "hi", "--json", "--think", "off").json();
        assertThat(off.string("reasoning")).isEmpty();
        assertThat(off.string("text")).startsWith(ScriptedModel.TEXT);
    }

    @Test
    void aModelThatDoesNotReasonAnswersAsBeforeWithANotice() {
        TinyModel.write(model);
        Outcome asked = Outcome.of("run", model, "hi", "--tokens", 5, "--think", "on");
        assertThat(asked.out())
                .isEqualTo(Outcome.of("run", model, "hi", "--tokens", 5).out());
        assertThat(asked.err()).contains("no thoughts to turn on");
        Outcome.of("run", model, "hi", "--think", "maybe").isRefusedWith("--think must be on, off");
        Outcome.of("run", model, "hi", "--think", "on", "--raw").isRefusedWith("--think needs the chat template");
    }
}
