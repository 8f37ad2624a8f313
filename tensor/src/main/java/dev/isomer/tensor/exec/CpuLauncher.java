package dev.isomer.tensor.exec;

import dev.isomer.compiler.launch.Launch;
import dev.isomer.compiler.launch.Scratch;
import java.lang.foreign.MemorySegment;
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

    private MemoryPool.Slab kernels;

    CpuLauncher(Session session, boolean tight) {
        this.session = session;
        this.tight = tight;
        this.kernels = session.allocate("a program's scratch", 0);
    }

    @Override
    public KernelQueue queue(String name, SizedGraph graph, BooleanSupplier closing) {
        return new CpuTasks(name, session, this, graph, closing);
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
        if (shared > common.launchBytes() || own > common.workerBytes() || common.workers() < workers) {
            common.lay(replaceScratch(shared + own * workers), shared, own, workers);
        }
        return common;
    }

    private MemorySegment replaceScratch(long bytes) {
        MemoryPool.Slab other = session.allocate("a program's scratch", bytes);
        kernels.close();
        kernels = other;
        return other.memory();
    }

    /** Returns how much of the scratch, from its start, no other kernel may use while this one runs. */
    long exclusiveBytes(Launch launch) {
        return tight ? scratchBytes(launch, session.workers()) : launch.launchBytes();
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
