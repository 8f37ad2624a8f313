package dev.isomer.text.tokenizer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.runtime.IsomerException;
import dev.isomer.text.Encoding;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class TokenizerTablesTest {
    private static final List<String> TEXTS = List.of(
            "",
            "<s> Hello,  the he's playing!\n\n1234 café ª\u0001 ﬁ 中 😀😀<|im_end|>aaa [MASK] abbc ",
            " <x>  a.b <X>y");

    /** Has the steps and flags that the tiny tokenizers lack. */
    private static final Map<String, String> OTHER_STEPS =
            Map.of("added_tokens", """
            [{"id": 270, "content": "<x>", "lstrip": true, "normalized": true, "single_word": true},
             {"id": 271, "content": "é😀", "rstrip": true, "normalized": false}]""", "normalizer", """
            {"type": "Sequence", "normalizers": [{"type": "NFKD"}, {"type": "StripAccents"}, {"type": "Nmt"},
             {"type": "Lowercase"}, {"type": "Replace", "pattern": {"String": "a."}, "content": "ll"}]}""", "pre_tokenizer", """
            {"type": "Sequence", "pretokenizers": [{"type": "Punctuation", "behavior": "MergedWithNext"},
             {"type": "Digits", "individual_digits": false},
             {"type": "Split", "pattern": {"Regex": "[^e]+"}, "behavior": "Isolated", "invert": true},
             {"type": "ByteLevel", "add_prefix_space": true, "use_regex": false}]}""");

    @TempDir
    Path folder;

    private List<TokenizerPipeline> tokenizers() {
        List<TokenizerPipeline> all = new ArrayList<>();
        Stream.of(
                        TinyTokenizer.json(Map.of()),
                        TinyTokenizer.json(OTHER_STEPS),
                        TinyPieces.legacy(),
                        TinyPieces.gemma(),
                        TinyPieces.metaspace("\"prepend_scheme\": \"first\""),
                        TinyWordPiece.json(),
                        TinyWordPiece.json().replace("\"decoder\"", "\"unused\""),
                        TinyUnigram.json(),
                        TinyUnigram.json().replace("\"byte_fallback\": false", "\"byte_fallback\": true"))
                .forEach(json -> all.add(TokenizerJson.read(TinyTokenizer.write(folder, json))));
        for (GgufWriter file : List.of(
                new GgufWriter().putAll(TinyTokenizer.gguf()).put("tokenizer.ggml.pre", "llama-bpe"),
                new GgufWriter().putAll(TinyPieces.gguf()))) {
            all.add(GgufTokenizer.read(file.write(folder.resolve("m.gguf"))));
        }
        return all;
    }

    private static List<Object> behaviour(TokenizerPipeline tokenizer) {
        List<Object> seen = new ArrayList<>(List.of(tokenizer.size(), tokenizer.startToken()));
        for (String text : TEXTS) {
            int[] ids = tokenizer.encodeWithSpecialTokens(text);
            seen.addAll(List.of(Arrays.toString(ids), tokenizer.decode(ids)));
        }
        Encoding pair = tokenizer.asTokenizer().encode(TEXTS.getLast(), "ª😀");
        for (int i = 0; i < pair.size(); i++) {
            seen.add(List.of(pair.start(i), pair.end(i), pair.sequence(i)));
        }
        return seen;
    }

    @Test
    void aTokenizerComesBackWithTheSameBehaviour() {
        for (TokenizerPipeline original : tokenizers()) {
            byte[] tables = TokenizerTables.write(original);
            TokenizerPipeline saved = TokenizerTables.read(tables, "m");
            assertThat(behaviour(saved)).isEqualTo(behaviour(original));
            assertThat(saved.addedTokens()).isEqualTo(original.addedTokens());
            for (int id = 0; id < original.size(); id++) {
                assertThat(saved.bytes(id)).isEqualTo(original.bytes(id));
                assertThat(saved.id(saved.token(id))).isEqualTo(original.id(original.token(id)));
            }
            assertThat(TokenizerTables.write(saved)).isEqualTo(tables);
        }
    }

    /** If this fails, files that users have saved no longer open: give the new form a new version, and go on reading this one. */
    @Test
    void version1KeepsItsBytes() {
        assertThat(tokenizers().stream().map(TokenizerTables::write).map(Arrays::hashCode))
                .containsExactly(
                        -111755885,
                        1679155604,
                        775315272,
                        143077635,
                        -813888921,
                        -1270723994,
                        -1853116008,
                        -392272753,
                        672585662,
                        700407783,
                        1638153924);
    }

    @Test
    void changedOrMissingBytesAreRefused() {
        byte[] tables = TokenizerTables.write(tokenizers().getFirst());
        byte[] changed = tables.clone();
        changed[100] ^= 1;
        for (byte[] damaged : List.of(changed, Arrays.copyOf(tables, 200), new byte[5], new byte[0])) {
            assertThatThrownBy(() -> TokenizerTables.read(damaged, "m"))
                    .isInstanceOf(IsomerException.class)
                    .hasMessageStartingWith("m: the tokenizer's tables are damaged: ");
        }
    }

    @Test
    void aLaterVersionIsNamed() {
        byte[] tables = TokenizerTables.write(tokenizers().getFirst());
        tables[0] = 2;
        assertThatThrownBy(() -> TokenizerTables.read(SavedTables.resealed(tables), "m"))
                .hasMessage(
                        "m: the tokenizer's tables are of version 2, and this release of Isomer reads only version 1.");
    }

    @Test
    void aHashTableWithNoFreeSlotIsRefused() {
        int[] full = {1, 1, 1, 1};
        TableReader in =
                new TableReader(ByteBuffer.wrap(new TableWriter().ints(full).toByteArray()), "m");
        assertThatThrownBy(() -> in.hashTable(1)).hasMessageContaining("a hash table is full");
    }

    @Test
    void tablesThatPassTheChecksumWithAnyWordChangedWorkOrAreRefused() {
        List<TokenizerPipeline> all = tokenizers();
        for (TokenizerPipeline tokenizer : List.of(all.get(1), all.get(5), all.get(7), all.getLast())) {
            byte[] tables = TokenizerTables.write(tokenizer);
            int refused = 0;
            for (int at = 0; at < tables.length - 2 * Integer.BYTES; at += Integer.BYTES) {
                for (int word : new int[] {-2, 270}) {
                    ByteBuffer changed = ByteBuffer.wrap(tables.clone()).order(ByteOrder.LITTLE_ENDIAN);
                    try {
                        behaviour(TokenizerTables.read(
                                SavedTables.resealed(changed.putInt(at, word).array()), "m"));
                    } catch (IsomerException _) {
                        refused++;
                    }
                }
            }
            assertThat(refused).isStrictlyBetween(0, tables.length / 2 - 100);
        }
    }
}
