package dev.isomer.runtime.task;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/** Describes or copies the range of an access: bytes of a memory segment, or elements of an array of numbers. */
final class Captures {
    private static final int MAX_BYTES = 1 << 23;

    private Captures() {}

    static Recording.Capture of(GraphShape shape, BufferAccess access, boolean contents) {
        Object buffer = access.buffer();
        MemorySegment memory = memory(buffer);
        String omitted = "";
        String bytes = "";
        if (access.writes() && shape.is(access.task(), GraphShape.DEFERRED)) {
            omitted = "not captured: a deferred task's output is unfinished when its blocks return";
        } else if (!contents) {
            omitted = "not captured: only descriptions were asked for";
        } else if (memory == null) {
            omitted = "not captured: neither a memory segment nor an array of numbers";
        } else if (!memory.scope().isAlive() || !memory.isAccessibleBy(Thread.currentThread())) {
            omitted = "not captured: the memory is closed, or confined to another thread";
        } else {
            long length =
                    buffer instanceof MemorySegment ? memory.byteSize() : java.lang.reflect.Array.getLength(buffer);
            long unit = memory.byteSize() / Math.max(1, length);
            if (access.end() > length) {
                omitted = "not captured: the range passes the buffer's end";
            } else if ((access.end() - access.start()) * unit > MAX_BYTES) {
                omitted = "not captured: more than " + MAX_BYTES + " bytes";
            } else {
                MemorySegment range = memory.asSlice(access.start() * unit, (access.end() - access.start()) * unit);
                bytes = Base64.getEncoder().encodeToString(range.toArray(ValueLayout.JAVA_BYTE));
            }
        }
        String type = buffer instanceof MemorySegment
                ? "MemorySegment"
                : buffer.getClass().getSimpleName();
        return new Recording.Capture(
                shape.names.get(access.task()), type, access.start(), access.end(), access.writes(), bytes, omitted);
    }

    private static @Nullable MemorySegment memory(Object buffer) {
        return switch (buffer) {
            case MemorySegment segment -> segment;
            case byte[] array -> MemorySegment.ofArray(array);
            case short[] array -> MemorySegment.ofArray(array);
            case int[] array -> MemorySegment.ofArray(array);
            case long[] array -> MemorySegment.ofArray(array);
            case float[] array -> MemorySegment.ofArray(array);
            case double[] array -> MemorySegment.ofArray(array);
            default -> null;
        };
    }
}
