package dev.isomer.tensor.exec;

import dev.isomer.compiler.gpu.DeviceMemory;
import dev.isomer.compiler.gpu.ProgramMemory;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A program's kernels on a GPU. They use one scratch in turn, and each constant is sent when it is first read. */
record GpuLauncher(Session session, DeviceMemory context, ProgramMemory memory) implements KernelLauncher {
    @Override
    public KernelQueue queue(String name, SizedGraph graph, BooleanSupplier closing) {
        return new GpuTasks(name, this, graph, closing);
    }

    @Override
    public long scratchBytes() {
        return memory.scratchBytes();
    }

    @Override
    public void dropScratch() {
        memory.dropScratch();
    }

    @Override
    public void retain(Supplier<List<SizedGraph>> graphs) {
        memory.retain(graphs.get().stream().flatMap(GpuLauncher::constants).toList());
    }

    private static Stream<MemorySegment> constants(SizedGraph graph) {
        return graph.index().entries().stream()
                .flatMap(entry -> entry.reads().stream())
                .filter(use -> graph.index().isConstant(use.buffer()))
                .map(use -> graph.segment(use).asSlice(0, graph.layout(use).span()));
    }

    @Override
    public void close() {
        memory.close();
    }
}
