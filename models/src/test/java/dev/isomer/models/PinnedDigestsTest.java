package dev.isomer.models;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Window;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Holds results to the digests that the reference interpreter gave under this {@link Algorithm#ARITHMETIC_VERSION}. The
 * other tests compare targets and schedules with each other, and so cannot see a change that they all share.
 */
class PinnedDigestsTest {
    private static final String PINS = "digests-" + Algorithm.ARITHMETIC_VERSION + ".txt";

    @TempDir
    Path folder;

    @Test
    void bitsChangeOnlyWithTheArithmeticVersion() {
        assertPinned(Targets.chosen(), folder);
    }

    static void assertPinned(Target target, Path folder) {
        Map<String, String> digests = new TreeMap<>();
        try (Context context = Context.builder().target(target).build()) {
            functions(context).forEach((name, result) -> digests.put(name, result.digest()));
            ops(context).forEach((name, result) -> digests.put(name, result.digest()));
            digests.put("float-llama", logits(context, SeededModel.write("llama3", folder), 70));
            digests.put("quantized-llama", logits(context, SeededModel.writeQuantized(folder), 5));
            digests.put("small-formats-llama", logits(context, SeededModel.writeSmallFormats(folder), 5));
        }
        Pins.assertHold(
                digests,
                PINS,
                "To change a bit, raise Algorithm.ARITHMETIC_VERSION and add a file for the new version.");
    }

    private static Map<String, Tensor> functions(Context context) {
        Map<String, UnaryOperator<Expr>> functions = Map.of(
                "exp", Functions::exp,
                "log", x -> Functions.log(x.abs()),
                "sin", Functions::sin,
                "cos", Functions::cos,
                "tanh", Functions::tanh,
                "erf", Functions::erf,
                "random", x -> Functions.random(Expr.of(7), x.toBits()));
        Axis i = Axis.of("i", 1000);
        Map<String, Tensor> results = new TreeMap<>();
        functions.forEach((name, function) -> results.putAll(context.run(
                context.compile(Algorithm.of(
                        name, List.of(i), function.apply(Input.f32("x", i).at(i)))),
                Map.of("x", seeded(1000)))));
        return results;
    }

    /** The sums are long enough to have several blocks. */
    private static Map<String, Tensor> ops(Context context) {
        Tensor rows = seeded(2, 4200);
        Tensor queries = context.multiply(seeded(1, 2, 3, 16), Tensor.copyOf(new float[] {0.0625f}, 1));
        Map<String, Tensor> results = new TreeMap<>();
        results.put("matmul", context.matmul(seeded(3, 600), seeded(600, 5)));
        results.put(
                "linear-bf16",
                context.linear(seeded(3, 600), context.pack(context.convert(seeded(5, 600), ElementType.BF16))));
        results.put("softmax", context.softmax(rows));
        results.put("rmsNorm", context.rmsNorm(rows, seeded(4200), 1e-5f));
        results.put(
                "layerNorm",
                context.layerNorm(rows, seeded(4200), rows.slice(0, 1, 2).reshape(4200), 1e-5f));
        results.put("silu", context.silu(rows));
        results.put("gelu", context.gelu(rows));
        results.put("geluTanh", context.geluTanh(rows));
        results.put(
                "attention",
                context.attention(
                        queries,
                        seeded(1, 1, 300, 16),
                        seeded(1, 1, 300, 8),
                        Attention.plain().withCausal(true)));
        results.put(
                "convolve",
                context.convolve(
                        seeded(1, 32, 5, 5),
                        context.pack(seeded(2, 288)),
                        Convolution.of(Window.of(3, 3).withPadding(1))));
        results.put("averagePool", context.averagePool(seeded(1, 2, 9, 9), Window.of(3, 3)));
        return results;
    }

    private static String logits(Context context, Path model, int promptLength) {
        try (TextModel loaded = TextModel.builder().context(context).load(model)) {
            return SameBitsTest.digest(loaded, promptLength, 3);
        }
    }

    /** Returns values from −8 up to 8, which follow from the shape by {@link Random}'s specification. */
    private static Tensor seeded(long... shape) {
        Random random = new Random(Arrays.hashCode(shape));
        float[] values = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
        for (int i = 0; i < values.length; i++) {
            values[i] = (random.nextInt() >> 8) * 0x1p-20f;
        }
        return Tensor.copyOf(values, shape);
    }
}
