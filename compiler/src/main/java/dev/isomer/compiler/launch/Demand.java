package dev.isomer.compiler.launch;

import java.util.List;

/**
 * What a call asks of its code, from which the code decides which operands it can use where they lie.
 *
 * @param operations a rough count of the call's scalar operations
 * @param blockOperations the same for its largest block, with its waits for main memory
 */
public record Demand(List<Operand> operands, double operations, double blockOperations) {
    /** Copying an element into fresh pages takes about as long as so many operations. */
    private static final int COPY_OPERATIONS = 8;

    /** Returns whether the call is so little work that copying this operand would take longer. */
    public boolean lighterThanCopying(Operand operand) {
        return operations * operand.type().bytes() < (double) operand.span() * COPY_OPERATIONS;
    }
}
