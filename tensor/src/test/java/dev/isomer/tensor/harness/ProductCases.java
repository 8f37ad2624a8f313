package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.tensor.harness.Doubles.replacing;
import static dev.isomer.tensor.harness.Doubles.sum;
import static dev.isomer.tensor.harness.Given.f32;
import static dev.isomer.tensor.harness.Placement.PADDED;
import static dev.isomer.tensor.harness.Placement.SPACED;
import static dev.isomer.tensor.harness.Placement.TRANSPOSED;
import static dev.isomer.tensor.harness.Placement.UNALIGNED;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.WeightFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Matmul, and the product with packed weights. */
final class ProductCases {
    /** Each is m, k and n. Between them they have a tail in every loop, and sums of one to five blocks. */
    private static final long[][] SIZES = {
        {0, 5, 3},
        {3, 5, 0},
        {3, 0, 5},
        {14, 0, 5},
        {1, 1, 1},
        {1, 257, 131},
        {2, 3, 33},
        {7, 263, 37},
        {13, 1, 1},
        {13, 17, 67},
        {14, 1031, 9},
        {263, 3, 17},
        {13, 5, 521},
        {1039, 2, 3},
        {13, 2, 1031}
    };

    private ProductCases() {}

    static List<OpCase> all() {
        List<OpCase> cases = new ArrayList<>();
        for (long[] size : SIZES) {
            cases.add(matmul(f32(size[0], size[1]), f32(size[1], size[2])));
            cases.add(linear(f32(size[0], size[1]), Given.of(BF16, size[2], size[1])));
        }
        cases.addAll(List.of(
                matmul(f32(7, 19).placed(UNALIGNED), f32(19, 37).placed(UNALIGNED))
                        .into(UNALIGNED),
                matmul(f32(13, 19).placed(PADDED), f32(19, 37).placed(PADDED)).into(PADDED),
                matmul(f32(1, 263), Given.of(F16, 263, 37).placed(TRANSPOSED)),
                matmul(f32(7, 37), f32(37, 19).placed(TRANSPOSED)),
                matmul(Given.of(BF16, 13, 263).placed(TRANSPOSED), f32(263, 19).placed(TRANSPOSED)),
                matmul(f32(2, 1, 3, 19), Given.of(F16, 3, 19, 17).placed(SPACED)),
                matmul(f32(3, 13, 7), f32(7, 17)),
                matmul(Given.of(ElementType.I16, 2, 3, 19), Given.of(ElementType.I8, 19, 17)),
                matmul(Given.of(ElementType.I8, 7, 37), Given.of(ElementType.I8, 37, 19)),
                matmul(
                        Given.of(ElementType.U8, 2, 3, 64),
                        Given.of(ElementType.U8, 64, 33).placed(TRANSPOSED)),
                quantized(Given.of(ElementType.U8, 5, 37), Given.of(ElementType.I8, 37, 19)),
                quantized(Given.of(ElementType.I8, 5, 37), Given.of(ElementType.U8, 1, 37, 19)),
                packedBytes(Given.of(ElementType.U8, 13, 37), Given.of(ElementType.I8, 37, 35)),
                packedBytes(Given.of(ElementType.I8, 1, 64), Given.of(ElementType.U8, 64, 3)),
                int8(f32(13, 263), f32(35, 263)),
                int8(
                        Given.of(F16, 2, 1, 128).placed(SPACED),
                        Given.of(BF16, 3, 128).placed(TRANSPOSED)),
                int8(f32(3, 0), f32(5, 0)),
                linear(f32(263), f32(67, 263)),
                linear(
                        Given.of(F16, 2, 3, 19).placed(SPACED),
                        Given.of(F16, 33, 19).placed(TRANSPOSED)),
                linear(f32(17, 37).placed(UNALIGNED), f32(65, 37).placed(UNALIGNED))));
        return cases;
    }

    private static OpCase matmul(Given a, Given b) {
        return product(
                "matmul",
                (_, ops, in) -> ops.matmul(in.get(0), in.get(1)),
                in -> {
                    Doubles x = in.get(0);
                    Doubles w = in.get(1);
                    int[] batch = Doubles.broadcast(replacing(x.shape, 2), replacing(w.shape, 2));
                    return Doubles.of(
                            replacing(batch, 0, x.fromEnd(2), w.fromEnd(1)),
                            i -> sum(
                                    x.fromEnd(1),
                                    k -> x.at(replacing(i, 1, k)) * w.at(replacing(i, 2, k, i[i.length - 1]))));
                },
                a,
                b);
    }

    private static OpCase quantized(Given a, Given b) {
        return quantized(
                "matmulQuantized",
                (_, ops, in) -> ops.matmulQuantized(in.get(0), in.get(1), in.get(2), in.get(3)),
                a,
                b);
    }

    private static OpCase packedBytes(Given a, Given b) {
        return quantized(
                "matmulQuantized, packed",
                (context, ops, in) -> ops.matmulQuantized(
                        in.get(0), in.get(1), context.pack(in.get(2).transpose(0, 1), WeightFormat.BYTES), in.get(3)),
                a,
                b);
    }

    private static OpCase quantized(String name, OpCase.Body body, Given a, Given b) {
        return OpCase.of(
                name,
                body,
                in -> Doubles.of(
                        replacing(
                                in.get(2).shape,
                                2,
                                in.get(0).fromEnd(2),
                                in.get(2).fromEnd(1)),
                        i -> sum(
                                in.get(0).fromEnd(1),
                                k -> (in.get(0).at(replacing(i, 1, k))
                                                - in.get(1).at(i))
                                        * (in.get(2).at(replacing(i, 2, k, i[i.length - 1]))
                                                - in.get(3).at(i)))),
                a,
                Given.of(a.type(), a.shape().getFirst(), 1),
                b,
                Given.of(b.type(), b.shape().getLast()));
    }

    private static OpCase linear(Given rows, Given weights) {
        return product(
                "linear",
                (context, ops, in) -> ops.linear(in.get(0), context.pack(in.get(1))),
                in -> {
                    Doubles x = in.get(0);
                    Doubles w = in.get(1);
                    return Doubles.of(
                            replacing(x.shape, 1, w.fromEnd(2)),
                            i -> sum(x.fromEnd(1), k -> x.at(replacing(i, 1, k)) * w.at(i[i.length - 1], k)));
                },
                rows,
                weights);
    }

    /** Int8Test holds it to its own arithmetic. */
    private static OpCase int8(Given rows, Given weights) {
        return product(
                        "linear, int8",
                        (context, ops, in) -> ops.linear(in.get(0), context.pack(in.get(1), WeightFormat.INT8)),
                        linear(rows, weights).formula(),
                        rows,
                        weights)
                .within(0.05 * Math.sqrt(rows.shape().getLast()));
    }

    private static OpCase product(
            String name, OpCase.Body body, Function<List<Doubles>, Doubles> formula, Given a, Given b) {
        long terms = a.shape().getLast();
        return OpCase.of(name, body, formula, a, b).summing(terms).within(1e-6 + 1e-7 * (double) terms);
    }
}
