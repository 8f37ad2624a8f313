package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.I8;
import static dev.isomer.tensor.harness.Given.f32;
import static dev.isomer.tensor.harness.Placement.COLUMN_MAJOR;
import static dev.isomer.tensor.harness.Placement.SPACED;

import dev.isomer.compiler.Reductions;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.TopK;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.ToDoubleBiFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Reductions, running sums and sorts. Each works along the middle one of three dimensions. */
final class ReductionCases {
    private ReductionCases() {}

    static List<OpCase> all() {
        return List.of(
                reduction("sum", (ops, x) -> ops.sum(x, true, 1), DoubleStream::sum, f32(2, 259, 17)),
                reduction("sum", (ops, x) -> ops.sum(x, true, 1), DoubleStream::sum, f32(3, 0, 1)),
                reduction(
                        "mean",
                        (ops, x) -> ops.mean(x, true, -2),
                        line -> line.average().orElseThrow(),
                        Given.of(F16, 19, 37, 1)),
                reduction(
                        "prod",
                        (ops, x) -> ops.prod(x, true, 1),
                        line -> line.reduce(1, (a, b) -> a * b),
                        Given.of(I8, 2, 3, 17)),
                reduction(
                        "max",
                        (ops, x) -> ops.max(x, true, 1),
                        line -> line.max().orElseThrow(),
                        f32(3, 37, 5).placed(COLUMN_MAJOR)),
                reduction(
                        "min",
                        (ops, x) -> ops.min(x, true, 1),
                        line -> line.min().orElseThrow(),
                        Given.of(I32, 1, 300, 1)),
                reduction(
                        "reduce",
                        (ops, x) -> ops.reduce(
                                "norm", x, (k, v) -> Reductions.dot(k, v, v).sqrt(), true, 1),
                        line -> Math.sqrt(line.map(v -> v * v).sum()),
                        f32(5, 37, 1)),
                lines(
                        "argmax",
                        (ops, x) -> ops.argmax(x, true, 1),
                        1,
                        (line, _) -> ranked(line, -1, 0),
                        Given.of(I8, 2, 99, 17)),
                lines("argmin", (ops, x) -> ops.argmin(x, true, 1), 1, (line, _) -> ranked(line, 1, 0), f32(19, 37, 1)),
                lines(
                        "cumsum",
                        (ops, x) -> ops.cumsum(x, 1),
                        259,
                        (line, i) -> Arrays.stream(line, 0, i + 1).sum(),
                        f32(1, 259, 3)),
                lines(
                                "cumsum exclusive",
                                (ops, x) -> ops.cumsum(x, 1, true),
                                7,
                                (line, i) -> Arrays.stream(line, 0, i).sum(),
                                Given.of(I32, 2, 7, 17))
                        .into(SPACED),
                lines("sort", (ops, x) -> ops.sort(x, 1), 37, (line, i) -> line[ranked(line, 1, i)], f32(2, 37, 3)),
                lines(
                        "argsort",
                        (ops, x) -> ops.argsort(x, 1),
                        37,
                        (line, i) -> ranked(line, 1, i),
                        Given.of(I8, 3, 37, 1)),
                topK(3, true),
                topK(20, true),
                topK(3, false));
    }

    /** Returns the index in one place of a stable sort, which is falling for a {@code sign} of −1. */
    private static int ranked(double[] line, int sign, int place) {
        return IntStream.range(0, line.length)
                .boxed()
                .sorted(Comparator.comparingDouble(i -> sign * line[i]))
                .toList()
                .get(place);
    }

    private static OpCase topK(int k, boolean largest) {
        return OpCase.of(
                "topK " + k + (largest ? " largest" : " smallest"),
                (context, ops, in) -> {
                    TopK found = context.topK(in.get(0), Dim.of(k), 1, largest);
                    return ops.concat(List.of(context.convert(found.values(), I32), found.indices()), 1);
                },
                in -> along(in.get(0), 2 * k, (line, i) -> {
                    int index = ranked(line, largest ? -1 : 1, i % k);
                    return i < k ? line[index] : index;
                }),
                Given.of(I8, 3, 67, 2));
    }

    private static OpCase reduction(
            String name, BiFunction<Ops, Tensor, Tensor> op, ToDoubleFunction<DoubleStream> formula, Given x) {
        return lines(name, op, 1, (line, _) -> formula.applyAsDouble(Arrays.stream(line)), x);
    }

    private static OpCase lines(
            String name,
            BiFunction<Ops, Tensor, Tensor> op,
            int length,
            ToDoubleBiFunction<double[], Integer> formula,
            Given x) {
        return OpCase.of(name, (_, ops, in) -> op.apply(ops, in.get(0)), in -> along(in.get(0), length, formula), x)
                .summing(x.shape().get(1))
                .within(2e-5);
    }

    private static Doubles along(Doubles x, int length, ToDoubleBiFunction<double[], Integer> formula) {
        return Doubles.of(
                new int[] {x.shape[0], length, x.shape[2]},
                i -> formula.applyAsDouble(
                        IntStream.range(0, x.shape[1])
                                .mapToDouble(k -> x.at(i[0], k, i[2]))
                                .toArray(),
                        i[1]));
    }
}
