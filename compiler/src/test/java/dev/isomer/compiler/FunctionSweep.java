package dev.isomer.compiler;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Backends;
import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.compiler.launch.Launch;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;

/**
 * Measures the error of {@link Functions} against double precision. {@link #main} takes {@code NAME [STRIDE [FROM TO]]}:
 * one of these constants, a step between bit patterns, and two floats of one sign. Every float takes about a minute.
 */
enum FunctionSweep {
    EXP(Functions::exp, Math::exp, Float.POSITIVE_INFINITY),
    SOFTMAX_EXP(Functions::softmaxExp, x -> x < Functions.SOFTMAX_CUTOFF ? 0 : Math.exp(x), 88),
    LOG(Functions::log, Math::log, Float.POSITIVE_INFINITY),
    SIN(Functions::sin, x -> Math.abs(x) > Functions.LARGEST_ANGLE ? Double.NaN : Math.sin(x), Float.POSITIVE_INFINITY),
    COS(Functions::cos, x -> Math.abs(x) > Functions.LARGEST_ANGLE ? Double.NaN : Math.cos(x), Float.POSITIVE_INFINITY),
    TANH(Functions::tanh, Math::tanh, Float.POSITIVE_INFINITY),
    ERF(Functions::erf, FunctionSweep::erf, Float.POSITIVE_INFINITY);

    private static final int BATCH = 1 << 14;

    /** The largest error, in units of the last place of the exact result, and an input that has it. */
    record Worst(double ulps, float input) {}

    @SuppressWarnings("ImmutableEnumChecker") // Both are stateless.
    private final UnaryOperator<Expr> function;

    @SuppressWarnings("ImmutableEnumChecker")
    private final DoubleUnaryOperator exact;

    private final float largestInput;

    FunctionSweep(UnaryOperator<Expr> function, DoubleUnaryOperator exact, float largestInput) {
        this.function = function;
        this.exact = exact;
        this.largestInput = largestInput;
    }

    public static void main(String[] args) {
        FunctionSweep sweep = valueOf(args[0]);
        int stride = args.length > 1 ? Integer.parseInt(args[1]) : 1;
        Worst worst = args.length > 2
                ? sweep.between(Float.parseFloat(args[2]), Float.parseFloat(args[3]), stride)
                : sweep.everywhere(stride);
        System.out.println(sweep + " on " + Target.best().name() + ": " + worst);
    }

    Worst everywhere(int stride) {
        return over(0, Math.ceilDiv(1L << 32, stride), stride);
    }

    /** Tries floats of one sign, from the smaller magnitude to the larger. */
    Worst between(float from, float to, int stride) {
        int first = Float.floatToRawIntBits(from);
        return over(first, (Float.floatToRawIntBits(to) - first) / stride + 1L, stride);
    }

    private Worst over(int first, long count, int stride) {
        Axis i = Axis.dynamic("i");
        Algorithm algorithm =
                Algorithm.of("y", List.of(i), function.apply(Input.f32("x", i).at(i)));
        Backend target = Backends.best();
        Operand x = Call.zeros(ElementType.F32, BATCH);
        Operand y = Call.zeros(ElementType.F32, BATCH);
        Launch launch = new CompiledKernel(
                        algorithm,
                        Planner.of(target).plan(algorithm, Map.of("i", BATCH)).loops(),
                        target,
                        TraceSink.none())
                .bind(List.of(x, y), Map.of());
        float[] inputs = new float[BATCH];
        Worst worst = new Worst(0, 0);
        for (long done = 0; done < count; done += BATCH) {
            for (int j = 0; j < BATCH; j++) {
                inputs[j] = Float.intBitsToFloat(first + (int) Math.min(done + j, count - 1) * stride);
            }
            x.segment().copyFrom(MemorySegment.ofArray(inputs));
            launch.run(Schedule.sequential(), TraceSink.none());
            worst = worse(worst, inputs, y.segment().toArray(JAVA_FLOAT));
        }
        return worst;
    }

    private Worst worse(Worst known, float[] inputs, float[] results) {
        Worst worst = known;
        for (int j = 0; j < inputs.length; j++) {
            double error = inputs[j] > largestInput ? 0 : ulps(results[j], exact.applyAsDouble(inputs[j]));
            worst = error > worst.ulps() ? new Worst(error, inputs[j]) : worst;
        }
        return worst;
    }

    /** A NaN or an overflow must be matched exactly, and so must a sign. */
    private static double ulps(float result, double exact) {
        float rounded = (float) exact;
        if (!Float.isFinite(rounded)
                || !Float.isFinite(result)
                || Math.copySign(result, rounded) != result
                || (rounded == 0 && result == 0)) {
            return Float.compare(result, rounded) == 0 ? 0 : Double.POSITIVE_INFINITY;
        }
        int exponent = Math.max(Math.getExponent(exact), Float.MIN_EXPONENT);
        return Math.abs(result - exact) * Double.longBitsToDouble((1023L + 23 - exponent) << 52);
    }

    /** Sums 2/√π exp(−x²) Σ 2ⁿ x²ⁿ⁺¹ / (2n + 1)!!, whose terms have one sign. Past 6 it is 1 to double precision. */
    static double erf(double x) {
        if (!(Math.abs(x) < 6)) {
            return Math.signum(x);
        }
        double sum = x;
        double term = x;
        for (int n = 3; Math.abs(term) * x * x > 0x1p-60 * Math.abs(sum); n += 2) {
            term *= 2 * x * x / n;
            sum += term;
        }
        return 2 / Math.sqrt(Math.PI) * Math.exp(-x * x) * sum;
    }
}
