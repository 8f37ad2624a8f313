package dev.isomer.tensor;

import static dev.isomer.compiler.testing.AwkwardValues.EDGES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FunctionErrorTest {
    @ParameterizedTest
    @CsvSource({
        "EXP, 0.9, -5.848642",
        "SOFTMAX_EXP, 0.9, -5.848642",
        "TANH, 1.37, 0.63000596",
        "ERF, 1.03, 1.056011",
        "LOG, 0.88, 1.2743293",
        "SIN, 1.16, 445.30585",
        "COS, 1.16, 842795.9",
        "SILU, 2.4, -16.684786",
        "GELU, 1.51, 0.1233679",
        "GELU_TANH, 1.57, 0.9891412"
    })
    void eachFunctionKeepsItsStatedBound(FunctionSweep function, double bound, float worstInput) {
        assertThat(function.everywhere(4099).ulps()).isLessThan(bound);
        assertThat(function.between(worstInput, worstInput).ulps()).isBetween(bound - 0.02, bound);
        for (float edge : EDGES) {
            for (float sign : new float[] {1, -1}) {
                float from = Math.max(0, Math.nextDown(edge));
                assertThat(function.between(sign * from, sign * Math.nextUp(edge))
                                .ulps())
                        .isLessThan(bound);
            }
        }
    }

    /** The values are those of the C library. */
    @ParameterizedTest
    @CsvSource({
        "1e-05, 1.1283791670579e-05",
        "-0.5, -0.5204998778130465",
        "1.0, 0.8427007929497149",
        "3.5, 0.9999992569016276"
    })
    void theDoublePrecisionErfIsRight(double x, double erf) {
        assertThat(FunctionSweep.erf(x)).isCloseTo(erf, within(1e-14 * Math.abs(erf)));
    }
}
