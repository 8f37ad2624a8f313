package dev.isomer.tensor;

import dev.isomer.tensor.ops.GroupByExpert;

/**
 * The pairs of a token and one of its experts, as {@link Ops#groupByExpert} has ordered them: by expert, and then by token. A
 * <em>grouped</em> matrix has a row for each pair, in that order. The tensors hold {@code I32}.
 */
public sealed interface Routing permits GroupByExpert.Groups {
    /** Returns the expert of each row: {@code [tokens × chosen]}. */
    Tensor experts();

    /** Returns the token of each row: {@code [tokens × chosen]}. */
    Tensor tokens();

    /** Returns the row of each of a token's experts: {@code [tokens, chosen]}. */
    Tensor rows();
}
