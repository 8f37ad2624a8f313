package dev.isomer.compiler.launch;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The memory of one running launch: its arguments, a ticket for each worker's range of blocks, and its scratch. Frames
 * are pooled, so a steady run of launches allocates no native memory. The launching thread writes the fields before its
 * workers start.
 *
 * <p>A ticket only shares out blocks and publishes nothing, so code may claim with relaxed ordering. That the tickets are
 * gone does not mean that the blocks are done: a kernel's plain stores are published by the volatile write with which its
 * worker leaves the region or the task.
 */
public final class Frame {
    /** A frame with more scratch than this frees it when its launch ends. */
    private static final long KEPT_BYTES = 64L << 20;

    /** Two cache lines, as some CPUs fetch lines in pairs. */
    private static final int TICKET_SPACING = 128;

    private static final long[] NO_ARGUMENTS = {};
    private static final MemorySegment[] NONE = new MemorySegment[0];
    private static final VarHandle TICKET = ValueLayout.JAVA_LONG.varHandle();
    private static final AtomicReferenceArray<@Nullable Frame> IDLE =
            new AtomicReferenceArray<>(Runtime.getRuntime().availableProcessors());

    private long[] arguments = NO_ARGUMENTS;
    private MemorySegment[] operands = NONE;
    private MemorySegment[] guards = NONE;
    private Backing backing = Backing.NATIVE;
    private MemorySegment nativeArguments = MemorySegment.NULL;
    private MemorySegment tickets = MemorySegment.NULL;
    private int members;
    private final Scratch scratch;
    private @Nullable Arena oversized;

    private Frame(Scratch scratch) {
        this.scratch = scratch;
    }

    /** Returns a frame of its own for a {@link Part}, which runs many times. */
    static Frame resident(
            long[] values,
            MemorySegment[] segments,
            MemorySegment[] distinct,
            int members,
            Scratch scratch,
            FrameMemory memory) {
        Frame frame = new Frame(scratch);
        frame.fill(values, segments, distinct, Backing.of(distinct));
        frame.members = members;
        frame.nativeArguments = memory.arguments(values);
        frame.tickets = memory.tickets((long) members * TICKET_SPACING, TICKET_SPACING);
        return frame;
    }

    static Frame take() {
        for (int i = 0; i < IDLE.length(); i++) {
            // The plain read is a hint. The exchange acquires what release() published.
            Frame frame = IDLE.getPlain(i) == null ? null : IDLE.getAndSet(i, null);
            if (frame != null) {
                return frame;
            }
        }
        return new Frame(new Scratch());
    }

    void fill(long[] values, MemorySegment[] segments, MemorySegment[] distinct, Backing most) {
        backing = most;
        arguments = values;
        operands = segments;
        guards = distinct;
    }

    @SuppressWarnings("MustBeClosedChecker") // release() closes the arena.
    void reserve(Backend backend, int workers, long launchBytes, long workerBytes) {
        try {
            if ((double) launchBytes + (double) workers * (double) workerBytes > (double) KEPT_BYTES) {
                oversized = Arena.ofShared();
            }
            nativeArguments = atLeast(backend, nativeArguments, (long) arguments.length * Long.BYTES);
            MemorySegment.copy(arguments, 0, nativeArguments, ValueLayout.JAVA_LONG, 0, arguments.length);
            members = workers;
            tickets = atLeast(backend, tickets, (long) workers * TICKET_SPACING);
            scratch.launch = atLeast(backend, scratch.launch, launchBytes);
            if (scratch.own.length < workers) {
                int known = scratch.own.length;
                scratch.own = Arrays.copyOf(scratch.own, workers);
                Arrays.fill(scratch.own, known, workers, MemorySegment.NULL);
            }
            for (int i = 0; i < workers; i++) {
                scratch.own[i] = atLeast(backend, scratch.own[i], workerBytes);
            }
        } catch (OutOfMemoryError failure) {
            throw new IsomerException(
                    Reason.OUT_OF_MEMORY,
                    "there is no memory for a kernel's scratch: " + launchBytes + " bytes, and " + workerBytes
                            + " for each of " + workers + " workers",
                    failure);
        }
    }

    private MemorySegment atLeast(Backend backend, MemorySegment segment, long bytes) {
        if (segment.byteSize() >= bytes) {
            return segment;
        }
        return oversized != null
                ? backend.allocate(oversized, bytes)
                : backend.allocate(Arena.ofAuto(), Math.max(4096, Long.highestOneBit(2 * bytes - 1)));
    }

    /** Ends the launch. No worker may still be in it. */
    void release() {
        if (oversized != null) {
            oversized.close();
            return;
        }
        operands = NONE;
        guards = NONE;
        for (int i = 0; i < IDLE.length(); i++) {
            if (IDLE.compareAndSet(i, null, this)) {
                return;
            }
        }
    }

    /** Returns the values of the routine's argument slots. */
    public long[] arguments() {
        return arguments;
    }

    /** Returns {@link #arguments} in native memory. */
    public MemorySegment nativeArguments() {
        return nativeArguments;
    }

    public MemorySegment[] operands() {
        return operands;
    }

    /** Returns one operand from each distinct scope. Code that takes raw addresses must hold them while it runs. */
    public MemorySegment[] guards() {
        return guards;
    }

    /** Returns, of all that back the operands, the one that needs the most care. */
    public Backing backing() {
        return backing;
    }

    public MemorySegment launchScratch() {
        return scratch.launch;
    }

    public MemorySegment workerScratch(int worker) {
        return scratch.own[worker];
    }

    /** Returns the memory of all the tickets. */
    public MemorySegment tickets() {
        return tickets;
    }

    /** Returns the most workers that share its blocks. */
    public int members() {
        return members;
    }

    /** Returns the address of the number of a range's next unclaimed block. */
    public long ticketAddress(int range) {
        return tickets.address() + (long) range * TICKET_SPACING;
    }

    public long ticket(int range) {
        return (long) TICKET.getVolatile(tickets, (long) range * TICKET_SPACING);
    }

    /** Claims {@code block} if it is still the range's next one. */
    public boolean claim(int range, long block) {
        return TICKET.compareAndSet(tickets, (long) range * TICKET_SPACING, block, block + 1);
    }

    /** A plain write, made by the only member or before the members start. */
    void setTicket(int range, long block) {
        tickets.set(ValueLayout.JAVA_LONG, (long) range * TICKET_SPACING, block);
    }
}
