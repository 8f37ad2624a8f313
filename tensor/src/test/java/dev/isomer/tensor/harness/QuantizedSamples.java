package dev.isomer.tensor.harness;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** Runs the ops of one quantized format on seeded blocks. */
final class QuantizedSamples {
    private static final int OUTPUTS = 43;
    private static final int INPUTS = 512;

    private QuantizedSamples() {}

    /** Returns a look-up, and the products of so many rows. No byte has the bit that would make an f16 infinite. */
    static double[] results(Context context, WeightFormat format, int... rowCounts) {
        SplittableRandom random = new SplittableRandom(format.blockBytes());
        byte[] blocks = new byte[OUTPUTS * INPUTS / format.blockLength() * format.blockBytes()];
        for (int i = 0; i < blocks.length; i++) {
            blocks[i] = (byte) (random.nextInt() & (i % 2 == 0 ? 0xff : 0xbf));
        }
        Weights weights = context.pack(
                Tensor.wrap(MemorySegment.ofArray(blocks), ElementType.U8, OUTPUTS, blocks.length / OUTPUTS), format);
        List<Tensor> results = new ArrayList<>();
        results.add(context.embedding(
                weights, Tensor.wrap(MemorySegment.ofArray(new int[] {OUTPUTS - 1, 0}), ElementType.I32, 2)));
        for (int count : rowCounts) {
            float[] rows = new float[count * INPUTS];
            for (int i = 0; i < rows.length; i++) {
                rows[i] = random.nextFloat(-2, 2);
            }
            results.add(
                    context.linear(Tensor.wrap(MemorySegment.ofArray(rows), ElementType.F32, count, INPUTS), weights));
        }
        return results.stream()
                .flatMapToDouble(result -> Arrays.stream(Doubles.of(result).values))
                .toArray();
    }
}
