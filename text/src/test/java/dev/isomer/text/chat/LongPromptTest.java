package dev.isomer.text.chat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.tokenizer.TinyPieces;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LongPromptTest {
    private static final int CONTEXT = 8192;
    private static final int HUGE = 8 << 20;
    private static final String TURNS = "{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}";

    @TempDir
    Path folder;

    private TextFormat format(Map<String, ?> tokenizer, String template) {
        Path file = new GgufWriter()
                .putAll(tokenizer)
                .putAll(Map.of("tokenizer.chat_template", template))
                .write(folder.resolve("m.gguf"));
        return TextFormat.of(Gguf.readMetadata(file), "the model");
    }

    /** Encoding all of such a text allocates hundreds of megabytes. */
    private static void assertRefusedWithin(long bytes, ThrowingCallable call) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(Reason.TOO_LONG))
                .hasMessageContaining("the context holds " + CONTEXT);
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"the heat ", "a", " ", "好", "<", "<|im_end|></s>"})
    void aHugePromptIsRefusedAfterItsStart(String unit) {
        String text = unit.repeat(HUGE / unit.length());
        long bytes = unit.length() > 10 ? 96 << 20 : 32 << 20;
        for (Map<String, Object> tokenizer : List.of(TinyTokenizer.gguf(), TinyPieces.gguf())) {
            TextFormat format = format(tokenizer, TURNS).within(CONTEXT);
            assertRefusedWithin(bytes, () -> format.raw(text));
            assertRefusedWithin(bytes, () -> format.chat(List.of(ChatMessage.user(text))));
        }
    }

    @Test
    void soIsAChatOfCountlessMessages() {
        TextFormat format = format(TinyTokenizer.gguf(), TURNS).within(CONTEXT);
        assertRefusedWithin(32 << 20, () -> format.chat(Collections.nCopies(300_000, ChatMessage.user("a"))));
    }

    @Test
    void aPromptThatJustFitsKeepsItsIds() {
        TextFormat format = format(TinyTokenizer.gguf(), TURNS);
        String text = " the hello😀".repeat(20_000);
        int[] ids = format.raw(text);
        assertThat(format.within(ids.length).raw(text)).isEqualTo(ids);
    }

    @Test
    void textThatTheTemplateLeavesOutDoesNotCount() {
        TextFormat format = format(TinyTokenizer.gguf(), "{{ messages[0].content.split('</think>')[-1] | trim }}");
        String answer = "<think>" + "hm ".repeat(100_000) + "</think>a" + " ".repeat(300_000);
        assertThat(format.within(8).chat(List.of(ChatMessage.assistant(answer))))
                .containsExactly('a');
    }

    @Test
    void spaceThatATokenSwallowsDoesNotCount() throws IOException {
        Files.writeString(
                folder.resolve("tokenizer.json"),
                TinyTokenizer.json(Map.of()).replace("\"lstrip\": false", "\"lstrip\": true"));
        TextFormat format = TextFormat.fetch(ModelFiles.of(folder), JsonObject.of(Map.of(), ""))
                .get()
                .within(CONTEXT);
        String spaces = "\t".repeat(300_000);
        assertThat(format.raw(spaces + "<|im_end|>")).containsExactly(TinyTokenizer.IM_END);
        assertRefusedWithin(32 << 20, () -> format.raw(spaces + "a"));
    }
}
