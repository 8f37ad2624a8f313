package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileKind;
import dev.isomer.runtime.saved.SavedBytes;
import dev.isomer.tensor.records.WholeFile;
import dev.isomer.tensor.saved.SavedReader;
import dev.isomer.tensor.saved.SavedWriter;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Set;

/**
 * A file of named entries: bytes, tensors, packed weights, kernels and programs. It holds no machine code, and loads on any target with the same
 * bits.
 *
 * <pre>{@code
 * SavedFile.writer().put("w", context.pack(matrix)).write(path);
 *
 * try (SavedContents saved = SavedFile.load(context, path)) {
 *     Tensor y = context.linear(x, saved.weights("w"));
 * }
 * }</pre>
 *
 * <p>A file that is cut short or damaged gets an {@link IsomerException} with {@link Reason#INVALID_INPUT}, and one of an unknown
 * version {@link Reason#UNSUPPORTED_VERSION}. Any number of threads may use an open file.
 */
public sealed interface SavedFile extends AutoCloseable permits SavedReader {
    /** Returns a writer with no entries. */
    static Writer writer() {
        return new SavedWriter();
    }

    /** Refuses a path that {@link Writer#write} would, so that the mistake shows before the work is done. */
    static void requireWritable(Path file) {
        WholeFile.requireReplaceable(file);
        FileKind.SAVED.requireReplaceable(file);
    }

    /** Opens a file, and checks its header and its table of entries. It may lie in a jar. */
    static SavedFile open(Path file) {
        return new SavedReader(SavedBytes.open(file));
    }

    /**
     * Opens the bytes of a file, which must last until this is closed. Loading copies them.
     *
     * @param name what errors call the file
     */
    static SavedFile open(MemorySegment bytes, Path name) {
        return new SavedReader(SavedBytes.open(bytes, name));
    }

    /** Opens a file, {@linkplain #load(Context) loads} it, and closes it. */
    static SavedContents load(Context context, Path file) {
        try (SavedFile open = open(file)) {
            return open.load(context);
        }
    }

    /** Returns the names of its entries, in the order that they were put. */
    Set<String> names();

    /** Reads and checks one entry of bytes. */
    byte[] bytes(String name);

    /**
     * Checks every byte on the context's workers, and returns the entries in memory that the context owns. They outlast this
     * file. Where the target's code can survive a fault in a mapped file, they are mapped, and processes share them. Elsewhere
     * they are read into memory once.
     */
    SavedContents load(Context context);

    /** Closes the file. Closing again does nothing. */
    @Override
    void close();

    /** Gathers the entries of a file. It copies nothing, so they must stay open and unchanged until they are written. For one thread. */
    sealed interface Writer permits SavedWriter {
        /** Adds bytes. */
        Writer put(String name, byte[] bytes);

        /** Adds a tensor. */
        Writer put(String name, Tensor tensor);

        /** Adds a packed matrix or filters. {@link Weights#rows} are saved with all of the matrix that they lie in, which is saved once. */
        Writer put(String name, Weights weights);

        /** Adds packed experts. */
        Writer put(String name, ExpertWeights experts);

        /** Adds a kernel: its algorithm, and your own schedule or those that its context has chosen for it so far. */
        Writer put(String name, Kernel kernel);

        /**
         * Adds a program: its graph, constants, weights, hints and budget, and the schedules that its context has chosen for it so far.
         * The constants and weights become the entries {@code name#0}, {@code name#1} and so on. Where the definition asks about sizes, it runs again for each answer. If there are too many, only the sizes that the program
         * has run are sure to be covered, which is a downgrade. A graph with a {@link Graph.JavaOp} throws {@link IsomerException}, and
         * adds nothing.
         */
        Writer put(String name, Program program);

        /** Adds the schedules of all the kernels that a context has planned so far, for {@link SavedContents#preloadSchedules}. */
        Writer putSchedules(String name, Context context);

        /**
         * Writes the file, whole or not at all. It replaces an earlier saved file without disturbing those who have loaded it, and
         * refuses to replace a file of another kind.
         */
        void write(Path file);
    }
}
