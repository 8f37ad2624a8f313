package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I16;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.I8;
import static dev.isomer.compiler.ElementType.U16;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.tensor.harness.Doubles.replacing;
import static dev.isomer.tensor.harness.Doubles.sum;
import static dev.isomer.tensor.harness.Given.f32;
import static dev.isomer.tensor.harness.Placement.COLUMN_MAJOR;
import static dev.isomer.tensor.harness.Placement.PADDED;
import static dev.isomer.tensor.harness.Placement.SPACED;
import static dev.isomer.tensor.harness.Placement.TRANSPOSED;
import static dev.isomer.tensor.harness.Placement.UNALIGNED;

import dev.isomer.compiler.ElementType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;

/** The ops that compute each element by itself. */
final class ElementwiseCases {
    private ElementwiseCases() {}

    static List<OpCase> all() {
        List<OpCase> cases = new ArrayList<>(VocabularyCases.all());
        for (long n : new long[] {0, 1, 7, 9, 17, 33, 257, 4097, 70_001}) {
            cases.add(add(f32(n), f32(n)));
        }
        cases.addAll(List.of(
                add(f32(), f32()),
                add(f32(3, 0, 5), f32(5)),
                add(f32(37).placed(UNALIGNED), f32(37)).into(UNALIGNED),
                add(f32(19, 37), f32(37)),
                add(f32(2, 4099), f32(4099)),
                add(f32(2, 1, 3, 1, 2, 1, 2, 9), f32(2, 1, 2, 1, 3, 1, 1)),
                add(f32(19, 37).placed(TRANSPOSED), Given.of(BF16, 19, 37).placed(PADDED))
                        .into(PADDED),
                binary(
                        "subtract",
                        (_, ops, in) -> ops.subtract(in.get(0), in.get(1)),
                        (a, b) -> a - b,
                        f32(19, 1),
                        Given.of(F16, 1, 37)),
                binary(
                                "multiply",
                                (_, ops, in) -> ops.multiply(in.get(0), in.get(1)),
                                (a, b) -> a * b,
                                f32(5, 67).placed(SPACED),
                                f32())
                        .into(SPACED),
                binary(
                        "multiply",
                        (_, ops, in) -> ops.multiply(in.get(0), in.get(1)),
                        (a, b) -> a * b,
                        Given.of(I16, 331),
                        Given.of(U8, 331)),
                binary(
                        "divide",
                        (_, ops, in) -> ops.divide(in.get(0), in.get(1)),
                        (a, b) -> a / b,
                        f32(1009),
                        f32(1009)),
                binary(
                        "divide",
                        (_, ops, in) -> ops.divide(in.get(0), in.get(1)),
                        (a, b) -> b == 0 ? 0 : Math.floor(a / b),
                        Given.of(I32, 1009),
                        Given.of(I8, 1009)),
                binary("minimum", (_, ops, in) -> ops.minimum(in.get(0), in.get(1)), Math::min, f32(67, 1), f32(67)),
                binary("maximum", (_, ops, in) -> ops.maximum(in.get(0), in.get(1)), Math::max, f32(67, 1), f32(67))
                        .into(TRANSPOSED),
                unary(
                        "silu",
                        (_, ops, in) -> ops.silu(in.get(0)),
                        x -> x / (1 + Math.exp(-x)),
                        f32(1009).times(50)),
                unary(
                        "gelu",
                        (_, ops, in) -> ops.gelu(in.get(0)),
                        ElementwiseCases::gelu,
                        f32(1009).times(3)),
                unary(
                        "geluTanh",
                        (_, ops, in) -> ops.geluTanh(in.get(0)),
                        ElementwiseCases::geluTanh,
                        Given.of(BF16, 1009).times(3)),
                convert(f32(1009), F16, x -> x).within(0x1p-11),
                convert(f32(1009), BF16, x -> x).within(0x1p-8).into(UNALIGNED),
                convert(Given.of(F16, 19, 37).placed(TRANSPOSED), F16, x -> x),
                convert(f32(3, 19, 17).placed(COLUMN_MAJOR), F32, x -> x),
                convert(f32(1009).times(1000), I32, x -> (int) x),
                convert(f32(331).times(1000), I8, x -> (byte) x),
                convert(Given.of(I32, 331), U16, x -> (char) x),
                convert(Given.of(U8, 37, 19).placed(TRANSPOSED), F32, x -> x),
                convert(Given.of(I32, 331), F32, x -> x)));
        for (long dim : new long[] {0, 2, 34}) {
            cases.add(rope(f32(3, 2, dim), f32(3, 1, dim / 2)));
        }
        cases.addAll(List.of(
                rope(f32(130), f32(65)),
                rope(true, f32(3, 2, 34), f32(3, 1, 17)),
                OpCase.of(
                        "map",
                        (_, ops, in) -> ops.map(
                                "scaled",
                                in,
                                v -> v.get(0).mul(v.get(1).toFloat()).neg()),
                        in -> Doubles.of(
                                in.get(0).shape,
                                i -> -in.get(0).at(i) * in.get(1).at(i)),
                        f32(3, 37),
                        Given.of(ElementType.I8, 37)),
                rope(Given.of(BF16, 5, 18).placed(TRANSPOSED), Given.of(F16, 9).placed(SPACED))
                        .into(PADDED),
                embedding(f32(7, 33), I32, 5),
                embedding(f32(1, 1), I32, 1),
                embedding(f32(0, 33), I32, 0),
                embedding(f32(7, 0), I32, 5),
                embedding(Given.of(BF16, 67, 17).placed(PADDED), U8, 2, 3),
                embedding(Given.of(F16, 7, 9).placed(TRANSPOSED), I16),
                packedEmbedding(Given.of(BF16, 67, 17), 37),
                packedEmbedding(Given.of(BF16, 0, 17), 0)));
        return cases;
    }

