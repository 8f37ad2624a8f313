package dev.isomer.models.decoder;

import static dev.isomer.tensor.KvCache.PAGE;

import java.util.stream.IntStream;

/**
 * The places in a text where a later prompt is likely to part from it. A window or a recurrent state forgets what it has passed,
 * so it must be kept there. The text's own end, where a chat's next turn goes on, is always such a place.
 *
 * @param prompt the length of its prompt
 * @param branch where it parts from the texts before it, as at the end of a system prompt that they share
 */
record ResumePoints(int prompt, int branch) {
    /** A chat template ends a prompt in a few tokens that the next turn's lacks, such as those that open the thoughts. */
    private static final int OPENING = 16;

    /** About the length of a question, after a long beginning that may come again. */
    private static final int QUESTION = 128;

    /** Steps of the default batch end at its multiples anyway. */
    private static final int STRIDE = 512;

    /** How far before a prompt's end such places lie, at most. */
    static final int REACH = QUESTION + STRIDE;

    private IntStream checkpoints() {
        return IntStream.of(branch, (prompt - QUESTION) / STRIDE * STRIDE, (prompt - OPENING) / PAGE * PAGE);
    }

    /** Returns whether the recurrent states after so many tokens are kept. */
    boolean isCheckpoint(int length) {
        return checkpoints().anyMatch(point -> point == length);
    }

    /** Returns the next length at which a step should end. In an answer, any page may be the last. */
    int nextCheckpoint(int length) {
        int inAnswer = Math.max(Math.ceilDiv(prompt, PAGE), length / PAGE + 1) * PAGE;
        return checkpoints().filter(point -> point > length).min().orElse(inAnswer);
    }

    /** Returns whether a page is kept when the windows have passed it. */
    boolean keepsWindow(int page, StateLayout layout) {
        return (page < prompt / PAGE && page >= layout.firstInWindow(prompt - REACH))
                || (page < branch / PAGE && page >= layout.firstInWindow(branch));
    }
}
