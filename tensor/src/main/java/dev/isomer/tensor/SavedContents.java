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

    /** Compiles a kernel for the context. A schedule of your own is kept, unless it was for another target and this one refuses it. */
    Kernel kernel(String name);

    /**
     * Compiles a program for the context. It reads its constants here, so it works only while this is open. A run with sizes or
     * parameters that were not saved throws {@link IsomerException}.
     */
    Program program(String name);

    /**
     * Compiles a program that runs {@code definition} for any sizes that were not saved, and for all if that declares other inputs.
     *
     * @param definition the graph that the program was compiled from, with the same constants
     */
    Program program(String name, Graph definition);

    /**
     * Lets the context skip planning for the kernels that {@link SavedFile.Writer#putSchedules} saw. Schedules for another CPU, target or
     * number of workers are not used. Loading a kernel or a program preloads its own.
     */
    void preloadSchedules(String name);

    /** Frees the memory. Closing again does nothing. */
    @Override
    void close();
}
