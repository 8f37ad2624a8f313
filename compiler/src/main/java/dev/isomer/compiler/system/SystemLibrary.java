package dev.isomer.compiler.system;

import java.lang.foreign.MemorySegment;

/** The system's C functions of up to six integers, by name. A result of C's {@code int} is in the low 32 bits. */
interface SystemLibrary {
    boolean has(String function);

    /** Calls a function while {@code held} cannot be closed. */
    long callHolding(MemorySegment held, String function, long... arguments);

    default long call(String function, long... arguments) {
        return callHolding(MemorySegment.NULL, function, arguments);
    }
}
