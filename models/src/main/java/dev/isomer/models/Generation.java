package dev.isomer.models;

import dev.isomer.models.generation.DecodeStats;
import dev.isomer.text.chat.AnswerText;
import java.time.Duration;
import java.util.List;

/** A finished answer. Immutable. */
public final class Generation {
    private final String text;
    private final String reasoning;
    private final int reasoningTokens;
    private final List<ToolCall> toolCalls;
    private final int[] promptIds;
    private final int cachedTokens;
    private final int[] ids;
    private final List<ScoredToken> logProbabilities;
    private final FinishReason finishReason;
    private final Duration prefillTime;
    private final DecodeStats decode;

    Generation(
            AnswerText answer,
            int[] promptIds,
            int cachedTokens,
            int[] ids,
            List<ScoredToken> logProbabilities,
            FinishReason finishReason,
            Duration prefillTime,
            DecodeStats decode) {
        this.text = answer.text();
        this.reasoning = answer.reasoning();
        this.reasoningTokens = answer.reasoningTokens();
        this.toolCalls = answer.toolCalls().stream().map(ToolCall::new).toList();
        this.promptIds = promptIds;
        this.cachedTokens = cachedTokens;
        this.ids = ids;
        this.logProbabilities = List.copyOf(logProbabilities);
        this.finishReason = finishReason;
        this.prefillTime = prefillTime;
        this.decode = decode;
    }

    /** Returns the answer without special tokens, thoughts, tool calls or a stop string: the streamed pieces, joined. */
    public String text() {
        return text;
    }

    /** Returns the model's thoughts, without their markers or the white space around them. It is empty if there were none. */
    public String reasoning() {
        return reasoning;
    }

    /** Returns how many of the {@link #ids} are thoughts. */
    public int reasoningTokens() {
        return reasoningTokens;
    }

    /** Returns the answer with its thoughts and calls, as the next message of its conversation. */
    public Message toMessage() {
        return Message.assistant(text, toolCalls).withReasoning(reasoning);
    }

    /** Returns the tools that the answer calls, in order. A call that is malformed or cut off stays in the {@link #text}. */
    public List<ToolCall> toolCalls() {
        return toolCalls;
    }

    /** Returns a copy of the ids that the model read, after the chat template. */
    public int[] promptIds() {
        return promptIds.clone();
    }

    /** Returns how many of the prompt's ids were found in the prefix cache, and so took no time. */
    public int cachedTokens() {
        return cachedTokens;
    }

    /** Returns a copy of the generated ids, with the end token if one was chosen. There is at least one. */
    public int[] ids() {
        return ids.clone();
    }

    /** Returns an entry for each of the {@link #ids} if the options asked for that, and else none. */
    public List<ScoredToken> logProbabilities() {
        return logProbabilities;
    }

    /** Returns why it ended. */
    public FinishReason finishReason() {
        return finishReason;
    }

    /** Returns the model's time on the prompt, which gives the first token. Waiting for other callers is left out. */
    public Duration prefillTime() {
        return prefillTime;
    }

    /** Returns the model's time on the tokens after the first. Waiting, sampling and callbacks are left out. */
    public Duration decodeTime() {
        return decode.time();
    }

    /** Returns how many guessed tokens the model checked. It depends on timings, so it varies from run to run. See {@link Drafting}. */
    public int drafted() {
        return decode.drafted();
    }

    /** Returns how many of the {@link #drafted} tokens were right, and saved a step. */
    public int accepted() {
        return decode.accepted();
    }

    /** Returns {@link #text}. */
    @Override
    public String toString() {
        return text;
    }
}
