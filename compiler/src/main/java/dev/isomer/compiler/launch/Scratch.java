package dev.isomer.compiler.launch;

import java.lang.foreign.MemorySegment;

/** The memory in which kernels keep their stages: some that a launch's workers share, and some for each worker. */
public final class Scratch {
    MemorySegment launch = MemorySegment.NULL;
    MemorySegment[] own = new MemorySegment[0];

    /** Cuts {@code memory} up. No kernel may be running. */
    public void lay(MemorySegment memory, long launchBytes, long workerBytes, int workers) {
        launch = memory.asSlice(0, launchBytes);
        own = new MemorySegment[workers];
        for (int worker = 0; worker < workers; worker++) {
            own[worker] = memory.asSlice(launchBytes + worker * workerBytes, workerBytes);
        }
    }

    public long launchBytes() {
        return launch.byteSize();
    }

    public long workerBytes() {
        return own.length == 0 ? 0 : own[0].byteSize();
    }

    public int workers() {
        return own.length;
    }
}
