package dev.isomer.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.text.tokenizer.TinyPieces;
import dev.isomer.text.tokenizer.TinyTokenizer;
import dev.isomer.text.tokenizer.TinyUnigram;
import dev.isomer.text.tokenizer.TinyWordPiece;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class TextSplitterTest {
    private static final List<String> PARTS = List.of(
            "the",
            "cat",
            "Hello",
            "playing",
            "abbc",
            ". ",
            "? ",
            ", ",
            " ",
            " ",
            " ",
            "   ",
            "\n",
            "\r\n\r\n",
            "中中。",
            "😀",
            "👩\u200d👧",
            "e\u0301",
            "\u0001",
            "\u00a0",
            "[SEP]",
            "<s>",
            "\ud83d",
            "a".repeat(120));

    /** WordPiece, which puts two tokens around a text, and then byte-level BPE, SentencePiece's BPE and Unigram. */
    private static final List<Tokenizer> TOKENIZERS = new ArrayList<>();

    @BeforeAll
    static void load(@TempDir Path folder) throws IOException {
        for (String json :
                List.of(TinyWordPiece.json(), TinyTokenizer.json(Map.of()), TinyPieces.legacy(), TinyUnigram.json())) {
            Files.writeString(folder.resolve("tokenizer.json"), json);
            TOKENIZERS.add(Tokenizer.load(folder));
        }
    }

    private static TextSplitter.Builder words(int maxTokens) {
        return TextSplitter.builder(TOKENIZERS.getFirst()).maxTokens(maxTokens);
    }

    private static TextSplitter.Builder bytes(int maxTokens) {
        return TextSplitter.builder(TOKENIZERS.get(1)).maxTokens(maxTokens);
    }

    private static List<String> texts(TextSplitter.Builder splitter, String document) {
        return splitter.build().split(document).stream().map(Chunk::text).toList();
    }

    @ParameterizedTest
    @ValueSource(strings = {"\n", "\r\n", "\r"})
    void aParagraphsEndComesBeforeASentencesAndThatBeforeALines(String newline) {
        String document =
                "\uFEFFThe cat.\n \nHello world. The\ncat played! Hello\nworld the cat hello\n".replace("\n", newline);
        assertThat(texts(words(8), document))
                .map(text -> text.replace(newline, "\n"))
                .containsExactly("The cat.", "Hello world.", "The\ncat played!", "Hello\nworld the cat hello");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
                    14; "Go on." X y z w v; "Go on."
                    20; Go. Ask Dr. X or J. Y now; Go.
                    17; Go, e.g. X 3.14 y z w; Go,
                    12; go on. x y z w v; go on.
                    20; 你好。「再见！」你好; 你好。
                    26; 你好。「再见！」你好; 你好。「再见！」
                    20; 你好。“再见。”你好; 你好。
                    14; 你好，再见你好; 你好，
                    8; xyz xyzxyzxyz; xyz
                    4; xyzxyzxyz; xyzx
                    14; x👩\u200d👧👩\u200d👧; x👩\u200d👧
                    16; 🇩🇪🇫🇷🇮🇹; 🇩🇪🇫🇷
                    12; 🇩🇪🇫🇷🇮🇹; 🇩🇪
                    5; 👩\u200d👧; 👩
                    """)
    void aChunkEndsAtTheBestPlaceThatFits(int maxTokens, String document, String first) {
        assertThat(texts(bytes(maxTokens), document).getFirst()).isEqualTo(first);
    }

    @Test
    void theOverlapIsWholeSentencesOrElseWholeWords() {
        assertThat(texts(words(9).overlap(4), "The cat played. Hello. The world played."))
                .containsExactly("The cat played. Hello.", "Hello. The world played.");
        assertThat(texts(words(7).overlap(2), "hello the cat playing the world"))
                .containsExactly("hello the cat playing", "playing the world");
    }

    @Test
    void theLimitCountsTheSpecialTokensAndThePrefix() {
        assertThat(words(5).build().split(" the cat hello\n")).containsExactly(new Chunk("the cat hello", 1, 14, 5));
        assertThat(words(5).prefix("a ").build().split(" the cat hello\n"))
                .containsExactly(new Chunk("the cat", 1, 8, 5), new Chunk("hello", 9, 14, 4));
        assertThat(words(Integer.MAX_VALUE).build().split("the cat")).hasSize(1);
        assertThat(words(5).build().split(" \r\n")).isEmpty();
    }

    @Test
    void everyChunkFitsAndNoTextIsLost() {
        Random random = new Random(1);
        for (int round = 0; round < 200; round++) {
            Tokenizer tokenizer = TOKENIZERS.get(round % TOKENIZERS.size());
            StringBuilder built = new StringBuilder();
            random.ints(60, 0, PARTS.size()).forEach(part -> built.append(PARTS.get(part)));
            String document = built.toString();
            int limit = 8 + random.nextInt(40);
            int overlap = random.nextBoolean() ? 0 : random.nextInt(limit - 2);
            Chunk last = new Chunk("", -1, 0, 0);
            for (Chunk chunk : TextSplitter.builder(tokenizer)
                    .maxTokens(limit)
                    .overlap(overlap)
                    .build()
                    .split(document)) {
                assertThat(chunk.text())
                        .isEqualTo(
                                document.substring(chunk.start(), chunk.end()).strip())
                        .isNotEmpty();
                assertThat(chunk.tokens())
                        .isEqualTo(tokenizer.encode(chunk.text()).size())
                        .isLessThanOrEqualTo(limit);
                assertThat(chunk.start()).isGreaterThan(last.start());
                assertThat(chunk.end()).isGreaterThan(last.end());
                assertThat(List.of(chunk.start(), chunk.end()))
                        .noneMatch(at -> at < document.length() && Character.isLowSurrogate(document.charAt(at)));
                if (chunk.start() < last.end()) {
                    assertThat(overlap)
                            .isPositive()
                            .isGreaterThanOrEqualTo(tokenizer.count(document.substring(chunk.start(), last.end())));
                } else {
                    assertThat(document.substring(last.end(), chunk.start())).isBlank();
                }
                last = chunk;
            }
            assertThat(document.substring(last.end())).isBlank();
        }
    }

    /** Work that grew with the square of these would take many minutes. */
    @ParameterizedTest
    @ValueSource(strings = {"a", ")", "\u0001", "x\n\n", "\u0301"})
    void longRunsTakeLinearTime(String unit) {
        String document = "a" + " ".repeat(100_000) + unit.repeat(50_000);
        List<Chunk> chunks = TextSplitter.builder(TOKENIZERS.getLast())
                .maxTokens(64)
                .overlap(8)
                .build()
                .split(document);
        assertThat(chunks.getLast().end()).isEqualTo(document.stripTrailing().length());
    }

    @Test
    void settingsThatLeaveNoRoomAreRefused() {
        assertThatThrownBy(() -> words(10).overlap(8).build())
                .isInstanceOf(IsomerException.class)
                .hasMessage("maxTokens is 10, which leaves no room for new text after an overlap of 8 and the 2 special"
                        + " tokens that every chunk has.");
        assertThatThrownBy(() -> words(0)).hasMessage("maxTokens must be at least 1, but is 0.");
        assertThatThrownBy(() -> bytes(3).build().split("ab😀"))
                .hasMessage(
                        "The character U+1F600 at offset 2 takes more than the 3 tokens that a chunk has room for.");
    }
}
