package dev.isomer.text.tokenizer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.text.tokenizer.PreTokenizer.Behavior;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The expected pieces are what the Split of tokenizers 0.23 gives. */
class RegexTest {
    private static final String LLAMA_3 = "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}| ?["
            + "^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+";

    private static List<String> split(String pattern, String text, Behavior behavior, boolean invert) {
        List<String> pieces = new ArrayList<>();
        new PreTokenizer.Split(Regex.compile(pattern), behavior, invert)
                .split(AlignedText.untracked(text), piece -> pieces.add(piece.text()));
        return pieces;
    }

    private static List<String> matches(String pattern, String text) {
        return split(pattern, text, Behavior.REMOVED, true);
    }

    @Test
    void splitsAsLlama3Does() {
        assertThat(matches(LLAMA_3, "I'LLgo  12345 (好)!\n\n  x"))
                .containsExactly("I", "'LL", "go", " ", " ", "123", "45", " (", "好", ")!\n\n", " ", " x");
    }

    @Test
    void everyBehaviorPlacesItsDelimiters() {
        assertThat(split("-", "-a--b-", Behavior.REMOVED, false)).containsExactly("a", "b");
        assertThat(split("-", "-a--b-", Behavior.REMOVED, true)).containsExactly("-", "-", "-", "-");
        assertThat(split("-", "-a--b-", Behavior.ISOLATED, false)).containsExactly("-", "a", "-", "-", "b", "-");
        assertThat(split("-", "-a--b-", Behavior.ISOLATED, true)).containsExactly("-", "a", "-", "-", "b", "-");
        assertThat(split("-", "-a--b-", Behavior.MERGED_WITH_PREVIOUS, false)).containsExactly("-", "a-", "-", "b-");
        assertThat(split("-", "-a--b-", Behavior.MERGED_WITH_PREVIOUS, true)).containsExactly("-a", "-", "-b", "-");
        assertThat(split("-", "-a--b-", Behavior.MERGED_WITH_NEXT, false)).containsExactly("-a", "-", "-b", "-");
        assertThat(split("-", "-a--b-", Behavior.MERGED_WITH_NEXT, true)).containsExactly("-", "a-", "-", "b-");
        assertThat(split("-", "-a--b-", Behavior.CONTIGUOUS, false)).containsExactly("-", "a", "--", "b", "-");
        assertThat(split("-", "-a--b-", Behavior.CONTIGUOUS, true)).containsExactly("-", "a", "--", "b", "-");
    }

    @Test
    void emptyMatchesSplitBetweenCharacters() {
        assertThat(split("a*", "b😀aabb", Behavior.MERGED_WITH_NEXT, false)).containsExactly("b", "😀", "aab", "b");
    }

    @Test
    void namedClassesCoverUnicode() {
        assertThat(matches("\\s+", "a" + (char) 0x85 + "" + (char) 0xA0 + "" + (char) 0x1C + "\tb"))
                .containsExactly("" + (char) 0x85 + "" + (char) 0xA0 + "", "\t");
        assertThat(matches("\\d+", "1٣²")).containsExactly("1٣");
        assertThat(matches("\\w+", "é_²-x")).containsExactly("é_²", "x");
        assertThat(matches("[\\w]+", "é_²-x")).containsExactly("é_", "x");
        assertThat(matches("\\p{Han}+|\\P{L}", "a好き!")).containsExactly("好", "!");
        assertThat(matches("[\\p{L}&&[^a-c]]+", "abxéc")).containsExactly("xé");
        assertThat(matches("[^(\\s|[.,])]+", "a(b|c.d e")).containsExactly("a", "b", "c", "d", "e");
    }

    @Test
    void ignoringCaseFoldsAsUnicodeDoes() {
        assertThat(matches("(?i:s|k|i)", "Sſ" + (char) 0x212A + "ıİI"))
                .containsExactly("S", "ſ", "" + (char) 0x212A + "", "I");
        assertThat(matches("(?i:[a-c])d", "BdBD")).containsExactly("Bd");
    }

    @Test
    void quantifiersHaveOnigurumasMeanings() {
        assertThat(matches("\\d{1,3}+", "1234567")).containsExactly("1234567");
        assertThat(matches("a{2}?b", "ab aab")).containsExactly("b", "aab");
        assertThat(matches("a++a|b", "aab")).containsExactly("b");
        assertThat(matches("<.+?>", "<a><b>")).containsExactly("<a>", "<b>");
        assertThat(matches("(?>ab|a)b", "ab abb")).containsExactly("abb");
        assertThat(matches("ba{,2}", "baaa")).containsExactly("baa");
    }

    @Test
    void anchorsSeeLinesAndWords() {
        assertThat(matches("^.|.$", "abc\ndef\rg")).containsExactly("a", "c", "d", "g");
        assertThat(matches("\\A.|.\\z", "ab\ncd")).containsExactly("a", "d");
        assertThat(matches("\\b\\w", "éa b")).containsExactly("é", "b");
        assertThat(matches("(?<=a).|(?<!.)x", "xabx")).containsExactly("x", "b");
    }

    @Test
    void longRunsNeitherOverflowTheStackNorTakeQuadraticTime() {
        int n = 300_000;
        assertThat(matches("(?:a|b)+", "ab".repeat(n))).hasSize(1);
        assertThat(matches("\\s+$|x", " ".repeat(n) + "x")).containsExactly("x");
        assertThat(matches("(a+)+b|c", "a".repeat(n) + "c")).containsExactly("c");
        assertThat(matches(LLAMA_3, " ".repeat(n) + "x")).hasSize(2).endsWith(" x");
    }

    @Test
    void aSearchThatCannotBeLinearStopsAtTheStepLimit() {
        assertThatThrownBy(() -> matches("a(?=a*b)", "a".repeat(100_000) + "b")).hasMessageContaining("too many steps");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            (a)\\1;        the escape \\1
            (?i)a;         the group (?i)
            (?i:ss);       "ss" with case ignored
            (?i:é);        beyond ASCII
            (?<=ab)c;      look-behind
            (a*)*;         can be empty
            [[:alpha:]];   POSIX class
            \\p{Emoji};    the property \\p{Emoji}
            (a;            never closed
            [a;            never closed
            a);            closes nothing
            *a;            nothing to repeat
            (a{999}){999}; longer than 20000
            """)
    void refusesByNameWhatItCannotRun(String pattern, String message) {
        assertThatThrownBy(() -> Regex.compile(pattern))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining(message);
    }

    @Test
    void refusesDeepNesting() {
        assertThatThrownBy(() -> Regex.compile("(".repeat(9000))).hasMessageContaining("nests more than 50 deep");
        assertThatThrownBy(() -> Regex.compile("a" + "+".repeat(9000))).hasMessageContaining("quantifiers in a row");
    }
}
