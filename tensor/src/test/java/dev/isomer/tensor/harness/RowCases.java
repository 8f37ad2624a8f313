package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.tensor.harness.Doubles.sum;
import static dev.isomer.tensor.harness.Given.f32;
import static dev.isomer.tensor.harness.Placement.COLUMN_MAJOR;
import static dev.isomer.tensor.harness.Placement.PADDED;
import static dev.isomer.tensor.harness.Placement.SPACED;
import static dev.isomer.tensor.harness.Placement.TRANSPOSED;
import static dev.isomer.tensor.harness.Placement.UNALIGNED;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntToDoubleFunction;

/** Softmax and the norms. A row's sum has 16 partial sums, in blocks of 4,096 terms. */
final class RowCases {
    private static final float EPSILON = 1e-2f;

    private RowCases() {}

    static List<OpCase> all() {
        List<OpCase> cases = new ArrayList<>();
        long[][] shapes = {{0, 5}, {3, 0}, {1, 1}, {5, 7}, {3, 17}, {2, 33}, {67, 257}, {3, 4099}};
        for (long[] shape : shapes) {
            cases.add(softmax(f32(shape).times(5)));
            cases.add(rmsNorm(f32(shape), f32(shape[1])));
            cases.add(layerNorm(f32(shape), f32(shape[1])));
        }
        cases.addAll(List.of(
                softmax(f32(37).times(40)),
                softmax(f32(2, 3, 19).placed(UNALIGNED)).into(UNALIGNED),
                softmax(Given.of(F16, 5, 37).placed(TRANSPOSED)),
                rmsNorm(Given.of(BF16, 2, 3, 37).placed(PADDED), Given.of(F16, 37))
                        .into(PADDED),
                rmsNorm(f32(3, 19, 17).placed(COLUMN_MAJOR), f32(17)),
                layerNorm(f32(5, 37).placed(SPACED), Given.of(BF16, 37).placed(SPACED))));
        return cases;
    }

    private static OpCase softmax(Given x) {
        return rowwise(
                        "softmax",
                        (_, ops, in) -> ops.softmax(in.get(0)),
                        (row, _) -> {
                            double total = sum(row.length, c -> Math.exp(row[c]));
                            return c -> Math.exp(row[c]) / total;
                        },
                        x)
                .within(2e-7);
    }

    private static OpCase rmsNorm(Given x, Given weight) {
        return rowwise(
                "rmsNorm",
                (_, ops, in) -> ops.rmsNorm(in.get(0), in.get(1), EPSILON),
                (row, in) -> {
                    double root = Math.sqrt(sum(row.length, c -> row[c] * row[c]) / row.length + EPSILON);
                    return c -> row[c] / root * in.get(1).at(c);
                },
                x,
                weight);
    }

    private static OpCase layerNorm(Given x, Given vector) {
        return rowwise(
                "layerNorm",
                (_, ops, in) -> ops.layerNorm(in.get(0), in.get(1), in.get(2), EPSILON),
                (row, in) -> {
                    double mean = sum(row.length, c -> row[c]) / row.length;
                    double root =
                            Math.sqrt(sum(row.length, c -> (row[c] - mean) * (row[c] - mean)) / row.length + EPSILON);
                    return c ->
                            (row[c] - mean) / root * in.get(1).at(c) + in.get(2).at(c);
                },
                x,
                vector,
                vector);
    }

    private static OpCase rowwise(
            String name,
            OpCase.Body body,
            BiFunction<double[], List<Doubles>, IntToDoubleFunction> formula,
            Given... operands) {
        return OpCase.of(
                        name,
                        body,
                        in -> {
                            Doubles x = in.get(0);
                            Doubles y = Doubles.of(x.shape, _ -> 0);
                            int length = x.fromEnd(1);
                            for (int start = 0; start < x.values.length; start += length) {
                                IntToDoubleFunction row =
                                        formula.apply(Arrays.copyOfRange(x.values, start, start + length), in);
                                for (int c = 0; c < length; c++) {
                                    y.values[start + c] = row.applyAsDouble(c);
                                }
                            }
                            return y;
                        },
                        operands)
                .summing(operands[0].shape().getLast());
    }
}
