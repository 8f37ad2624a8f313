package dev.isomer.models.weights;

import static dev.isomer.models.weights.LoadQueue.unload;
import static dev.isomer.models.weights.LoadQueue.unreadable;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Takes a model's weights from its file, by stored name and expected shape, into one stretch of the context's memory. Those of a saved model are used where they lie. */
public final class WeightSlab implements AutoCloseable {
    private static final int LINE = 64;

    /** The least that is added when the weights outgrow the room that their stored shapes suggest. */
    private static final long EXTRA_BYTES = 1 << 20;

    private static final long NUMBERS_BYTES = 1 << 16;

    /** The formats that a file can have. */
    private static final List<WeightFormat> STORED = Arrays.stream(WeightFormat.values())
            .filter(format -> !format.quantized() || format.hasFileBlocks())
            .toList();

    /** A matrix, by its name and its number of rows. */
    public record Matrix(String name, long outputs) {}

    /** Some rows of a matrix in its file, whose shape has been checked. They lie within {@code bytes}. */
    private record Source(String name, WeightFormat format, Tensor elements, MemorySegment bytes) {
        long outputs() {
            return elements.shape(0);
        }

        boolean joins(Source next) {
            return format == next.format && outputs() % Weights.ROW_GROUP == 0;
        }

        Source rows(long from, long to) {
            Tensor rows = elements.slice(0, from, to);
            return new Source(name + " from row " + from, format, rows, rows.segment());
        }
    }

    private final Context context;
    private final Function<String, StoredTensor> file;
    private final SavedTensors saved;
    private final Predicate<String> transposed;
    private final Predicate<String> rounded;
    private final boolean halving;
    private final Map<String, Boolean> exactAsHalves = new HashMap<>();
    private final Set<String> unread;
    private final List<MemoryBlock> blocks = new ArrayList<>();
    private final LoadQueue loading = new LoadQueue();

    /** Holds what may be larger than it is stored. In the slab, that would leave no room for the last matrix. */
    private final ConstantStore numbers;

    /** The bytes of the last block that are taken. */
    private long used;

    /**
     * Makes room for the tensors of these names.
     *
     * @param transposed tells the matrices that are stored as {@code [inputs, outputs]}
     * @param rounded tells the matrices that are packed as {@link WeightFormat#INT8}, unless their file has them quantized
     * @param halving whether the other matrices are packed as F16 where that is {@linkplain WidenedHalves exact}
     */
    public WeightSlab(
            Context context,
            Set<String> names,
            Function<String, StoredTensor> file,
            SavedTensors saved,
            Predicate<String> transposed,
            Predicate<String> rounded,
            boolean halving) {
        this.halving = halving;
        this.context = context;
        this.numbers = new ConstantStore(context, NUMBERS_BYTES);
        this.file = file;
        this.transposed = transposed;
        this.rounded = rounded;
        this.saved = saved;
        this.unread = new LinkedHashSet<>(saved.store().isSaved() ? Set.of() : names);
        long bytes = 0;
        for (String name : unread) {
            bytes += room(file.apply(name));
        }
        addBlock(bytes);
    }

    private void addBlock(long bytes) {
        blocks.add(context.allocate("the model's weights", bytes));
        used = 0;
    }

