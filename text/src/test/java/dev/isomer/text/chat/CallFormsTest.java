package dev.isomer.text.chat;

import static dev.isomer.text.chat.TinyFamily.RULED_OUT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.chat.TinyFamily.Dictation;
import dev.isomer.text.chat.TinyFamily.Markers;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each family's form of a call, from its template to its grammar and its reader. The calls are spelled as the real templates spell them. */
class CallFormsTest {
    private static final String SCHEMA = """
            {"type": "object", "required": ["code", "days"], "$defs": {"Zip": {"type": "string", "pattern": "^[0-9]{2}$"}},
             "properties": {"code": {"$ref": "#/$defs/Zip"}, "days": {"type": "integer", "minimum": 1, "maximum": 9},
              "exact": {"type": "boolean"}, "more": {"type": "object", "additionalProperties": {"enum": ["x", null]}},
              "note": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "tags": {"type": "array", "items": {"type": "string", "maxLength": 2}}}}""";
    private static final String ARGUMENTS = """
            {"code": "07", "days": 3, "exact": true, "more": {"k": null}, "note": "a \\"b\\" \\\\ <é>\\nc}", "tags": ["x"]}""";
    private static final String OBJECT = "{\"name\": \"f\", \"arguments\": " + ARGUMENTS + "}";
    private static final String TURNS = "{% for m in messages %}<|im_start|>{{ m.content }}{% endfor %}";
    private static final List<ChatMessage> CHAT = List.of(
            ChatMessage.user("Go"),
            ChatMessage.assistant("", List.of(ChatToolCall.of("a", "f", "{\"days\": 3, \"exact\": true}"))),
            ChatMessage.tool("a", "Rain"));

    enum Form {
        QWEN(writing("<tool_call>{{ f | tojson }}</tool_call>"), "<tool_call>\n" + OBJECT + "\n</tool_call>"),
        QWEN_XML(writing("<tool_call><function={{ f.name }}><parameter={{ f.arguments }}") + "{# <think> #}", """
                <tool_call>
                <function=f>
                <parameter=code>
                07
                </parameter>
                <parameter=days>
                3
                </parameter>
                <parameter=exact>
                True
                </parameter>
                <parameter=more>
                {"k": null}
                </parameter>
                <parameter=note>
                a "b" \\ <é>
                c}
                </parameter>
                <parameter=tags>
                ["x"]
                </parameter>
                </function>
                </tool_call>"""),
        MISTRAL_LIST(writing("[TOOL_CALLS][{{ f | tojson }}]"), "[TOOL_CALLS] [" + OBJECT + "]"),
        MISTRAL_NAMED(writing("[TOOL_CALLS]{{ f.name }}[ARGS]{{ f.arguments }}"), "[TOOL_CALLS]f[ARGS]" + ARGUMENTS),
        GRANITE_LIST("{{ tools | tojson }}{# <|tool_call|> #}" + TURNS, "<|tool_call|>[" + OBJECT + "]"),
        PHI(
                "{% for m in messages %}{{ m.content }}{% if m.tools %}<|tool|>{{ m.tools }}<|/tool|>{% endif %}{% endfor %}",
                "<|tool_call|>[" + OBJECT + "]<|/tool_call|>"),
        PYTHON("{{ tools | tojson }}" + TURNS, """
                <|tool_call_start|>[f(code="07", days=3, exact=True, more={"k": None}, note="a \\"b\\" \\\\ <é>\\nc}", \
                tags=["x"])]<|tool_call_end|>"""),
        GEMMA(writing("<|tool_call>call:{{ f.name }}{{ f.arguments }}"), """
                <|tool_call>call:f{code:<|"|>07<|"|>,days:3,exact:true,more:{k:null},note:<|"|>a "b" \\ <é>
                c}<|"|>,tags:[<|"|>x<|"|>]}<tool_call|>"""),
        HARMONY(
                writing(" to=functions.{{ f.name }}<|channel|>{{ f.arguments }}{# <|channel|>final<|message|> #}"),
                "<|channel|>commentary to=functions.f <|constrain|>json<|message|>" + ARGUMENTS);

