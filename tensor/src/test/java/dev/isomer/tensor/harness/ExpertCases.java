package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.I64;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.tensor.harness.Doubles.sum;
import static dev.isomer.tensor.harness.Given.f32;
import static dev.isomer.tensor.harness.Placement.PADDED;
import static dev.isomer.tensor.harness.Placement.TRANSPOSED;

import dev.isomer.compiler.ElementType;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** The ops of a mixture of experts. Their first operand holds the ids. */
final class ExpertCases {
    private ExpertCases() {}

    static List<OpCase> all() {
        return List.of(
                grouping(ids(I32, 37, 3, 5), 5),
                grouping(ids(U8, 1, 8, 64).placed(TRANSPOSED), 64),
                product(true, ids(I32, 0, 2, 3), f32(0, 5), f32(3, 7, 5)),
                // No two rows share an expert for long; then a few do; then many, in runs that blocks cut.
                product(true, ids(I32, 1, 4, 16), f32(1, 263), Given.of(BF16, 16, 37, 263)),
                product(true, ids(I64, 9, 2, 7), Given.of(F16, 9, 19).placed(PADDED), f32(7, 67, 19)),
                product(
                        true,
                        ids(I32, 101, 3, 4),
                        f32(101, 5),
                        Given.of(F16, 4, 33, 5).placed(TRANSPOSED)),
                product(false, ids(I32, 1, 2, 8), f32(2, 19), f32(8, 5, 19)),
                product(false, ids(I32, 13, 2, 3), f32(26, 263), Given.of(BF16, 3, 64, 263)),
                combination(ids(I32, 1, 8, 64), f32(8, 37), f32(1, 8)),
                combination(
                        ids(I32, 13, 3, 4),
                        Given.of(F16, 39, 19).placed(PADDED),
                        f32(13, 3).placed(TRANSPOSED)));
    }

    private static Given ids(ElementType type, long tokens, long chosen, int experts) {
        return Given.of(type, tokens, chosen).holding((random, _) -> random.nextInt(experts));
    }

    /** Returns, for each grouped row, the place of its id among all the ids. */
    private static List<Integer> order(Doubles ids) {
        return IntStream.range(0, ids.values.length)
                .boxed()
                .sorted(Comparator.comparingDouble(pair -> ids.values[pair]))
                .toList();
    }

    private static OpCase grouping(Given ids, int experts) {
        return OpCase.of(
                "groupByExpert",
                (context, ops, in) ->
                        ops.convert(context.groupByExpert(in.get(0), experts).rows(), I32),
                in -> {
                    List<Integer> order = order(in.get(0));
                    return Doubles.of(
                            in.get(0).shape, i -> order.indexOf(i[0] * in.get(0).fromEnd(1) + i[1]));
                },
                ids);
    }

    private static OpCase product(boolean gathers, Given ids, Given rows, Given weights) {
        long terms = rows.shape().getLast();
        int experts = Math.toIntExact(weights.shape().getFirst());
        return OpCase.of(
                        gathers ? "expertLinear" : "groupedLinear",
                        (context, ops, in) -> gathers
                                ? ops.expertLinear(
                                        in.get(1),
                                        context.packExperts(in.get(2)),
                                        context.groupByExpert(in.get(0), experts))
                                : ops.groupedLinear(
                                        in.get(1),
                                        context.packExperts(in.get(2)),
                                        context.groupByExpert(in.get(0), experts)),
                        in -> {
                            Doubles chosen = in.get(0);
                            Doubles x = in.get(1);
                            Doubles w = in.get(2);
                            List<Integer> order = order(chosen);
                            return Doubles.of(new int[] {order.size(), w.fromEnd(2)}, i -> {
                                int pair = order.get(i[0]);
                                int row = gathers ? pair / chosen.fromEnd(1) : i[0];
                                return sum(x.fromEnd(1), k -> x.at(row, k) * w.at((int) chosen.values[pair], i[1], k));
                            });
                        },
                        ids,
                        rows,
                        weights)
                .summing(terms)
                .within(1e-6 + 1e-7 * (double) terms);
    }

    private static OpCase combination(Given ids, Given rows, Given weights) {
        return OpCase.of(
                        "combineExperts",
                        (context, ops, in) ->
                                ops.combineExperts(in.get(1), context.groupByExpert(in.get(0), 64), in.get(2)),
                        in -> {
                            List<Integer> order = order(in.get(0));
                            int chosen = in.get(0).fromEnd(1);
                            return Doubles.of(
                                    new int[] {in.get(0).fromEnd(2), in.get(1).fromEnd(1)},
                                    i -> sum(
                                            chosen,
                                            j -> in.get(2).at(i[0], j)
                                                    * in.get(1).at(order.indexOf(i[0] * chosen + j), i[1])));
                        },
                        ids,
                        rows,
                        weights)
                .summing(ids.shape().getLast());
    }
}
