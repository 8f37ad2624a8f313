package dev.isomer.models.decoder;

import dev.isomer.compiler.ElementType;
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
import dev.isomer.tensor.engine.Views;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Takes a model's weights from its file, by name and expected shape, into one stretch of the context's memory. */
final class Parameters {
    static final String EMBEDDING = "token_embd.weight";
    static final String HEAD = "output.weight";

    private static final int LINE = 64;
    private static final long PART_BYTES = 2 << 20;

    /** How many matrices the reader may be ahead by. What it has read is resident until it is packed. */
    private static final int LEAD = 8;

    private final Session session;
    private final Checkpoint file;
    private final Config config;
    private final Holdings.Slab slab;
    private final Set<String> unread;
    private final String embedding;
    private final boolean tied;
    private final TaskGraph.Builder<Executor> loading = TaskGraph.builder("load");
    private final List<Task> packing = new ArrayList<>();
    private long used;

    Parameters(Session session, Checkpoint file) {
        this.session = session;
        this.file = file;
        this.config = file.config;
        this.unread = file.names();
        String table = file.storedName(EMBEDDING);
        String head = file.storedName(HEAD);
        // As in transformers, a stored head that differs from the embedding wins over the setting.
        boolean both = unread.contains(head) && unread.contains(table);
        this.tied = config.tied() && (!both || same(file.tensor(head), file.tensor(table)));
        if (tied && both) {
            unread.remove(head);
        }
        this.embedding = tied && unread.contains(head) ? head : table;
        long bytes = 0;
        for (String name : unread) {
            bytes += room(file.tensor(name));
        }
        this.slab = session.allocate("the model's weights", bytes);
    }

    private static boolean same(StoredTensor a, StoredTensor b) {
        try {
            return a.dtype().equals(b.dtype())
                    && a.shape().equals(b.shape())
                    && a.data().mismatch(b.data()) < 0;
        } catch (InternalError fault) {
            throw unreadable(a.name(), fault);
        } finally {
            a.data().unload();
            b.data().unload();
        }
    }

    /** Returns the bytes that a tensor takes in the slab. One that takes none is refused when it is asked for. */
    private long room(StoredTensor tensor) {
        List<Long> shape = tensor.shape();
        WeightFormat format = format(tensor);
        if (shape.size() == 1) {
            return lines(shape.getFirst() * Float.BYTES);
        } else if (shape.size() != 2 || shape.contains(0L)) {
            return 0;
        }
        List<Long> matrix = file.transposed(tensor.name()) ? shape.reversed() : shape;
        return lines(PackedWeights.bytes(format, matrix.getFirst(), matrix.getLast()));
    }

    private static long lines(long bytes) {
        return Math.ceilDiv(bytes, LINE) * LINE;
    }

    /** Returns what owns the memory of every weight. */
    Holdings.Slab slab() {
        return slab;
    }

    /** Returns the tokens' vectors. Like all matrices, it holds its elements once {@link #load} has run. */
    Weights embedding() {
        return packed(embedding, config.vocabulary(), config.hidden());
    }

    /** Returns what turns the last hidden state into logits, which may be the embedding itself. */
    Weights head(Weights table) {
        return tied ? table : matrix(HEAD, config.vocabulary(), config.hidden());
    }

    Weights matrix(String name, long outputs, long inputs) {
        return packed(file.storedName(name), outputs, inputs);
    }

    /** Returns one of the projections of {@code block}, such as {@code blk.0.}, with its bias if the model has one. */
    Projection projection(String block, String name, long outputs, long inputs) {
        return new Projection(
                matrix(block + name + ".weight", outputs, inputs),
                config.biased().contains(name) ? vector(block + name + ".bias", outputs) : null);
    }

    /** Returns what a norm multiplies by. */
    Tensor gain(String norm, long length) {
        if (!file.gainsLessOne()) {
            return vector(norm + ".weight", length);
        }
        View stored = Views.denseCopy(floats(take(file.storedName(norm + ".weight")), length));
        return session.into(place(ElementType.F32, length)).add(stored, Tensor.copyOf(new float[] {1}, 1));
    }

    Tensor vector(String name, long length) {
        View source = floats(take(file.storedName(name)), length);
        View copy = place(source.type(), length);
        Contents.copy(source, copy);
        source.segment().unload();
        return copy;
    }

