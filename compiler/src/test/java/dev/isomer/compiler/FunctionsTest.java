package dev.isomer.compiler;

import static dev.isomer.compiler.testing.AwkwardValues.EDGES;

import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

class FunctionsTest {
    @Test
    void logSinCosAndGeluHaveTheSameBitsOnEveryTarget() {
        Axis i = Axis.of("i", 1000);
        for (UnaryOperator<Expr> function :
                List.<UnaryOperator<Expr>>of(Functions::log, Functions::sin, Functions::cos, Functions::gelu)) {
            float[] inputs = new float[1000];
            for (int j = 0; j < inputs.length; j++) {
                inputs[j] = j < EDGES.size() ? EDGES.get(j) : Float.intBitsToFloat(j * 0x9e3779b1);
            }
            Expr bits = function.apply(Input.f32("x", i).at(i)).toBits();
            Call call = new Call(Algorithm.of("y", List.of(i), bits), List.of(Call.floats(inputs, 1000)), 1000);
            call.assertSameBits(call.loops().tile("i", 16).vectorize("i_lane", 16));
        }
    }
}
