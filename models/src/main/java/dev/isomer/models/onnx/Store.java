package dev.isomer.models.onnx;

import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.exec.MemoryPool;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The memory that a model's constants lie in. It is taken in large pieces, which get huge pages. */
final class Store implements AutoCloseable {
    private static final int LINE = 64;

    private final Session session;
    private final long expected;
    private final List<MemoryPool.Slab> slabs = new ArrayList<>();
    private MemorySegment free = MemorySegment.NULL;

    /** {@code expected} is about how many bytes it will hold. */
    Store(Session session, long expected) {
        this.session = session;
        this.expected = expected;
    }

    /** Returns a copy. An axis along which the view only repeats itself takes no memory. */
    View keep(View view) {
        View core = view;
        for (int d = 0; d < view.rank(); d++) {
            core = view.stride(d) == 0 ? core.slice(d, 0, Math.min(1, view.shape(d))) : core;
        }
        long bytes = Math.ceilDiv(core.size() * core.type().bytes(), LINE) * LINE;
        if (bytes > free.byteSize()) {
            slabs.add(session.allocate(
                    "an ONNX model's weights", Math.max(bytes, 4096 + (slabs.isEmpty() ? expected : expected / 8))));
            free = slabs.getLast().memory();
        }
        View copy = Views.dense(new TensorBuffer(free.asSlice(0, bytes)), core.type(), core.shape());
        free = free.asSlice(bytes);
        Contents.copy(core, copy);
        return Arrays.equals(core.shape(), view.shape()) ? copy : copy.broadcastTo(view.shape());
    }

    @Override
    public void close() {
        slabs.forEach(MemoryPool.Slab::close);
    }
}
