package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.FrameMemory;
import dev.isomer.compiler.launch.Scratch;
import dev.isomer.runtime.task.TaskRunner;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * A program's kernels on a CPU, and their scratch.
 *
 * <p>Kernels share one layout of the scratch, so that they can run side by side. That takes the largest shared part plus
 * the largest workers' parts. In a <em>tight</em> workspace each kernel lays out the scratch for itself and has it alone,
 * which takes only what the neediest one does.
 */
final class CpuLauncher implements KernelLauncher {
    private static final int LINE = 64;

    /** The most tasks in the runners that it keeps for later sizes. */
    private static final int KEPT_TASKS = 8192;

    /** A runner, and the {@link TaskOrder#sortedBounds} that its edges were found from. */
    @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
    private record Ordered(TaskRunner<CpuTasks> runner, int[] bounds) {}

    private record Layout(long shared, long own) {
        static Layout of(Launch launch) {
            return new Layout(
                    Math.ceilDiv(launch.launchBytes(), LINE) * LINE, Math.ceilDiv(launch.workerBytes(), LINE) * LINE);
        }

        long bytes(int workers) {
            return shared + own * workers;
        }
    }

    private final Session session;
    private final boolean tight;
    private final Scratch common = new Scratch();

    /** Of a tight workspace. An entry goes with the binding that holds its key. */
    private final Map<Scratch, Layout> layouts = new WeakHashMap<>();

    private final FrameMemory frames = new FrameMemory();

    /** The least recently used first. Bindings can share one, as their runs take turns. */
    private final LinkedHashMap<TaskOrder, Ordered> runners = new LinkedHashMap<>();

    private int keptTasks;
    private MemoryPool.Slab kernels;

    CpuLauncher(Session session, boolean tight) {
        this.session = session;
        this.tight = tight;
        this.kernels = session.allocate("a program's scratch", 0);
    }

    @Override
    public KernelQueue queue(String name, SizedGraph graph, BooleanSupplier closing) {
        return new CpuTasks(name, session.workers(), this, graph, closing);
    }

    FrameMemory frames() {
        return frames;
    }

    /** Returns what runs these tasks: the runner of other sizes, if its edges are enough. */
    TaskRunner<CpuTasks> runner(String name, TaskOrder order) {
        Ordered known = runners.get(order);
        if (known == null || !order.keepsApart(known.bounds())) {
            keptTasks += known == null ? order.tasks() : 0;
            known = new Ordered(
                    order.build(name, CpuTasks::body)
                            .runner(session.tracedSchedule())
                            .build(),
                    order.sortedBounds());
        }
        runners.putLast(order, known);
        while (keptTasks > KEPT_TASKS && runners.size() > 1) {
            keptTasks -= runners.pollFirstEntry().getKey().tasks();
        }
        return known.runner();
    }

    /** Returns the scratch that a launch takes in a tight workspace. */
    static long scratchBytes(Launch launch, int workers) {
        return Layout.of(launch).bytes(workers);
    }

    @Override
    public void dropScratch() {
        layouts.clear();
        common.lay(replaceScratch(0), 0, 0, 0);
    }

    /** Returns a scratch that is large enough for a launch. Its memory may move, so launches find it anew at each run. */
    Scratch reserve(Launch launch) {
        int workers = session.workers();
        if (!tight
                && launch.launchBytes() <= common.launchBytes()
                && launch.workerBytes() <= common.workerBytes()
                && common.workers() == workers) {
            return common;
        }
        Layout layout = Layout.of(launch);
        if (tight) {
            if (layout.bytes(workers) > kernels.memory().byteSize()) {
                MemorySegment larger = replaceScratch(layout.bytes(workers));
                layouts.forEach((scratch, other) -> scratch.lay(larger, other.shared(), other.own(), workers));
            }
            Scratch own = new Scratch();
            own.lay(kernels.memory(), layout.shared(), layout.own(), workers);
            layouts.put(own, layout);
            return own;
        }
        long shared = Math.max(common.launchBytes(), layout.shared());
        long own = Math.max(common.workerBytes(), layout.own());
        common.lay(replaceScratch(shared + own * workers), shared, own, workers);
        return common;
    }

    private MemorySegment replaceScratch(long bytes) {
        MemoryPool.Slab other = session.allocate("a program's scratch", bytes);
        kernels.close();
        kernels = other;
        return other.memory();
    }

    /** Returns whether it uses scratch that no other such kernel may use while it runs. */
    boolean excludesOthers(Launch launch) {
        return launch.launchBytes() > 0 || (tight && launch.workerBytes() > 0);
    }

    @Override
    public long scratchBytes() {
        return kernels.memory().byteSize();
    }

    @Override
    public void retain(Supplier<List<SizedGraph>> graphs) {}

    @Override
    public void close() {
        kernels.close();
    }
}
