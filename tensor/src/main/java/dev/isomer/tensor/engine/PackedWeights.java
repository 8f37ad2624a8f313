package dev.isomer.tensor.engine;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.ops.Linear;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** The implementation of {@link Weights}: {@code [panels, inputs, PANEL]}, with zeros after the last row. */
public final class PackedWeights implements Weights {
    private static final long PIECE_BYTES = 1 << 20;

    /** A model has hundreds of matrices, and the collector would be slow to free a buffer for each. */
    private static final BlockingQueue<View> BUFFERS = new ArrayBlockingQueue<>(8);

    private final View panels;
    private final long outputs;
    private final Holdings.Slab owner;

    /** Returns the bytes that a matrix takes when it is packed, a multiple of the cache line. */
    public static long bytes(ElementType type, long outputs, long inputs) {
        return Math.ceilDiv(outputs, Linear.PANEL) * Linear.PANEL * inputs * type.bytes();
    }

    /** Sets memory aside for {@code matrix} in {@code owner}, from {@code offset} on. {@link #fill} writes it. */
    public PackedWeights(View matrix, Holdings.Slab owner, long offset) {
        this.owner = owner;
        this.outputs = matrix.shape(0);
        long inputs = matrix.shape(1);
        MemorySegment memory = owner.memory().asSlice(offset, bytes(matrix.type(), outputs, inputs));
        panels = Views.dense(
                new Place(memory), matrix.type(), new long[] {Math.ceilDiv(outputs, Linear.PANEL), inputs, Linear.PANEL
                });
    }

    /** Packs one of {@code parts} near-equal parts of the matrix. It is a transposing copy, and changes no bit. */
    public void fill(Session session, View matrix, int part, int parts) {
        long inputs = inputs();
        long whole = outputs / Linear.PANEL;
        long rest = outputs % Linear.PANEL;
        long from = whole * part / parts;
        long to = whole * (part + 1) / parts;
        View rows = matrix.slice(0, 0, outputs - rest).reshape(whole, Linear.PANEL, inputs);
        if (matrix.segment().isMapped() && inputs > 0) {
            packFile(session, rows, from, to, Math.max(1, PIECE_BYTES / bytes(matrix.type(), Linear.PANEL, inputs)));
        } else {
            pack(session, rows.slice(0, from, to), from);
        }
        if (rest > 0 && part == parts - 1) {
            pack(session, matrix.slice(0, outputs - rest, outputs).reshape(1, rest, inputs), whole);
        }
    }

    private void pack(Session session, View rows, long firstPanel) {
        View target = panels.slice(0, firstPanel, firstPanel + rows.shape(0)).slice(2, 0, rows.shape(1));
        session.into(target).convert(rows.transpose(1, 2), rows.type());
    }

    /** Kernels never read a mapped file, so it goes a few panels at a time through a buffer that stays in the cache. */
    private void packFile(Session session, View rows, long from, long to, long piece) {
        View buffer = BUFFERS.poll();
        long needed = piece * rows.shape(1) * rows.shape(2) * rows.type().bytes();
        if (buffer == null || buffer.size() < needed) {
            buffer = Views.scratch(ElementType.U8, new long[] {Math.max(needed, PIECE_BYTES)});
        }
        for (long first = from; first < to; first += piece) {
            View part = rows.slice(0, first, Math.min(to, first + piece));
            View copy = Views.dense(buffer.place(), rows.type(), part.shape());
            Contents.copy(part, copy);
            pack(session, copy, first);
        }
        if (buffer.size() == PIECE_BYTES) {
            BUFFERS.offer(buffer);
        }
    }

    public View panels() {
        return panels;
    }

    @Override
    public long outputs() {
        return outputs;
    }

    @Override
    public long inputs() {
        return panels.shape(1);
    }

    @Override
    public ElementType type() {
        return panels.type();
    }

    @Override
    public void close() {
        owner.close();
    }

    @Override
    public String toString() {
        return type() + "[" + outputs + ", " + inputs() + "]";
    }
}
