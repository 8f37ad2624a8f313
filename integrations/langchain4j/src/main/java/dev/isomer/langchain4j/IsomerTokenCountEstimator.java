package dev.isomer.langchain4j;

import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import dev.isomer.models.ToolCall;
import dev.isomer.runtime.IsomerException;
import dev.isomer.text.Tokenizer;
import dev.langchain4j.data.message.ChatMessage;
import dev.langchain4j.model.TokenCountEstimator;
import java.util.List;
import java.util.Objects;

/**
 * A {@link TokenCountEstimator} that counts with a model's own tokenizer. Thread-safe.
 *
 * <p>A text's count is exact, and has no special tokens. A message counts its text and tool calls, and a fixed number for the
 * marks around a turn. So the counts of messages add up, which a chat memory relies on as it drops the oldest.
 */
public final class IsomerTokenCountEstimator implements TokenCountEstimator {
    /** What common templates put around a turn, and before the answer. */
    private static final int USUAL_MARKS = 5;

    /** The tags and the keys of JSON around a call's name and arguments, in common templates. */
    private static final int CALL_MARKS = 16;

    private final Tokenizer tokenizer;
    private final int perMessage;
    private final int perChat;

    private IsomerTokenCountEstimator(Tokenizer tokenizer, int perMessage, int perChat) {
        this.tokenizer = tokenizer;
        this.perMessage = perMessage;
        this.perChat = perChat;
    }

    /** Loads only the tokenizer of a model, by any name that {@link Tokenizer#load(String)} takes. */
    public static IsomerTokenCountEstimator load(String model) {
        return of(Tokenizer.load(model));
    }

    /** Returns one that allows 5 tokens for the marks of each turn, and of the answer. */
    public static IsomerTokenCountEstimator of(Tokenizer tokenizer) {
        return new IsomerTokenCountEstimator(Objects.requireNonNull(tokenizer, "tokenizer"), USUAL_MARKS, USUAL_MARKS);
    }

    /** Returns one that measures the marks, and any default system prompt, in a chat model's template. It needs the model no longer. */
    public static IsomerTokenCountEstimator of(TextModel model) {
        Message question = Message.user("a");
        int text = model.tokenizer().count("a");
        int one = model.countTokens(List.of(question));
        int three = model.countTokens(List.of(question, Message.assistant("a"), question));
        int perMessage = Math.max(0, Math.ceilDiv(three - one, 2) - text);
        return new IsomerTokenCountEstimator(model.tokenizer(), perMessage, Math.max(0, one - text - perMessage));
    }

    @Override
    public int estimateTokenCountInText(String text) {
        try {
            return tokenizer.count(text);
        } catch (IsomerException e) {
            throw Failures.translate(e);
        }
    }

    @Override
    public int estimateTokenCountInMessage(ChatMessage chatMessage) {
        try {
            Message message = Requests.message(chatMessage);
            int count = perMessage + tokenizer.count(message.content()) + tokenizer.count(message.reasoning());
            count += message.name().map(tokenizer::count).orElse(0);
            for (ToolCall call : message.toolCalls()) {
                count += CALL_MARKS + tokenizer.count(call.name()) + tokenizer.count(call.arguments());
            }
            return count;
        } catch (IsomerException e) {
            throw Failures.translate(e);
        }
    }

    @Override
    public int estimateTokenCountInMessages(Iterable<ChatMessage> messages) {
        int count = perChat;
        for (ChatMessage message : messages) {
            count += estimateTokenCountInMessage(message);
        }
        return count;
    }
}