    private static OpCase add(Given a, Given b) {
        return binary("add", (_, ops, in) -> ops.add(in.get(0), in.get(1)), Double::sum, a, b);
    }

    private static OpCase convert(Given x, ElementType type, DoubleUnaryOperator formula) {
        return unary("convert to " + type, (_, ops, in) -> ops.convert(in.get(0), type), formula, x);
    }

    static OpCase unary(String name, OpCase.Body body, DoubleUnaryOperator formula, Given x) {
        return OpCase.of(
                name,
                body,
                in -> Doubles.of(
                        in.get(0).shape, i -> formula.applyAsDouble(in.get(0).at(i))),
                x);
    }

    static OpCase binary(String name, OpCase.Body body, DoubleBinaryOperator formula, Given a, Given b) {
        return OpCase.of(
                name,
                body,
                in -> Doubles.of(
                        Doubles.broadcast(in.get(0).shape, in.get(1).shape),
                        i -> formula.applyAsDouble(in.get(0).at(i), in.get(1).at(i))),
                a,
                b);
    }

    /** Integrates the normal density by the midpoint rule. */
    private static double gelu(double x) {
        double step = x / 2000;
        double area = step * sum(2000, i -> Math.exp(-0.5 * (i + 0.5) * step * (i + 0.5) * step));
        return x * (0.5 + area / Math.sqrt(2 * Math.PI));
    }

    private static double geluTanh(double x) {
        return x / 2 * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x * x * x)));
    }

    private static OpCase rope(Given x, Given angles) {
        return rope(false, x, angles);
    }

    private static OpCase rope(boolean neighbours, Given x, Given angles) {
        return OpCase.of(
                neighbours ? "ropeNeighbours" : "rope",
                (_, ops, in) -> neighbours
                        ? ops.ropeNeighbours(in.get(0), in.get(1), in.get(2))
                        : ops.rope(in.get(0), in.get(1), in.get(2)),
                in -> Doubles.of(in.get(0).shape, i -> {
                    int pairs = in.get(0).fromEnd(1) / 2;
                    int column = i[i.length - 1];
                    int[] first = replacing(i, 1, column % pairs);
                    double real = in.get(0).at(neighbours ? replacing(i, 1, column % pairs * 2) : first);
                    double imaginary =
                            in.get(0).at(replacing(i, 1, neighbours ? column % pairs * 2 + 1 : column % pairs + pairs));
                    double cos = in.get(1).at(first);
                    double sin = in.get(2).at(first);
                    return column < pairs ? real * cos - imaginary * sin : real * sin + imaginary * cos;
                }),
                x,
                angles,
                angles);
    }

    private static OpCase embedding(Given table, ElementType idType, long... shape) {
        return lookUp("embedding", (_, ops, in) -> ops.embedding(in.get(0), in.get(1)), table, Given.of(idType, shape));
    }

    private static OpCase packedEmbedding(Given table, long count) {
        return lookUp(
                "packed embedding",
                (context, ops, in) -> ops.embedding(context.pack(in.get(0)), in.get(1)),
                table,
                Given.of(I32, count));
    }

    private static OpCase lookUp(String name, OpCase.Body body, Given table, Given ids) {
        return OpCase.of(
                        name,
                        body,
                        in -> Doubles.of(
                                replacing(in.get(1).shape, 0, in.get(0).fromEnd(1)),
                                i -> in.get(0).at((int) in.get(1).at(replacing(i, 1)), i[i.length - 1])),
                        table,
                        ids.holding((random, _) ->
                                random.nextInt(table.shape().getFirst().intValue())))
                .within(0);
    }
}
