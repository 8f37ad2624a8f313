package dev.isomer.tensor.engine;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.ops.Shapes;

/** Checks a user's matrix, and packs it into a slab of its own. */
final class Packing {
    private Packing() {}

    static Weights floats(Session session, Tensor matrix) {
        Shapes.requireNarrow("pack", matrix);
        if (matrix.rank() != 2 || !matrix.type().isFloat()) {
            throw invalid("weights must be a float matrix [outputs, inputs], not " + matrix);
        }
        return pack(session, (View) matrix, WeightFormat.valueOf(matrix.type().name()), matrix.shape(1));
    }

    static Weights blocks(Session session, Tensor blocks, WeightFormat format) {
        if (!format.quantized()) {
            throw invalid(format + " is no quantized format: pack a float matrix by itself");
        }
        if (blocks.rank() != 2 || blocks.type().bytes() != 1 || blocks.shape(1) % format.blockBytes() != 0) {
            throw invalid(format + " weights must be bytes [outputs, a multiple of " + format.blockBytes() + "], not "
                    + blocks);
        }
        return pack(session, (View) blocks, format, blocks.shape(1) / format.blockBytes() * format.blockLength());
    }

    private static Weights pack(Session session, View matrix, WeightFormat format, long inputs) {
        Holdings.Slab slab = session.allocate("packed weights", PackedWeights.bytes(format, matrix.shape(0), inputs));
        try {
            PackedWeights packed = new PackedWeights(format, matrix.shape(0), inputs, slab, 0);
            int parts = matrix.segment().isMapped() || format.quantized() ? session.workers() : 1;
            if (parts == 1) {
                packed.fill(session, matrix, 0, 1);
            } else {
                session.tracedSchedule()
                        .forEach("pack", parts, 1, part -> packed.fill(session, matrix, (int) part, parts));
            }
            return packed;
        } catch (RuntimeException failure) {
            slab.close();
            throw failure;
        }
    }
}
