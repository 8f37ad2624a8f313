package dev.isomer.tensor.graph;

import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.gpu.Residence;
import dev.isomer.compiler.gpu.Tenant;
import dev.isomer.compiler.launch.Scratch;
import dev.isomer.tensor.engine.Holdings;
import dev.isomer.tensor.engine.Session;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The memory that a program's instances share: their tensors, and their kernels' scratch.
 *
 * <p>Kernels share one layout of the scratch, so that they can run side by side. That takes the largest shared part plus
 * the largest workers' parts. In a <em>tight</em> workspace each kernel lays out the scratch for itself and has it alone,
 * which takes only what the neediest one does.
 */
final class Workspace implements AutoCloseable {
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

    /** Of a tight workspace. An entry goes with the instance that holds its key. */
    private final Map<Scratch, Layout> layouts = new WeakHashMap<>();

    private final @Nullable Tenant tenant;
    private Holdings.Slab tensors;
    private Holdings.Slab kernels;

    Workspace(Session session, long bytes, boolean tight) {
        this.session = session;
        this.tight = tight;
        this.kernels = session.allocate("a program's scratch", 0);
        this.tensors = session.allocateWorking("a program's workspace", bytes);
        Residence residence = session.residence();
        this.tenant = residence == null ? null : residence.tenant();
    }

    /** Returns what has the scratch and the constants on a GPU. */
    @Nullable
    Tenant tenant() {
        return tenant;
    }

    /** Returns the scratch that a launch takes in a tight workspace. */
    static long scratchBytes(Launch launch, int workers) {
        return Layout.of(launch).bytes(workers);
    }

    MemorySegment tensors() {
        return tensors.memory();
    }

    /** Replaces the tensors' memory, and gives up the scratch. No instance can be used afterwards. */
    void resize(long bytes) {
        Holdings.Slab other = session.allocateWorking("a program's workspace", bytes);
        tensors.close();
        tensors = other;
        layouts.clear();
        if (tenant != null) {
            tenant.dropScratch();
        }
        common.lay(replaceScratch(0), 0, 0, 0);
    }

    /** Returns a scratch that is large enough for a launch. Its memory may move, so instances find it anew at each run. */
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
        Holdings.Slab other = session.allocate("a program's scratch", bytes);
        kernels.close();
        kernels = other;
        return other.memory();
    }

    /** Returns how much of the scratch, from its start, no other kernel may use while this one runs. */
    long exclusiveBytes(Launch launch) {
        return tight ? scratchBytes(launch, session.workers()) : launch.launchBytes();
    }

    long bytes() {
        return tensors.memory().byteSize() + kernels.memory().byteSize() + (tenant == null ? 0 : tenant.scratchBytes());
    }

    @Override
    public void close() {
        tensors.close();
        kernels.close();
        if (tenant != null) {
            tenant.close();
        }
    }
}
