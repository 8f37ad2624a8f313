package dev.isomer.compiler.ir;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;

/** What lowering and planning may assume of a back end. Every back end can load and store scalars of any type. */
public interface Machine {
    /** Returns the number of 32-bit lanes in a vector. */
    int lanes();

    /** Returns how many vectors a register tile and its operands should stay within. */
    int registers();

    /** Returns whether consecutive elements load as a vector: all its lanes, or else only some. */
    boolean loads(ElementType type, boolean allLanes);

    /** Returns whether a vector stores to consecutive elements: all its lanes, or else only some. */
    boolean stores(ElementType type, boolean allLanes);

    /** Returns whether the back end emits the machine code itself: in the statements' order, and with {@link Stmt.Transpose}, {@link Stmt.Gather} and {@link Stmt.Prefetch}. */
    boolean emitsCode();

    /** Returns whether every register tile should be a {@link Stmt.Block}, to keep each function small. */
    boolean outlinesTiles();

    /** Returns whether the back end implements an intrinsic. */
    boolean has(Intrinsic intrinsic);

    /** Returns whether a multiplication can take a scalar from any lane of a register, so that one load brings several. */
    default boolean multipliesByLane() {
        return false;
    }

    /** Returns whether its instructions for bytes take signed ones on both sides. */
    default boolean multipliesSignedBytes() {
        return has(Intrinsic.SUM_SHORTS);
    }

    /** Returns whether vectors of floats, as scalars always do, round to whole numbers: {@code FLOOR} and {@code ROUND}. */
    default boolean roundsVectors() {
        return true;
    }

    /** Returns whether memory that is read once is read faster if it passes by the outer caches. */
    default boolean streams() {
        return false;
    }

    /** Returns whether it adds, masks and shifts integers on vector units that do not multiply. */
    default boolean hasSpareIntegerUnits() {
        return false;
    }

    /** Returns how many of its {@link #registers} a vector of this type takes. */
    default int registersFor(ScalarType type) {
        return type.isWide() && lanes() > 1 ? 2 : 1;
    }

    /** Returns the most threads in a block, or 0 where a loop that is bound to threads is a plain loop. */
    default int threads() {
        return 0;
    }

    /** Returns the bytes of {@link Buffer.Scope#SHARED} memory that a block may have. */
    default int sharedBytes() {
        return 0;
    }

    /** Returns how fast a core runs its code. */
    default Throughput throughput() {
        return Throughput.MACHINE_CODE;
    }
}
