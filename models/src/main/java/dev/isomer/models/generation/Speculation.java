package dev.isomer.models.generation;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.grammar.GrammarProbe;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives the logits that follow each token of an answer. A step also reads a draft of the next tokens, and while the caller goes on to
 * choose just those, their logits are there already. A token's logits do not depend on its step, so the caller cannot tell.
 */
public final class Speculation implements AutoCloseable {
    private final SharedDecoder decoder;
    private final SharedDecoder.Text text;
    private final Drafter drafter;
    private final Supplier<@Nullable GrammarProbe> grammar;
    private final List<float[]> logits = new ArrayList<>();
    private @Nullable DraftPolicy policy;

    /** The ids of the last step, of which the caller has chosen the first {@link #kept}. */
    private int[] step = {};

    private int kept;
    private int length;
    private int drafted;
    private int accepted;
    private long nanos;

    /**
     * Goes on from a text that has read its prompt.
     *
     * @param policy null for no drafts
     * @param grammar gives a probe at the answer's end, if a grammar binds it there
     */
    public Speculation(
            SharedDecoder decoder,
            SharedDecoder.Text text,
            int[] prompt,
            @Nullable DraftPolicy policy,
            Supplier<@Nullable GrammarProbe> grammar) {
        this.decoder = decoder;
        this.text = text;
        this.policy = policy;
        this.grammar = grammar;
        this.drafter = new Drafter(prompt);
        this.length = prompt.length;
    }

    /**
     * Appends a token, and returns the logits that follow it, which are valid until the next call.
     *
     * @param left the most tokens that may follow it
     */
    public float[] append(int token, int left) {
        long start = System.nanoTime();
        if (policy != null) {
            drafter.accept(token);
        }
        if (kept < step.length && step[kept] == token) {
            length++;
            accepted++;
            return logits.get(kept++);
        }
        takeBackUnchosen();
        int callers = decoder.counts().running();
        int[] ids = policy == null ? new int[] {token} : withDraft(policy, token, callers, left);
        nanos += System.nanoTime() - start;
        float[] next = read(ids, callers);
        length++;
        return next;
    }

    private int[] withDraft(DraftPolicy chooser, int token, int callers, int left) {
        int share = Math.min(decoder.mostRevocable(), StepCosts.MOST_ROWS) / callers;
        if (share < 2) {
            return new int[] {token};
        }
        // The last guess is not read. It only shows the drafter whether it was right.
        int[] draft = drafter.draft(share, grammar.get());
        int rows = chooser.rows(drafter.chances(), text.roomForDraft(Math.min(share, left)), callers, left);
        int[] ids = new int[rows];
        ids[0] = token;
        System.arraycopy(draft, 0, ids, 1, rows - 1);
        return ids;
    }

    private float[] read(int[] ids, int callers) {
        if (ids.length == 1) {
            count(1, callers, text.append(ids));
            return text.logits();
        }
        while (logits.size() < ids.length) {
            logits.add(new float[decoder.vocabulary()]);
        }
        try {
            count(ids.length, callers, text.appendRevocably(ids, logits.subList(0, ids.length)));
        } catch (IsomerException refusal) {
            // A draft may need more memory than a plain step, or a kernel that a strict context refuses.
            if (refusal.reason() != Reason.OUT_OF_MEMORY && refusal.reason() != Reason.UNSUPPORTED) {
                throw refusal;
            }
            policy = null;
            return read(new int[] {ids[0]}, callers);
        }
        step = ids;
        kept = 1;
        drafted += ids.length - 1;
        return logits.getFirst();
    }

    private void count(int rows, int callers, Duration time) {
        nanos += time.toNanos();
        if (policy != null && callers == 1 && decoder.counts().running() == 1) {
            policy.measured(rows, length, time.toNanos());
        }
    }

    public DecodeStats stats() {
        return new DecodeStats(Duration.ofNanos(nanos), drafted, accepted);
    }

    /** Takes back what the caller has not chosen of the last draft, before the text can leave it in the prefix cache. */
    @Override
    public void close() {
        takeBackUnchosen();
    }

    private void takeBackUnchosen() {
        if (kept < step.length) {
            text.rollBack(length);
        }
        kept = step.length;
    }
}
