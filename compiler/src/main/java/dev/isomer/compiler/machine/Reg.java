package dev.isomer.compiler.machine;

import org.jspecify.annotations.Nullable;

/** A virtual register: a 64-bit integer or a whole vector. Allocation fills in the other fields. */
public final class Reg {
    public final boolean vector;

    /** The positions of the instructions between which it is live. */
    int start = -1;

    int end = -1;

    /** What spilling it would cost: its uses, each weighted by the loops around it. */
    double weight;

    public boolean spilled;

    /** For a constant, the memory that always holds it. A spill then needs no store and no place in the frame. */
    public Insn.@Nullable Mem home;

    /** Its place in the frame if it is spilled, and else its hardware number. */
    public int place = -1;

    public Reg(boolean vector) {
        this.vector = vector;
    }
}
