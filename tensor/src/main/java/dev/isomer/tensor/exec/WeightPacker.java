package dev.isomer.tensor.exec;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.FilterLayout;
import dev.isomer.tensor.ops.PackedExperts;
import dev.isomer.tensor.ops.PackedFilters;
import dev.isomer.tensor.ops.PackedWeights;
import dev.isomer.tensor.quantized.Repacking;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Checks a user's matrix, and packs it into a slab of its own. */
final class WeightPacker {
    private static final long PIECE_BYTES = 1 << 20;

    /** Workers claim the parts, so that a slow core takes fewer. */
    private static final int PARTS_A_WORKER = 4;

    /** A model has hundreds of matrices, and the collector would be slow to free a buffer for each. */
    private static final BlockingQueue<View> BUFFERS = new ArrayBlockingQueue<>(8);

    private WeightPacker() {}

    static Weights floats(Session session, Tensor matrix) {
        return pack(session, View.of(matrix), floatFormat(matrix, 2), matrix.shape(1));
    }

    static Weights blocks(Session session, Tensor blocks, WeightFormat format) {
        return pack(session, View.of(blocks), format, quantizedInputs(blocks, 2, format));
    }

    /** @param quantized the format of stored blocks, or null for floats */
    static ExpertWeights experts(Session session, Tensor stored, @Nullable WeightFormat quantized) {
        WeightFormat format = quantized == null ? floatFormat(stored, 3) : quantized;
        long inputs = quantized == null ? stored.shape(2) : quantizedInputs(stored, 3, format);
        long bytes = PackedWeights.bytes(format, PackedExperts.rows(stored.shape(0), stored.shape(1)), inputs);
        int count = (int) stored.shape(0);
        MemoryPool.Slab slab = session.allocate("packed experts", bytes);
        try {
            PackedExperts packed = reserve(session, slab, 0, format, count, stored.shape(1), inputs);
            inParts(session, stored, format, count, expert -> {
                Tensor matrix = stored.slice(0, expert, expert + 1L).squeeze(0);
                fill(session, packed.expert(expert), View.of(matrix), 0, 1);
            });
            return packed;
        } catch (RuntimeException failure) {
            slab.close();
            throw failure;
        }
    }

    private static WeightFormat floatFormat(Tensor stored, int rank) {
        if (stored.rank() != rank
                || stored.type() == ElementType.F64
                || !stored.type().isFloat()) {
            throw invalid("weights must be " + (rank == 2 ? "a float matrix [" : "float matrices [experts, ")
                    + "outputs, inputs] of up to 32 bits, not " + stored);
        }
        return WeightFormat.valueOf(stored.type().name());
    }

    private static long quantizedInputs(Tensor blocks, int rank, WeightFormat format) {
        if (!format.quantized()) {
            throw invalid(format + " is no quantized format: pack a float matrix by itself");
        }
        if (!format.hasFileBlocks()) {
            if (blocks.rank() != rank || !fills(blocks.type(), format)) {
                throw invalid(format + " weights are packed from " + source(format) + "["
                        + (rank == 2 ? "" : "experts, ") + "outputs, inputs], not " + blocks);
            }
            return blocks.shape(rank - 1);
        }
        if (blocks.rank() != rank || blocks.type().bytes() != 1 || blocks.shape(rank - 1) % format.blockBytes() != 0) {
            throw invalid(format + " weights must be bytes [" + (rank == 2 ? "" : "experts, ")
                    + "outputs, a multiple of " + format.blockBytes() + "], not " + blocks);
        }
        return blocks.shape(rank - 1) / format.blockBytes() * format.blockLength();
    }

    /** Returns whether a format is packed from elements of this type. */
    private static boolean fills(ElementType type, WeightFormat format) {
        if (format == WeightFormat.INT8) {
            return type.isFloat() && type != ElementType.F64;
        }
        return format.quantized() ? type.bytes() == 1 : type.name().equals(format.name());
    }

    private static String source(WeightFormat format) {
        return format == WeightFormat.INT8 ? "floats of up to 32 bits " : format.quantized() ? "bytes " : format.name();
    }

