package dev.isomer.compiler.ir;

import java.util.List;

/**
 * A lowered kernel.
 *
 * <p>Its arguments are 64-bit slots. The first ones hold the operands' addresses, and the next ones the algorithm's
 * parameters, both in the algorithm's order; the other lists say what the rest hold.
 *
 * @param arguments the number of slots
 * @param strides the slots that hold a stride of an operand
 * @param derived the slots that are computed from earlier ones, in order
 * @param launchBytes the size of the scratch that all workers share
 * @param workerBytes the size of each worker's own scratch
 * @param phases run in turn, each finishing before the next starts
 */
public record Routine(
        String name,
        int arguments,
        List<Stride> strides,
        List<Derived> derived,
        Index launchBytes,
        Index workerBytes,
        List<Phase> phases) {
    /** An argument that holds the stride of one dimension of an operand, in elements. */
    public record Stride(int slot, int operand, int dimension) {}

    /** An argument that the launch computes. */
    public record Derived(int slot, Index value) {}

    /**
     * The computation of one whole stage, as independent blocks.
     *
     * @param block the number of the block that {@code body} computes
     */
    public record Phase(String stage, Var block, Index blocks, List<Stmt> body) {
        public Phase with(List<Stmt> changed) {
            return new Phase(stage, block, blocks, changed);
        }
    }

    @Override
    public String toString() {
        return Listing.of(this);
    }
}
