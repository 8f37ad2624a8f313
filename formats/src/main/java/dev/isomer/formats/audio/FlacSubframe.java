package dev.isomer.formats.audio;

import java.util.Arrays;

/** One channel of a FLAC frame: a linear prediction of each sample from those before it, and what the prediction misses. */
final class FlacSubframe {
    private static final long[][] FIXED_PREDICTORS = {{}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}};

    private FlacSubframe() {}

    /** Fills {@code samples}, which have {@code depth} bits. */
    static void read(FlacBits bits, int depth, long[] samples) {
        int type = bits.small(7);
        int wasted = bits.small(1) == 0 ? 0 : Math.toIntExact(bits.unary() + 1);
        int width = depth - wasted;
        require(width > 0);
        if (type == 0) {
            Arrays.fill(samples, bits.signed(width));
        } else if (type == 1) {
            readPlain(bits, width, samples, 0, samples.length);
        } else if (type >= 8 && type <= 12) {
            readPlain(bits, width, samples, 0, type - 8);
            predict(bits, FIXED_PREDICTORS[type - 8], 0, samples);
        } else {
            require(type >= 32 && type < 64);
            long[] coefficients = new long[type - 31];
            readPlain(bits, width, samples, 0, coefficients.length);
            int precision = bits.small(4) + 1;
            int shift = bits.small(5);
            readPlain(bits, precision, coefficients, 0, coefficients.length);
            predict(bits, coefficients, shift, samples);
        }
        for (int i = 0; wasted > 0 && i < samples.length; i++) {
            samples[i] <<= wasted;
        }
    }

    private static void readPlain(FlacBits bits, int width, long[] values, int from, int to) {
        for (int i = from; i < to; i++) {
            values[i] = bits.signed(width);
        }
    }

    private static void predict(FlacBits bits, long[] coefficients, int shift, long[] samples) {
        readResidual(bits, coefficients.length, samples);
        for (int i = coefficients.length; i < samples.length; i++) {
            long prediction = 0;
            for (int j = 0; j < coefficients.length; j++) {
                prediction += coefficients[j] * samples[i - 1 - j];
            }
            samples[i] += prediction >> shift;
        }
    }

    /** Reads partitions of Rice codes. The first is shorter by the samples that start the prediction. */
    private static void readResidual(FlacBits bits, int order, long[] samples) {
        int parameterBits = 4 + bits.small(2);
        int partitions = 1 << bits.small(4);
        int size = samples.length / partitions;
        require(parameterBits <= 5 && size * partitions == samples.length && size >= order);
        for (int end = size; end <= samples.length; end += size) {
            int from = Math.max(order, end - size);
            int parameter = bits.small(parameterBits);
            if (parameter == (1 << parameterBits) - 1) {
                readPlain(bits, bits.small(5), samples, from, end);
                continue;
            }
            for (int i = from; i < end; i++) {
                long folded = bits.unary() << parameter | bits.unsigned(parameter);
                samples[i] = folded >>> 1 ^ -(folded & 1);
            }
        }
    }

    private static void require(boolean valid) {
        if (!valid) {
            throw new IllegalArgumentException("not a FLAC subframe");
        }
    }
}