    static PackedFilters filters(Session session, View filters, Convolution options, SegmentAllocator memory) {
        FilterLayout layout = FilterLayout.of(filters.signature(), options);
        View packed = layout.pack(new EagerOps(session.host(), null, null), filters);
        return new PackedFilters(
                layout,
                copy(packed, Views.allocate(memory, packed.signature().bytes().value())),
                () -> {});
    }

    private static View copy(View packed, MemorySegment memory) {
        View kept = Views.dense(new TensorBuffer(memory), packed.signature());
        Contents.copy(packed, kept);
        return kept;
    }

    static PackedFilters filters(Session session, FilterLayout layout, Function<Site, View> filters) {
        Site site = new EagerOps(session.host(), null, null);
        View packed = layout.pack(site, filters.apply(site));
        MemoryPool.Slab slab =
                session.allocate("packed filters", packed.signature().bytes().value());
        try {
            return new PackedFilters(layout, copy(packed, slab.memory()), slab::close);
        } catch (RuntimeException failure) {
            slab.close();
            throw failure;
        }
    }

    static PackedWeights reserve(
            Session session, MemoryBlock block, long offset, WeightFormat format, long outputs, long inputs) {
        long bytes = Weights.bytes(format, outputs, inputs);
        if (offset < 0 || offset % 64 != 0 || bytes > block.memory().byteSize() - offset) {
            throw invalid("weights of " + bytes + " bytes cannot start at " + offset + " in a block of "
                    + block.memory().byteSize() + ": they must fit, and start at a multiple of 64");
        }
        return over(session, block.memory().asSlice(offset, bytes), block::close, format, outputs, inputs);
    }

    static PackedWeights over(
            Session session, MemorySegment memory, Runnable release, WeightFormat format, long outputs, long inputs) {
        return new PackedWeights(
                format, outputs, inputs, memory, release, (layout, filters) -> filters(session, layout, filters));
    }

    static PackedExperts reserve(
            Session session,
            MemoryBlock block,
            long offset,
            WeightFormat format,
            int experts,
            long outputs,
            long inputs) {
        return new PackedExperts(
                reserve(session, block, offset, format, PackedExperts.rows(experts, outputs), inputs),
                experts,
                outputs);
    }

    static void part(Session session, PackedWeights weights, View stored, int part, int parts) {
        WeightFormat format = weights.format();
        long[] shape = {
            weights.outputs(),
            format.hasFileBlocks() ? weights.inputs() / format.blockLength() * format.blockBytes() : weights.inputs()
        };
        if (!Arrays.equals(stored.shape(), shape) || !fills(stored.type(), format)) {
            throw invalid("the weights " + weights + " are filled from " + source(format) + Arrays.toString(shape)
                    + ", not " + stored);
        } else if (part < 0 || part >= parts) {
            throw invalid("there is no part " + part + " of " + parts);
        }
        fill(session, weights, stored, part, parts);
    }

    private static Weights pack(Session session, View matrix, WeightFormat format, long inputs) {
        MemoryPool.Slab slab = session.allocate("packed weights", PackedWeights.bytes(format, matrix.shape(0), inputs));
        try {
            PackedWeights packed = reserve(session, slab, 0, format, matrix.shape(0), inputs);
            int workers = workers(session, matrix, format);
            int parts = workers == 1 ? 1 : workers * PARTS_A_WORKER;
            inParts(session, matrix, format, parts, part -> fill(session, packed, matrix, part, parts));
            return packed;
        } catch (RuntimeException failure) {
            slab.close();
            throw failure;
        }
    }

    /** Floats in memory are transposed by a kernel, which divides itself among the workers. */
    private static int workers(Session session, Tensor stored, WeightFormat format) {
        return stored.segment().isMapped() || format.quantized() ? session.workers() : 1;
    }

    private static void inParts(Session session, Tensor stored, WeightFormat format, int parts, IntConsumer filling) {
        AtomicInteger next = new AtomicInteger();
        Runnable work = () -> {
            for (int part = next.getAndIncrement(); part < parts; part = next.getAndIncrement()) {
                filling.accept(part);
            }
        };
        int workers = workers(session, stored, format);
        if (workers == 1) {
            work.run();
        } else {
            session.tracedSchedule().forEach("pack", workers, 1, _ -> work.run());
        }
    }

