package dev.isomer.tensor.exec;

import dev.isomer.compiler.launch.Launch;
import dev.isomer.compiler.launch.Part;
import dev.isomer.compiler.launch.Scratch;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskBody;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.runtime.task.TaskRunner;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Binds a stretch of nodes to their kernels, as a task graph whose edges follow from the memory that each one touches. */
final class CpuTasks implements KernelQueue {
    /** Ranges are addresses, so all operands count as one buffer. */
    private static final Object MEMORY = new Object();

    private static final Object SCRATCH = new Object();

    private final Session session;
    private final CpuLauncher launcher;
    private final SizedGraph nodes;
    private final BooleanSupplier cancelled;
    private final TaskGraph.Builder<CpuTasks> graph;
    private final List<Part> shared = new ArrayList<>();
    private final Arena arena = Arena.ofAuto();
    private SegmentAllocator frames = SegmentAllocator.slicingAllocator(MemorySegment.NULL);
    private long framesLeft;

    CpuTasks(String name, Session session, CpuLauncher launcher, SizedGraph nodes, BooleanSupplier closing) {
        this.session = session;
        this.launcher = launcher;
        this.nodes = nodes;
        this.cancelled = () -> closing.getAsBoolean() || TaskGraph.stopping();
        this.graph = TaskGraph.builder(name);
    }

    /** An allocation of its own for each of a model's thousand small frames would be slow to make and to free. */
    private MemorySegment allocate(long bytes, long alignment) {
        if (framesLeft < bytes + alignment) {
            framesLeft = Math.max(64 << 10, bytes + alignment);
            frames = SegmentAllocator.slicingAllocator(arena.allocate(framesLeft));
        }
        framesLeft -= bytes + alignment;
        return frames.allocate(bytes, alignment);
    }

    @Override
    public void add(int number, Launch launch) {
        GraphIndex.Entry entry = nodes.entry(number);
        KernelNode node = entry.node();
        Scratch scratch = launcher.reserve(launch);
        boolean insists =
                node.hint().isPresent() && node.hint().get().parallelism().isPresent();
        List<Part> parts = launch.parts(node.workers(session.workers()), insists, scratch, this::allocate);
        Task before = null;
        for (Part part : parts) {
            String name = parts.size() == 1 ? node.name() : node.name() + "." + part.stage();
            Runnable check = before == null ? check(number) : null;
            Task task = graph.blocks(name, part.members(), new Body(check, launch, part));
            if (part.members() > 1) {
                shared.add(part);
            }
            before = declare(before == null ? task : task.after(before), entry, launch);
        }
    }

    private Runnable check(int node) {
        if (!nodes.entry(node).checks()) {
            return () -> {};
        }
        KernelCall call = nodes.call(node);
        return call.spec().check(call.operands());
    }

    private Task declare(Task task, GraphIndex.Entry entry, Launch launch) {
        for (GraphIndex.Use use : entry.reads()) {
            long span = nodes.layout(use).span();
            // Nothing writes a constant.
            if (span > 0 && nodes.index().buffer(use.buffer()).origin() != TensorBuffer.Origin.FIXED) {
                task.reads(MEMORY, nodes.address(use), nodes.address(use) + span);
            }
        }
        for (GraphIndex.Use use : entry.writes()) {
            long span = nodes.layout(use).span();
            if (span > 0) {
                task.writes(MEMORY, nodes.address(use), nodes.address(use) + span);
            }
        }
        return task.writes(SCRATCH, 0, launcher.exclusiveBytes(launch));
    }

    /** A kernel stays inside its operands whatever they hold, so one member checks their elements as the others start. */
    private record Body(@Nullable Runnable check, Launch launch, Part part) implements TaskBody<CpuTasks> {
        @Override
        public void run(CpuTasks tasks, int worker, int block) {
            try {
                if (check != null && block == 0) {
                    check.run();
                    launch.checkSlots();
                }
                if (part.members() == 1) {
                    part.reset();
                }
                part.run(block, worker, tasks.cancelled);
            } catch (IllegalStateException failure) {
                throw launch.explained(failure);
            }
        }
    }

    @Override
    public Runnable freeze() {
        TaskRunner<CpuTasks> runner =
                graph.build().runner(session.tracedSchedule()).build();
        return () -> {
            for (int i = 0; i < shared.size(); i++) {
                shared.get(i).reset();
            }
            runner.run(this);
        };
    }
}
