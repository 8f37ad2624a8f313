package dev.isomer.formats.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.file.TextFile;
import dev.isomer.formats.file.TextLines;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.file.FileBytes;
import dev.isomer.runtime.json.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonTest {
    @TempDir
    Path folder;

    private static Object parse(String text) {
        return Json.parse(text.getBytes(UTF_8), "a.json");
    }

    @Test
    void readsWhatPythonWrites() {
        assertThat(parse("[1, 1.0, NaN, -Infinity, 1000000000000000019884624838656, null, true, {\"a\":1,\"a\":2}]"))
                .isEqualTo(Arrays.asList(
                        1L, 1.0, Double.NaN, Double.NEGATIVE_INFINITY, 1e30, null, true, Map.of("a", 2L)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void aByteOrderMarkAndWindowsLineEndsChangeNothing(Charset charset) throws IOException {
        Path file = Files.write(folder.resolve("a"), "\uFEFF[\r\n\"é😀\"]".getBytes(charset));
        assertThat(Json.read(file)).isEqualTo(List.of("é😀"));
        assertThat(TextFile.read(file)).isEqualTo("[\n\"é😀\"]");
    }

    @Test
    void otherEncodingsAreRefusedWithTheLine() throws IOException {
        Path latin = Files.write(folder.resolve("a"), "a\nb\ncafé".getBytes(ISO_8859_1));
        assertThatThrownBy(() -> TextFile.read(latin)).hasMessageContaining("a, line 3, is not valid UTF-8");
        Path unmarked = Files.write(folder.resolve("b"), "hi".getBytes(UTF_16LE));
        assertThatThrownBy(() -> TextFile.read(unmarked)).hasMessageContaining("UTF-16 with no byte order mark");
    }

    @Test
    void malformedBytesInJsonAreRefusedAndNeverReplaced() {
        for (String text : List.of("[\n\"café au lait\"]", "{\n\"café au lait\": 1}")) {
            assertThatThrownBy(() -> Json.parse(text.getBytes(ISO_8859_1), "a.json"))
                    .hasMessageStartingWith("a.json, line 2, is not valid UTF-8");
        }
    }

    @Test
    void keysKeepTheirEscapedPairsAndNuls() {
        assertThat(parse("{\"\\ud83d\\ude00\": 1, \"\\u0000a\": 2, \"a\": 3}"))
                .isEqualTo(Map.of("😀", 1L, "\0a", 2L, "a", 3L));
    }

    @Test
    void aTreeOfTooManyTokensIsRefused() {
        assertThatThrownBy(() -> parse("[" + "0,".repeat(10_000_000) + "0]"))
                .hasMessage("a.json passes a limit on JSON: it has more than 10000000 tokens.");
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void everyLineBeforeABrokenCharacterIsDelivered(Charset charset) {
        byte[] whole = "\uFEFFa\r\n\r😀\n😀".getBytes(charset);
        try (var lines = new TextLines(new ByteArrayInputStream(whole, 0, whole.length - 1), Path.of("in"), 9)) {
            assertThat(List.of(lines.next(), lines.next(), lines.next())).containsExactly("a", "", "😀");
            assertThatThrownBy(lines::next).hasMessageStartingWith("in, line 4, is not valid UTF-8 or UTF-16 text.");
        }
    }

    @Test
    void missingAndHugeFilesAreRefusedByName() throws IOException {
        Path file = folder.resolve("a");
        assertThatThrownBy(() -> TextFile.read(file)).hasMessage(file + " does not exist.");
        assertThatThrownBy(() -> TextFile.read(folder)).hasMessageContaining("is a folder");
        try (var out = new RandomAccessFile(file.toFile(), "rw")) {
            out.setLength(FileBytes.MAX_BYTES + 1L);
        }
        assertThatThrownBy(() -> Json.read(file)).hasMessageContaining("larger than 256 MiB");
    }

    @Test
    void syntaxErrorsNameTheFileAndLine() {
        assertThatThrownBy(() -> parse("{\n\"a\": 1,\n}")).hasMessageStartingWith("a.json, line 3, is not valid JSON");
        assertThatThrownBy(() -> parse("{\n\"a\": [1")).hasMessageContainingAll("line 2", "cut short");
        assertThatThrownBy(() -> parse(" ")).hasMessageContaining("it is empty");
        assertThatThrownBy(() -> parse("{} {}")).hasMessageContaining("more text follows");
        assertThatThrownBy(() -> parse("<!DOCTYPE html>")).hasMessageContaining("an HTML page");
        assertThatThrownBy(() -> parse("[".repeat(100_000)))
                .isInstanceOf(IsomerException.class)
                .hasMessageContainingAll("a.json, line 1", "nesting depth", "(200)");
    }

    @Test
    void accessorsGiveDefaultsAndNameTheKeyThatIsWrong() {
        JsonObject json = JsonObject.of(parse("{\"n\":8.0,\"none\":null,\"rope\":[{\"factor\":\"2\"}]}"), "a.json");
        assertThat(json.integer("n")).isEqualTo(8);
        assertThat(json.integer("none", 3)).isEqualTo(3);
        assertThatThrownBy(() -> json.string("type")).hasMessage("a.json: \"type\" is missing.");
        assertThatThrownBy(() -> json.objects("rope").getFirst().number("factor", 1))
                .hasMessage("a.json: \"rope[0].factor\" must be a number, but is \"2\".");
    }
}
