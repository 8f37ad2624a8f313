package dev.isomer.compiler.jvm;

import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.compiler.launch.Code;
import dev.isomer.compiler.launch.Demand;
import dev.isomer.compiler.launch.Frame;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A routine as hidden classes. */
final class KernelClass implements Code {
    /** HotSpot compiles no method that is longer. */
    private static final int HUGE_METHOD = 8000;

    private final List<Piece> phases = new ArrayList<>();

    /** Whether it has vectors, and stands in for scalar code that could not be compiled. */
    private final boolean standIn;

    /** @param otherMemory whether it is for calls that use arrays or mapped files */
    KernelClass(Routine routine, int lanes, boolean otherMemory) {
        standIn = otherMemory && lanes > 1;
        try {
            for (Routine.Phase phase : routine.phases()) {
                Piece piece = MethodWriter.phase(phase, lanes);
                phases.add(otherMemory ? piece.unshared() : piece);
            }
        } catch (IllegalArgumentException tooLong) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "a register tile of " + routine.name() + " is too large for the JVM: unroll less",
                    tooLong);
        }
    }

    @Override
    public void run(int phase, Frame frame, int worker, int range, long end) {
        MemorySegment[] memory = Arrays.copyOf(frame.operands(), frame.operands().length + 2);
        memory[memory.length - 2] = frame.launchScratch();
        memory[memory.length - 1] = frame.workerScratch(worker);
        int[] ints = new int[MethodWriter.ARRAY];
        float[] floats = new float[MethodWriter.ARRAY];
        try {
            for (long block = frame.ticket(range); block < end; block = frame.ticket(range)) {
                if (frame.claim(range, block)) {
                    phases.get(phase).handle().invokeExact(ints, floats, memory, frame.arguments(), block);
                }
            }
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        } finally {
            awaitFaults(frame);
        }
    }

    /** HotSpot throws for a fault in a mapped file only later, and at the latest when a native method such as this returns. */
    private void awaitFaults(Frame frame) {
        if (frame.backing() != Backing.NATIVE) {
            var _ = Thread.holdsLock(this);
        }
    }

    /** Only native memory gets vectors and code that HotSpot has already compiled, so a call with much work for each element does better with a copy. */
    @Override
    public @Nullable String obstacle(Operand operand, Demand demand) {
        if (standIn) {
            return "it is an array or a mapped file, and the kernel's tiles are too large for scalar bytecode";
        } else if (demand.lighterThanCopying(operand)) {
            return null;
        }
        return "it is " + (Backing.of(operand.segment()) == Backing.MAPPED ? "a mapped file" : "on the Java heap")
                + ", and bytecode with this much work is faster on a copy";
    }

    private List<Piece> pieces() {
        return phases.stream().flatMap(Piece::all).distinct().toList();
    }

    /** Returns the class files, one after another. */
    @Override
    public byte[] bytes() {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        pieces().forEach(piece -> all.writeBytes(piece.bytes()));
        return all.toByteArray();
    }

    @Override
    public Optional<String> handicap() {
        for (Piece piece : pieces()) {
            int length = piece.codeLength();
            if (length > HUGE_METHOD) {
                return Optional.of("a register tile takes " + length
                        + " bytes of bytecode, and HotSpot compiles at most " + HUGE_METHOD);
            }
        }
        return Optional.empty();
    }
}
