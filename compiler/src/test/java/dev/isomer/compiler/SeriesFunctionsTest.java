package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.lang.Bits;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.reference.Elements;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.compiler.testing.Targets;
import java.lang.foreign.MemorySegment;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The stated bounds, against {@link ExactFunctions}. {@code -Dfunctions.samples=N} measures them on more inputs. */
class SeriesFunctionsTest {
    private static final int SAMPLES = Integer.getInteger("functions.samples", 2000);
    private static final double[] SPECIAL = DoubleStream.of(
                    0,
                    0.5,
                    1,
                    2,
                    3,
                    0x1p60,
                    Double.MIN_VALUE,
                    Float.MIN_VALUE,
                    Float.MAX_VALUE,
                    Double.MAX_VALUE,
                    Double.POSITIVE_INFINITY,
                    Double.NaN)
            .flatMap(x -> DoubleStream.of(x, -x))
            .toArray();

    /** A function of one or two arguments, with the JDK's and an exact one, and a source of arguments with finite results. */
    record Subject(
            String name,
            ScalarType type,
            double bound,
            BinaryOperator<Expr> ours,
            DoubleBinaryOperator jdk,
            BiFunction<Double, Double, BigDecimal> exact,
            Function<SplittableRandom, double[]> arguments) {
        double rounded(double value) {
            return Bits.toDouble(type, Bits.of(type, value));
        }

        double ulp(double value) {
            return type.isWide() ? Math.ulp(value) : (double) Math.ulp((float) value);
        }

        @Override
        public String toString() {
            return type + " " + name;
        }
    }

    static Stream<Subject> subjects() {
        ScalarType wide = ScalarType.F64;
        return Stream.concat(
                Stream.of(
                        new Subject(
                                "exp",
                                wide,
                                0.85,
                                (x, _) -> Functions.exp(x),
                                (x, _) -> StrictMath.exp(x),
                                (x, _) -> ExactFunctions.exp(new BigDecimal(x)),
                                random -> new double[] {
                                    random.nextBoolean()
                                            ? random.nextDouble(-745, 709.7)
                                            : magnitude(random, -8, 4) * sign(random),
                                    0
                                }),
                        new Subject(
                                "log",
                                wide,
                                0.51,
                                (x, _) -> Functions.log(x),
                                (x, _) -> StrictMath.log(x),
                                (x, _) -> ExactFunctions.log(x),
                                random -> new double[] {base(random, wide), 0}),
                        sine("sin", Functions::sin, 0),
                        sine("cos", Functions::cos, 1)),
                Stream.of(ScalarType.F32, wide)
                        .flatMap(type -> Stream.of(
                                new Subject(
                                        "pow",
                                        type,
                                        0.85,
                                        Functions::pow,
                                        (x, y) ->
                                                x == 1 || (x == -1 && Double.isInfinite(y)) ? 1 : StrictMath.pow(x, y),
                                        ExactFunctions::pow,
                                        random -> power(random, type)),
                                new Subject(
                                        "atan2",
                                        type,
                                        0.85,
                                        Functions::atan2,
                                        StrictMath::atan2,
                                        ExactFunctions::atan2,
                                        random -> point(random, type)))));
    }

    private static Subject sine(String name, Function<Expr, Expr> ours, int quarters) {
        return new Subject(
                name,
                ScalarType.F64,
                0.85,
                (x, _) -> ours.apply(x),
                (x, _) -> Math.abs(x) > Functions.LARGEST_F64_ANGLE
                        ? Double.NaN
                        : quarters == 0 ? StrictMath.sin(x) : StrictMath.cos(x),
                (x, _) -> ExactFunctions.sin(x, quarters),
                random -> {
                    double angle = magnitude(random, -4, 39) * sign(random);
                    // Beside a multiple of π/2, reducing the angle cancels most of its bits.
                    return new double[] {random.nextInt(4) == 0 ? Math.rint(angle) * (Math.PI / 2) : angle, 0};
                });
    }

    private static double magnitude(SplittableRandom random, int from, int to) {
        return Math.scalb(random.nextDouble(1, 2), random.nextInt(from, to));
    }

    private static int sign(SplittableRandom random) {
        return random.nextBoolean() ? 1 : -1;
    }

