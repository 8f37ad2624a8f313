package dev.isomer.text.chat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.hub.HubSettings;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.TinyPieces;
import dev.isomer.text.tokenizer.TinyTokenizer;
import dev.isomer.text.tokenizer.TokenizerFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TextFormatTest {
    private static final List<ChatMessage> CHAT = List.of(ChatMessage.user("the"));

    @TempDir
    Path folder;

    private TextFormat format(Map<String, ?> tokenizer, Map<String, ?> more) {
        Path file = new GgufWriter().putAll(tokenizer).putAll(more).write(folder.resolve("m.gguf"));
        return TextFormat.of(Gguf.readMetadata(file), "the model");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "{{ bos_token }}", "<s>"})
    void aChatHasOneStartTokenWhetherOrNotTheTemplateWritesIt(String start) {
        TextFormat format = format(
                TinyPieces.gguf(), Map.of("tokenizer.chat_template", start + "{{ messages[0].content + eos_token }}"));
        assertThat(format.chat(CHAT)).containsExactly(1, format.raw("the")[1], 2);
    }

    @Test
    void theFileSaysWhetherATextHasAStartToken() {
        assertThat(format(TinyTokenizer.gguf(), Map.of()).raw("a")).containsExactly('a');
        assertThat(format(TinyTokenizer.gguf(), Map.of("tokenizer.ggml.add_bos_token", true))
                        .raw("a"))
                .containsExactly(TinyTokenizer.IM_START, 'a');
        assertThat(format(TinyPieces.gguf(), Map.of("tokenizer.ggml.add_bos_token", false))
                        .raw("the"))
                .hasSize(1);
    }

    @Test
    void endTokensComeFromThreeKeysAndFromTheirNames() {
        TextFormat format = format(
                TinyTokenizer.gguf(),
                Map.of(
                        "tokenizer.ggml.eos_token_id",
                        5,
                        "tokenizer.ggml.eot_token_id",
                        6,
                        "tokenizer.ggml.eom_token_id",
                        7));
        assertThat(IntStream.range(0, TinyTokenizer.SIZE).filter(format::isEnd))
                .containsExactly(5, 6, 7, TinyTokenizer.IM_END);
    }

    @Test
    void aListOfEndTokensAndASpecialEndOfTextCountToo() {
        TextFormat format = format(
                TinyPieces.gguf(),
                Map.of("tokenizer.ggml.eos_token_id", 5, "tokenizer.ggml.eos_token_ids", List.of(8L, 9L)));
        assertThat(IntStream.range(0, 12).filter(format::isEnd)).containsExactly(2, 5, 8, 9);
    }

    @Test
    void onlyAnAnswerLosesItsFirstSpace() {
        TextFormat format = format(TinyPieces.gguf(), Map.of());
        int the = format.raw("the")[1];
        assertThat(format.newStream().accept(the)).isEqualTo(" the");
        assertThat(format.newAnswerStream().accept(the)).isEqualTo("the");
    }

    @Test
    void aFoldersTemplatesMayLieInFilesOfTheirOwn() throws IOException {
        TinyTokenizer.write(folder);
        Supplier<TextFormat> format = () -> TextFormat.fetch(ModelFiles.of(folder), JsonObject.of(Map.of(), ""))
                .get();
        Files.writeString(folder.resolve("special_tokens_map.json"), "{\"image_token\": \"<|im_end|>\"}");
        Files.writeString(folder.resolve("chat_template.json"), "{\"chat_template\": \"j{{ image_token }}\"}");
        assertThat(format.get().chat(CHAT)).containsExactly('j', TinyTokenizer.IM_END);
        Files.writeString(folder.resolve("chat_template.jinja"), "f");
        Files.writeString(
                Files.createDirectory(folder.resolve("additional_chat_templates"))
                        .resolve("tool_use.jinja"),
                "t{{ [tools, messages] | tojson }}");
        assertThat(format.get().chat(CHAT)).containsExactly('f');
        assertThat(format.get().chat(CHAT, List.of(ChatTool.of("f", "", "{}")), ChatSettings.DEFAULTS))
                .startsWith('t');
    }

    @Test
    void offlineOnlyAChatWithToolsNeedsARecordOfTheTemplateForTools() throws IOException {
        String commit = "a".repeat(40);
        Path cache = folder.resolve("hub/models--owner--repo");
        Path snapshot = Files.createDirectories(cache.resolve("snapshots/" + commit));
        TinyTokenizer.write(snapshot);
        Files.writeString(snapshot.resolve("chat_template.jinja"), "f");
        Path absent = Files.createDirectories(cache.resolve(".no_exist/" + commit));
        for (String name : Stream.concat(TokenizerFiles.NAMES.stream(), Stream.of("generation_config.json"))
                .toList()) {
            Files.createFile(absent.resolve(name));
        }
        HubSettings offline = HubSettings.of(Map.of("HF_HOME", folder.toString(), "HF_HUB_OFFLINE", "1"));
        TextFormat format = TextFormat.fetch(
                        ModelFiles.locate("owner/repo", commit, (_, _, _) -> {}, offline), JsonObject.of(Map.of(), ""))
                .get();
        assertThat(format.chat(CHAT)).containsExactly('f');
        assertThatThrownBy(() -> format.chat(CHAT, List.of(ChatTool.of("f", "", "{}")), ChatSettings.DEFAULTS))
                .hasMessageContaining("Cannot tell whether owner/repo has additional_chat_templates/tool_use.jinja");
    }

    @Test
    void onlyAChatHearsOfAnUnusableTemplate() {
        assertThatThrownBy(() -> format(TinyPieces.gguf(), Map.of()).chat(CHAT))
                .hasMessageContaining("the model has no chat template");
        TextFormat broken = format(TinyPieces.gguf(), Map.of("tokenizer.chat_template", "{% if %}"));
        assertThat(broken.raw("the")).hasSize(2);
        assertThatThrownBy(() -> broken.chat(CHAT)).hasMessageContaining("\"tokenizer.chat_template\", line 1");
    }
}
