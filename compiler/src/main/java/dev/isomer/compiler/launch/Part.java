package dev.isomer.compiler.launch;

import java.util.function.BooleanSupplier;

/** One phase of a launch, or all of a small one, for a caller that brings the workers itself. It can be run many times, once at a time. */
public interface Part {
    /** Returns the name of the stage that it computes. */
    String stage();

    /** Returns how many workers it is worth. */
    int members();

    /** Makes it ready for a run. No member may be at work. */
    void reset();

    /**
     * Does a member's share of the blocks, and then whatever the others have not begun. It is complete when every member
     * has returned.
     *
     * @param worker whose scratch to use
     */
    void run(int member, int worker, BooleanSupplier cancelled);
}
