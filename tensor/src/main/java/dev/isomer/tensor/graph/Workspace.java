package dev.isomer.tensor.graph;

import dev.isomer.compiler.launch.Scratch;
import dev.isomer.tensor.engine.Holdings;
import dev.isomer.tensor.engine.Session;
import java.lang.foreign.MemorySegment;

/** The memory that a program's instances share: their tensors, and their kernels' scratch. */
final class Workspace implements AutoCloseable {
    private static final int LINE = 64;

    private final Session session;
    private final Scratch scratch = new Scratch();
    private Holdings.Slab tensors;
    private Holdings.Slab kernels;

    Workspace(Session session, long bytes) {
        this.session = session;
        this.kernels = session.allocate("a program's scratch", 0);
        this.tensors = session.allocate("a program's workspace", bytes);
    }

    MemorySegment tensors() {
        return tensors.memory();
    }

    Scratch scratch() {
        return scratch;
    }

    /** Replaces the tensors' memory with more. No instance can be used afterwards. */
    void growTensors(long bytes) {
        Holdings.Slab larger = session.allocate("a program's workspace", bytes);
        tensors.close();
        tensors = larger;
    }

    /** Makes the scratch large enough for a launch. Instances find it anew at each run. */
    void reserve(long launchBytes, long workerBytes) {
        int workers = session.workers();
        long shared = Math.max(scratch.launchBytes(), Math.ceilDiv(launchBytes, LINE) * LINE);
        long own = Math.max(scratch.workerBytes(), Math.ceilDiv(workerBytes, LINE) * LINE);
        if (shared > scratch.launchBytes() || own > scratch.workerBytes() || scratch.workers() < workers) {
            Holdings.Slab larger = session.allocate("a program's scratch", shared + own * workers);
            scratch.lay(larger.memory(), shared, own, workers);
            kernels.close();
            kernels = larger;
        }
    }

    long bytes() {
        return tensors.memory().byteSize() + kernels.memory().byteSize();
    }

    @Override
    public void close() {
        tensors.close();
        kernels.close();
    }
}
