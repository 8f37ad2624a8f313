package dev.isomer.text.chat;

import static dev.isomer.text.chat.CallSyntax.LLAMA;
import static dev.isomer.text.chat.CallSyntax.MISTRAL_LIST;
import static dev.isomer.text.chat.CallSyntax.MISTRAL_NAMED;
import static dev.isomer.text.chat.CallSyntax.QWEN;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CallReaderTest {
    private static final String ARGUMENTS = "{\"a\": \"}]\\\"</tool_call>\", \"n\": [0.10, 123456789012345678901]}";
    private static final String CALL = "{\"name\": \"f\", \"arguments\": " + ARGUMENTS + "}";
    private static final String TAGGED = "<tool_call>\n" + CALL + "\n</tool_call>";
    private static final String F = "f(" + ARGUMENTS + ")";

    private static final List<CallSyntax> IN_JSON = List.of(QWEN, LLAMA, MISTRAL_LIST, MISTRAL_NAMED);

    private static CallReader reader(CallSyntax syntax, boolean several, StringBuilder text) {
        Map<String, ChatTool> tools = Map.of("f", ChatTool.of("f", "", "{}"), "g", ChatTool.of("g", "", "{}"));
        return new CallReader(new CallReader.Calls(syntax, tools, several, false, 1), text::append, _ -> {});
    }

    private static void check(CallSyntax syntax, String answer, String text, String... calls) {
        for (int size : List.of(1, 2, 7, 1000)) {
            StringBuilder streamed = new StringBuilder();
            CallReader reader = reader(syntax, true, streamed);
            for (int at = 0; at < answer.length(); at += size) {
                reader.accept(answer.substring(at, Math.min(answer.length(), at + size)));
            }
            reader.finish();
            assertThat(streamed.toString()).as(answer).isEqualTo(text);
            assertThat(reader.calls()).as(answer).map(ChatToolCall::toString).containsExactly(calls);
            assertThat(reader.calls())
                    .map(ChatToolCall::id)
                    .doesNotHaveDuplicates()
                    .allMatch(id -> id.matches("[a-z0-9]{9}"));
        }
    }

    @Test
    void callsAreFoundHoweverTheTextIsDividedAndKeepTheirSpelling() {
        check(QWEN, "Well <b>.\n" + TAGGED + "\n" + TAGGED + "\n", "Well <b>.", F, F);
        check(QWEN, "<<tool_call>{\"name\": \"g\"}</tool_call> Done. ", "< Done. ", "g({})");
        check(QWEN, "<tool_call>{\"arguments\": \"{\\\"a\\\":1}\", \"name\": \"g\"}</tool_call>", "", "g({\"a\":1})");
        check(LLAMA, " " + CALL.replace("arguments", "parameters"), "", F);
        check(LLAMA, "<|python_tag|>{\"type\": \"function\", \"name\": \"g\", \"parameters\": {}}", "", "g({})");
        check(MISTRAL_LIST, "[TOOL_CALLS] [" + CALL + ", " + CALL + "]", "", F, F);
        check(
                MISTRAL_NAMED,
                "So[TOOL_CALLS]f[ARGS]" + ARGUMENTS + "[TOOL_CALLS]g[CALL_ID]a1b2c3d4e[ARGS]{}",
                "So",
                F,
                "g({})");
    }

    @Test
    void aMalformedCallComesBackAsText() {
        for (String body : List.of(
                "",
                "7",
                "[]",
                "[7]",
                "{\"name\": \"h\"}",
                "{\"name\": \"f\", \"arguments\": [1]}",
                "{\"name\": f}",
                "{\"name\": \"f\", \"args\": {}}",
                "{\"name\": \"f\", \"arguments\": \"{\\\"a\\\": NaN}\"}",
                "f{]}")) {
            for (CallSyntax syntax : IN_JSON) {
                String answer = " " + syntax.opener + body + "</tool_call> ";
                check(syntax, answer, answer);
            }
        }
        check(LLAMA, "{\"name\": \"f\"}", "{\"name\": \"f\"}");
        check(LLAMA, "Write " + CALL, "Write " + CALL);
    }

    @Test
    void aCallThatIsCutOffAnywhereComesBackAsText() {
        for (CallSyntax syntax : IN_JSON) {
            String whole = switch (syntax) {
                case QWEN -> TAGGED;
                case LLAMA -> CALL;
                case MISTRAL_LIST -> "[TOOL_CALLS][" + CALL + "]";
                default -> "[TOOL_CALLS]f[ARGS]" + ARGUMENTS;
            };
            for (int end = 0; end < whole.length(); end++) {
                check(syntax, whole.substring(0, end), whole.substring(0, end));
            }
        }
    }

    @Test
    void withoutParallelCallsTheFirstCompletesTheAnswer() {
        StringBuilder text = new StringBuilder();
        CallReader reader = reader(MISTRAL_LIST, false, text);
        reader.accept("[TOOL_CALLS][" + CALL + ", {");
        assertThat(reader.complete()).isTrue();
        assertThat(reader.calls()).hasToString("[" + F + "]");
        reader.finish();
        assertThat(text).isEmpty();
    }
}