    private View place(ElementType type, long length) {
        View place = (View) Tensor.wrap(slab.memory().asSlice(used), type, length);
        used += lines(length * type.bytes());
        return place;
    }

    private StoredTensor take(String stored) {
        unread.remove(stored);
        return file.tensor(stored);
    }

    private Weights packed(String name, long outputs, long inputs) {
        StoredTensor tensor = take(name);
        WeightFormat format = format(tensor);
        View matrix = format.quantized()
                ? blocks(tensor, format, outputs, inputs)
                : file.transposed(name)
                        ? floats(tensor, inputs, outputs).transpose(0, 1)
                        : floats(tensor, outputs, inputs);
        PackedWeights packed = new PackedWeights(format, outputs, inputs, slab, used);
        used += room(tensor);

        MemorySegment bytes = tensor.data();
        int parts = Math.clamp(bytes.byteSize() / PART_BYTES, 1, 4096);
        long share = bytes.byteSize() / parts;
        Task read = loading.deferred(
                "read " + name, 1, (reader, _, _) -> CompletableFuture.runAsync(() -> read(bytes, name), reader));
        if (packing.size() >= LEAD) {
            read.after(packing.get(packing.size() - LEAD));
        }
        // A part reads about its share of the file. Pages that it takes from a neighbour come back, until the end.
        Task pack = loading.blocks("pack " + name, parts, (_, _, part) -> {
                    packed.fill(session, matrix, part, parts);
                    bytes.asSlice(part * share, share).unload();
                })
                .after(read);
        packing.add(
                loading.blocks("drop " + name, 1, (_, _, _) -> bytes.unload()).after(pack));
        return packed;
    }

    /** Refuses a file with weights that the architecture has not asked for: it was made for another one. */
    void requireAllRead() {
        if (!unread.isEmpty()) {
            throw unsupported(
                    file.tensor(unread.iterator().next()),
                    "has no place in the model that its settings describe, and ignoring it would change the result");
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
            throw unreadable(name, fault);
        }
    }

    private static WeightFormat format(StoredTensor tensor) {
        for (WeightFormat format : WeightFormat.values()) {
            if (format.name().equals(tensor.dtype())) {
                return format;
            }
        }
        throw unsupported(
                tensor,
                "holds " + tensor.dtype() + ", and the formats supported are " + List.of(WeightFormat.values()));
    }

    /** Returns a tensor of floats in its file, which must have this shape. */
    static View floats(StoredTensor tensor, long... shape) {
        requireShape(tensor, shape);
        ElementType type = switch (format(tensor)) {
            case F32 -> ElementType.F32;
            case F16 -> ElementType.F16;
            case BF16 -> ElementType.BF16;
            default -> throw unsupported(tensor, "holds " + tensor.dtype() + ", and only matrices may be quantized");
        };
        return (View) Tensor.wrap(tensor.data(), type, shape);
    }

    private static View blocks(StoredTensor tensor, WeightFormat format, long outputs, long inputs) {
        requireShape(tensor, outputs, inputs);
        return (View) Tensor.wrap(
                tensor.data(), ElementType.U8, outputs, inputs / format.blockLength() * format.blockBytes());
    }

    private static void requireShape(StoredTensor tensor, long... shape) {
        List<Long> expected = Arrays.stream(shape).boxed().toList();
        if (!tensor.shape().equals(expected)) {
            throw invalid(
                    tensor, "has the shape " + tensor.shape() + ", but the model's settings call for " + expected);
        }
    }

    static IsomerException invalid(StoredTensor tensor, String problem) {
        return new IsomerException(Reason.INVALID_INPUT, message(tensor, problem));
    }

    private static IsomerException unsupported(StoredTensor tensor, String problem) {
        return new IsomerException(Reason.UNSUPPORTED, message(tensor, problem));
    }

    private static String message(StoredTensor tensor, String problem) {
        return tensor.file() + ": the tensor " + tensor.name() + " " + problem + ".";
    }

    private static IsomerException unreadable(String name, InternalError fault) {
        return new IsomerException(
                Reason.IO, "the file that holds " + name + " could not be read: it may have shrunk", fault);
    }
}
