package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.targets.Backends;
import dev.isomer.runtime.IsomerException;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RandomTest {
    private static final int SIDE = 512;
    private static final int BINS = 16;

    /** The draws of {@link #SIDE} seeds, a row each, at as many indices. Both run across 0. */
    private static final float[] DRAWS = draws();

    private static Call grid(int side) {
        Axis seed = Axis.of("seed", side), index = Axis.of("index", side);
        Expr draw = Functions.random(seed.sub(side / 2), index.sub(side / 2));
        return new Call(Algorithm.of("y", List.of(seed, index), draw), List.of(), side, side);
    }

    private static float[] draws() {
        Call call = grid(SIDE);
        return call.run(call.loops(), Backends.best()).toArray(ValueLayout.JAVA_FLOAT_UNALIGNED);
    }

    /** Random123's known answer for a key and a counter of 0 starts with this word. */
    @Test
    void itIsThreefry() {
        assertThat(DRAWS[SIDE / 2 * SIDE + SIDE / 2]).isEqualTo((0x6b200159 >>> 8) * 0x1p-24f);
    }

    @Test
    void everyTargetDrawsTheSame() {
        Call call = grid(20);
        call.assertSameBits(call.loops().tile("index", 16).vectorize("index_lane", 16));
    }

    @Test
    void drawsLieInTheUnitIntervalAndEachBitIsFair() {
        int[] ones = new int[24];
        for (float draw : DRAWS) {
            for (int bit = 0; bit < ones.length; bit++) {
                ones[bit] += ((int) (draw * 0x1p24f) >> bit) & 1;
            }
        }
        assertThat(IntStream.range(0, DRAWS.length).filter(i -> !(DRAWS[i] >= 0 && DRAWS[i] < 1)))
                .isEmpty();
        // The count's standard deviation is SIDE / 2.
        assertThat(IntStream.of(ones)).allMatch(count -> Math.abs(count - DRAWS.length / 2) < 4 * SIDE / 2);
    }

    /** Pairs should fill a 16 × 16 table evenly, by their highest bits and by their lowest. */
    @ParameterizedTest
    @CsvSource({"0, 1", "0, 2", "0, 16", "0, 256", "1, 0", "2, 0", "256, 0", "1, 1", "1, -1"})
    void neighboursAreIndependent(int seeds, int indices) {
        for (int shift : new int[] {20, 0}) {
            int[] table = new int[BINS * BINS];
            int distance = seeds * SIDE + indices;
            int pairs = DRAWS.length - distance;
            for (int i = 0; i < pairs; i++) {
                table[bin(DRAWS[i], shift) * BINS + bin(DRAWS[i + distance], shift)]++;
            }
            double expected = (double) pairs / table.length;
            double chiSquared = IntStream.of(table)
                    .mapToDouble(count -> Math.pow(count - expected, 2) / expected)
                    .sum();
            // The mean is 255, and the standard deviation about 24.
            assertThat(chiSquared).isBetween(160.0, 360.0);
        }
    }

    private static int bin(float draw, int shift) {
        return ((int) (draw * 0x1p24f) >> shift) % BINS;
    }

    @Test
    void aFloatSeedIsRefused() {
        assertThatThrownBy(() -> Functions.random(Expr.of(1f), Expr.of(0)))
                .isInstanceOf(IsomerException.class)
                .hasMessage("the seed and the index of random must be integers");
    }
}
