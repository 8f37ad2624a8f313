package dev.isomer.compiler;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RemainderTest {
    @ParameterizedTest
    @ValueSource(ints = {5, 11, 19, 27, 45})
    void vectorsThatOverlapAtTheEndOfAStageInScratchStayInsideItsInputsAndChangeNoBit(int length) {
        Axis m = Axis.of("m", 2);
        Axis n = Axis.dynamic("n");
        Axis k = Axis.of("k", 3);
        Expr product = Reductions.dot(
                k, Input.f32("x", m, k).at(m, k), Input.f32("w", k, n).at(k, n));
        Algorithm algorithm = Algorithm.of(
                "y",
                List.of(m, n),
                Stage.of("s", List.of(m, n), product).at(m, n).mul(2));
        Call call = new Call(
                algorithm,
                algorithm.inputs().stream()
                        .map(input -> input.name().equals("x")
                                ? Call.random(1, ElementType.F32, 2, 3)
                                : Call.random(2, ElementType.F32, 3, length))
                        .toList(),
                2,
                length);
        LoopSchedule tiled = call.loops().computeAt("s", "m").tile("s.n", 16).vectorize("s.n_lane", 8);

        call.assertSameBits(tiled);
        call.assertSameBits(tiled.pack("w", "s.n_tile", "s.k", "s.n_lane").computeAt("s_w_packed", "s.n_tile"));
    }
}