    private static double base(SplittableRandom random, ScalarType type) {
        return switch (random.nextInt(3)) {
            case 0 -> type.isWide() ? magnitude(random, -1074, 1023) : magnitude(random, -149, 127);
            case 1 -> random.nextDouble(0.5, 2);
            default -> 1 + magnitude(random, type.isWide() ? -40 : -20, -1) * sign(random);
        };
    }

    private static double[] power(SplittableRandom random, ScalarType type) {
        double x = Bits.toDouble(type, Bits.of(type, base(random, type)));
        double log = type.isWide() ? random.nextDouble(-744, 709) : random.nextDouble(-103, 88);
        return new double[] {x, x == 1 ? log : log / StrictMath.log(x)};
    }

    private static double[] point(SplittableRandom random, ScalarType type) {
        double x = type.isWide() ? magnitude(random, -1070, 1020) : magnitude(random, -145, 124);
        return new double[] {
            random.nextInt(4) == 0 ? base(random, type) : x * magnitude(random, -4, 3) * sign(random), x * sign(random)
        };
    }

    private static double[] run(Subject subject, List<double[]> arguments, Backend target) {
        ScalarType type = subject.type();
        Axis i = Axis.of("i", arguments.size());
        Operand given = Call.zeros(type.elementType(), 2, arguments.size());
        for (int at = 0; at < 2 * arguments.size(); at++) {
            Elements.store(
                    given.segment(),
                    given.type(),
                    at,
                    Bits.of(type, arguments.get(at % arguments.size())[at / arguments.size()]));
        }
        Input x = Input.of("x", given.type(), List.of(Axis.of("argument", 2), i));
        Call call = new Call(
                Algorithm.of("y", List.of(i), subject.ours().apply(x.at(0, i), x.at(1, i))),
                List.of(given),
                arguments.size());
        MemorySegment y = call.run(call.loops().tile("i", 16).vectorize("i_lane", 16), target);
        return IntStream.range(0, arguments.size())
                .mapToDouble(at -> Bits.toDouble(type, Elements.load(y, given.type(), at)))
                .toArray();
    }

    @ParameterizedTest
    @MethodSource("subjects")
    void theErrorIsWithinItsBound(Subject subject) {
        SplittableRandom random = new SplittableRandom(1);
        List<double[]> arguments = Stream.generate(
                        () -> DoubleStream.of(subject.arguments().apply(random))
                                .map(subject::rounded)
                                .toArray())
                .limit(SAMPLES)
                .toList();
        double[] results = run(subject, arguments, Backends.best());
        double worst = 0;
        for (int i = 0; i < results.length; i++) {
            double[] at = arguments.get(i);
            BigDecimal exact = subject.type().isWide()
                    ? subject.exact().apply(at[0], at[1])
                    : new BigDecimal(subject.jdk().applyAsDouble(at[0], at[1]));
            BigDecimal ulp = new BigDecimal(subject.ulp(Math.min(Math.abs(exact.doubleValue()), Math.abs(results[i]))));
            double error = new BigDecimal(results[i])
                    .subtract(exact)
                    .abs()
                    .divide(ulp, MathContext.DECIMAL32)
                    .doubleValue();
            assertThat(error).as("the error at %s and %s", at[0], at[1]).isLessThan(subject.bound());
            worst = Math.max(worst, error);
        }
        System.out.println(subject + ": at most " + worst + " ulp in " + SAMPLES + " samples");
    }

    @ParameterizedTest
    @MethodSource("subjects")
    void specialValuesFollowTheJdkOnEveryTarget(Subject subject) {
        List<double[]> arguments = DoubleStream.of(SPECIAL)
                .boxed()
                .flatMap(x ->
                        DoubleStream.of(SPECIAL).mapToObj(y -> new double[] {subject.rounded(x), subject.rounded(y)}))
                .toList();
        double[] results = run(subject, arguments, Targets.reference());
        for (int i = 0; i < results.length; i++) {
            double[] at = arguments.get(i);
            double expected = subject.rounded(subject.jdk().applyAsDouble(at[0], at[1]));
            boolean near = Double.isFinite(expected)
                    && expected != 0
                    && Math.abs(results[i] - expected) <= subject.ulp(expected);
            assertThat(near || Double.compare(results[i], expected) == 0)
                    .as("%s at %s and %s, for %s", results[i], at[0], at[1], expected)
                    .isTrue();
        }
        for (Backend target : Targets.underTest()) {
            assertThat(Arrays.mismatch(run(subject, arguments, target), results))
                    .as(target.name())
                    .isEqualTo(-1);
        }
    }
}
