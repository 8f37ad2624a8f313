package dev.isomer.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.TinyPieces;
import dev.isomer.text.tokenizer.TinyTokenizer;
import dev.isomer.text.tokenizer.TinyUnigram;
import dev.isomer.text.tokenizer.TinyWordPiece;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import dev.isomer.text.tokenizer.TokenizerTables;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EncodingTest {
    @TempDir
    Path folder;

    private Tokenizer load(String json) throws IOException {
        Files.writeString(folder.resolve("tokenizer.json"), json);
        return Tokenizer.load(folder);
    }

    private static String offsets(Encoding tokens) {
        return IntStream.range(0, tokens.size())
                .mapToObj(i -> tokens.start(i) + "-" + tokens.end(i))
                .collect(Collectors.joining(" "));
    }

    /** {@code bench/check_offsets.py --record} wrote the tokenizers and what Hugging Face's library gave. */
    @Test
    void encodingsAreThoseOfTokenizersAlsoFromSavedTables() throws IOException {
        List<String> lines;
        try (InputStream in = EncodingTest.class.getResourceAsStream("encodings.jsonl")) {
            lines = new String(in.readAllBytes(), StandardCharsets.UTF_8)
                    .lines()
                    .toList();
        }
        assertThat(lines).hasSize(6);
        for (String line : lines) {
            JsonObject recorded = JsonObject.of(Json.parse(line.getBytes(StandardCharsets.UTF_8), "line"), "line");
            Tokenizer original = load(recorded.string("tokenizer"));
            byte[] tables = TokenizerTables.write(TokenizerPipeline.load(ModelFiles.of(folder)));
            for (Tokenizer tokenizer :
                    List.of(original, TokenizerTables.read(tables, "m").asTokenizer())) {
                for (JsonObject given : recorded.objects("cases")) {
                    if (given.has("rows")) {
                        assertThat(rows(encode(tokenizer, given)).toString())
                                .as("%s: %s", recorded.string("name"), given.asMap())
                                .isEqualTo(given.list("rows").toString());
                    } else {
                        assertThatThrownBy(() -> encode(tokenizer, given)).hasMessageContaining("keeps the");
                    }
                }
            }
        }
    }

    private static Encoding encode(Tokenizer tokenizer, JsonObject given) {
        EncodingOptions options = EncodingOptions.builder()
                .specialTokens(given.bool("special"))
                .maxTokens(given.integer("limit", Integer.MAX_VALUE))
                .truncation(Truncation.valueOf(given.string("strategy")))
                .keepEnd(given.bool("keep_end"))
                .build();
        return given.has("second")
                ? tokenizer.encode(given.string("first"), given.string("second"), options)
                : tokenizer.encode(given.string("first"), options);
    }

    private static List<List<Integer>> rows(Encoding tokens) {
        return IntStream.range(0, tokens.size())
                .mapToObj(i -> List.of(
                        tokens.ids()[i],
                        tokens.start(i),
                        tokens.end(i),
                        tokens.word(i),
                        tokens.typeIds()[i],
                        tokens.specialTokensMask()[i],
                        tokens.sequence(i)))
                .toList();
    }

    @Test
    void sentencePiecesRulesKeepOffsets() throws IOException {
        assertThat(offsets(load(TinyUnigram.json()).encode("ªb\u0001  😀\u0001c ")))
                .isEqualTo("0-0 0-2 5-7 5-7 8-9 0-0");
    }

    @Test
    void aLoneSurrogateTakesOneUnit() throws IOException {
        assertThat(offsets(load(TinyTokenizer.json(Map.of())).encode("\udc00😀x")))
                .isEqualTo("0-1 0-1 0-1 1-3 1-3 1-3 1-3 3-4");
        String halves = "{\"type\": \"Replace\", \"pattern\": {\"String\": \"x\"}, \"content\": \"\\ud800\"}";
        assertThat(offsets(
                        load(TinyTokenizer.json(Map.of("normalizer", halves))).encode("x«")))
                .isEqualTo("0-1 1-2 1-2");
    }

    @Test
    void aWordLongerThanAWindowOfMergesKeepsItsOffsets() throws IOException {
        Tokenizer tokenizer = load(TinyPieces.gemma());
        String text = "the 😀😀aaaé".repeat(4000);
        Encoding tokens = tokenizer.encode(text);
        int[] ids = tokens.ids();
        assertThat(ids).isEqualTo(tokenizer.ids(text));
        assertThat(IntStream.range(0, ids.length))
                .allMatch(i -> text.substring(tokens.start(i), tokens.end(i))
                        .equals(tokenizer.token(ids[i]).replace('▁', ' ').replaceFirst("<0x..>", "é")));
    }

    @Test
    void aVocabularyFileJoinsPairsAsItsClassDoes() throws IOException {
        Files.writeString(folder.resolve("vocab.txt"), TinyWordPiece.vocabulary());
        Encoding pair = Tokenizer.load(folder).encode("Cat", " playing");
        assertThat(pair.ids()).containsExactly(2, 8, 3, 9, 10, 3);
        assertThat(pair.typeIds()).containsExactly(0, 0, 0, 1, 1, 1);
        assertThat(offsets(pair)).isEqualTo("0-0 0-3 0-0 1-5 5-8 0-0");

        Files.writeString(folder.resolve("tokenizer_config.json"), """
                {"tokenizer_class": "MPNetTokenizer", "cls_token": "[CLS]", "sep_token": "[SEP]"}""");
        pair = Tokenizer.load(folder).encode("Cat", "play");
        assertThat(pair.ids()).containsExactly(2, 8, 3, 3, 9, 3);
        assertThat(pair.typeIds()).containsOnly(0);
    }

    @Test
    void aGgufFileHasOffsetsAndPairs() {
        Path file = new GgufWriter().putAll(TinyPieces.gguf()).write(folder.resolve("pieces.gguf"));
        Encoding pair = Tokenizer.load(file).encode("the é", "😀");
        assertThat(offsets(pair)).isEqualTo("0-0 0-3 3-4 4-5 4-5 0-0 0-2 0-2");
        assertThat(pair.specialTokensMask()).containsExactly(1, 0, 0, 0, 0, 1, 0, 0);

        GgufWriter encoder = new GgufWriter()
                .put("tokenizer.ggml.model", "bert")
                .put("tokenizer.ggml.tokens", List.of("<s>", "</s>", "<unk>", "▁a"))
                .put("tokenizer.ggml.token_type", List.of(3, 3, 2, 1))
                .put("tokenizer.ggml.scores", List.of(0f, 0f, 0f, -1f))
                .put("tokenizer.ggml.add_space_prefix", true)
                .put("tokenizer.ggml.add_bos_token", true)
                .put("tokenizer.ggml.bos_token_id", 0)
                .put("tokenizer.ggml.seperator_token_id", 1)
                .put("tokenizer.ggml.unknown_token_id", 2);
        Encoding bert =
                Tokenizer.load(encoder.write(folder.resolve("bert.gguf"))).encode("a", "a");
        assertThat(bert.ids()).containsExactly(0, 3, 1, 3, 1);
        assertThat(bert.typeIds()).containsExactly(0, 0, 0, 1, 1);
        encoder.put("tokenizer.ggml.model", "t5");
        Encoding roberta =
                Tokenizer.load(encoder.write(folder.resolve("roberta.gguf"))).encode("a", "a");
        assertThat(roberta.ids()).containsExactly(0, 3, 1, 1, 3, 1);
        assertThat(roberta.typeIds()).containsOnly(0);
    }

    @Test
    void truncationIsReportedAndWhatCannotBeDoneIsRefused() throws IOException {
        Tokenizer tokenizer = load(TinyWordPiece.json());
        EncodingOptions.Builder options = EncodingOptions.builder().maxTokens(5);
        assertThat(tokenizer.encode("the the cat", options.build()).truncated()).isFalse();
        assertThat(tokenizer.encode("the the the cat", options.build()).truncated())
                .isTrue();
        assertThatThrownBy(() -> tokenizer.encode(
                        "the cat",
                        "a",
                        options.truncation(Truncation.ONLY_SECOND).build()))
                .isInstanceOf(IsomerException.class)
                .hasMessageStartingWith("The truncation ONLY_SECOND keeps the first text whole");
        assertThatThrownBy(() -> tokenizer.encode("a", "b", options.maxTokens(2).build()))
                .hasMessage("A limit of 2 tokens is below the 3 that the tokenizer puts around every pair.");

        TinyTokenizer.writeWithStartToken(folder);
        assertThatThrownBy(() -> Tokenizer.load(folder).encode("a", "b"))
                .hasMessageStartingWith("The tokenizer does not say how to join two texts");
    }
}