        private final String template;
        private final String call;

        Form(String template, String call) {
            this.template = template;
            this.call = call;
        }

        private static String writing(String call) {
            return "{{ tools | tojson }}{% for m in messages %}<|im_start|>{{ m.content }}"
                    + "{% for c in m.tool_calls %}{% set f = c.function %}" + call + "{% endfor %}{% endfor %}";
        }

        TinyFamily with(Markers kind) {
            List<String> markers = new ArrayList<>(CallSyntax.valueOf(name()).markers());
            markers.addAll(this == HARMONY ? HarmonyReader.MARKERS : List.of("<think>", "</think>"));
            return new TinyFamily(template, markers, kind);
        }
    }

    private static Dictation answer(TinyFamily model, boolean strict, boolean forced, boolean several) {
        List<ChatTool> tools = List.of(new ChatTool("f", "", SCHEMA, strict));
        return model.answer(new Prompts.ToolUse(tools, tools, forced, several), ChatSettings.DEFAULTS, null);
    }

    private static Dictation free(Form form) {
        return answer(form.with(Markers.SPECIAL), false, false, true);
    }

    @ParameterizedTest
    @EnumSource
    void aCallIsReadAndStreamedWhetherItIsFreeStrictOrForced(Form form) {
        for (Markers kind : List.of(Markers.SPECIAL, Markers.ADDED)) {
            TinyFamily model = form.with(kind);
            assertThat(model.format.chatFormat().syntax()).contains(CallSyntax.valueOf(form.name()));
            for (int mode = 0; mode < 3; mode++) {
                Dictation said = answer(model, mode == 1, mode == 2, true).say(form.call);
                assertThat(said.end()).isEqualTo("||[f(" + ARGUMENTS + ")]");
                ChatToolCall call = said.answer.toolCalls().getFirst();
                assertThat(said.deltas)
                        .hasSizeGreaterThan(10)
                        .allMatch(delta -> delta.id().equals(call.id()));
                assertThat(said.deltas.stream().map(ChatCallDelta::arguments).collect(Collectors.joining()))
                        .isEqualTo(ARGUMENTS);
                assertThat(said.deltas.getLast().call()).contains(call);
                String outOfRange = form.call.replace("3", "0");
                assertThat(answer(model, mode == 1, mode == 2, true)
                                .say(outOfRange)
                                .end())
                        .isEqualTo(mode == 0 ? "||[f(" + ARGUMENTS.replace("3", "0") + ")]" : RULED_OUT);
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void whateverTheGrammarAllowsIsReadAsCallsThatFitTheSchema(Form form) {
        Random random = new Random(form.name().hashCode());
        for (int round = 0; round < 16; round++) {
            TinyFamily model = form.with(round % 2 == 0 ? Markers.SPECIAL : Markers.ADDED);
            Dictation said = answer(model, false, true, round % 4 < 2);
            walk(model, said, random);
            said.answer.finish();
            assertThat(said.text).isEmpty();
            assertThat(said.answer.toolCalls()).isNotEmpty().allSatisfy(call -> {
                JsonObject given = JsonObject.of(JsonArguments.object(call.arguments(), "a call"), "a call");
                assertThat(given.string("code")).matches("[0-9]{2}");
                assertThat(given.integer("days")).isBetween(1, 9);
                assertThat(given.get("exact")).isIn(null, true, false);
                assertThat(given.get("note") == null || given.get("note") instanceof String)
                        .isTrue();
                assertThat(given.has("tags") ? given.strings("tags") : List.<String>of())
                        .allMatch(tag -> tag.codePointCount(0, tag.length()) <= 2);
                assertThat(given.has("more") ? given.object("more").asMap().values() : List.of())
                        .allMatch(value -> value == null || value.equals("x"));
            });
        }
    }

    /** Takes random tokens, and now and then what may end a string or the thoughts. */
    private static void walk(TinyFamily model, Dictation said, Random random) {
        List<String> endings = List.of("\n</parameter>", "<|\"|>", "\"", ":", "</think>", "<|end|>", "\\", "'");
        int[] plan = {};
        int planned = 0;
        while (!said.answer.complete()) {
            int[] allowed = said.allowed();
            if (planned == plan.length && allowed.length > 100 && random.nextInt(2) == 0) {
                plan = model.format.tokenizer().encode(endings.get(random.nextInt(endings.size())));
                planned = 0;
            }
            boolean follows = planned < plan.length && Arrays.binarySearch(allowed, plan[planned]) >= 0;
            int token = follows ? plan[planned] : allowed[random.nextInt(allowed.length)];
            planned = follows ? planned + 1 : plan.length;
            if (token == TinyTokenizer.IM_END) {
                return;
            }
            said.answer.accept(token);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aCallThatIsCutOffIsTextAndItsStreamedArgumentsAreNeverWhole(Form form) {
        TinyFamily model = form.with(Markers.SPECIAL);
        int[] ids = model.format.tokenizer().encode(form.call);
        for (int end = ids.length; end > 0; end -= end > ids.length - 16 ? 1 : 7) {
            Dictation said = answer(model, false, false, true);
            Arrays.stream(ids, 0, end).forEach(said.answer::accept);
            said.answer.finish();
            String streamed = said.deltas.stream().map(ChatCallDelta::arguments).collect(Collectors.joining());
            assertThat(ARGUMENTS).startsWith(streamed);
            assertThat(streamed.equals(ARGUMENTS))
                    .isEqualTo(!said.answer.toolCalls().isEmpty());
            assertThat(streamed.isEmpty() || streamed.equals(ARGUMENTS) || !said.text.isEmpty())
                    .isTrue();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aDamagedCallIsACallWhosePiecesJoinToItOrElseIsText(Form form) {
        TinyFamily model = form.with(Markers.SPECIAL);
        Random random = new Random(form.name().hashCode());
        String signs = "{}[]()<>\"'\\,:=|/ \nxu1";
        for (int round = 0; round < 100; round++) {
            StringBuilder damaged = new StringBuilder(form.call);
            for (int edits = 1 + random.nextInt(3); edits > 0; edits--) {
                int at = random.nextInt(damaged.length());
                damaged.replace(at, at + random.nextInt(3), "" + signs.charAt(random.nextInt(signs.length())));
            }
            Dictation said = answer(model, false, false, true).say(damaged.toString());
            said.end();
            Map<String, String> streamed = said.deltas.stream()
                    .collect(Collectors.toMap(ChatCallDelta::id, ChatCallDelta::arguments, String::concat));
            streamed.values().removeIf(arguments -> !JsonArguments.isValue(arguments));
            assertThat(streamed)
                    .as("%s", damaged)
                    .isEqualTo(said.answer.toolCalls().stream()
                            .collect(Collectors.toMap(ChatToolCall::id, ChatToolCall::arguments)));
            if (streamed.isEmpty() && form != Form.HARMONY) {
                assertThat(said.answer.text()).as("%s", damaged).hasSizeGreaterThan(form.call.length() / 2);
            }
        }
    }

    @Test
    void pythonsOtherSpellingsAreRead() {
        assertThat(free(Form.PYTHON)
                        .say(
                                "So <|tool_call_start|>[f(a='it's \\'\\x41\\u00e9\\d', b=(1., -2e3,), c={'k': 'v'},), f(),]<|tool_call_end|> ok")
                        .end())
                .isEqualTo(
                        "|So ok|[f({\"a\": \"it's 'A\\u00e9\\\\d\", \"b\": [1, -2e3], \"c\": {\"k\": \"v\"}}), f({})]");
        assertThat(answer(Form.PYTHON.with(Markers.SPECIAL), false, true, true)
                        .say(
                                "<|tool_call_start|>[f(code='07', days=1, more={\"k\": 'x'}, tags=['\\'\"'])]<|tool_call_end|>")
                        .end())
                .isEqualTo("||[f({\"code\": \"07\", \"days\": 1, \"more\": {\"k\": \"x\"}, \"tags\": [\"'\\\"\"]})]");
        for (String body :
                List.of("f(1)", "f(a=b)", "f(a=1 2)", "f(a='''b''')", "g()", "f(a='\\xZZ')", "f(a=1); f()")) {
            String answer = "<|tool_call_start|>[" + body + "]<|tool_call_end|>";
            assertThat(free(Form.PYTHON).say(answer).end()).isEqualTo("|" + answer + "|[]");
        }
    }

    @Test
    void anXmlValueHasItsSchemasTypeOrElseIsAString() {
        Map.of(
                        "note>\nNone\n", "\"note\": null",
                        "note>\n12\n", "\"note\": \"12\"",
                        "note>\n", "\"note\": \"\"",
                        "note>\n\n a \n\n", "\"note\": \"\\n a \\n\"",
                        "code>\"7\"", "\"code\": \"\\\"7\\\"\"",
                        "days>\nmany\n", "\"days\": \"many\"",
                        "tags>\n['a']\n", "\"tags\": [\"a\"]",
                        "other>\n02134\n", "\"other\": \"02134\"",
                        "other>\n1.50\n", "\"other\": 1.50",
                        "other>\n1], [2\n", "\"other\": \"1], [2\"")
                .forEach((parameter, member) -> assertThat(free(Form.QWEN_XML)
                                .say("<tool_call><function=f><parameter=" + parameter
                                        + "</parameter></function></tool_call>")
                                .end())
                        .isEqualTo("||[f({" + member + "})]"));
    }

    @Test
    void aCallEndsQwensOpenThoughtsButNotQwen3s() {
        assertThat(answer(Form.QWEN_XML.with(Markers.ADDED), false, true, true)
                        .say("<think>Hm.\n" + Form.QWEN_XML.call)
                        .end())
                .isEqualTo("Hm.||[f(" + ARGUMENTS + ")]");
        assertThat(answer(Form.QWEN.with(Markers.ADDED), false, false, true)
                        .say("<think>" + Form.QWEN.call + "</think>No")
                        .end())
                .isEqualTo(Form.QWEN.call + "|No|[]");
    }

    @Test
    void aTemplateThatWritesNoCallsGetsThemInItsFamilysForm() {
        List<ChatTool> tools = List.of(ChatTool.of("f", "Does", "{}"));
        Function<TinyFamily, String> prompt = model -> model.spelled(CHAT, tools, ChatSettings.DEFAULTS);
        String call = "{\"name\": \"f\", \"arguments\": {\"days\": 3, \"exact\": true}}";
        assertThat(prompt.apply(Form.PYTHON.with(Markers.SPECIAL)))
                .endsWith("<|tool_call_start|>[f(days=3, exact=True)]<|tool_call_end|><|im_start|>Rain");
        assertThat(prompt.apply(Form.PHI.with(Markers.SPECIAL)))
                .endsWith("tools.<|tool|>[{\"name\": \"f\", \"description\": \"Does\", \"parameters\": {}}]<|/tool|>Go"
                        + "<|tool_call|>[" + call + "]<|/tool_call|>Rain");
        assertThat(prompt.apply(new TinyFamily("{{ xml_tools }}" + TURNS, List.of(), Markers.TEXT)))
                .startsWith("[{'type': 'function'")
                .endsWith("<tool_call>\n" + call + "\n</tool_call><|im_start|>Rain");
    }

    @Test
    void harmonyGetsEachCallJustBeforeItsResult() {
        List<ChatMessage> chat = List.of(
                ChatMessage.assistant("", List.of(ChatToolCall.of("a", "f", "{}"), ChatToolCall.of("b", "g", "{}"))),
                ChatMessage.tool("b", "two"),
                ChatMessage.tool("a", "one"));
        assertThat(Form.HARMONY.with(Markers.SPECIAL).spelled(chat, List.of(), ChatSettings.DEFAULTS))
                .containsSubsequence("functions.f", "one", "functions.g", "two");
    }

    @Test
    void aResultCannotCloseGemmasString() {
        TinyFamily model = Form.GEMMA.with(Markers.ADDED);
        String quote = "<|\"|>";
        assertThat(model.format.chat(List.of(CHAT.get(1), ChatMessage.tool("a", quote))))
                .doesNotContain(model.format.tokenizer().encode(quote));
    }
}
