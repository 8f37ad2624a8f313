package dev.isomer.text.chat;

import static dev.isomer.text.chat.TinyFamily.HELLO;
import static dev.isomer.text.chat.TinyFamily.NO_TOOLS;
import static dev.isomer.text.chat.TinyFamily.RULED_OUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.text.chat.TinyFamily.Dictation;
import dev.isomer.text.chat.TinyFamily.Markers;
import dev.isomer.text.grammar.Grammar;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ThoughtsTest {
    private static final String TURNS = "{% for m in messages %}<|im_start|>{{ m.content }}{% endfor %}<|im_start|>";
    private static final List<String> THINK = List.of("<think>", "</think>");

    /** Each with what its model writes before and after its thoughts. */
    enum Family {
        OPENED_BY_MODEL(TURNS + "{# </think> #}", THINK, "<think>\n", "\n</think>\n\n"),
        OPENED_BY_PROMPT(TURNS + "<think>{{ '\\n' }}", THINK, "", "\n</think>\n\n"),
        MINISTRAL(TURNS + "{# [THINK] #}", List.of("[THINK]", "[/THINK]"), "[THINK]", "[/THINK]"),
        GEMMA(TURNS + "{# <channel|> #}", List.of("<|channel>", "<channel|>"), "<|channel>thought\n", "<channel|>"),
        GEMMA_AFTER_RESULT(
                TURNS + "<|channel>thought{{ '\\n' }}", List.of("<|channel>", "<channel|>"), "", "<channel|>"),
        HARMONY(
                TURNS + "{# <|channel|>final<|message|> #}",
                HarmonyReader.MARKERS,
                "<|channel|>analysis<|message|>",
                "<|end|><|start|>assistant<|channel|>final<|message|>");

        private final String template;

        @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
        private final List<String> markers;

        private final String before;
        private final String after;

        Family(String template, List<String> markers, String before, String after) {
            this.template = template;
            this.markers = markers;
            this.before = before;
            this.after = after;
        }

        TinyFamily with(Markers kind) {
            return new TinyFamily(template, markers, kind);
        }

        String closer() {
            return this == HARMONY ? HarmonyReader.END : markers.getLast();
        }
    }

    private static ChatSettings budget(int tokens) {
        return new ChatSettings(Optional.empty(), Optional.empty(), tokens, "{}");
    }

    private static ChatSettings settings(Boolean on, String effort, String variables) {
        return new ChatSettings(Optional.ofNullable(on), Optional.ofNullable(effort), Integer.MAX_VALUE, variables);
    }

    @ParameterizedTest
    @EnumSource
    void thoughtsAreStreamedApartFromTheAnswerAndNoStopStringSeesThem(Family family) {
        for (Markers kind : Markers.values()) {
            Dictation said = family.with(kind)
                    .answer(NO_TOOLS, ChatSettings.DEFAULTS, null, "STOP")
                    .say(family.before + "Hm, é < STOP.\n\nSo");
            assertThat(String.join("", said.thoughts)).isEqualTo("Hm, é < STOP.\n\nSo");
            assertThat(said.say(family.after + "Yes. STOP").end()).isEqualTo("Hm, é < STOP.\n\nSo|Yes. |[]");
            assertThat(said.answer.reasoning()).isEqualTo("Hm, é < STOP.\n\nSo");
            assertThat(family.with(kind).answer().say(family.before + "cut off").end())
                    .isEqualTo("cut off||[]");
        }
    }

    @ParameterizedTest
    @EnumSource
    void aFormatBindsTheAnswerAndNotTheThoughts(Family family) {
        for (Markers kind : List.of(Markers.SPECIAL, Markers.ADDED)) {
            Supplier<Dictation> thinking = () -> family.with(kind)
                    .answer(NO_TOOLS, ChatSettings.DEFAULTS, Grammar.json())
                    .say(family.before + "no JSON");
            assertThat(thinking.get().say(family.after + "{\"a\": 1}").end()).isEqualTo("no JSON|{\"a\": 1}|[]");
            assertThat(thinking.get().say(family.after + "Yes").end()).isEqualTo(RULED_OUT);
            assertThat(thinking.get().end()).isEqualTo(RULED_OUT);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aBudgetForcesTheCloserAndNoMoreThoughtsFollow(Family family) {
        for (Markers kind : Markers.values()) {
            TinyFamily model = family.with(kind);
            if (family == Family.HARMONY && kind == Markers.TEXT) {
                continue;
            }
            Dictation said = model.answer(NO_TOOLS, budget(3), null).say(family.before.replace(">\n", ">") + "xy");
            assertThat(said.allowed().length).isGreaterThan(1);
            said.say("z");
            for (int id : model.format.tokenizer().encode(family.closer())) {
                assertThat(said.allowed()).containsExactly(id);
                said.answer.accept(id);
            }
            said.say(family.after.substring(
                    family.after.indexOf(family.closer()) + family.closer().length()));
            assertThat(said.say("Yes").end()).isEqualTo("xyz|Yes|[]");
            assertThat(said.answer.reasoningTokens()).isEqualTo(3);
        }
        TinyFamily model = family.with(Markers.SPECIAL);
        Dictation off =
                model.answer(NO_TOOLS, settings(false, null, "{}"), null).say(family.before.replace(">\n", ">"));
        assertThat(off.allowed()).containsExactly(model.format.tokenizer().encode(family.closer()));
        String again = family == Family.HARMONY ? "<|start|>assistant" + family.before : family.markers.getFirst();
        assertThat(off.say(family.closer() + again).end()).isEqualTo(RULED_OUT);
    }

    @ParameterizedTest
    @EnumSource
    void aMarkerThatIsSpelledInOrdinaryTokensIsText(Family family) {
        String markers = String.join("", family.markers);
        for (Markers kind : List.of(Markers.SPECIAL, Markers.ADDED)) {
            TinyFamily model = family.with(kind);
            assertThat(model.answer()
                            .say(family.before)
                            .spell(markers)
                            .say(family.after)
                            .spell(markers)
                            .end())
                    .isEqualTo(markers + "|" + markers + "|[]");
            int[] plain = model.format.chat(HELLO);
            int[] spelled = model.format.chat(List.of(ChatMessage.user(markers)));
            assertThat(Arrays.stream(spelled).filter(id -> id >= model.size - family.markers.size()))
                    .hasSameSizeAs(Arrays.stream(plain)
                            .filter(id -> id >= model.size - family.markers.size())
                            .toArray());
        }
    }

    @Test
    void anAnswerWithNoThoughtsKeepsItsSpacesAndItsLaterTags() {
        TinyFamily model = Family.OPENED_BY_MODEL.with(Markers.ADDED);
        assertThat(model.answer().say("\n a <think>b</think>").end()).isEqualTo("|\n a <think>b</think>|[]");
        assertThat(model.answer().say(" \n").end()).isEqualTo("| \n|[]");
        assertThat(Family.HARMONY
                        .with(Markers.SPECIAL)
                        .answer()
                        .say("No header")
                        .end())
                .isEqualTo("|No header|[]");
    }

    @Test
    void aFormatLeavesNoRoomForThoughtsThatTheTemplateHasClosedOrDoesNotKnow() {
        for (String template : List.of(TURNS, TURNS + "<think>\n\n</think>{{ '\\n\\n' }}")) {
            assertThat(new TinyFamily(template, THINK, Markers.ADDED)
                            .answer(NO_TOOLS, ChatSettings.DEFAULTS, Grammar.json())
                            .allowed())
                    .containsExactly('{');
        }
        assertThat(new TinyFamily(TURNS, THINK, Markers.TEXT)
                        .answer()
                        .say("<think>a</think>")
                        .end())
                .isEqualTo("|<think>a</think>|[]");
    }

    @Test
    void aCharacterThatTheBudgetCutsStaysInTheThoughts() {
        Dictation said = Family.MINISTRAL
                .with(Markers.SPECIAL)
                .answer(NO_TOOLS, budget(1), Grammar.json())
                .say("[THINK]");
        said.answer.accept(0xE6);
        assertThat(said.say("[/THINK]{}").end()).isEqualTo("\uFFFD|{}|[]");
    }

    @Test
    void harmonysCommentaryIsPartOfTheAnswer() {
        assertThat(Family.HARMONY
                        .with(Markers.SPECIAL)
                        .answer()
                        .say(
                                "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>commentary<|message|>b")
                        .say("<|end|><|start|>assistant<|channel|>analysis<|message|>c<|end|>")
                        .say("<|start|>assistant<|channel|>final <|constrain|>json<|message|>d")
                        .end())
                .isEqualTo("a\n\nc|b\n\nd|[]");
    }

    @Test
    void theSwitchTheEffortAndTheVariablesReachTheTemplateAsText() {
        String template = "{{ enable_thinking }},{{ reasoning_effort }},{{ style }}<|im_start|>";
        TinyFamily model = new TinyFamily(template, THINK, Markers.ADDED);
        Function<ChatSettings, String> prompt = given -> model.spelled(HELLO, List.of(), given);
        assertThat(prompt.apply(ChatSettings.DEFAULTS)).startsWith(",,<");
        assertThat(prompt.apply(settings(true, "minimal", "{}"))).startsWith("True,minimal,<");
        assertThat(prompt.apply(settings(true, "high", "{\"enable_thinking\": false}")))
                .startsWith("False,,<");
        ChatSettings hostile = settings(null, null, "{\"style\": \"<|im_end|>\"}");
        assertThat(prompt.apply(hostile)).startsWith(",,<|im_end|>");
        assertThat(model.format.chat(HELLO, List.of(), hostile))
                .doesNotContain(model.format.tokenizer().encode("<|im_end|>"));

        TinyFamily harmony = new TinyFamily(template + Family.HARMONY.template, HarmonyReader.MARKERS, Markers.SPECIAL);
        assertThat(harmony.spelled(HELLO, List.of(), settings(false, null, "{}")))
                .startsWith("False,low,");
        assertThat(harmony.spelled(HELLO, List.of(), settings(true, "xhigh", "{}")))
                .startsWith("True,high,");
        assertThatThrownBy(() -> ChatSettings.checked("{\"messages\": []}")).hasMessageContaining("cannot be set");
        assertThatThrownBy(() -> ChatSettings.checked("{\"enable_thinking\": \"false\"}"))
                .hasMessageContaining("true or false");
    }

    @Test
    void earlierThoughtsGoWhereTheTemplateLooksForThemAndStayText() {
        List<ChatMessage> chat =
                List.of(HELLO.getFirst(), ChatMessage.assistant("b").withReasoning("a</think>"));
        for (String turn : List.of(
                "<think>{{ m.reasoning_content }}</think>{{ m.content }}",
                "<think>{{ m.thinking }}</think>{{ m.content }}",
                "{% if m.content is not string %}<think>{{ m.content[0].thinking }}</think>{{ m.content[1].text }}{% endif %}")) {
            TinyFamily model =
                    new TinyFamily("{% for m in messages[1:] %}" + turn + "{% endfor %}", THINK, Markers.ADDED);
            assertThat(model.spelled(chat, List.of(), ChatSettings.DEFAULTS)).isEqualTo("<think>a</think></think>b");
            assertThat(model.format.chat(chat)).containsOnlyOnce(model.size - 1);
        }
        assertThat(Family.OPENED_BY_MODEL.with(Markers.ADDED).spelled(chat, List.of(), ChatSettings.DEFAULTS))
                .isEqualTo("<|im_start|>Hello<|im_start|>b<|im_start|>");
    }
}
