package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.memory.View;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;

/** The host itself. Kernels and Java see the same memory, so nothing is ever moved. */
record CpuDevice(Backend host) implements TensorDevice {
    @Override
    public boolean sharesMemory() {
        return true;
    }

    @Override
    public boolean keeps(MemorySegment memory) {
        return true;
    }

    @Override
    public void adopt(MemorySegment memory, boolean working) {}

    @Override
    public void release(MemorySegment memory) {}

    @Override
    public void copy(MemorySegment from, MemorySegment to) {
        to.copyFrom(from);
    }

    @Override
    public void upload(String name, View view, TraceSink sink) {}

    @Override
    public void download(String name, View view, TraceSink sink) {}

    @Override
    public void writeOnHost(String name, View view, TraceSink sink, Runnable code) {
        code.run();
    }

    @Override
    public void run(Launch launch, Schedule schedule, TraceSink sink, BooleanSupplier cancelled) {
        launch.run(schedule, sink, cancelled);
    }

    @Override
    public KernelLauncher launcher(Session session, boolean tight) {
        return new CpuLauncher(session, tight);
    }

    @Override
    public void close() {}
}
