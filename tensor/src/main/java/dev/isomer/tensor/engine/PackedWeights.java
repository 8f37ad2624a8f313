package dev.isomer.tensor.engine;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.launch.Backing;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.ops.Linear;
import dev.isomer.tensor.quantized.Planes;
import dev.isomer.tensor.quantized.Repacking;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/**
 * The implementation of {@link Weights}. Floats lie as {@code [panels, inputs, rows]}, and quantized formats as {@link
 * Planes}. Zeros follow the last row.
 */
public final class PackedWeights implements Weights {
    private static final long PIECE_BYTES = 1 << 20;

    /** A model has hundreds of matrices, and the collector would be slow to free a buffer for each. */
    private static final BlockingQueue<View> BUFFERS = new ArrayBlockingQueue<>(8);

    private final WeightFormat format;
    private final long outputs;
    private final long inputs;
    private final int panel;
    private final Holdings.Slab owner;

    /** By the names of their operands. Floats have only {@code w}. */
    private final Map<String, View> views;

    /** Returns the bytes that a matrix takes when it is packed, a multiple of the cache line. */
    public static long bytes(WeightFormat format, long outputs, long inputs) {
        return format.quantized()
                ? new Planes(format, outputs, inputs).bytes()
                : Math.ceilDiv(outputs, panel(format)) * panel(format) * inputs * format.blockBytes();
    }

    private static int panel(WeightFormat format) {
        return format.quantized() ? Planes.PANEL : Linear.panel(ElementType.valueOf(format.name()));
    }

    /** Sets memory aside for a matrix in {@code owner}, from {@code offset} on. {@link #fill} writes it. */
    public PackedWeights(WeightFormat format, long outputs, long inputs, Holdings.Slab owner, long offset) {
        this.format = format;
        this.outputs = outputs;
        this.inputs = inputs;
        this.panel = panel(format);
        this.owner = owner;
        MemorySegment memory = owner.memory().asSlice(offset, bytes(format, outputs, inputs));
        long[] shape = {Math.ceilDiv(outputs, panel), inputs, panel};
        views = format.quantized()
                ? planes().views(memory)
                : Map.of("w", Views.dense(new Place(memory), type(), shape));
    }

    /**
     * Packs one of {@code parts} near-equal parts of the matrix, and changes no weight.
     *
     * @param stored {@code [outputs, inputs]} floats, or the bytes of each row's blocks
     */
    public void fill(Session context, View stored, int part, int parts) {
        Session session = context.host();
        long panels = Math.ceilDiv(outputs, panel);
        long from = panels * part / parts;
        long to = panels * (part + 1) / parts;
        if (inputs == 0 || from == to) {
            return;
        }
        if (!format.quantized() && Backing.of(stored.segment()) != Backing.MAPPED) {
            pack(session, stored.slice(0, from * panel, Math.min(outputs, to * panel)), from);
            return;
        }
        // The rows go a few panels at a time through a buffer that stays in the cache.
        long panelBytes = panel * stored.shape(1) * stored.type().bytes();
        long piece = Math.max(1, PIECE_BYTES / panelBytes);
        View buffer = BUFFERS.poll();
        if (buffer == null || buffer.size() < piece * panelBytes) {
            buffer = Views.scratch(ElementType.U8, new long[] {Math.max(piece * panelBytes, PIECE_BYTES)});
        }
        for (long first = from; first < to; first += piece) {
            long rows = Math.min(piece, to - first) * panel;
            long present = Math.min(rows, outputs - first * panel);
            View copy = Views.dense(buffer.place(), stored.type(), new long[] {rows, stored.shape(1)});
            Contents.copy(stored.slice(0, first * panel, first * panel + present), copy.slice(0, 0, present));
            copy.slice(0, present, rows).segment().fill((byte) 0);
            if (format.quantized()) {
                Repacking.run(session, planes(), views, copy, first);
            } else {
                pack(session, copy, first);
            }
        }
        if (buffer.size() == PIECE_BYTES) {
            BUFFERS.offer(buffer);
        }
    }

    /** Transposes rows of floats into the panels from {@code first} on. */
    private void pack(Session session, View rows, long first) {
        long whole = rows.shape(0) / panel;
        long rest = rows.shape(0) % panel;
        View even = rows.slice(0, 0, rows.shape(0) - rest).reshape(whole, panel, inputs);
        session.into(panels().slice(0, first, first + whole)).convert(even.transpose(1, 2), rows.type());
        if (rest > 0) {
            View last = rows.slice(0, rows.shape(0) - rest, rows.shape(0)).reshape(1, rest, inputs);
            session.into(panels().slice(0, first + whole, first + whole + 1).slice(2, 0, rest))
                    .convert(last.transpose(1, 2), rows.type());
        }
    }

    /** Returns the array of float weights. */
    public View panels() {
        return Objects.requireNonNull(views.get("w"));
    }

    /** Returns the type of float weights. */
    public ElementType type() {
        return ElementType.valueOf(format.name());
    }

    /** Returns the layout of quantized weights. */
    public Planes planes() {
        return new Planes(format, outputs, inputs);
    }

    /** Returns their planes, by the names of their operands. */
    public Map<String, View> views() {
        return views;
    }

    @Override
    public long outputs() {
        return outputs;
    }

    @Override
    public long inputs() {
        return inputs;
    }

    @Override
    public WeightFormat format() {
        return format;
    }

    @Override
    public void close() {
        owner.close();
    }

    @Override
    public String toString() {
        return format + "[" + outputs + ", " + inputs + "]";
    }
}
