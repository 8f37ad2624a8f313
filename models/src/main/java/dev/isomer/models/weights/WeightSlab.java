package dev.isomer.models.weights;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.function.Predicate;

/** Takes a model's weights from its file, by stored name and expected shape, into one stretch of the context's memory. */
public final class WeightSlab implements AutoCloseable {
    private static final int LINE = 64;
    private static final long PART_BYTES = 2 << 20;

    /** How many matrices the reader may be ahead by. What it has read is resident until it is packed. */
    private static final int LEAD = 8;

    /** A matrix, by its name and its number of rows. */
    public record Matrix(String name, long outputs) {}

    /** A matrix in its file, whose shape has been checked. */
    private record Source(StoredTensor tensor, WeightFormat format, long outputs, Tensor elements) {
        boolean joins(Source next) {
            return format == next.format && outputs % Weights.ROW_GROUP == 0;
        }
    }

    /** Writes one of so many near-equal parts of a matrix. */
    private interface Filling {
        void fill(int part, int parts);
    }

    private final Context context;
    private final Function<String, StoredTensor> file;
    private final Predicate<String> transposed;
    private final Set<String> unread;
    private final MemoryBlock slab;
    private final TaskGraph.Builder<Executor> loading = TaskGraph.builder("load");
    private final List<Task> packing = new ArrayList<>();
    private long used;

    /**
     * Makes room for the tensors of these names.
     *
     * @param transposed tells the matrices that are stored as {@code [inputs, outputs]}
     */
    public WeightSlab(
            Context context, Set<String> names, Function<String, StoredTensor> file, Predicate<String> transposed) {
        this.context = context;
        this.file = file;
        this.transposed = transposed;
        this.unread = new LinkedHashSet<>(names);
        long bytes = 0;
        for (String name : unread) {
            bytes += room(file.apply(name));
        }
        this.slab = context.allocate("the model's weights", bytes);
    }

