package dev.isomer.tensor.graph;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Part;
import dev.isomer.compiler.launch.Scratch;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskBody;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.runtime.task.TaskRunner;
import dev.isomer.tensor.engine.Kernels;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Call;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Binds a stretch of nodes to their kernels, as a task graph whose edges follow from the memory that each one touches. */
final class Tasks implements Stretch {
    /** Ranges are addresses, so all operands count as one buffer. */
    private static final Object MEMORY = new Object();

    private static final Object SCRATCH = new Object();

    private final Session session;
    private final Workspace workspace;
    private final BooleanSupplier cancelled;
    private final TaskGraph.Builder<Tasks> graph;
    private final List<Part> shared = new ArrayList<>();
    private final Arena arena = Arena.ofAuto();
    private SegmentAllocator frames = SegmentAllocator.slicingAllocator(MemorySegment.NULL);
    private long framesLeft;

    Tasks(String name, Session session, Workspace workspace, BooleanSupplier closing) {
        this.session = session;
        this.workspace = workspace;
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
    public void add(GraphNode node, CompiledKernel kernel) {
        Call call = Objects.requireNonNull(node.call());
        Launch launch = Kernels.bind(kernel, call);
        Scratch scratch = workspace.reserve(launch);
        boolean insists =
                node.hint().isPresent() && node.hint().get().parallelism().isPresent();
        List<Part> parts = launch.parts(node.workers(session.workers()), insists, scratch, this::allocate);
        Task before = null;
        for (Part part : parts) {
            String name = parts.size() == 1 ? node.name() : node.name() + "." + part.stage();
            Runnable check = before == null ? call.recipe().check(call.operands()) : null;
            Task task = graph.blocks(name, part.members(), new Body(check, launch, part));
            if (part.members() > 1) {
                shared.add(part);
            }
            before = declare(before == null ? task : task.after(before), node, launch);
        }
    }

    private Task declare(Task task, GraphNode node, Launch launch) {
        for (View view : node.reads()) {
            MemorySegment memory = view.segment();
            task.reads(MEMORY, memory.address(), memory.address() + memory.byteSize());
        }
        for (View view : node.writes()) {
            MemorySegment memory = view.segment();
            task.writes(MEMORY, memory.address(), memory.address() + memory.byteSize());
        }
        return task.writes(SCRATCH, 0, workspace.exclusiveBytes(launch));
    }

    /** A kernel stays inside its operands whatever they hold, so one member checks their elements as the others start. */
    private record Body(@Nullable Runnable check, Launch launch, Part part) implements TaskBody<Tasks> {
        @Override
        public void run(Tasks tasks, int worker, int block) {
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
        TaskRunner<Tasks> runner =
                graph.build().runner(session.tracedSchedule()).build();
        return () -> {
            for (int i = 0; i < shared.size(); i++) {
                shared.get(i).reset();
            }
            runner.run(this);
        };
    }
}
