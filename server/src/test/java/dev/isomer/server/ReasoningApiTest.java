package dev.isomer.server;

import static dev.isomer.server.Client.CHAT;
import static dev.isomer.server.Client.COMPLETIONS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.ScriptedModel;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReasoningApiTest {
    private static final String HELLO = "{'role': 'user', 'content': 'hello'}";
    private static TextModel model;
    private static TinyServer server;

    @BeforeAll
    static void start(@TempDir Path folder) {
        model = TextModel.load(ScriptedModel.write(folder));
        server = new TinyServer(model, null, null);
    }

    @AfterAll
    static void stop() {
        server.close();
        model.close();
    }

    private static Client.Answer chat(String messages, String more) {
        return server.client.post(
                CHAT, "{'messages': [" + messages + "], 'tools': [{'function': {'name': 'weather'}}]" + more + "}");
    }

    private static String thoughts(String more) {
        JsonObject message = chat(HELLO, ", " + more).choice().object("message");
        assertThat(message.string("content")).isEqualTo(ScriptedModel.TEXT);
        return message.string("reasoning_content", "");
    }

    private static int promptTokens(String messages, String more) {
        return chat(messages, more).json().object("usage").integer("prompt_tokens");
    }

    @Test
    void aStreamHasThoughtsThenTextThenTheArgumentsInPieces() {
        Client.Answer whole = chat(HELLO, "");
        JsonObject message = whole.choice().object("message");
        assertThat(message.string("reasoning_content")).isEqualTo(ScriptedModel.THOUGHTS);
        assertThat(whole.json()
                        .object("usage")
                        .object("completion_tokens_details")
                        .integer("reasoning_tokens"))
                .isEqualTo(2);
        assertThat(chat(HELLO, ", 'stream': true").events())
                .map(event -> event.objects("choices")
                        .getFirst()
                        .object("delta")
                        .asMap()
                        .toString())
                .containsExactly(
                        "{role=assistant, content=}",
                        "{reasoning_content=Let me}",
                        "{reasoning_content= see.}",
                        "{content=One}",
                        "{content= moment}",
                        "{tool_calls=[{id="
                                + message.objects("tool_calls").getFirst().string("id")
                                + ", type=function, function={name=weather, arguments={\"city\": }, index=0}]}",
                        "{tool_calls=[{function={arguments=\"Os}, index=0}]}",
                        "{tool_calls=[{function={arguments=lo\"}, index=0}]}",
                        "{tool_calls=[{function={arguments=}}, index=0}]}",
                        "{}");
    }

    @Test
    void thoughtsAreTurnedOffOrGivenABudget() {
        assertThat(thoughts("'reasoning_effort': 'none'")).isEmpty();
        assertThat(thoughts("'chat_template_kwargs': {'enable_thinking': false}"))
                .isEmpty();
        assertThat(thoughts("'reasoning_budget_tokens': 1")).isEqualTo("Let me");
        assertThat(thoughts("'thinking_budget_tokens': -1")).isEqualTo(ScriptedModel.THOUGHTS);
        chat(HELLO, ", 'reasoning_effort': 'huge'").error(400, "reasoning_effort");
        chat(HELLO, ", 'chat_template_kwargs': {'messages': []}").error(400, "chat_template_kwargs");
    }

    @Test
    void theEffortAndEarlierThoughtsReachThePrompt() {
        assertThat(promptTokens(HELLO, ", 'reasoning_effort': 'low'")).isEqualTo(promptTokens(HELLO, "") + 3);
        String earlier = HELLO + ", {'role': 'assistant', 'content': 'a'%s}, " + HELLO;
        for (String key : List.of("reasoning_content", "reasoning")) {
            assertThat(promptTokens(earlier.formatted(", '" + key + "': 'b'"), ""))
                    .isEqualTo(promptTokens(earlier.formatted(""), "") + 3);
        }
    }

    @Test
    void theModelsSamplingSettingsStandInForThoseThatARequestLeavesOut(@TempDir Path folder) {
        TinyModel.put(
                TinyModel.write(folder),
                "generation_config.json",
                "{\"temperature\": 0.5, \"top_k\": 9, \"top_p\": 0.8}");
        try (TextModel tiny = TextModel.load(folder);
                TinyServer other = new TinyServer(tiny, null, null)) {
            Function<String, String> text = more -> other.client
                    .post(COMPLETIONS, "{'prompt': 'a', 'seed': 1, 'ignore_eos': true" + more + "}")
                    .choice()
                    .string("text");
            assertThat(text.apply(""))
                    .isEqualTo(text.apply(", 'temperature': 0.5, 'top_k': 9, 'top_p': 0.8"))
                    .isNotEqualTo(text.apply(", 'temperature': 2"))
                    .isNotEqualTo(text.apply(", 'top_k': 0"))
                    .isNotEqualTo(text.apply(", 'top_p': 1"));
        }
    }
}
