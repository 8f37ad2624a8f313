package dev.isomer.tensor.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Reductions;

/** The blocks of a long sum: an axis that counts them, and the terms {@code [from, to)} of each. The last may pass the sum's end. */
record SumBlocks(Axis axis, Expr from, Expr to) {
    static SumBlocks of(Axis terms, int size) {
        Axis block = Reductions.blocks(terms, size);
        Expr first = block.mul(size);
        return new SumBlocks(block, first, first.add(size));
    }

    /** Returns the blocks of a sum whose first {@code skipped} terms are left out of the axis. Each ends where it does in the whole sum. */
    static SumBlocks after(Expr skipped, Axis terms, int size) {
        Axis block =
                Axis.of(terms.name() + "_block", terms.extent().sub(1).div(size).add(2));
        Expr first = block.mul(size).sub(skipped.mod(size));
        return new SumBlocks(block, first.max(0), first.add(size));
    }
}
