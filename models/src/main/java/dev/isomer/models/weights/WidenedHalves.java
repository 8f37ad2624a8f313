package dev.isomer.models.weights;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Matrices that were trained in F16 and saved as F32. Packed as F16 again, they give the same bits from half the bytes. */
final class WidenedHalves {
    private static final int PIECE = 1 << 12;

    private WidenedHalves() {}

    /** Returns whether F16 holds every element of a tensor of F32. */
    static boolean fill(StoredTensor tensor) {
        MemorySegment data = tensor.data();
        float[] piece = new float[PIECE];
        try {
            for (long at = 0; at < data.byteSize(); at += PIECE * Float.BYTES) {
                int count = (int) Math.min(PIECE, (data.byteSize() - at) / Float.BYTES);
                MemorySegment.copy(data, ValueLayout.JAVA_FLOAT_UNALIGNED, at, piece, 0, count);
                if (!fill(piece)) {
                    return false;
                }
            }
            return true;
        } catch (InternalError fault) {
            throw LoadQueue.unreadable(tensor.name(), fault);
        } finally {
            LoadQueue.unload(data);
        }
    }

    private static boolean fill(float[] values) {
        for (float value : values) {
            if (Float.float16ToFloat(Float.floatToFloat16(value)) != value) {
                return false;
            }
        }
        return true;
    }

    /** Returns what packs such a matrix into weights of F16, each part by way of a copy of its own. */
    static LoadQueue.Filling narrowing(Context context, Weights weights, Tensor matrix) {
        long groups = Math.ceilDiv(weights.outputs(), Weights.ROW_GROUP);
        return (part, parts) -> {
            long from = groups * part / parts * Weights.ROW_GROUP;
            long to = Math.min(weights.outputs(), groups * (part + 1) / parts * Weights.ROW_GROUP);
            if (from < to) {
                try (Arena arena = Arena.ofShared()) {
                    Tensor halves = context.withSchedule(Schedule.sequential())
                            .in(arena)
                            .convert(matrix.slice(0, from, to), ElementType.F16);
                    context.pack(weights.rows(from, to), halves, 0, 1);
                }
            }
        };
    }
}
