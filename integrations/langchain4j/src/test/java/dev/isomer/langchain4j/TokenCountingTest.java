package dev.isomer.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import dev.isomer.text.tokenizer.TinyTokenizer;
import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.data.document.Document;
import dev.langchain4j.data.document.Metadata;
import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.data.message.ChatMessage;
import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.exception.InvalidRequestException;
import dev.langchain4j.memory.chat.TokenWindowChatMemory;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TokenCountingTest {
    @TempDir
    Path folder;

    @Test
    void aChatMemoryKeepsWhatFitsTheModelsOwnPrompt() {
        try (TextModel model = TextModel.load(TinyModel.write(folder))) {
            List<ChatMessage> chat = List.of(UserMessage.from("hello"), AiMessage.from("xyz"), UserMessage.from("x"));
            int tokens = model.countTokens(List.of(Message.user("hello"), Message.assistant("xyz"), Message.user("x")));
            var estimator = IsomerTokenCountEstimator.of(model);
            assertThat(estimator.estimateTokenCountInMessages(chat)).isBetween(tokens, tokens + 1);

            var memory = TokenWindowChatMemory.withMaxTokens(tokens - 1, estimator);
            chat.forEach(memory::add);
            assertThat(memory.messages()).isEqualTo(chat.subList(1, 3));
        }
    }

    @Test
    void aTokenizerAloneCountsTextsAndCalls() {
        TinyTokenizer.write(folder);
        var estimator = IsomerTokenCountEstimator.load(folder.toString());
        assertThat(estimator.estimateTokenCountInText("hello the x")).isEqualTo(4);
        var call = ToolExecutionRequest.builder().name("fx").arguments("{}").build();
        assertThat(estimator.estimateTokenCountInMessage(AiMessage.from(call))).isEqualTo(5 + 16 + 4);
    }

    @Test
    void segmentsKeepTheirDocumentsMetadataAndTheirOffsets() {
        TinyTokenizer.write(folder);
        Document document = Document.from("Go on.\n\n\u0001\n\nGo up.", Metadata.from("file", "a.txt"));
        List<TextSegment> segments =
                IsomerDocumentSplitter.load(folder.toString(), 6, 0).split(document);
        assertThat(segments).extracting(TextSegment::text).containsExactly("Go on.", "Go up.");
        assertThat(segments.getLast().metadata().toMap())
                .isEqualTo(Map.of("file", "a.txt", "index", "1", "start_index", 11, "end_index", 17));
        assertThatThrownBy(() ->
                        IsomerDocumentSplitter.load(folder.toString(), 1, 0).split(Document.from("😀")))
                .isInstanceOf(InvalidRequestException.class);
    }
}
