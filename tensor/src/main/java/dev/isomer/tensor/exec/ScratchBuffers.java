package dev.isomer.tensor.exec;

import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/**
 * The memory that one op on a context only passes through. New memory costs a page fault for every page, which can take longer than
 * the op, so a later op gets the same memory unless the collector has freed it.
 */
final class ScratchBuffers {
    private static final BlockingQueue<WeakReference<MemorySegment>> FREE = new ArrayBlockingQueue<>(16);

    private final List<TensorBuffer> lent = new ArrayList<>();
    private final List<MemorySegment> memory = new ArrayList<>();

    /** Returns a dense tensor that holds anything. */
    View take(TensorType type) {
        long bytes = type.bytes().value();
        memory.add(find(bytes));
        lent.add(new TensorBuffer(memory.getLast().asSlice(0, bytes)));
        return Views.dense(lent.getLast(), type);
    }

    private static MemorySegment find(long bytes) {
        for (WeakReference<MemorySegment> candidate : FREE) {
            MemorySegment free = candidate.get();
            if (free != null && free.byteSize() >= bytes && free.byteSize() <= 2 * bytes && FREE.remove(candidate)) {
                return free;
            }
        }
        return Views.allocate(bytes);
    }

    boolean holds(View view) {
        return lent.contains(view.buffer());
    }

    /** Hands all its memory on, in the place of the oldest. No kernel may still be using it. */
    void release() {
        for (MemorySegment free : memory) {
            while (!FREE.offer(new WeakReference<>(free))) {
                FREE.poll();
            }
        }
    }
}
