package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.gpu.DeviceMemory;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.memory.View;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;

/** A GPU, with what one context keeps on it. */
final class GpuDevice implements TensorDevice {
    private final DeviceMemory resident;

    GpuDevice(GpuBackend backend) {
        this.resident = new DeviceMemory(backend.device());
    }

    @Override
    public Backend host() {
        return Backends.best();
    }

    @Override
    public boolean sharesMemory() {
        return false;
    }

    @Override
    public boolean keeps(MemorySegment memory) {
        return memory.byteSize() == 0 || resident.isTwinned(memory);
    }

    @Override
    public void adopt(MemorySegment memory, boolean working) {
        if (working) {
            resident.twin(memory);
        } else {
            resident.fix(memory);
        }
    }

    @Override
    public void release(MemorySegment memory) {
        resident.release(memory);
    }

    @Override
    public void copy(MemorySegment from, MemorySegment to) {
        resident.copy(from, to);
    }

    @Override
    public void upload(String name, View view, TraceSink sink) {
        resident.upload(name, view.segment(), sink);
    }

    @Override
    public void download(String name, View view, TraceSink sink) {
        resident.download(name, view.segment(), sink);
    }

    @Override
    public void writeOnHost(String name, View view, TraceSink sink, Runnable code) {
        resident.lend(view.segment(), code);
        upload(name, view, sink);
    }

    @Override
    public void run(Launch launch, Schedule schedule, TraceSink sink, BooleanSupplier cancelled) {
        launch.run(schedule, sink, cancelled, resident);
    }

    @Override
    public KernelLauncher launcher(Session session, boolean tight) {
        return new GpuLauncher(session, resident, resident.newProgram());
    }

    @Override
    public void close() {
        resident.close();
    }
}
