package dev.isomer.models.weights;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.tensor.Context;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The work that copies a model's matrices out of its mapped files. Few of the files' pages are resident at any time. */
final class LoadQueue {
    private static final long PART_BYTES = 2 << 20;

    private static final long BATCH_BYTES = 4 << 20;

    /** How many tasks the reader may be ahead by. What it has read is resident until it is packed. */
    private static final int LEAD = 8;

    /** Writes one of so many near-equal parts of a matrix. */
    interface Filling {
        void fill(int part, int parts);
    }

    /** The work on one matrix, and the stretches of files that it reads. */
    record Copy(List<MemorySegment> sources, int parts, Filling filling) {
        /** Returns a copy that workers may share. */
        static Copy divisible(MemorySegment source, Filling filling) {
            return new Copy(List.of(source), Math.clamp(source.byteSize() / PART_BYTES, 1, 4096), filling);
        }

        /** A part reads about its share of the file. Pages that it takes from a neighbour come back, until the end. */
        private void run(int part) {
            filling.fill(part, parts);
            for (MemorySegment source : sources) {
                long share = source.byteSize() / parts;
                unload(source.asSlice(part * share, share));
            }
        }
    }

    private final TaskGraph.Builder<Executor> loading = TaskGraph.builder("load");
    private final List<Task> packing = new ArrayList<>();

    /** Adds one task for these copies. Traces and errors call it {@code name}. */
    void add(String name, List<Copy> copies) {
        List<MemorySegment> sources =
                copies.stream().flatMap(copy -> copy.sources().stream()).toList();
        List<Runnable> parts = new ArrayList<>();
        for (Copy copy : copies) {
            for (int part = 0; part < copy.parts(); part++) {
                int number = part;
                parts.add(() -> copy.run(number));
            }
        }
        Task read = loading.deferred(
                "read " + name, 1, (reader, _, _) -> CompletableFuture.runAsync(() -> read(sources, name), reader));
        if (packing.size() >= LEAD) {
            read.after(packing.get(packing.size() - LEAD));
        }
        Task pack = loading.blocks(
                        "pack " + name,
                        parts.size(),
                        (_, _, part) -> parts.get(part).run())
                .after(read);
        packing.add(loading.blocks("drop " + name, 1, (_, _, _) -> sources.forEach(LoadQueue::unload))
                .after(pack));
    }

    /** Adds these copies as tasks of a few megabytes each. */
    void addInBatches(String name, List<Copy> copies) {
        long each = copies.getFirst().sources().stream()
                .mapToLong(MemorySegment::byteSize)
                .sum();
        int batch = Math.clamp(BATCH_BYTES / each, 1, copies.size());
        for (int first = 0; first < copies.size(); first += batch) {
            add(name + " from expert " + first, copies.subList(first, Math.min(copies.size(), first + batch)));
        }
    }

    /** Runs every task. One thread reads the files in order meanwhile, so that no worker waits for the disk. */
    void run(Context context) {
        ExecutorService reader = Executors.newSingleThreadExecutor(
                Thread.ofPlatform().daemon().name("isomer-reader").factory());
        try {
            loading.build()
                    .runner(context.schedule().withSink(context.sink()))
                    .build()
                    .run(reader);
        } finally {
            // The file is unmapped next, which a read that is under way would prevent.
            reader.shutdownNow();
            reader.close();
        }
    }

    private static void read(List<MemorySegment> sources, String name) {
        try {
            sources.stream().filter(MemorySegment::isMapped).forEach(MemorySegment::load);
        } catch (InternalError fault) {
            throw unreadable(name, fault);
        }
    }

    static void unload(MemorySegment bytes) {
        if (bytes.isMapped()) {
            bytes.unload();
        }
    }

    static IsomerException unreadable(String name, InternalError fault) {
        return new IsomerException(
                Reason.IO, "the file that holds " + name + " could not be read: it may have shrunk", fault);
    }
}
