package dev.isomer.cli;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.condition.OS.LINUX;
import static org.junit.jupiter.api.condition.OS.WINDOWS;

import dev.isomer.formats.json.Json;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StandardInputTest {
    @TempDir
    static Path model;

    @BeforeAll
    static void writeModel() {
        TinyModel.write(model);
        TinyModel.put(model, "question.txt", "Where?");
        TinyModel.put(model, "empty.npy", "");
    }

    private static String promptIds(byte[] piped, String... words) {
        return idsIn(Outcome.typing(
                        piped,
                        Stream.concat(Stream.of("run", model, "--tokens", 1, "--json"), Stream.of(words))
                                .toArray())
                .out());
    }

    private static String idsOf(String prompt) {
        return promptIds(new byte[0], prompt);
    }

    private static String idsIn(String json) {
        return JsonObject.of(Json.parse(json.getBytes(UTF_8), "the output"), "the output")
                .list("prompt_ids")
                .toString();
    }

    @Test
    void pipedTextGoesBeforeThePromptWithASpaceAsInOllama() {
        String expected = idsOf("Café.\n Where?");
        assertThat(promptIds("Café.\n".getBytes(UTF_8), "Where?")).isEqualTo(expected);
        assertThat(promptIds("\uFEFFCafé.\r\n".getBytes(UTF_16LE), "--prompt-file=" + model.resolve("question.txt")))
                .isEqualTo(expected);
    }

    @Test
    void pipedTextAloneIsThePromptWhereThereIsNoChat() {
        byte[] text = "One.\nTwo.".getBytes(UTF_8);
        assertThat(promptIds(text))
                .isEqualTo(promptIds(text, "--prompt-file=-"))
                .isEqualTo(idsOf("One.\nTwo."));
    }

    @Test
    void pipedBytesThatAreNotTextAreRefused() {
        Outcome.typing(new byte[] {'a', '\n', (byte) 0xE9}, "run", model, "Where?")
                .isRefusedWith("standard input, line 2", "UTF-8");
    }

    /** Starts {@code run} in a JVM of its own, with the rest of a shell's command line. */
    private static Process start(String rest) throws IOException {
        return new ProcessBuilder(
                        "sh",
                        "-c",
                        "LC_ALL=C.UTF-8 exec \"$0\" -XX:TieredStopAtLevel=1 --enable-native-access=ALL-UNNAMED -cp \"$1\" "
                                + Main.class.getName() + " run . --tokens 1 --json " + rest,
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        System.getProperty("java.class.path"))
                .directory(model.toFile())
                .start();
    }

    /** Like a terminal, {@code /dev/zero} is a character device, and reading it would not give an empty text. */
    @ParameterizedTest
    @DisabledOnOs(WINDOWS)
    @CsvSource(delimiter = '|', textBlock = """
            Now < question.txt                       | Where? Now
            --prompt-file /dev/stdin < question.txt  | Where?
            Now < /dev/zero                          | Now
            Now <&-                                  | Now
            """)
    void aRedirectedFileIsReadOnceAndADeviceOrAClosedInputIsNot(String rest, String prompt) throws Exception {
        Process process = start(rest);
        assertThat(idsIn(process.inputReader().readAllAsString())).isEqualTo(idsOf(prompt));
    }

    @ParameterizedTest
    @DisabledOnOs(WINDOWS)
    @CsvSource({"<, standard input", ">, standard output"})
    void aRedirectedFileIsNoPlaceForAnOutput(String redirection, String stream) throws Exception {
        assertThat(start("Now --logits empty.npy " + redirection + " empty.npy")
                        .errorReader()
                        .readAllAsString())
                .contains("--logits empty.npy would overwrite " + stream);
    }

    @Test
    @EnabledOnOs(LINUX)
    void aPromptInLatin1IsRefusedAsAnArgumentToo() throws Exception {
        assertThat(start("\"$(printf 'caf\\351')\" < /dev/null").errorReader().readAllAsString())
                .contains("An argument is not valid UTF-8");
    }

    @Test
    @DisabledOnOs(WINDOWS)
    void aSilentPipeIsNamedAndThenStillRead() throws Exception {
        Process process = start("Now");
        try (Writer pipe = process.outputWriter()) {
            BufferedReader notices = process.errorReader();
            assertThat(notices.lines()
                            .filter(line -> line.startsWith("isomer: Waiting"))
                            .findFirst())
                    .hasValueSatisfying(line -> assertThat(line).contains("standard input", "< /dev/null"));
            pipe.write("Late.");
        }
        assertThat(idsIn(process.inputReader().readAllAsString())).isEqualTo(idsOf("Late. Now"));
    }
}
