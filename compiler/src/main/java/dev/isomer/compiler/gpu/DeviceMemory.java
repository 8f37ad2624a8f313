package dev.isomer.compiler.gpu;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/**
 * What one context keeps on a device. An operand is always host memory, whose address says where its contents are.
 *
 * <ul>
 *   <li><em>Fixed</em> memory, such as weights, is never written once a kernel has read it. The host's copy is current, and
 *       an operand goes to the device when it is first read, into a buffer of its own: a driver may limit each to a quarter
 *       of the device.
 *   <li><em>Twinned</em> memory, such as a workspace, has one buffer of the same size, which is current. The host's copy
 *       counts only for what has just been given to {@link #upload} or {@link #download}, or is {@link #lend lent}.
 *   <li>Any other memory is the caller's. It is copied at each call, unless it is a constant of a {@link ProgramMemory}.
 * </ul>
 *
 * <p>Thread-safe. Its lock is held from finding a buffer until the command that uses it is given, so none is freed between.
 */
public final class DeviceMemory implements AutoCloseable {
    private static final Executor WAITERS = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("isomer-device-", 1).factory());

    /** Where an operand starts on the device. */
    record Location(Device.Memory buffer, long offset) {}

    private record Mirror(MemorySegment host, Device.@Nullable Memory twin, Copies copies) {
        void free() {
            copies.retain(List.of());
            if (twin != null) {
                twin.close();
            }
        }
    }

    private final Device device;
    private final TreeMap<Long, Mirror> mirrors = new TreeMap<>();
    private final Set<ProgramMemory> programs = new HashSet<>();
    private final List<MemorySegment> lent = new ArrayList<>();

    public DeviceMemory(Device device) {
        this.device = device;
    }

    /** Declares fixed memory, until its {@link #release}. */
    public synchronized void fix(MemorySegment memory) {
        if (memory.byteSize() > 0) {
            mirrors.put(memory.address(), new Mirror(memory, null, new Copies()));
        }
    }

    /** Gives memory a twin with the same contents, until its {@link #release}. */
    public void twin(MemorySegment memory) {
        if (memory.byteSize() > 0) {
            Device.Memory twin = new DeviceTransfers(device, TraceSink.none()).upload("a twin", memory);
            synchronized (this) {
                mirrors.put(memory.address(), new Mirror(memory, twin, new Copies()));
            }
        }
    }

    /** Frees what the device holds of fixed or twinned memory. */
    public synchronized void release(MemorySegment memory) {
        if (mirror(memory) != null) {
            Objects.requireNonNull(mirrors.remove(memory.address())).free();
        }
    }

    private @Nullable Mirror mirror(MemorySegment memory) {
        Map.Entry<Long, Mirror> below = mirrors.floorEntry(memory.address());
        if (below == null || memory.byteSize() == 0) {
            return null;
        }
        MemorySegment host = below.getValue().host();
        boolean inside = host.scope().equals(memory.scope())
                && memory.address() + memory.byteSize() <= host.address() + host.byteSize();
        return inside ? below.getValue() : null;
    }

    /** Returns whether the device holds the current contents of this memory. */
    public boolean isTwinned(MemorySegment memory) {
        return twinned(memory) != null;
    }

    /** Returns where twinned memory lies, or null for any other. */
    synchronized @Nullable Location twinned(MemorySegment memory) {
        Mirror mirror = mirror(memory);
        return mirror == null || mirror.twin() == null || isLent(memory)
                ? null
                : new Location(mirror.twin(), memory.address() - mirror.host().address());
    }

    private boolean isLent(MemorySegment memory) {
        for (MemorySegment part : lent) {
            if (part.asOverlappingSlice(memory).isPresent()) {
                return true;
            }
        }
        return false;
    }

    /**
     * Runs host code that writes a part of twinned memory. Meanwhile that part counts as the caller's, so the kernels that
     * the code runs read and write the host's copy of it.
     */
    public void lend(MemorySegment memory, Runnable work) {
        if (memory.byteSize() == 0) {
            // Segments are equal by their address, which an empty one may share with another.
            work.run();
            return;
        }
        synchronized (this) {
            lent.add(memory);
        }
        try {
            work.run();
        } finally {
            synchronized (this) {
                lent.remove(memory);
            }
        }
    }

    /** Returns the copies of the fixed memory that this lies in, if it does. */
    synchronized @Nullable Copies fixed(MemorySegment memory) {
        Mirror mirror = mirror(memory);
        return mirror == null || mirror.twin() != null ? null : mirror.copies();
    }

    /** Sends what the host has written, if the memory is twinned. */
    public void upload(String name, MemorySegment memory, TraceSink sink) {
        DeviceTransfers transfers = new DeviceTransfers(device, sink);
        synchronized (this) {
            Location location = twinned(memory);
            if (location != null) {
                transfers.write(name, memory, location.buffer(), location.offset());
            }
        }
        transfers.report();
    }

    /** Fetches what kernels have written, if the memory is twinned. */
    public void download(String name, MemorySegment memory, TraceSink sink) {
        DeviceTransfers transfers = new DeviceTransfers(device, sink);
        synchronized (this) {
            Location location = twinned(memory);
            if (location != null) {
                transfers.read(name, location.buffer(), location.offset(), memory);
            }
        }
        transfers.report();
    }

    /** Copies twinned memory to the start of other twinned memory, within the device. */
    public synchronized void copy(MemorySegment from, MemorySegment to) {
        if (from.byteSize() > 0) {
            Location source = Objects.requireNonNull(twinned(from));
            Location target = Objects.requireNonNull(twinned(to.asSlice(0, from.byteSize())));
            device.copy(source.buffer(), source.offset(), target.buffer(), target.offset(), from.byteSize());
        }
    }

    /** Returns what completes after the commands given so far, or fails as one of them has. Nobody need wait for it. */
    public CompletionStage<Void> finished() {
        return CompletableFuture.runAsync(device::finish, WAITERS);
    }

    /** Returns a new program's memory, which is closed with this at the latest. */
    public synchronized ProgramMemory newProgram() {
        ProgramMemory program = new ProgramMemory(this, device);
        programs.add(program);
        return program;
    }

    synchronized void forget(ProgramMemory program) {
        programs.remove(program);
    }

    /** Frees everything, and waits for the launches of a cancelled run, which keep their buffers. */
    @Override
    public void close() {
        synchronized (this) {
            List.copyOf(programs).forEach(ProgramMemory::close);
            mirrors.values().forEach(Mirror::free);
            mirrors.clear();
        }
        try {
            device.finish();
        } catch (IsomerException failure) {
            // A call that needed the result has thrown this already.
            System.getLogger("dev.isomer").log(System.Logger.Level.DEBUG, "The device had failed.", failure);
        }
    }
}
