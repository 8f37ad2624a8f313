package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.safetensors.Safetensors;
import dev.isomer.models.safetensors.StoredTensor;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.engine.Contents;
import dev.isomer.tensor.engine.Holdings;
import dev.isomer.tensor.engine.PackedWeights;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Linear;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Takes a model's weights from its file, by name and expected shape, into one stretch of the context's memory. */
final class Parameters {
    private static final int LINE = 64;
    private static final long PART_BYTES = 2 << 20;

    private final Session session;
    private final Safetensors file;
    private final Holdings.Slab slab;
    private final Set<String> unread;
    private final boolean tied;
    private final TaskGraph.Builder<Executor> loading = TaskGraph.builder("load");
    private long used;

    Parameters(Session session, Safetensors file, Config config) {
        this.session = session;
        this.file = file;
        this.unread = new LinkedHashSet<>(file.names());
        // As in transformers, a stored head that differs from the embedding wins over the setting.
        boolean both = file.has(Llama.HEAD) && file.has(Llama.EMBEDDING);
        this.tied = config.tied() && (!both || sameBytes(file.tensor(Llama.HEAD), file.tensor(Llama.EMBEDDING)));
        if (tied && both) {
            unread.remove(Llama.HEAD);
        }
        long bytes = 0;
        for (String name : unread) {
            StoredTensor tensor = file.tensor(name);
            List<Long> shape = tensor.shape();
            if (shape.size() == 1) {
                bytes += lines(shape.getFirst() * Float.BYTES);
            } else if (shape.size() == 2 && shape.getFirst() > 0) {
                long row = tensor.data().byteSize() / shape.getFirst();
                bytes += lines(Math.ceilDiv(shape.getFirst(), Linear.PANEL) * Linear.PANEL * row);
            }
        }
        this.slab = session.allocate("the model's weights", bytes);
    }

    private static boolean sameBytes(StoredTensor a, StoredTensor b) {
        return a.data().mismatch(b.data()) < 0;
    }

    /** Returns whether the embedding and the head are one matrix. */
    boolean tied() {
        return tied;
    }

    boolean has(String name) {
        return file.has(name);
    }

    /** Refuses a file with weights that the architecture has not asked for: it was made for another one. */
    void requireAllRead() {
        for (String name : unread) {
            if (!name.endsWith("rotary_emb.inv_freq")) {
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        file.tensor(name).file() + ": the tensor " + name
                                + " has no place in the model that config.json describes, and ignoring it would change the result.");
            }
        }
    }

    /** Packs every matrix. One thread reads the file in order meanwhile, so that no worker waits for the disk. */
    void load() {
        ExecutorService reader = Executors.newSingleThreadExecutor(
                Thread.ofPlatform().daemon().name("isomer-reader").factory());
        try {
            loading.build().runner(session.tracedSchedule()).build().run(reader);
        } finally {
            // The file is unmapped next, which a read that is under way would prevent.
            reader.shutdownNow();
            reader.close();
        }
    }

    private static void read(MemorySegment bytes, String name) {
        try {
            bytes.load();
        } catch (InternalError fault) {
            throw new IsomerException(
                    Reason.IO, "the file that holds " + name + " could not be read: it may have shrunk", fault);
        }
    }

    private static long lines(long bytes) {
        return Math.ceilDiv(bytes, LINE) * LINE;
    }

    /** Returns what owns the memory of every weight. */
    Holdings.Slab slab() {
        return slab;
    }

    private View stored(String name, long... shape) {
        StoredTensor tensor = file.tensor(name);
        unread.remove(name);
        List<Long> expected = new ArrayList<>();
        for (long extent : shape) {
            expected.add(extent);
        }
        if (!tensor.shape().equals(expected)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    tensor.file() + ": the tensor " + name + " has the shape " + tensor.shape()
                            + ", but config.json calls for " + expected + ".");
        }
        ElementType type = switch (tensor.dtype()) {
            case "F32" -> ElementType.F32;
            case "F16" -> ElementType.F16;
            case "BF16" -> ElementType.BF16;
            default ->
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        tensor.file() + ": the tensor " + name + " holds " + tensor.dtype()
                                + ", and only F32, F16 and BF16 weights are supported.");
        };
        return (View) Tensor.wrap(tensor.data(), type, shape);
    }

    /** Returns weights that hold their elements once {@link #load} has run. */
    Weights matrix(String name, long outputs, long inputs) {
        View matrix = stored(name, outputs, inputs);
        WeightFormat format = WeightFormat.valueOf(matrix.type().name());
        PackedWeights packed = new PackedWeights(format, outputs, inputs, slab, used);
        MemorySegment bytes = matrix.segment();
        int parts = Math.clamp(bytes.byteSize() / PART_BYTES, 1, 4096);
        Task read = loading.deferred(
                "read " + name, 1, (reader, _, _) -> CompletableFuture.runAsync(() -> read(bytes, name), reader));
        loading.blocks("pack " + name, parts, (_, _, part) -> packed.fill(session, matrix, part, parts))
                .after(read);
        used += lines(PackedWeights.bytes(format, outputs, inputs));
        return packed;
    }

    Tensor vector(String name, long length) {
        View source = stored(name, length);
        Tensor copy = Tensor.wrap(slab.memory().asSlice(used), source.type(), length);
        Contents.copy(source, (View) copy);
        used += lines(length * source.type().bytes());
        return copy;
    }
}
