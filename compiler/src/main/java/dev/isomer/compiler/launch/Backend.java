package dev.isomer.compiler.launch;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** The inner face of a {@link Target}. */
public interface Backend extends Target {
    /** Returns the number of 32-bit lanes in a vector. */
    default int lanes() {
        return machine().lanes();
    }

    /** Returns how many vectors a register tile and its operands should stay within. */
    default int registers() {
        return machine().registers();
    }

    Executable compile(Nests schedule);

    /** Refuses with the reason that it cannot run here, if there is one. */
    default void requireAvailable() {
        Optional<String> reason = unavailable();
        if (reason.isPresent()) {
            throw new IsomerException(Reason.UNSUPPORTED, "the target " + name() + " cannot run here: " + reason.get());
        }
    }

    /** Returns what lowering may assume of it. */
    Machine machine();

    /** Returns whether its code holds up the collector while it uses an array, and so needs short blocks for one. */
    default boolean pinsArrays() {
        return false;
    }

    /** See {@link Machine#emitsCode}. */
    default boolean emitsCode() {
        return machine().emitsCode();
    }

    /** Returns whether it emits bytecode, in which every load checks its bounds. */
    default boolean emitsBytecode() {
        return false;
    }

    /** Returns whether one instruction takes a dot of unsigned and signed bytes, however large. */
    default boolean dotsBytes() {
        return machine().has(Intrinsic.DOT_BYTES);
    }

    /** Returns whether one instruction of machine code takes a dot of two pairs of 16-bit integers. */
    default boolean dotsShorts() {
        return emitsCode() && machine().has(Intrinsic.MULTIPLY_SHORTS);
    }

    /** Returns whether one instruction takes a dot of signed bytes. */
    default boolean dotsSignedBytes() {
        return machine().has(Intrinsic.DOT_SIGNED_BYTES);
    }

    /** Returns whether it compiles other code for a call that uses an array or a mapped file where it lies. */
    default boolean variesWithMemory() {
        return false;
    }

    /** Returns whether its code reads a mapped file at full speed, and survives if the file shrinks. */
    default boolean readsMappedFiles() {
        return false;
    }

    /** Returns zeroed memory, aligned to a cache line, for weights or scratch that kernels will stream through. */
    default MemorySegment allocate(Arena arena, long bytes) {
        return arena.allocate(bytes, 64);
    }
}