    /** Returns where room for so many bytes starts in the last block. */
    private long claim(long bytes) {
        if (bytes > blocks.getLast().memory().byteSize() - used) {
            addBlock(Math.max(lines(bytes), EXTRA_BYTES));
        }
        long start = used;
        used += lines(bytes);
        return start;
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

    /** Returns about the bytes that a tensor takes in the slab. */
    private long room(StoredTensor tensor) {
        if (tensor.name().endsWith(Mxfp4Pair.CODES) || tensor.name().endsWith(Mxfp4Pair.EXPONENTS)) {
            // A packed matrix has gaps of a constant size, which even an empty one shows.
            return lines(tensor.data().byteSize()) + Weights.bytes(WeightFormat.MXFP4, 0, 0);
        }
        List<Long> shape = tensor.shape();
        WeightFormat format = format(tensor);
        if (shape.size() == 1) {
            return lines(shape.getFirst() * Float.BYTES);
        } else if (shape.size() == 3 && format.quantized() && !shape.contains(0L)) {
            // A stack of experts may be packed as two.
            return 2 * Weights.bytes(format, Math.ceilDiv(shape.get(0) * shape.get(1), 2), shape.get(2));
        } else if (shape.size() != 2 || shape.contains(0L)) {
            return lines(tensor.data().byteSize());
        }
        List<Long> matrix = transposed.test(tensor.name()) ? shape.reversed() : shape;
        return lines(Weights.bytes(packedFormat(tensor), matrix.getFirst(), matrix.getLast()));
    }

    private WeightFormat packedFormat(StoredTensor matrix) {
        WeightFormat stored = format(matrix);
        if (!stored.quantized() && rounded.test(matrix.name())) {
            return WeightFormat.INT8;
        }
        boolean halves = halving
                && stored == WeightFormat.F32
                && exactAsHalves.computeIfAbsent(matrix.name(), _ -> WidenedHalves.fill(matrix));
        return halves ? WeightFormat.F16 : stored;
    }

    private static long lines(long bytes) {
        return Math.ceilDiv(bytes, LINE) * LINE;
    }

    /** Returns a vector with 1 added to each element. */
    public Tensor incremented(String name, long length) {
        Tensor stored =
                saved.floats(context, name, new long[] {length}, () -> Tensor.copyOf(floats(take(name), length)));
        Tensor gains = place(ElementType.F32, length);
        gains.copyFrom(context.add(stored, Tensor.copyOf(new float[] {1}, 1)));
        return gains;
    }

    /** Returns a vector as it is stored. */
    public Tensor vector(String name, long length) {
        return saved.floats(context, name, new long[] {length}, () -> copyVector(name, length));
    }

    private Tensor copyVector(String name, long length) {
        Tensor source = floats(take(name), length);
        Tensor copy = place(source.type(), length);
        copy.copyFrom(source);
        unload(source.segment());
        return copy;
    }

    /** Returns the elements of a small tensor of this shape. Extents of 1 may differ, since converters drop them. */
    float[] values(String name, long... shape) {
        return saved.floats(context, name, shape, () -> Tensor.wrap(readValues(name, shape), shape))
                .toFloatArray();
    }

    private float[] readValues(String name, long... shape) {
        StoredTensor tensor = take(name);
        List<Long> stored = tensor.shape();
        boolean alike = Arrays.equals(
                stored.stream().mapToLong(Long::longValue).filter(n -> n != 1).toArray(),
                Arrays.stream(shape).filter(n -> n != 1).toArray());
        Tensor source = floats(
                tensor, alike ? stored.stream().mapToLong(Long::longValue).toArray() : shape);
        float[] values = source.toFloatArray();
        unload(source.segment());
        return values;
    }

    /** Returns a copy of some numbers that lasts as long as the weights. */
    Tensor keep(float[] values, long... shape) {
        return numbers.keep(Tensor.wrap(values, shape));
    }

    private Tensor place(ElementType type, long length) {
        long start = claim(length * type.bytes());
        return Tensor.wrap(blocks.getLast().memory().asSlice(start), type, length);
    }

    /** Lets a tensor stay unread. */
    void ignore(String name) {
        unread.remove(name);
    }

    private StoredTensor take(String stored) {
        unread.remove(stored);
        return file.apply(stored);
    }

    /** Returns a matrix whose rows are only looked up, so each stays in one piece. {@link #load} writes its elements. */
    public Tensor table(String name, long rows, long columns) {
        return saved.floats(context, name, new long[] {rows, columns}, () -> planTable(name, rows, columns));
    }

    private Tensor planTable(String name, long rows, long columns) {
        StoredTensor tensor = takeMatrix(name, rows, columns);
        Tensor source = floats(tensor, rows, columns);
        Tensor copy = place(source.type(), rows * columns).reshape(rows, columns);
        plan(name, tensor.data(), (part, parts) -> {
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
        return saved.matrices(
                context,
                matrices.stream().map(Matrix::name).toList(),
                matrices.stream().map(Matrix::outputs).toList(),
                inputs,
                () -> packed(
                        matrices.stream().map(matrix -> source(matrix, inputs)).toList(), inputs));
    }

    /** Returns the consecutive parts of one stored matrix, which have so many rows each, as {@link #matrices} does. */
    List<Weights> split(String name, long inputs, long... outputs) {
        List<String> parts = IntStream.range(0, outputs.length)
                .mapToObj(part ->
                        name + " from row " + Arrays.stream(outputs, 0, part).sum())
                .toList();
        return saved.matrices(
                context,
                parts,
                Arrays.stream(outputs).boxed().toList(),
                inputs,
                () -> planSplit(name, inputs, outputs));
    }

    private List<Weights> planSplit(String name, long inputs, long... outputs) {
        Source whole = source(new Matrix(name, Arrays.stream(outputs).sum()), inputs);
        List<Source> parts = new ArrayList<>();
        long first = 0;
        for (long rows : outputs) {
            parts.add(whole.rows(first, first + rows));
            first += rows;
        }
        return packed(parts, inputs);
    }

    private List<Weights> packed(List<Source> sources, long inputs) {
        List<Weights> packed = new ArrayList<>();
        List<Source> run = new ArrayList<>();
        for (Source next : sources) {
            if (!run.isEmpty() && !run.getLast().joins(next)) {
                packed.addAll(joined(run, inputs));
                run.clear();
            }
            run.add(next);
        }
        packed.addAll(joined(run, inputs));
        return packed;
    }

    /** A GGUF file may store a matrix of one row as a vector. */
    private StoredTensor takeMatrix(String name, long rows, long columns) {
        StoredTensor tensor = take(name);
        return rows == 1 && tensor.shape().equals(List.of(columns))
                ? new StoredTensor(tensor.name(), tensor.dtype(), List.of(1L, columns), tensor.data(), tensor.file())
                : tensor;
    }

    private Source source(Matrix matrix, long inputs) {
        long outputs = matrix.outputs();
        StoredTensor tensor = takeMatrix(matrix.name(), outputs, inputs);
        Tensor elements = elements(tensor, outputs, inputs, transposed.test(matrix.name()));
        return new Source(tensor.name(), packedFormat(tensor), elements, tensor.data());
    }

    /** Returns a stored matrix as it is packed: floats {@code [outputs, inputs]}, or the bytes of each row's blocks. */
    static Tensor elements(StoredTensor tensor, long outputs, long inputs, boolean transposed) {
        WeightFormat format = format(tensor);
        return format.quantized()
                ? blocks(tensor, format, outputs, inputs)
                : transposed ? floats(tensor, inputs, outputs).transpose(0, 1) : floats(tensor, outputs, inputs);
    }

    /** Returns the packed matrices of a layer's experts, which may be {@code paired} as a {@link Mxfp4Pair}. {@link #load} writes their elements. */
    ExpertWeights experts(String name, StoredExperts.Expected shape, boolean paired) {
        return saved.experts(
                context,
                shape.label(name),
                shape.experts(),
                shape.outputs(),
                shape.inputs(),
                () -> planExperts(name, shape, paired));
    }

    private ExpertWeights planExperts(String name, StoredExperts.Expected shape, boolean paired) {
        StoredExperts stored = paired
                ? StoredExperts.of(name, Mxfp4Pair.read(this::take, name, shape))
                : StoredExperts.read(this::take, name, shape, transposed.test(name));
        long start = claim(ExpertWeights.bytes(stored.format(), shape.experts(), shape.outputs(), shape.inputs()));
        ExpertWeights packed = context.reserveExperts(
                blocks.getLast(), start, stored.format(), shape.experts(), shape.outputs(), shape.inputs());
        loading.addInBatches(
                stored.name(),
                IntStream.range(0, shape.experts())
                        .mapToObj(expert -> stored.copies().get(expert).apply(context, packed.expert(expert)))
                        .toList());
        return packed;
    }

    private List<Weights> joined(List<Source> run, long inputs) {
        WeightFormat format = run.getFirst().format();
        long outputs = run.stream().mapToLong(Source::outputs).sum();
        long start = claim(Weights.bytes(format, outputs, inputs));
        Weights whole = context.reserve(blocks.getLast(), start, format, outputs, inputs);
        List<Weights> packed = new ArrayList<>();
        long first = 0;
        for (Source source : run) {
            Weights rows = whole.rows(first, first + source.outputs());
            plan(
                    source.name(),
                    source.bytes(),
                    format == WeightFormat.F16 && source.elements().type() == ElementType.F32
                            ? WidenedHalves.narrowing(context, rows, source.elements())
                            : (part, parts) -> context.pack(rows, source.elements(), part, parts));
            packed.add(rows);
            first += source.outputs();
        }
        return packed;
    }

    private void plan(String name, MemorySegment bytes, LoadQueue.Filling filling) {
        loading.add(name, List.of(LoadQueue.Copy.divisible(bytes, filling)));
    }

    /** Refuses a file with weights that the architecture has not asked for: it was made for another one. */
    public void requireAllRead() {
        if (!unread.isEmpty()) {
            throw unsupported(
                    file.apply(unread.iterator().next()),
                    "has no place in the model that its settings describe, and ignoring it would change the result");
        }
    }

    /** Packs every matrix. */
    public void load() {
        if (!saved.store().isSaved()) {
            loading.run(context);
        }
    }

    /** Frees every weight. */
    @Override
    public void close() {
        blocks.forEach(MemoryBlock::close);
        numbers.close();
        saved.store().free();
    }

    static WeightFormat format(StoredTensor tensor) {
        for (WeightFormat format : STORED) {
            if (format.name().equals(tensor.dtype())) {
                return format;
            }
        }
        throw unsupported(tensor, "holds " + tensor.dtype() + ", and the formats supported are " + STORED);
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

    static void requireShape(StoredTensor tensor, long... shape) {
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

    static IsomerException unsupported(StoredTensor tensor, String problem) {
        return new IsomerException(Reason.UNSUPPORTED, message(tensor, problem));
    }

    private static String message(StoredTensor tensor, String problem) {
        return tensor.file() + ": the tensor " + tensor.name() + " " + problem + ".";
    }
}
