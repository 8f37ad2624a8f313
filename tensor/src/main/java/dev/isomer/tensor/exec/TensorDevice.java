package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.memory.View;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;

/**
 * Where a context's kernels run, and how they reach memory. A tensor is always known by its address on the host. A device with memory
 * of its own keeps the current contents of the context's <em>working</em> memory, which are workspaces and states, and the host's
 * copy counts only for what has just been uploaded or downloaded.
 */
sealed interface TensorDevice extends AutoCloseable permits CpuDevice, GpuDevice {
    static TensorDevice of(Backend backend) {
        return backend instanceof GpuBackend gpu ? new GpuDevice(gpu) : new CpuDevice(backend);
    }

    /** Returns the back end for work whose results the host needs. */
    Backend host();

    /** Returns whether kernels use the caller's memory where it lies. */
    boolean sharesMemory();

    /** Returns whether what a program's kernels write to this native memory lasts from one run to the next. */
    boolean keeps(MemorySegment memory);

    /** Takes on memory that the context has allocated: working memory, or else constants. */
    void adopt(MemorySegment memory, boolean working);

    /** Gives up such memory. */
    void release(MemorySegment memory);

    /** Copies working memory to the start of other working memory. */
    void copy(MemorySegment from, MemorySegment to);

    /** Shows kernels what the host has written to working memory. */
    void upload(String name, View view, TraceSink sink);

    /** Shows the host what kernels have written to working memory. */
    void download(String name, View view, TraceSink sink);

    /** Runs host code that writes working memory, also through kernels of its own, and uploads what it wrote. */
    void writeOnHost(String name, View view, TraceSink sink, Runnable code);

    /** Runs one launch to its end. */
    void run(Launch launch, Schedule schedule, TraceSink sink, BooleanSupplier cancelled);

    /**
     * Returns what launches the kernels of one program.
     *
     * @param tight whether to take as little scratch as it can
     */
    KernelLauncher launcher(Session session, boolean tight);

    @Override
    void close();
}
