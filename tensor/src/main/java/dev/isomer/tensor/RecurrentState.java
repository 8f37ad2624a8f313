package dev.isomer.tensor;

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
     * @param to {@code [sequences]}: the row that each is left in. It may be the one that it starts from, but no row that another
     *     sequence of the step starts from or is left in
     * @param offsets {@code [sequences + 1]}: sequence {@code s} has the tokens from {@code offsets[s]} up to {@code offsets[s + 1]}. They rise
     *     from 0 to the number of the step's tokens
     */
    public static RecurrentState of(Tensor rows, Tensor from, Tensor to, Tensor offsets) {
        return new RecurrentState(List.of(rows, from, to, offsets));
    }

    /** Returns a state that keeps nothing, so that each step is one whole sequence. */
    public static RecurrentState none() {
        return new RecurrentState(List.of());
    }

    /** Returns the rows, {@code from}, {@code to} and the offsets; or nothing. */
    public List<Tensor> tensors() {
        return tensors;
    }
}
