package dev.isomer.compiler.gpu;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A back end whose blocks have threads. It loads its driver when it is first asked for its device, and is never the default. */
public abstract class GpuBackend implements Backend, Machine {
    /** What is planned and lowered for, so that a kernel does not depend on the device. Every supported one has as much. */
    public static final int THREADS = 256;

    public static final int SHARED_BYTES = 32 << 10;

    private @Nullable Device device;
    private @Nullable String missing;

    /**
     * A device that a driver reports.
     *
     * @param index what chooses it, in the back end's environment variable
     * @param description its name, kind and memory
     * @param refusal why it cannot be used, if it cannot
     */
    public record Listing(int index, String description, Optional<String> refusal) {}

    /** Loads the driver and returns its devices, usable or not; or refuses with what is missing. */
    public abstract List<Listing> devices();

    /** Returns what {@code doctor} adds about this back end on every machine, such as that it has not been run on a GPU. */
    public Optional<String> caveat() {
        return Optional.empty();
    }

    /** Loads the driver and chooses a device, or refuses with what is missing. */
    protected abstract Device open();

    /** Returns the text that the device loads for a routine with so many operands. */
    public abstract String source(Routine routine, int operands);

    @Override
    public final synchronized Optional<String> unavailable() {
        if (device == null && missing == null) {
            try {
                device = open();
            } catch (IsomerException refusal) {
                missing = refusal.getMessage();
            }
        }
        return Optional.ofNullable(missing);
    }

    public final synchronized Device device() {
        requireAvailable();
        return Objects.requireNonNull(device);
    }

    @Override
    public final Executable compile(Nests schedule) {
        return new GpuExecutable(this, schedule.definition(), Lowering.lower(schedule, this));
    }

    @Override
    public final Machine machine() {
        return this;
    }

    @Override
    public final int lanes() {
        return 1;
    }

    @Override
    public final int registers() {
        return 255;
    }

    @Override
    public final int threads() {
        return THREADS;
    }

    @Override
    public final int sharedBytes() {
        return SHARED_BYTES;
    }

    @Override
    public final boolean loads(ElementType type, boolean allLanes) {
        return false;
    }

    @Override
    public final boolean stores(ElementType type, boolean allLanes) {
        return false;
    }

    @Override
    public final boolean emitsCode() {
        return false;
    }

    @Override
    public final boolean outlinesTiles() {
        return false;
    }

    @Override
    public final boolean has(Intrinsic intrinsic) {
        return intrinsic == Intrinsic.DOT_BYTES || intrinsic == Intrinsic.COUNT_BITS;
    }

    @Override
    public final String toString() {
        return name();
    }
}
