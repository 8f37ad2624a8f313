package dev.isomer.text.tokenizer;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;

/**
 * Encodes one prompt, and refuses one that is far too long for the context after reading only its start. For one thread.
 *
 * <p>The text is first counted in blocks, as it is written. Cutting a text changes its tokens near the cuts, so that count is an
 * estimate, and it refuses only at twice the context. A prompt below that is encoded whole, for the caller to measure.
 */
public final class PromptEncoder {
    private static final int BLOCK = 1 << 14;

    /** More tokens than a cut adds. */
    private static final int PER_CUT = 16;

    private final TokenizerPipeline tokenizer;
    private final int contextLength;
    private final int most;
    private final int mark;
    private final StringBuilder block = new StringBuilder();
    private long estimate;

    /** Creates an encoder of plain text. A context of {@link Integer#MAX_VALUE} holds any. */
    public PromptEncoder(TokenizerPipeline tokenizer, int contextLength) {
        this(tokenizer, contextLength, TokenizerPipeline.NO_MARK);
    }

    /** Creates an encoder that drops each {@code mark}, and reads an added token that one divides as ordinary text. */
    public PromptEncoder(TokenizerPipeline tokenizer, int contextLength, int mark) {
        this.tokenizer = tokenizer;
        this.contextLength = contextLength;
        this.most = Math.clamp(2L * contextLength, BLOCK, Integer.MAX_VALUE);
        this.mark = mark;
    }

    /** Counts the next part of the text, and runs {@code check} for each block of it. */
    public void count(String part, Runnable check) {
        for (int at = 0; at < part.length() && most < Integer.MAX_VALUE; ) {
            check.run();
            int end = Math.min(part.length(), at + BLOCK - block.length());
            block.append(part, at, end);
            at = end;
            if (block.length() == BLOCK) {
                estimate += Math.max(0, tokens(block.toString()) - PER_CUT);
                block.setLength(0);
                require(estimate);
            }
        }
    }

    private int tokens(String text) {
        String certain = tokenizer.swallowsSpace()
                ? new Normalization.Strip(true, true)
                        .apply(AlignedText.untracked(text))
                        .text()
                : text;
        return tokenizer.ids(certain, most, mark).length;
    }

    /** Returns the ids of the whole text. */
    public int[] encode(String text) {
        int[] ids = tokenizer.ids(text, most, mark);
        require(ids.length);
        return ids;
    }

    private void require(long tokens) {
        if (tokens > most) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "The prompt has more than " + contextLength + " tokens, but the context holds " + contextLength
                            + ", the answer included.");
        }
    }
}
