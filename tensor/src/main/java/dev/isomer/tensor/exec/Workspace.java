package dev.isomer.tensor.exec;

import java.lang.foreign.MemorySegment;

/** The memory that a program's bindings share: their tensors, and their kernels' scratch. */
final class Workspace implements AutoCloseable {
    private static final String PURPOSE = "a program's workspace";

    private final Session session;
    private final KernelLauncher launcher;
    private MemoryPool.Slab tensors;

    /** @param tight whether the kernels take as little scratch as they can */
    Workspace(Session session, long bytes, boolean tight) {
        this.session = session;
        this.tensors = session.allocateState(PURPOSE, bytes);
        this.launcher = session.device().launcher(session, tight);
    }

    KernelLauncher launcher() {
        return launcher;
    }

    MemorySegment tensors() {
        return tensors.memory();
    }

    /** Replaces the tensors' memory, and gives up the scratch. No binding can be used afterwards, even if this fails. */
    void resize(long bytes) {
        // The old memory goes first, so that only the new must fit under the context's limit.
        MemoryPool.Slab none = session.allocateState(PURPOSE, 0);
        tensors.close();
        tensors = none;
        launcher.dropScratch();
        tensors = session.allocateState(PURPOSE, bytes);
        none.close();
    }

    long bytes() {
        return tensors.memory().byteSize() + launcher.scratchBytes();
    }

    @Override
    public void close() {
        tensors.close();
        launcher.close();
    }
}