    /** Returns whether two tensors are stored alike. */
    public static boolean same(StoredTensor a, StoredTensor b) {
        try {
            return a.dtype().equals(b.dtype())
                    && a.shape().equals(b.shape())
                    && a.data().mismatch(b.data()) < 0;
        } catch (InternalError fault) {
            throw unreadable(a.name(), fault);
        } finally {
            unload(a.data());
            unload(b.data());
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
        List<Long> matrix = transposed.test(tensor.name()) ? shape.reversed() : shape;
        return lines(Weights.bytes(format, matrix.getFirst(), matrix.getLast()));
    }

    private static long lines(long bytes) {
        return Math.ceilDiv(bytes, LINE) * LINE;
    }

    /** Returns a vector with 1 added to each element. */
    public Tensor incremented(String name, long length) {
        Tensor gains = place(ElementType.F32, length);
        gains.copyFrom(context.add(Tensor.copyOf(floats(take(name), length)), Tensor.copyOf(new float[] {1}, 1)));
        return gains;
    }

    /** Returns a vector as it is stored. */
    public Tensor vector(String name, long length) {
        Tensor source = floats(take(name), length);
        Tensor copy = place(source.type(), length);
        copy.copyFrom(source);
        unload(source.segment());
        return copy;
    }

    private Tensor place(ElementType type, long length) {
        Tensor place = Tensor.wrap(slab.memory().asSlice(used), type, length);
        used += lines(length * type.bytes());
        return place;
    }

    private StoredTensor take(String stored) {
        unread.remove(stored);
        return file.apply(stored);
    }

    /** Returns a matrix whose rows are only looked up, so each stays in one piece. {@link #load} writes its elements. */
    public Tensor table(String name, long rows, long columns) {
        StoredTensor tensor = take(name);
        Tensor source = floats(tensor, rows, columns);
        Tensor copy = place(source.type(), rows * columns).reshape(rows, columns);
        plan(tensor, (part, parts) -> {
            long from = rows * part / parts;
            long to = rows * (part + 1) / parts;
            copy.slice(0, from, to).copyFrom(source.slice(0, from, to));
        });
        return copy;
    }

    /** Returns a packed matrix. {@link #load} writes its elements. */
    public Weights matrix(String name, long outputs, long inputs) {
        return matrices(inputs, List.of(new Matrix(name, outputs))).getFirst();
    }

    /**
     * Returns packed matrices that multiply the same input. Neighbours of one format become rows of one matrix where they
     * fill whole groups of rows, and a graph then computes their products as one.
     */
    public List<Weights> matrices(long inputs, List<Matrix> matrices) {
        List<Weights> packed = new ArrayList<>();
        List<Source> run = new ArrayList<>();
        for (Matrix matrix : matrices) {
            Source next = source(matrix, inputs);
            if (!run.isEmpty() && !run.getLast().joins(next)) {
                packed.addAll(joined(run, inputs));
                run.clear();
            }
            run.add(next);
        }
        packed.addAll(joined(run, inputs));
        return packed;
    }

    private Source source(Matrix matrix, long inputs) {
        StoredTensor tensor = take(matrix.name());
        WeightFormat format = format(tensor);
        long outputs = matrix.outputs();
        Tensor elements = format.quantized()
                ? blocks(tensor, format, outputs, inputs)
                : transposed.test(matrix.name())
                        ? floats(tensor, inputs, outputs).transpose(0, 1)
                        : floats(tensor, outputs, inputs);
        return new Source(tensor, format, outputs, elements);
    }

    private List<Weights> joined(List<Source> run, long inputs) {
        WeightFormat format = run.getFirst().format();
        long outputs = run.stream().mapToLong(Source::outputs).sum();
        Weights whole = context.reserve(slab, used, format, outputs, inputs);
        used += Weights.bytes(format, outputs, inputs);
        List<Weights> packed = new ArrayList<>();
        long first = 0;
        for (Source source : run) {
            Weights rows = whole.rows(first, first + source.outputs());
            plan(source.tensor(), (part, parts) -> context.pack(rows, source.elements(), part, parts));
            packed.add(rows);
            first += source.outputs();
        }
        return packed;
    }

    private void plan(StoredTensor tensor, Filling filling) {
        String name = tensor.name();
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
                    filling.fill(part, parts);
                    unload(bytes.asSlice(part * share, share));
                })
                .after(read);
        packing.add(
                loading.blocks("drop " + name, 1, (_, _, _) -> unload(bytes)).after(pack));
    }

    /** Refuses a file with weights that the architecture has not asked for: it was made for another one. */
    public void requireAllRead() {
        if (!unread.isEmpty()) {
            throw unsupported(
                    file.apply(unread.iterator().next()),
                    "has no place in the model that its settings describe, and ignoring it would change the result");
        }
    }

    /** Packs every matrix. One thread reads the file in order meanwhile, so that no worker waits for the disk. */
    public void load() {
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

    private static void read(MemorySegment bytes, String name) {
        try {
            if (bytes.isMapped()) {
                bytes.load();
            }
        } catch (InternalError fault) {
            throw unreadable(name, fault);
        }
    }

    private static void unload(MemorySegment bytes) {
        if (bytes.isMapped()) {
            bytes.unload();
        }
    }

    /** Frees every weight. */
    @Override
    public void close() {
        slab.close();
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
    public static Tensor floats(StoredTensor tensor, long... shape) {
        requireShape(tensor, shape);
        ElementType type = switch (format(tensor)) {
            case F32 -> ElementType.F32;
            case F16 -> ElementType.F16;
            case BF16 -> ElementType.BF16;
            default -> throw unsupported(tensor, "holds " + tensor.dtype() + ", and only matrices may be quantized");
        };
        return Tensor.wrap(tensor.data(), type, shape);
    }

    private static Tensor blocks(StoredTensor tensor, WeightFormat format, long outputs, long inputs) {
        requireShape(tensor, outputs, inputs);
        return Tensor.wrap(tensor.data(), ElementType.U8, outputs, inputs / format.blockLength() * format.blockBytes());
    }

    private static void requireShape(StoredTensor tensor, long... shape) {
        List<Long> expected = Arrays.stream(shape).boxed().toList();
        if (!tensor.shape().equals(expected)) {
            throw invalid(
                    tensor, "has the shape " + tensor.shape() + ", but the model's settings call for " + expected);
        }
    }

    /** Returns the error for a tensor that makes no sense. */
    public static IsomerException invalid(StoredTensor tensor, String problem) {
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
