package dev.isomer.compiler.ir;

import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.util.List;

/** A statement. What it defines is visible to the statements after it in the same list, and to those inside them. */
public sealed interface Stmt {
    /** A constant, by its {@link dev.isomer.compiler.lang.Bits}. */
    record Constant(Value result, long bits) implements Stmt {}

    /** The vector 0, 1, 2, …. */
    record LaneNumbers(Value result) implements Stmt {}

    /** As many low bits of an index as the result has. */
    record FromIndex(Value result, Index index) implements Stmt {}

    /** A primitive, other than integer division, {@code POPCOUNT} and {@code LOOKUP}. {@code TO_BITS} keeps a NaN's payload here.
     * A conversion between widths reads or fills only the lower half of the lanes of its 32-bit vector. */
    record Apply(Value result, Op op, List<Value> operands) implements Stmt {}

    /** One of the machine's own operations. */
    record Special(Value result, Intrinsic kind, List<Value> operands) implements Stmt {}

    /** {@code left test right ? then : otherwise}, lane by lane. */
    record Select(Value result, Comparison test, Value left, Value right, Value then, Value otherwise)
            implements Stmt {}

    /** Writes a mutable value. The first write declares it. */
    record Assign(Value target, Value source) implements Stmt {}

    /** Loads and widens. Lanes that take no part hold anything. */
    record Load(Value result, Access from) implements Stmt {}

    /** Loads four consecutive 32-bit words for each lane, {@code stride} elements apart, as four vectors. */
    record Transpose(List<Value> results, Access from, Index stride) implements Stmt {}

    /**
     * Loads one or two consecutive 32-bit words for each lane, as one vector each. A lane's words start so many elements
     * after {@code from} as its offset says, which is not negative.
     */
    record Gather(List<Value> results, Access from, Value offsets) implements Stmt {}

    /** Narrows and stores. The type is never {@code BF16}. */
    record Store(Access to, Value source) implements Stmt {}

    /** Asks for a cache line. The index may lie outside the buffer. */
    record Prefetch(Access at, Locality locality) implements Stmt {}

    /** Where a prefetch puts its line. */
    enum Locality {
        FIRST_LEVEL,
        SECOND_LEVEL,
        /** In the first-level cache, from which it goes to no other. Only for a machine that {@link Machine#streams}. */
        STREAM
    }

    /** Names an index. */
    record Let(Var result, Index index) implements Stmt {}

    /** Sign-extends a scalar integer. */
    record ToIndex(Var result, Value source) implements Stmt {}

    /** Loads and widens one integer of up to 32 bits. */
    record LoadIndex(Var result, Access from) implements Stmt {}

    /** Names a buffer that starts {@code offset} elements into another. */
    record Slice(Buffer result, Buffer parent, Index offset) implements Stmt {}

    /** Counts from {@code from} up to {@code to}. Unless that range is empty, {@code setup} runs once first. */
    record Loop(Var counter, Index from, Index to, List<Stmt> setup, List<Stmt> body) implements Stmt {}

    /** Runs {@code then} if {@code left <= right}. */
    record If(Index left, Index right, List<Stmt> then, List<Stmt> otherwise) implements Stmt {}

    /** Statements that use no value or slice from outside, so that they could be a function of their own. */
    record Block(List<Stmt> body) implements Stmt {}

    /** Waits for all the threads of the block, and makes their stores visible. They all reach it. */
    record Barrier() implements Stmt {}
}
