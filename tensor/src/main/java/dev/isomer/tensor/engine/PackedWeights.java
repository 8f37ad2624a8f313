package dev.isomer.tensor.engine;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.ops.Linear;
import java.lang.foreign.MemorySegment;

/** The implementation of {@link Weights}: {@code [panels, inputs, PANEL]}, with zeros after the last row. */
public final class PackedWeights implements Weights {
    private final View panels;
    private final long outputs;
    private final Holdings.Slab owner;

    /** Returns the bytes that a matrix takes when it is packed, a multiple of the cache line. */
    public static long bytes(ElementType type, long outputs, long inputs) {
        return Math.ceilDiv(outputs, Linear.PANEL) * Linear.PANEL * inputs * type.bytes();
    }

    /** Packs {@code matrix} into {@code owner}, from {@code offset} on. It is a transposing copy, and changes no bit. */
    public PackedWeights(Session session, View matrix, Holdings.Slab owner, long offset) {
        this.owner = owner;
        this.outputs = matrix.shape(0);
        long inputs = matrix.shape(1);
        long whole = outputs / Linear.PANEL;
        long rest = outputs % Linear.PANEL;
        MemorySegment memory = owner.memory().asSlice(offset, bytes(matrix.type(), outputs, inputs));
        panels = Views.dense(
                new Place(memory), matrix.type(), new long[] {Math.ceilDiv(outputs, Linear.PANEL), inputs, Linear.PANEL
                });
        View rows = matrix.slice(0, 0, outputs - rest).reshape(whole, Linear.PANEL, inputs);
        session.into(panels.slice(0, 0, whole)).convert(rows.transpose(1, 2), matrix.type());
        if (rest > 0) {
            View last = matrix.slice(0, outputs - rest, outputs).reshape(1, rest, inputs);
            session.into(panels.slice(0, whole, whole + 1).slice(2, 0, rest))
                    .convert(last.transpose(1, 2), matrix.type());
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
