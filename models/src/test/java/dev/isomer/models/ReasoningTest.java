package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReasoningTest {
    private static final List<Message> CHAT = List.of(Message.user("hello"));
    private static TextModel model;

    @BeforeAll
    static void load(@TempDir Path folder) {
        model = TextModel.load(ScriptedModel.write(folder));
    }

    @AfterAll
    static void close() {
        model.close();
    }

    private static GenerationOptions.Builder options() {
        return GenerationOptions.builder().tools(List.of(Tool.of("weather", "", "{}")));
    }

    @Test
    void thoughtsTextAndCallsAreStreamedInOrderAndCanBeSentBack() {
        List<String> heard = new ArrayList<>();
        GenerationOptions options = options()
                .reasoningListener(piece -> heard.add("thought " + piece))
                .toolCallListener(piece -> heard.add(piece.toString()))
                .build();
        Generation answer = model.chat(CHAT, options.toBuilder().build(), piece -> heard.add("text " + piece));
        assertThat(heard)
                .containsExactly(
                        "thought Let me",
                        "thought  see.",
                        "text One",
                        "text  moment",
                        "weather#0 {\"city\": ",
                        "weather#0 \"Os",
                        "weather#0 lo\"",
                        "weather#0 }");
        assertThat(answer.reasoning()).isEqualTo(ScriptedModel.THOUGHTS);
        assertThat(answer.reasoningTokens()).isEqualTo(2);
        assertThat(answer.text()).isEqualTo(ScriptedModel.TEXT);
        assertThat(answer.finishReason()).isEqualTo(FinishReason.TOOL_CALLS);
        assertThat(model.reasons()).isTrue();
        assertThat(model.countTokens(List.of(answer.toMessage())))
                .isEqualTo(model.countTokens(List.of(answer.toMessage().withReasoning(""))) + 4);
    }

    @Test
    void aBudgetOrTheSwitchEndsTheThoughtsAndTheAnswerFollows() {
        Generation brief = model.chat(CHAT, options().reasoningBudget(1).build());
        assertThat(List.of(brief.reasoning(), brief.text())).containsExactly("Let me", ScriptedModel.TEXT);
        Generation off = model.chat(CHAT, options().reasoning(false).build());
        assertThat(List.of(off.reasoning(), off.text())).containsExactly("", ScriptedModel.TEXT);
    }

    @Test
    void aCompletionHasNoThoughts() {
        Generation raw =
                model.complete("hello", GenerationOptions.builder().maxTokens(4).build());
        assertThat(List.of(raw.reasoning(), raw.text())).containsExactly("", "<think>Let me see.</think>");
    }

    @Test
    void badSettingsAreRefusedWhereTheyAreSet() {
        assertThatThrownBy(() -> options().reasoningBudget(-1)).hasMessageContaining("at least 0");
        assertThatThrownBy(() -> options().reasoningEffort("huge")).hasMessageContaining("low, medium, high");
        assertThatThrownBy(() -> options().templateVariables("[]")).hasMessageContaining("The template's variables");
        assertThatThrownBy(() -> Message.user("a").withReasoning("b")).hasMessageContaining("Only an assistant's");
    }
}
