package dev.isomer.formats.file;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** A model's tensors in files of any format, mapped read-only until {@link #close}. Thread-safe. */
public abstract class MappedTensors implements AutoCloseable {
    private final String source;
    private final Arena arena;
    private final Map<String, StoredTensor> tensors;

    /** Takes over the arena that the tensors are mapped in. Messages call their files {@code source}. */
    protected MappedTensors(String source, Arena arena, Map<String, StoredTensor> tensors) {
        this.source = source;
        this.arena = arena;
        this.tensors = tensors;
    }

    /** Gives {@code mapping} an arena for its result to own, and closes it if there is no result. */
    @SuppressWarnings("MustBeClosedChecker") // The result owns the arena.
    protected static <T extends MappedTensors> T map(Function<Arena, T> mapping) {
        Arena arena = Arena.ofShared();
        try {
            return mapping.apply(arena);
        } catch (RuntimeException | Error e) {
            arena.close();
            throw e;
        }
    }

    /** Returns the names of all tensors, in the order in which they are stored. */
    public final Set<String> names() {
        return Collections.unmodifiableSet(tensors.keySet());
    }

    /** Returns whether there is a tensor called {@code name}. */
    public final boolean has(String name) {
        return tensors.containsKey(name);
    }

    /** Returns the tensor called {@code name}, or refuses with its name and the file's. */
    public final StoredTensor tensor(String name) {
        if (!arena.scope().isAlive()) {
            throw new IsomerException(Reason.CLOSED, source + " has been closed.");
        }
        StoredTensor tensor = tensors.get(name);
        if (tensor == null) {
            throw new IsomerException(Reason.INVALID_INPUT, source + " has no tensor \"" + name + "\".");
        }
        return tensor;
    }

    /** Unmaps the files. A second call does nothing. */
    @Override
    public final synchronized void close() {
        if (arena.scope().isAlive()) {
            arena.close();
        }
    }
}
