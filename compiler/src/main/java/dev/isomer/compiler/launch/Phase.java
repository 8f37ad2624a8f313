package dev.isomer.compiler.launch;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.function.BooleanSupplier;

/**
 * The blocks of one phase of one launch. Each member has a contiguous range of them, so that its prefetches run on into
 * its own next block, and helps with the other ranges when its own is done. Any one of them can finish the phase.
 */
final class Phase implements Part {
    private final String stage;
    private final Code code;
    private final Frame frame;
    private final int number;
    private final long blocks;
    private final int members;
    private final long stretch;

    /** Members look for a cancellation between stretches of blocks. The phase has about {@code stretches} of them. */
    Phase(String stage, Code code, Frame frame, int number, long blocks, int members, long stretches) {
        this.stage = stage;
        this.code = code;
        this.frame = frame;
        this.number = number;
        this.blocks = blocks;
        this.members = members;
        this.stretch = Math.max(1, blocks / Math.max(1, stretches));
    }

    @Override
    public String stage() {
        return stage;
    }

    @Override
    public int members() {
        return members;
    }

    long blocks() {
        return blocks;
    }

    private long start(int range) {
        return blocks / members * range + Math.min(range, blocks % members);
    }

    @Override
    public void reset() {
        for (int range = 0; range < members; range++) {
            frame.setTicket(range, start(range));
        }
    }

    boolean allClaimed() {
        for (int range = 0; range < members; range++) {
            if (frame.ticket(range) < start(range + 1)) {
                return false;
            }
        }
        return true;
    }

    @Override
    public void run(int member, int worker, BooleanSupplier cancelled) {
        for (int i = 0; i < members; i++) {
            int range = (member + i) % members;
            long end = start(range + 1);
            for (long next = frame.ticket(range); next < end; next = frame.ticket(range)) {
                if (cancelled.getAsBoolean()) {
                    throw new IsomerException(
                            Reason.CANCELLED,
                            "the kernel was cancelled: its caller was interrupted, its task graph stopped, or its owner was closed while it ran");
                }
                code.run(number, frame, worker, range, Math.min(end, next + stretch));
            }
        }
    }
}
