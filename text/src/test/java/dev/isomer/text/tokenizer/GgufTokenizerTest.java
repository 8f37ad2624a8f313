package dev.isomer.text.tokenizer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GgufTokenizerTest {
    @TempDir
    Path folder;

    private static GgufWriter with(String key, Object value) {
        return new GgufWriter().putAll(TinyTokenizer.gguf()).put("tokenizer.ggml." + key, value);
    }

    private TokenizerPipeline read(GgufWriter writer) {
        return GgufTokenizer.read(writer.write(folder.resolve("m.gguf")));
    }

    private void assertRefused(GgufWriter writer, String message) {
        assertThatThrownBy(() -> read(writer))
                .isInstanceOf(IsomerException.class)
                .hasMessageContainingAll("m.gguf", message);
    }

    @Test
    void agreesWithTheSameTokenizerJson() {
        String text = "<|im_start|>hello the he's  café 好😀 1234\n\n<|im_end|>";
        TokenizerPipeline tokenizer = read(with("pre", "gpt-2"));
        assertThat(tokenizer.encode(text))
                .containsExactly(TokenizerJson.read(TinyTokenizer.write(folder)).encode(text));
        assertThat(tokenizer.decode(tokenizer.encode(text))).isEqualTo("hello the he's  café 好😀 1234\n\n");
    }

    @Test
    void wordPieceMarksTheStartsOfWords() {
        GgufWriter writer = new GgufWriter()
                .put("tokenizer.ggml.model", "bert")
                .put("tokenizer.ggml.tokens", List.of("[UNK]", "[CLS]", "[SEP]", "▁cafe", "s", "▁s", "▁!", "▁Café"))
                .put("tokenizer.ggml.token_type", List.of(3, 3, 3, 1, 1, 1, 1, 1))
                .put("tokenizer.ggml.unknown_token_id", 0)
                .put("tokenizer.ggml.bos_token_id", 1)
                .put("tokenizer.ggml.seperator_token_id", 2);
        assertThat(read(writer).encodeWithSpecialTokens("Cafés s! cafex[SEP]")).containsExactly(1, 3, 4, 5, 6, 0, 2, 2);
        assertThat(read(writer).decode(new int[] {1, 3, 4, 5, 6})).isEqualTo("cafes s!");
        assertThat(read(writer.put("tokenizer.ggml.normalizer.lowercase", false))
                        .encode("Cafés"))
                .containsExactly(7, 4);
        assertRefused(writer.remove("tokenizer.ggml.seperator_token_id"), "seperator_token_id\" is missing");
    }

    @Test
    void unigramTakesTheBestSumOfScores() {
        GgufWriter writer = new GgufWriter()
                .put("tokenizer.ggml.model", "t5")
                .put("tokenizer.ggml.tokens", List.of("<s>", "</s>", "<unk>", "▁", "▁ab", "c", "▁a", "bc"))
                .put("tokenizer.ggml.token_type", List.of(3, 3, 2, 1, 1, 1, 1, 1))
                .put("tokenizer.ggml.scores", List.of(0f, 0f, 0f, -1f, -1f, -9f, -2f, -2f))
                .put("tokenizer.ggml.add_space_prefix", true)
                .put("tokenizer.ggml.add_bos_token", true)
                .put("tokenizer.ggml.bos_token_id", 0);
        assertThat(read(writer).encodeWithSpecialTokens("abc  ab??")).containsExactly(0, 6, 7, 3, 4, 2, 1);
        assertThat(read(writer.put("tokenizer.ggml.remove_extra_whitespaces", true))
                        .encode(" abc  ab "))
                .containsExactly(6, 7, 4);
    }

    @ParameterizedTest
    @CsvSource({
        "gpt-2, 4 4 123 Ċ Ċ a 's",
        "smollm, 4 4 1 2 3 Ċ Ċ a 's",
        "qwen2, 4 4 1 2 3 ĊĊ a 's",
        "llama-bpe, 4 4 1 2 3 ĊĊ a 's",
        "tekken, 4 4 1 2 3 ĊĊ a 's"
    })
    void thePreTokenizerIsChosenByName(String pre, String tokens) {
        TokenizerPipeline tokenizer = read(with("pre", pre));
        assertThat(Arrays.stream(tokenizer.encode("44123\n\na's")).mapToObj(tokenizer::token))
                .containsExactly(tokens.split(" ", -1));
        assertThat(tokenizer.encode("123"))
                .hasSize(List.of("gpt-2", "llama-bpe").contains(pre) ? 1 : 3);
        assertThat(tokenizer.encode("e" + (char) 0x301)).hasSize(3);
        assertThat(tokenizer.startToken().isPresent())
                .isEqualTo(List.of("llama-bpe", "tekken").contains(pre));
    }

    @Test
    void aUserDefinedTokenIsTextAndAnUnusedOneIsNothing() {
        List<Integer> types = new ArrayList<>(Collections.nCopies(TinyTokenizer.SIZE, 1));
        types.set(TinyTokenizer.IM_START, 4);
        types.set(TinyTokenizer.IM_END, 5);
        TokenizerPipeline tokenizer = read(with("token_type", types));
        assertThat(tokenizer.encode("<|im_start|><|im_end|>")).startsWith(TinyTokenizer.IM_START, '<');
        assertThat(tokenizer.decode(new int[] {TinyTokenizer.IM_START, TinyTokenizer.IM_END}))
                .isEqualTo("<|im_start|>");
    }

    /** Returns the tiny tokenizer's keys with more tokens, all of one type. */
    private static JsonObject withTokens(Map<String, Object> keys, int type, String... more) {
        List<Object> tokens = new ArrayList<>((List<?>) keys.get("tokenizer.ggml.tokens"));
        List<Long> types = new ArrayList<>();
        ((List<?>) keys.get("tokenizer.ggml.token_type")).forEach(old -> types.add(((Number) old).longValue()));
        tokens.addAll(List.of(more));
        types.addAll(Collections.nCopies(more.length, (long) type));
        keys.replaceAll((_, value) -> value instanceof Integer number ? (Object) number.longValue() : value);
        keys.putAll(Map.of("tokenizer.ggml.tokens", tokens, "tokenizer.ggml.token_type", types));
        return JsonObject.of(keys, "m.gguf");
    }

    /** {@code record_splits.py} builds the same vocabulary. */
    @Test
    void everyPreTokenizerGivesTheIdsOfLlamaCpp() throws IOException {
        JsonObject recorded;
        try (InputStream in = getClass().getResourceAsStream("splits.json")) {
            recorded = JsonObject.of(Json.parse(in.readAllBytes(), "splits.json"), "splits.json");
        }
        String spelled = ByteAlphabet.spell(recorded.string("text"));
        Set<String> runs = new LinkedHashSet<>();
        for (int length = 2; length <= 4; length++) {
            for (int at = 0; at + length <= spelled.length(); at++) {
                runs.add(spelled.substring(at, at + length));
            }
        }
        List<Object> tokens =
                new ArrayList<>(((List<?>) TinyTokenizer.gguf().get("tokenizer.ggml.tokens")).subList(0, 256));
        tokens.addAll(runs);
        tokens.add("QQ");
        List<String> merges = runs.stream()
                .flatMap(run ->
                        IntStream.range(1, run.length()).mapToObj(at -> run.substring(0, at) + " " + run.substring(at)))
                .toList();
        Map<String, Object> checksums = new HashMap<>();
        for (String pre : recorded.object("checksums").keys()) {
            TokenizerPipeline tokenizer = GgufTokenizer.of(JsonObject.of(
                    Map.of(
                            "tokenizer.ggml.model",
                            "gpt2",
                            "tokenizer.ggml.pre",
                            pre,
                            "tokenizer.ggml.tokens",
                            tokens,
                            "tokenizer.ggml.merges",
                            merges,
                            "tokenizer.ggml.bos_token_id",
                            0L),
                    pre));
            CRC32 checksum = new CRC32();
            checksum.update(Arrays.toString(tokenizer.encodeWithSpecialTokens("QQ\n" + recorded.string("text")))
                    .getBytes(StandardCharsets.UTF_8));
            checksums.put(pre, checksum.getValue());
        }
        assertThat(checksums)
                .containsKeys("dbrx", "falcon3")
                .containsAllEntriesOf(recorded.object("checksums").asMap());
    }

    @Test
    void listedMergesMayBeOfPieces() {
        Map<String, Object> keys = TinyPieces.gguf();
        keys.putAll(Map.of(
                "tokenizer.ggml.model",
                "gpt2",
                "tokenizer.ggml.pre",
                "sarvam-moe",
                "tokenizer.ggml.merges",
                List.of("▁ t", "h e")));
        TokenizerPipeline tokenizer = GgufTokenizer.of(withTokens(keys, 1));
        int[] ids = tokenizer.encode("he the\n");
        assertThat(Arrays.stream(ids).mapToObj(tokenizer::token)).containsExactly("he", "▁t", "he", "<0x0A>");
        assertThat(tokenizer.decode(ids)).isEqualTo("he the\n");
    }

    @Test
    void aUserDefinedTokenDecodesAsItsOwnText() {
        TokenizerPipeline tokenizer = GgufTokenizer.of(withTokens(TinyTokenizer.gguf(), 4, "café", "čaj", "Ġx"));
        int[] ids = tokenizer.encode("café čajĠx");
        assertThat(ids).containsExactly(272, ' ', 273, 274);
        assertThat(tokenizer.decode(ids)).isEqualTo("café čajĠx");
    }

    @Test
    void aTokenSpelledTwiceIsFoundUnderItsLastIdAndDecodesUnderBoth() {
        TokenizerPipeline tokenizer = GgufTokenizer.of(withTokens(TinyTokenizer.gguf(), 1, "he"));
        assertThat(tokenizer.encode("he hello")).containsExactly(272, ' ', 261);
        assertThat(tokenizer.decode(new int[] {257, 272})).isEqualTo("hehe");
    }

    @Test
    void aMergeListedTwiceTakesItsFirstRank() {
        Map<String, Object> keys = TinyTokenizer.gguf();
        keys.put("tokenizer.ggml.merges", List.of("h e", "t h", "h e"));
        assertThat(GgufTokenizer.of(withTokens(keys, 1, "th")).encode("the")).containsExactly('t', 257);
    }

    @Test
    void everySpellingOfAnEndEndsAnAnswer() {
        JsonObject keys =
                withTokens(TinyTokenizer.gguf(), 3, "<|im_end|>", "<｜end▁of▁sentence｜>", "<|file_sep|>", "<|sep|>");
        assertThat(GgufTokenizer.ends(keys, GgufTokenizer.of(keys))).containsExactlyInAnyOrder(271, 272, 273, 274);
    }

    @Test
    void phi3sTokensSwallowTheSpaceAfterThem() {
        assertThat(read(with("pre", "gpt-2").put("general.name", "Phi-3 mini")).encode("<|im_end|>\n a"))
                .containsExactly(TinyTokenizer.IM_END, 'a');
    }

    @Test
    void namesTheKeyThatIsWrongOrNotSupported() {
        assertRefused(with("pre", "mmbert"), "\"tokenizer.ggml.pre\" is mmbert, which is not supported");
        assertRefused(with("pre", "").remove("tokenizer.ggml.pre"), "\"tokenizer.ggml.pre\" is missing");
        assertRefused(with("model", "rwkv"), "\"tokenizer.ggml.model\" is rwkv");
        assertRefused(with("model", "llama"), "\"tokenizer.ggml.scores\" is missing");
        assertRefused(with("token_type", List.of(1)), "has 1 values for 272 tokens");
        assertRefused(with("merges", List.of("h e", "he")), "does not in merge 2");
        assertRefused(with("merges", List.of("h x")), "needs the token \"hx\"");
        assertRefused(
                with("bos_token_id", 272).put("tokenizer.ggml.add_bos_token", true),
                "is 272, but the vocabulary has 272 tokens");
    }

    @Test
    void gemma4MergesPiecesWithinLinesAndEndsAtATurnOrAtAToolsResult() {
        JsonObject metadata = JsonObject.of(
                Map.of(
                        "tokenizer.ggml.model",
                        "gemma4",
                        "tokenizer.ggml.tokens",
                        List.of(
                                "<bos>",
                                "<turn|>",
                                "<|tool_response>",
                                "a",
                                "▁",
                                "▁a",
                                "\n",
                                "a\n",
                                "<0xC3>",
                                "<0xA9>"),
                        "tokenizer.ggml.token_type",
                        List.of(3L, 3L, 4L, 1L, 1L, 1L, 1L, 1L, 6L, 6L),
                        "tokenizer.ggml.merges",
                        List.of("a \n", "▁ a"),
                        "tokenizer.ggml.bos_token_id",
                        0L,
                        "tokenizer.ggml.add_bos_token",
                        false),
                "m");
        TokenizerPipeline tokenizer = GgufTokenizer.of(metadata);
        int[] ids = tokenizer.encodeWithSpecialTokens("a a\né");
        assertThat(ids).containsExactly(0, 3, 5, 6, 8, 9);
        assertThat(tokenizer.decode(ids)).isEqualTo("a a\né");
        assertThat(GgufTokenizer.ends(metadata, tokenizer)).containsExactlyInAnyOrder(1, 2);
    }
}
