package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;

/**
 * What one recurrent op remembers of each sequence, and where a step's tokens belong in it. It is a pool of rows, of which a sequence
 * needs one however long it grows. The sequences of a step may bring different numbers of tokens. Immutable.
 */
public final class RecurrentState {
    /** In place of the row that a sequence starts from: it starts from zeros. */
    public static final int ZEROS = -1;

    private final List<Tensor> tensors;

    private RecurrentState(List<Tensor> tensors) {
        this.tensors = tensors;
    }

    /**
     * Returns a state. All but its rows are {@code I32}.
     *
     * @param rows {@code F32}, which in a graph are a state or a slice of one: {@code [rows, size]}. Each op states its size, and only the
     *     op knows the order within a row
     * @param from {@code [sequences]}: the row that each sequence starts from, or {@link #ZEROS}. Several may start from one row
     * @param to {@code [sequences]}: the row that each is left in. They must differ. A step reads all that it starts from before it
     *     writes any row
     * @param offsets {@code [sequences + 1]}: sequence {@code s} has the tokens from {@code offsets[s]} up to {@code offsets[s + 1]}. They rise
     *     from 0 to the number of the step's tokens, and each sequence has at least one
     */
    public static RecurrentState of(Tensor rows, Tensor from, Tensor to, Tensor offsets) {
        return new RecurrentState(List.of(rows, from, to, offsets));
    }

    /** Returns a state that keeps nothing, so that each step is one whole sequence. */
    public static RecurrentState none() {
        return new RecurrentState(List.of());
    }

    /**
     * Saves the state after chosen tokens, in place of each sequence's last, as checkpoints to go back to. Row {@code to[n]} takes the
     * state after the step's token {@code tokens[n]}. The two are {@code [saves]}, which may be more or fewer than the sequences.
     */
    public RecurrentState withSavesAfter(Tensor tokens) {
        if (tensors.isEmpty()) {
            throw new IsomerException(Reason.INVALID_INPUT, "RecurrentState.none() has no rows to save to");
        }
        return new RecurrentState(List.of(tensors.get(0), tensors.get(1), tensors.get(2), tensors.get(3), tokens));
    }

    /** Returns the rows, {@code from}, {@code to}, the offsets and any tokens to save after; or nothing. */
    public List<Tensor> tensors() {
        return tensors;
    }
}
