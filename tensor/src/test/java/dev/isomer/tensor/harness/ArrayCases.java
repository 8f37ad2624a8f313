package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.I16;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.I8;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.tensor.harness.Given.f32;
import static dev.isomer.tensor.harness.Placement.COLUMN_MAJOR;
import static dev.isomer.tensor.harness.Placement.PADDED;
import static dev.isomer.tensor.harness.Placement.SPACED;
import static dev.isomer.tensor.harness.Placement.TRANSPOSED;

import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BiPredicate;
import java.util.function.DoubleBinaryOperator;
import java.util.function.UnaryOperator;

/** The ops that move elements: joins, pads, slices, gathers and scatters. */
final class ArrayCases {
    private ArrayCases() {}

    static List<OpCase> all() {
        return List.of(
                OpCase.of("arange", (_, ops, _) -> ops.arange(Dim.of(37)), _ -> Doubles.of(new int[] {37}, i -> i[0])),
                concat(f32(3, 17), f32(3, 0), f32(3, 5).placed(TRANSPOSED)).into(PADDED),
                concat(Given.of(U8, 2, 19), Given.of(I16, 2, 3)),
                pad(PadMode.CONSTANT, Given.of(I8, 2, 3, 19)),
                pad(PadMode.CONSTANT, f32(2, 0, 3)),
                pad(PadMode.EDGE, f32(2, 3, 19).placed(COLUMN_MAJOR)),
                pad(PadMode.REFLECT, Given.of(F16, 2, 3, 19)),
                pad(PadMode.REFLECT, f32(2, 1, 2)),
                pad(PadMode.WRAP, f32(2, 3, 19)).into(SPACED),
                OpCase.of(
                        "pad with a value",
                        (_, ops, in) -> ops.pad(in.get(0), dims(2), dims(1), in.get(1)),
                        in -> Doubles.of(
                                new int[] {3, 20},
                                i -> i[1] < 2 || i[1] == 19
                                        ? in.get(1).at()
                                        : in.get(0).at(i[0], i[1] - 2)),
                        f32(3, 17),
                        f32()),
                moved("slice", (ops, x) -> ops.slice(x, -1, Dim.of(2), Dim.of(36), 3), f32(3, 37), 3, 12, i ->
                        new int[] {i[0], 2 + 3 * i[1]}),
                moved("flip", Ops::flip, Given.of(BF16, 3, 37), 3, 37, i -> new int[] {2 - i[0], 36 - i[1]}),
                moved("tile", (ops, x) -> ops.tile(x, dims(2, 3)), f32(3, 7).placed(PADDED), 6, 21, i ->
                        new int[] {i[0] % 3, i[1] % 7}),
                OpCase.of(
                        "gather",
                        (_, ops, in) -> ops.gather(in.get(0), in.get(1), 1),
                        in -> Doubles.of(
                                new int[] {2, 3, 4, 19}, i -> in.get(0).at(i[0], index(in, 5, i[1], i[2]), i[3])),
                        Given.of(F16, 2, 5, 19),
                        indices(5, 3, 4).placed(TRANSPOSED)),
                OpCase.of(
                        "takeAlongAxis",
                        (_, ops, in) -> ops.takeAlongAxis(in.get(0), in.get(1), -1),
                        in -> Doubles.of(new int[] {2, 3, 19}, i -> in.get(0).at(i[0], i[1], index(in, 7, i))),
                        f32(2, 3, 7),
                        indices(7, 2, 1, 19)),
                OpCase.of(
                        "gatherNd",
                        (_, ops, in) -> ops.gatherNd(in.get(0), in.get(1), 1),
                        in -> Doubles.of(
                                new int[] {2, 6, 17},
                                i -> in.get(0)
                                        .at(i[0], index(in, 3, i[0], i[1], 0), index(in, 4, i[0], i[1], 1), i[2])),
                        f32(2, 3, 4, 17),
                        indices(3, 2, 6, 2)),
                scatter(ScatterMode.REPLACE, (_, update) -> update),
                scatter(ScatterMode.ADD, Double::sum),
                scatter(ScatterMode.MULTIPLY, (a, b) -> a * b),
                scatter(ScatterMode.MIN, Math::min),
                OpCase.of(
                        "putAlongAxis",
                        (_, ops, in) -> ops.putAlongAxis(in.get(0), in.get(1), in.get(2), 1, ScatterMode.MAX),
                        in -> updated(in, 9, Math::max, (i, t) -> index(in, 19, i[0], t) == i[1], (i, t) ->
                                new int[] {i[0], t}),
                        Given.of(I32, 3, 19),
                        indices(19, 3, 9),
                        Given.of(I32, 3, 9)),
                OpCase.of(
                        "scatterNd",
                        (_, ops, in) -> ops.scatterNd(in.get(0), in.get(1), in.get(2), ScatterMode.REPLACE),
                        in -> updated(
                                in,
                                9,
                                (_, update) -> update,
                                (i, t) -> index(in, 3, t, 0) == i[0] && index(in, 4, t, 1) == i[1],
                                (i, t) -> new int[] {t, i[2]}),
                        Given.of(U8, 3, 4, 17),
                        indices(3, 9, 2),
                        Given.of(U8, 9, 17)));
    }

