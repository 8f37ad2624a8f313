package dev.isomer.compiler.targets;

import dev.isomer.compiler.check.SelfCheck;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.schedule.Nests;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A back end that has not been tested on real hardware of this kind. It is unavailable unless it passes the self-check. */
final class SelfChecked implements Backend {
    private final Backend backend;
    private boolean checked;
    private @Nullable String failure;

    SelfChecked(Backend backend) {
        this.backend = backend;
    }

    Backend unchecked() {
        return backend;
    }

    /** Runs the check, once, if the back end can run at all. Returns why it failed. */
    synchronized Optional<String> failure() {
        if (!checked && backend.unavailable().isEmpty()) {
            failure = firstDifference()
                    .map(difference -> "it failed its self-check (" + difference
                            + "). Please report that, with what 'isomer doctor --check' prints")
                    .orElse(null);
            checked = true;
        }
        return Optional.ofNullable(failure);
    }

    /** An interrupt stops a kernel, which says nothing of the back end. So the check runs again, and the caller keeps the interrupt. */
    private Optional<String> firstDifference() {
        boolean interrupted = Thread.interrupted();
        try {
            Optional<String> difference = SelfCheck.quick(backend);
            while (difference.isPresent() && Thread.interrupted()) {
                interrupted = true;
                difference = SelfCheck.quick(backend);
            }
            return difference;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    @Override
    public Optional<String> unavailable() {
        return backend.unavailable().or(this::failure);
    }

    @Override
    public String name() {
        return backend.name();
    }

    @Override
    public String description() {
        return backend.description();
    }

    @Override
    public int lanes() {
        return backend.lanes();
    }

    @Override
    public int registers() {
        return backend.registers();
    }

    @Override
    public Executable compile(Nests schedule) {
        return backend.compile(schedule);
    }

    @Override
    public Machine machine() {
        return backend.machine();
    }

    @Override
    public boolean pinsArrays() {
        return backend.pinsArrays();
    }

    @Override
    public boolean variesWithMemory() {
        return backend.variesWithMemory();
    }

    @Override
    public boolean emitsBytecode() {
        return backend.emitsBytecode();
    }

    @Override
    public boolean readsMappedFiles() {
        return backend.readsMappedFiles();
    }

    @Override
    public MemorySegment allocate(Arena arena, long bytes) {
        return backend.allocate(arena, bytes);
    }

    @Override
    public String toString() {
        return name();
    }
}
