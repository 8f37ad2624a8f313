package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ChatTest {
    @TempDir
    Path model;

    @BeforeEach
    void writeModel() {
        TinyModel.write(model);
    }

    private Outcome chat(String input, int context) {
        return Outcome.typing(
                input.getBytes(StandardCharsets.UTF_8),
                "run",
                model,
                "--system",
                "be",
                "--tokens",
                3,
                "--context",
                context);
    }

    /** Returns what a chat that forgets nothing prints for each question. */
    private List<String> answers(List<String> questions) {
        List<String> printed = new ArrayList<>();
        List<Message> messages = new ArrayList<>(List.of(Message.system("be")));
        try (TextModel direct = TextModel.load(model)) {
            for (String question : questions) {
                messages.add(Message.user(question));
                String answer = direct.chat(
                                messages,
                                GenerationOptions.builder().maxTokens(3).build())
                        .text();
                messages.add(Message.assistant(answer));
                printed.add(answer.endsWith("\n") ? answer : answer + System.lineSeparator());
            }
        }
        return printed;
    }

    @Test
    void eachLineIsAnsweredInTheLightOfTheEarlierOnes() {
        Outcome outcome = chat("é one\n\ntwo\r\nthree", 1024);
        assertThat(outcome.status()).isZero();
        assertThat(outcome.out()).isEqualTo(String.join("", answers(List.of("é one", "two", "three"))));
        assertThat(outcome.err()).doesNotContain("Dropped");
    }

    @Test
    void aFullContextDropsTheOldestTurnsButNotTheSystemMessageAndSaysSo() {
        String last = "z".repeat(50);
        Outcome outcome = chat("x".repeat(20) + "\n" + "y".repeat(20) + "\n" + last + "\n", 100);
        assertThat(outcome.err()).containsOnlyOnce("Dropped the oldest 2 turns");
        assertThat(outcome.out()).endsWith(answers(List.of(last)).getFirst());
    }

    @Test
    void aMessageThatCannotFitIsLeftOutAndTheChatGoesOn() {
        Outcome outcome = chat("one\n" + "x".repeat(200) + "\ntwo\n", 100);
        assertThat(outcome.err()).contains("left out", "holds 100").doesNotContain("Dropped");
        assertThat(outcome.out()).isEqualTo(String.join("", answers(List.of("one", "two"))));
        assertThat(outcome.err()).contains("Left 1 line of standard input unanswered");
        assertThat(outcome.status()).isEqualTo(2);
    }

    @Test
    void aChatSamplesAsTheModelRecommendsAndOnePromptStaysGreedy() {
        byte[] line = "one\n".getBytes(StandardCharsets.UTF_8);
        String greedy = Outcome.of("run", model, "one", "--tokens", 9).out();
        String sampled = Outcome.of("run", model, "one", "--tokens", 9, "--temperature", 2, "--top-k", 50)
                .out();
        TinyModel.put(model, "generation_config.json", "{\"temperature\": 2, \"top_k\": 50}");
        assertThat(Outcome.typing(line, "run", model, "--tokens", 9).out())
                .isEqualTo(sampled)
                .isNotEqualTo(greedy);
        assertThat(Outcome.typing(line, "run", model, "--tokens", 9, "--temperature", 0)
                        .out())
                .isEqualTo(greedy);
        assertThat(Outcome.of("run", model, "one", "--tokens", 9).out()).isEqualTo(greedy);
    }

    @Test
    void aByteOrderMarkIsNoPartOfTheFirstMessage() {
        assertThat(chat("\uFEFF\none\n", 100).out())
                .isEqualTo(answers(List.of("one")).getFirst());
    }

    @Test
    void inputThatIsNotTextAndAModelWithNoTemplateAreRefused() {
        Outcome binary = Outcome.typing(new byte[] {-1, '\n'}, "run", model);
        assertThat(binary.status()).isEqualTo(2);
        assertThat(binary.err()).contains("not UTF-8");
        TinyModel.put(model, "tokenizer_config.json", "{}");
        chat("", 100).isRefusedWith("no chat template");
    }
}
