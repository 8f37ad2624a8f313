package dev.isomer.text.tokenizer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.hub.ModelFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ids are what transformers 5.27 gives for the same folders. */
class TokenizerFilesTest {
    private static final String SETTINGS = "tokenizer_config.json";

    @TempDir
    Path folder;

    /** Writes pairs of a name and a text, in which an apostrophe stands for a quotation mark. */
    private TokenizerPipeline load(String... files) {
        for (int i = 0; i < files.length; i += 2) {
            try {
                Files.writeString(folder.resolve(files[i]), files[i + 1].replace('\'', '"'));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return TokenizerPipeline.load(ModelFiles.of(folder));
    }

    @Test
    void listedTokensJoinOrAmendTheFilesAndOutrankTheOlderFiles() {
        TinyTokenizer.write(folder);
        TokenizerPipeline tokenizer = load(
                SETTINGS, """
                {'added_tokens_decoder': {'280': {'content': '<b>'}, '272': {'content': '<u>', 'special': true, 'rstrip': true},
                 '271': {'content': '<|im_end|>', 'special': true, 'lstrip': true}}}""", "added_tokens.json", "{'zz': 273}", "special_tokens_map.json", "{'pad_token': 'yy'}");
        int[] ids = tokenizer.encode("<u> a<b> <|im_end|>zzyy");
        assertThat(ids).containsExactly(272, 'a', 273, 271, 'z', 'z', 'y', 'y');
        assertThat(tokenizer.decode(ids)).isEqualTo("a<b>zzyy");
    }

    @Test
    void theOlderFilesAddTokensAndOutrankSettingsThatListNone() {
        TinyTokenizer.write(folder);
        TokenizerPipeline tokenizer = load(
                SETTINGS,
                "{'bos_token': '<|im_start|>'}",
                "added_tokens.json",
                "{'zz': 273, '<s>': 272}",
                "special_tokens_map.json",
                """
                {'bos_token': {'content': '<s>'}, 'eos_token': {'content': '<e>', 'lstrip': true}, 'additional_special_tokens': ['<x>']}""");
        assertThat(tokenizer.encode("<s>zz <e><x>")).containsExactly(272, 273, 274, 275);
        assertThat(new TokenizerFiles(ModelFiles.of(folder)).settings().namedTokens())
                .containsEntry("bos_token", "<s>");
    }

    @Test
    void everyNamedTokenIsAnAddedOne() {
        TinyTokenizer.write(folder);
        TokenizerPipeline tokenizer = load(SETTINGS, """
                {'image_token': '<i>', 'pad_token': '<p>', 'eos_token': 'hello', 'extra_special_tokens': {'boi_token': '<o>'}}""");
        assertThat(tokenizer.encode("<i><p><o>ahello")).containsExactly(273, 272, 274, 'a', 261);
    }

    @Test
    void anAddedTokenDecodesAsItsTextUnlessItIsAlsoAByte() {
        TinyTokenizer.write(folder);
        TokenizerPipeline tokenizer = load("added_tokens.json", "{'café': 272, 'čaj': 273, 'é': 233}");
        int[] ids = tokenizer.encode("café čaj面");
        assertThat(ids).containsExactly(272, ' ', 273, 233, 157, 162);
        assertThat(tokenizer.decode(ids)).isEqualTo("café čaj面");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            llama   | "legacy": false           | ▁the </s> t he
            llama   | "legacy": true            | ▁the </s> ▁the
            llama   | "add_prefix_space": false | t he </s> t he
            mistral | "legacy": false           | ▁the </s> ▁the
            """)
    void llamasSettingsSayWhereASpaceIsPut(String type, String setting, String tokens) {
        TokenizerPipeline tokenizer = load(
                "tokenizer.json",
                TinyPieces.legacy(),
                "config.json",
                "{'model_type': '" + type + "'}",
                SETTINGS,
                "{'tokenizer_class': 'LlamaTokenizer', " + setting + "}");
        assertThat(Arrays.stream(tokenizer.encode("the</s>the")).mapToObj(tokenizer::token))
                .containsExactly(tokens.split(" ", -1));
    }

    @Test
    void soDoGpt2s() {
        TinyTokenizer.write(folder);
        assertThat(load(SETTINGS, "{'tokenizer_class': 'GPT2Tokenizer', 'add_prefix_space': true}")
                        .encode("the<|im_end|>the"))
                .containsExactly(258, 271, 258);
    }

    @ParameterizedTest
    @CsvSource({"gpt2, 12 <|endoftext|>", "qwen2, 1 2 <|endoftext|>", "whisper, 12 <|endoftext|>"})
    void aVocabularyAndItsMergesStandInForTheFile(String type, String tokens) {
        TokenizerPipeline tokenizer = load(
                "config.json",
                "{'model_type': '" + type + "'}",
                "vocab.json",
                "{'1': 0, '2': 1, '12': 2, '<|endoftext|>': 3}",
                "merges.txt",
                "#version: 0.2\r\n1 2\r\n");
        assertThat(Arrays.stream(tokenizer.encode("12<|endoftext|>")).mapToObj(tokenizer::token))
                .containsExactly(tokens.split(" ", -1));
    }
}
