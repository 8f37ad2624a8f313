package dev.isomer.tensor.harness;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** Runs the ops of one quantized format on seeded blocks. */
public final class QuantizedSamples {
    private static final int EXPERTS = 2;
    private static final int OUTPUTS = 43;
    private static final int INPUTS = 512;

    private QuantizedSamples() {}

    /**
     * Returns the blocks of a matrix. Any bytes are valid codes. Rows 0 and 1 have the extreme ones, mostly with all bits set and with
     * none. The scales and offsets are small and finite.
     */
    public static byte[] blocks(WeightFormat format, int outputs, int inputs) {
        int rowBytes = inputs / format.blockLength() * format.blockBytes();
        byte[] bytes = new byte[outputs * rowBytes];
        SplittableRandom random = new SplittableRandom(format.blockBytes());
        random.nextBytes(bytes);
        Arrays.fill(bytes, 0, rowBytes, (byte) (format == WeightFormat.Q8_0 ? 127 : -1));
        Arrays.fill(bytes, rowBytes, 2 * rowBytes, (byte) (format == WeightFormat.Q8_0 ? -128 : 0));
        List<Integer> exponents = switch (format) {
            case MXFP4 -> List.of(0);
            case Q4_1, Q5_1, Q4_K, Q5_K -> List.of(1, 3);
            case Q2_K -> List.of(81, 83);
            case Q3_K, Q6_K, IQ1_M -> List.of(format.blockBytes() - 1);
            default -> List.of(1);
        };
        for (int block = 0; block < bytes.length; block += format.blockBytes()) {
            for (int at : exponents) {
                bytes[block + at] =
                        (byte) (format == WeightFormat.MXFP4 ? random.nextInt(116, 124) : random.nextInt() & 0x9f);
            }
        }
        return bytes;
    }

    /** Returns such blocks for so many experts. */
    public static Tensor experts(WeightFormat format, int experts, int outputs, int inputs) {
        byte[] bytes = blocks(format, experts * outputs, inputs);
        return Tensor.wrap(
                MemorySegment.ofArray(bytes), ElementType.U8, experts, outputs, bytes.length / experts / outputs);
    }

    /** Returns a look-up, and the products of so many rows. In two formats, those are also multiplied by experts. */
    public static double[] results(Context context, WeightFormat format, int... rowCounts) {
        SplittableRandom random = new SplittableRandom(format.blockBytes());
        byte[] blocks = blocks(format, OUTPUTS, INPUTS);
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
            Tensor x = Tensor.wrap(MemorySegment.ofArray(rows), ElementType.F32, count, INPUTS);
            results.add(context.linear(x, weights));
            if (format == WeightFormat.Q4_K || format == WeightFormat.MXFP4) {
                Tensor ids = Tensor.copyOf(random.ints(count, 0, EXPERTS).toArray(), count, 1);
                ExpertWeights experts = context.packExperts(experts(format, EXPERTS, OUTPUTS, INPUTS), format);
                results.add(context.expertLinear(x, experts, context.groupByExpert(ids, EXPERTS)));
            }
        }
        return results.stream()
                .flatMapToDouble(result -> Arrays.stream(Doubles.of(result).values))
                .toArray();
    }
}