    /**
     * Packs one of {@code parts} near-equal parts of the matrix.
     *
     * @param stored {@code [outputs, inputs]}, or the bytes of each row's blocks
     */
    private static void fill(Session context, PackedWeights weights, View stored, int part, int parts) {
        Session session = context.host();
        WeightFormat format = weights.format();
        long outputs = weights.outputs();
        int panel = weights.panel();
        long panels = Math.ceilDiv(outputs, panel);
        long from = panels * part / parts;
        long to = panels * (part + 1) / parts;
        if (weights.inputs() == 0 || from == to) {
            return;
        }
        // The host copies only whole rows quickly, so a kernel reads a transposed matrix where it lies.
        boolean transposed = !stored.step(1).isTrivial();
        if (!format.quantized() && (transposed || Backing.of(stored.segment()) != Backing.MAPPED)) {
            transpose(session, weights, stored.slice(0, from * panel, Math.min(outputs, to * panel)), from);
            return;
        }
        // The rows go a few panels at a time through a buffer that stays in the cache.
        long columns = stored.shape(1);
        long width = format == WeightFormat.INT8 ? weights.bytePanels().words() * Integer.BYTES : columns;
        long panelBytes = panel * width * stored.type().bytes();
        long piece = Math.max(1, PIECE_BYTES / panelBytes);
        View buffer = BUFFERS.poll();
        if (buffer == null || buffer.size() < piece * panelBytes) {
            buffer = Views.scratch(Views.checked(ElementType.U8, Math.max(piece * panelBytes, PIECE_BYTES)));
        }
        for (long first = from; first < to; first += piece) {
            long rows = Math.min(piece, to - first) * panel;
            long present = Math.min(rows, outputs - first * panel);
            View copy = Views.dense(buffer.buffer(), Views.checked(stored.type(), rows, width));
            copy.slice(0, width > columns ? 0 : present, rows).segment().fill((byte) 0);
            View source = stored.slice(0, first * panel, first * panel + present);
            View filled = copy.slice(0, 0, present).slice(1, 0, columns);
            if (transposed && !format.hasFileBlocks()) {
                session.into(filled).convert(source, source.type());
            } else {
                Contents.copy(source, filled);
            }
            if (format == WeightFormat.INT8) {
                new BytePacker(session, weights, copy, first).round();
            } else if (format == WeightFormat.BYTES) {
                new BytePacker(session, weights, copy, first).keep();
            } else if (format.quantized()) {
                for (KernelCall call : Repacking.calls(weights.planes(), weights.views(), copy, first)) {
                    repack(session, call, ((Repacking) call.spec())::schedule);
                }
            } else {
                KernelCall call = FloatRepacking.call(copy, weights.panels().slice(0, first, first + rows / panel));
                repack(session, call, ((FloatRepacking) call.spec())::schedule);
            }
        }
        if (buffer.size() == PIECE_BYTES) {
            BUFFERS.offer(buffer);
        }
    }

    /** Transposes rows of floats into the panels from {@code first} on. */
    private static void transpose(Session session, PackedWeights weights, View rows, long first) {
        int panel = weights.panel();
        long inputs = weights.inputs();
        long whole = rows.shape(0) / panel;
        long rest = rows.shape(0) % panel;
        View even = rows.slice(0, 0, rows.shape(0) - rest).reshape(whole, panel, inputs);
        session.into(weights.panels().slice(0, first, first + whole)).convert(even.transpose(1, 2), rows.type());
        if (rest > 0) {
            View last = rows.slice(0, rows.shape(0) - rest, rows.shape(0)).reshape(1, rest, inputs);
            session.into(weights.panels()
                            .slice(0, first + whole, first + whole + 1)
                            .slice(2, 0, rest))
                    .convert(last.transpose(1, 2), rows.type());
        }
    }

    private static void repack(
            Session session, KernelCall call, BiFunction<LoopSchedule, Backend, LoopSchedule> schedule) {
        session.lifetime().enter();
        try {
            CompiledKernel kernel = session.kernels()
                    .scheduled(call.spec(), loops -> schedule.apply(loops, session.target()), session.sink());
            session.run(session.kernels().rebind(kernel, call));
        } finally {
            session.lifetime().exit();
        }
    }
}
