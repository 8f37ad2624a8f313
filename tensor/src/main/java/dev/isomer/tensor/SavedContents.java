package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.tensor.saved.LoadedEntries;
import java.util.Set;

/**
 * The entries of a {@link SavedFile}, checked and read-only. Their memory counts towards {@link Context#memoryInUse}, and is freed
 * when this or its context closes. Asking for a name that is missing, or that is of another kind, throws {@link IsomerException}.
 * Any number of threads may use it.
 */
public sealed interface SavedContents extends AutoCloseable permits LoadedEntries {
    /** Returns the names of the entries, in the order that they were put. */
    Set<String> names();

    /** Returns a copy of an entry of bytes. */
    byte[] bytes(String name);

    /** Returns a tensor. */
    Tensor tensor(String name);

    /** Returns a packed matrix or filters. Closing them frees nothing. */
    Weights weights(String name);

    /** Returns packed experts. Closing them frees nothing. */
    ExpertWeights experts(String name);

    /** Frees the memory. Closing again does nothing. */
    @Override
    void close();
}
