package dev.isomer.models.sampling;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.runtime.IsomerException;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SamplerTest {
    private static final float INFINITY = Float.POSITIVE_INFINITY;

    private static int[] draws(double temperature, long seed, int count, float... logits) {
        Sampler sampler = new Sampler(Sampling.GREEDY.withTemperature(temperature), seed, new int[0]);
        return IntStream.range(0, count).map(_ -> sampler.next(logits)).toArray();
    }

    @Test
    void greedyTakesTheFirstOfTheLargest() {
        assertThat(draws(0, 1, 3, -5, 2, 1, 2)).containsOnly(1);
        assertThat(draws(0, 1, 3, -INFINITY, -0f, 0f)).containsOnly(1);
        assertThat(draws(0, 1, 3, 9, INFINITY, INFINITY)).containsOnly(1);
    }

    @ParameterizedTest
    @ValueSource(doubles = {0.5, 1, 3})
    void frequenciesFollowTheSoftmax(double temperature) {
        float[] logits = {1, -1, 2.5f, 0, 2.5f};
        int n = 100_000;
        int[] counts = new int[logits.length];
        for (int token : draws(temperature, 7, n, logits)) {
            counts[token]++;
        }
        double[] weights = IntStream.range(0, logits.length)
                .mapToDouble(i -> Math.exp(logits[i] / temperature))
                .toArray();
        double total = Arrays.stream(weights).sum();
        for (int i = 0; i < logits.length; i++) {
            double p = weights[i] / total;
            assertThat((double) counts[i]).isCloseTo(n * p, within(4 * Math.sqrt(n * p * (1 - p))));
        }
    }

    @Test
    void aSeedFixesTheTokens() {
        // SplitMix64 from seed 0 begins e220a839…, 6e789e6a…, 06c45d18…, f88bb8a8….
        assertThat(draws(1, 0, 4, new float[1 << 16])).containsExactly(0xE220, 0x6E78, 0x06C4, 0xF88B);
        assertThat(draws(1, 1, 4, new float[1 << 16])).doesNotContain(0xE220);
    }

    @Test
    void infinitiesRuleTokensOut() {
        assertThat(draws(1, 1, 200, -INFINITY, 0, -INFINITY, 0, -INFINITY)).containsOnly(1, 3);
        assertThat(draws(1, 1, 200, INFINITY, Float.MAX_VALUE, INFINITY, -INFINITY))
                .containsOnly(0, 2);
    }

    @Test
    void extremeTemperaturesReachTheirLimits() {
        assertThat(draws(Double.MIN_VALUE, 1, 200, 1, Math.nextUp(1f), 0)).containsOnly(1);
        assertThat(draws(Double.MAX_VALUE, 1, 200, -Float.MAX_VALUE, Float.MAX_VALUE, -INFINITY))
                .containsOnly(0, 1);
    }

    @ParameterizedTest
    @ValueSource(doubles = {0, 1})
    void refusesLogitsThatGiveNoChoice(double temperature) {
        assertThatThrownBy(() -> draws(temperature, 1, 1, INFINITY, Float.NaN)).hasMessageContaining("token 1 is NaN");
        assertThatThrownBy(() -> draws(temperature, 1, 1, -INFINITY)).hasMessageContaining("No token can be chosen");
        assertThatThrownBy(() -> draws(temperature, 1, 1)).hasMessageContaining("No token can be chosen");
    }

    @ParameterizedTest
    @ValueSource(doubles = {-0.1, Double.NaN, Double.POSITIVE_INFINITY})
    void refusesABadTemperature(double temperature) {
        assertThatThrownBy(() -> Sampling.GREEDY.withTemperature(temperature))
                .isInstanceOf(IsomerException.class)
                .hasMessage("The temperature must be a finite number of at least 0, but is " + temperature + ".");
    }
}
