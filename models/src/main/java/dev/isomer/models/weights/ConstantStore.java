package dev.isomer.models.weights;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/** Memory for constants whose sizes are known only one by one, as a model is loaded. It is taken in large blocks, which get huge pages. */
public final class ConstantStore implements AutoCloseable {
    private static final int LINE = 64;
    private static final int PACKED_PARTS = 8;

    private final Context context;
    private final long expected;
    private final List<MemoryBlock> blocks = new ArrayList<>();
    private long used;
    private boolean int8;

    /** The bytes that packing adds to tensors that repeat themselves. */
    private double repeated;

    ConstantStore(Context context, long expected) {
        this.context = context;
        this.expected = expected;
    }

    /**
     * Returns what {@code load} makes with a new store, which is freed if that fails. Closing the context waits for it.
     *
     * @param expected about how many bytes the store will hold
     */
    public static <T> T fill(Context context, long expected, Function<ConstantStore, T> load) {
        ConstantStore store = new ConstantStore(context, expected);
        List<T> loaded = new ArrayList<>();
        try {
            context.keepOpen(() -> loaded.add(load.apply(store)));
        } catch (RuntimeException | Error failure) {
            store.close();
            throw failure;
        }
        return loaded.getFirst();
    }

    /** Returns where room for so many bytes starts in the last block. */
    private long take(long bytes) {
        if (blocks.isEmpty() || bytes > blocks.getLast().memory().byteSize() - used) {
            long size = Math.max(bytes, 4096 + (blocks.isEmpty() ? expected : expected / 8));
            blocks.add(context.allocate("a model's weights", size));
            used = 0;
        }
        long start = used;
        used += Math.ceilDiv(bytes, LINE) * LINE;
        return start;
    }

    /** Returns a row-major copy. An axis along which the tensor only repeats itself takes no memory. */
    public Tensor keep(Tensor tensor) {
        long[] strides = tensor.strides();
        boolean rowMajor = true;
        long count = 1;
        for (int d = strides.length - 1; d >= 0; d--) {
            if (strides[d] != 0 && tensor.shape(d) > 1) {
                rowMajor &= strides[d] == count;
                count *= tensor.shape(d);
            }
        }
        Tensor source = rowMajor ? tensor : Tensor.copyOf(tensor);
        long start = take(source.segment().byteSize());
        MemorySegment copy =
                blocks.getLast().memory().asSlice(start, source.segment().byteSize());
        return Tensor.wrap(copy.copyFrom(source.segment()), source.type(), source.shape(), source.strides());
    }

    /** Has the float matrices that it packs from now on rounded to {@link WeightFormat#INT8}. */
    public void quantize() {
        int8 = true;
    }

    /** A few bytes of a file can describe any number of equal weights. */
    private void requireRoomToRepeat(Tensor x) {
        repeated += Math.max(
                0, (double) x.size() * x.type().bytes() - (double) x.segment().byteSize());
        if (repeated > (double) Runtime.getRuntime().maxMemory()) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "the weights that only repeat a few numbers would take more bytes than the heap has");
        }
    }

    /** Packs a matrix {@code [outputs, inputs]} of floats or of bytes. */
    public Weights pack(Tensor matrix) {
        requireRoomToRepeat(matrix);
        WeightFormat format = !matrix.type().isFloat()
                ? WeightFormat.BYTES
                : int8 ? WeightFormat.INT8 : WeightFormat.valueOf(matrix.type().name());
        long start = take(Weights.bytes(format, matrix.shape(0), matrix.shape(1)));
        Weights weights = context.reserve(blocks.getLast(), start, format, matrix.shape(0), matrix.shape(1));
        // Workers claim the parts, so that a slow core takes fewer.
        AtomicInteger next = new AtomicInteger();
        context.schedule().forRange("pack", PACKED_PARTS, 1, (_, _, stopping) -> {
            for (int part = next.getAndIncrement();
                    part < PACKED_PARTS && !stopping.getAsBoolean();
                    part = next.getAndIncrement()) {
                context.pack(weights, matrix, part, PACKED_PARTS);
            }
        });
        return weights;
    }

    public Weights pack(Tensor filters, Convolution options) {
        requireRoomToRepeat(filters);
        return context.packFilters(filters, options, (bytes, _) -> {
            long start = take(bytes);
            return blocks.getLast().memory().asSlice(start, bytes);
        });
    }

    @Override
    public void close() {
        blocks.forEach(MemoryBlock::close);
    }
}