    private static List<Dim> dims(long... extents) {
        return Arrays.stream(extents).mapToObj(Dim::of).toList();
    }

    private static Given indices(int extent, long... shape) {
        return Given.of(I32, shape).holding((random, _) -> random.nextInt(-extent, extent));
    }

    /** Returns an element of the second operand as an index into so many elements. */
    private static int index(List<Doubles> in, int extent, int... at) {
        return Math.floorMod((int) in.get(1).at(at), extent);
    }

    private static OpCase moved(
            String name,
            BiFunction<Ops, Tensor, Tensor> op,
            Given x,
            int rows,
            int columns,
            UnaryOperator<int[]> source) {
        return OpCase.of(
                name,
                (_, ops, in) -> op.apply(ops, in.get(0)),
                in -> Doubles.of(new int[] {rows, columns}, i -> in.get(0).at(source.apply(i))),
                x);
    }

    private static OpCase concat(Given... parts) {
        return OpCase.of(
                "concat",
                (_, ops, in) -> ops.concat(in, -1),
                in -> Doubles.of(
                        new int[] {
                            in.get(0).shape[0],
                            in.stream().mapToInt(part -> part.shape[1]).sum()
                        },
                        i -> {
                            int part = 0;
                            while (i[1] >= in.get(part).shape[1]) {
                                i[1] -= in.get(part++).shape[1];
                            }
                            return in.get(part).at(i);
                        }),
                parts);
    }

    private static OpCase pad(PadMode mode, Given given) {
        return OpCase.of(
                "pad " + mode,
                (_, ops, in) -> ops.pad(in.get(0), dims(7, 2), dims(0, 5), mode),
                in -> {
                    Doubles x = in.get(0);
                    return Doubles.of(new int[] {2, x.shape[1] + 7, x.shape[2] + 7}, i -> {
                        int row = source(mode, i[1] - 7, x.shape[1]);
                        int column = source(mode, i[2] - 2, x.shape[2]);
                        return row < 0 || column < 0 ? 0 : x.at(i[0], row, column);
                    });
                },
                given);
    }

    private static int source(PadMode mode, int index, int extent) {
        if (index >= 0 && index < extent) {
            return index;
        }
        return switch (mode) {
            case CONSTANT -> -1;
            case EDGE -> index < 0 ? 0 : extent - 1;
            case REFLECT -> extent == 1 ? 0 : source(mode, index < 0 ? -index : 2 * (extent - 1) - index, extent);
            case WRAP -> Math.floorMod(index, extent);
        };
    }

    private static OpCase scatter(ScatterMode mode, DoubleBinaryOperator update) {
        return OpCase.of(
                "scatter " + mode,
                (_, ops, in) -> ops.scatter(in.get(0), in.get(1), in.get(2), 0, mode),
                in -> updated(in, 9, update, (i, t) -> index(in, 5, t) == i[0], (i, t) -> new int[] {t, i[1]}),
                f32(5, 19),
                indices(5, 9),
                f32(9, 19));
    }

    /** Returns the first operand after each of so many look-ups has applied an element of the third to those that it {@code names}. */
    private static Doubles updated(
            List<Doubles> in,
            int lookups,
            DoubleBinaryOperator update,
            BiPredicate<int[], Integer> names,
            BiFunction<int[], Integer, int[]> source) {
        return Doubles.of(in.get(0).shape, i -> {
            double value = in.get(0).at(i);
            for (int t = 0; t < lookups; t++) {
                value = names.test(i, t) ? update.applyAsDouble(value, in.get(2).at(source.apply(i, t))) : value;
            }
            return value;
        });
    }
}
