package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.F32;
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
import dev.isomer.tensor.Attention;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;

/** Attention, on dense keys and through a paged cache. */
final class AttentionCases {
    private static final Attention PLAIN = Attention.plain();
    private static final Attention CAUSAL = PLAIN.withCausal(true);

    private AttentionCases() {}

    static List<OpCase> all() {
        List<OpCase> cases = new ArrayList<>();
        // Queries and keys. One KV head with few queries and 512 keys or more is divided by blocks of keys.
        long[][] lengths = {
            {0, 5}, {1, 0}, {5, 0}, {1, 1}, {3, 2}, {2, 67}, {1, 521}, {3, 769}, {7, 5}, {37, 67}, {5, 263}
        };
        for (long[] length : lengths) {
            cases.add(attention(CAUSAL, f32(1, 3, length[0], 7), f32(1, 1, length[1], 7), f32(1, 1, length[1], 17)));
        }
        for (long[] length : new long[][] {{1, 521}, {2, 17}, {9, 263}}) {
            long queries = length[0];
            long keys = length[1];
            Given kv = Given.of(F16, 1, 1, keys, 9);
            cases.add(attention(PLAIN, f32(1, 2, queries, 9), kv, kv, booleans(queries, keys)));
            Given wide = f32(1, 1, keys, 5).placed(PADDED);
            cases.add(attention(CAUSAL.withScale(-0.7f), f32(1, 1, queries, 5), wide, wide, biases(F32, keys)));
        }
        cases.addAll(List.of(
                attention(PLAIN, f32(2, 4, 71, 3), f32(2, 2, 19, 3), f32(2, 2, 19, 1)),
                attention(PLAIN, f32(2, 7, 1, 65), f32(2, 1, 19, 65), f32(2, 1, 19, 131)),
                attention(PLAIN, f32(2, 4, 5, 3), f32(2, 2, 19, 3), f32(2, 2, 19, 3), booleans(2, 1, 5, 1)),
                attention(
                        PLAIN,
                        f32(2, 4, 2, 3),
                        f32(2, 2, 19, 3),
                        f32(2, 2, 19, 3),
                        biases(BF16, 4, 2, 19).placed(TRANSPOSED)),
                attention(
                                PLAIN,
                                Given.of(BF16, 2, 2, 5, 9).placed(COLUMN_MAJOR),
                                Given.of(BF16, 2, 2, 19, 9).placed(TRANSPOSED),
                                f32(2, 2, 19, 9).placed(TRANSPOSED))
                        .into(PADDED),
                attention(
                                PLAIN,
                                f32(1, 2, 1, 17).placed(UNALIGNED),
                                f32(1, 2, 37, 17).placed(TRANSPOSED),
                                Given.of(BF16, 1, 2, 37, 9).placed(SPACED))
                        .into(UNALIGNED),
                attention(PLAIN, f32(1, 1, 2, 0), f32(1, 1, 19, 0), f32(1, 1, 19, 3)),
                attention(PLAIN, f32(1, 1, 5, 0), f32(1, 1, 19, 0), f32(1, 1, 19, 3)),
                attention(PLAIN, f32(1, 1, 2, 3), f32(1, 1, 19, 3), f32(1, 1, 19, 0)),
                attention(PLAIN, f32(1, 0, 2, 3), f32(1, 0, 19, 3), f32(1, 0, 19, 3)),
                attention(PLAIN, f32(1, 0, 2, 3), f32(1, 2, 19, 3), f32(1, 2, 19, 3)),
                attention(PLAIN, f32(0, 2, 2, 3), f32(0, 2, 19, 3), f32(0, 2, 19, 3))));
        for (int[] length : new int[][] {{1, 1}, {2, 65}, {1, 521}, {3, 513}, {37, 37}, {7, 259}}) {
            cases.add(paged(F16, length[0], length[1], 1, 0));
        }
        cases.add(ragged(f32(3, 2, 19, 9)));
        cases.addAll(List.of(paged(F32, 1, 64, 2, 0), paged(F32, 5, 67, 2, 0)));
        cases.addAll(List.of(paged(F16, 1, 300, 1, 70), paged(F16, 7, 330, 2, 130), paged(F32, 37, 37, 1, 5)));
        cases.addAll(List.of(withSinks(F32, 1, 521), withSinks(BF16, 5, 19)));
        return cases;
    }

    private static Given booleans(long... shape) {
        return Given.of(U8, shape).holding((random, _) -> random.nextInt(3));
    }

    private static Given biases(ElementType type, long... shape) {
        Given plain = Given.of(type, shape);
        return plain.holding((random, share) -> random.nextInt(3) == 0
                ? Float.floatToIntBits(Float.NEGATIVE_INFINITY)
                : plain.values().next(random, share));
    }

    /** The operands are the queries, the keys, the values and perhaps a mask. */
    private static OpCase attention(Attention options, Given... operands) {
        boolean masked = operands.length > 3;
        boolean additive = masked && operands[3].type().isFloat();
        return OpCase.of(
                        options.causal() ? "causal attention" : "attention",
                        (_, ops, in) -> ops.attention(
                                in.get(0), in.get(1), in.get(2), masked ? options.withMask(in.get(3)) : options),
                        in -> formula(in.get(0), in.get(1), in.get(2), options, pair -> {
                            double mask = masked ? in.get(3).at(pair) : 1;
                            return additive ? mask : mask == 0 ? Double.NEGATIVE_INFINITY : 0;
                        }),
                        operands)
                .summing(operands[1].shape().get(2) * operands[1].shape().get(3))
                .within(2e-6);
    }

    private static OpCase ragged(Given x) {
        return OpCase.of(
                        "ragged attention",
                        (context, ops, in) ->
                                ops.attention(in.get(0), in.get(1), in.get(2), PLAIN.withLengths(in.get(3))),
                        in -> formula(
                                in.get(0),
                                in.get(1),
                                in.get(2),
                                PLAIN,
                                pair -> pair[3] < in.get(3).at(pair[0]) ? 0 : Double.NEGATIVE_INFINITY),
                        x,
                        x,
                        x,
                        Given.of(ElementType.I32, 3).holding((random, _) -> random.nextInt(20)))
                .summing(19 * 9)
                .within(2e-6);
    }

    /** By the formula, a sink is one more key of zeros, with a value of zeros and its score as its bias. */
    private static OpCase withSinks(ElementType type, int queries, int keys) {
        Given kv = f32(2, 2, keys, 9);
        UnaryOperator<Doubles> longer = x -> Doubles.of(new int[] {2, 2, keys + 1, 9}, i -> i[2] < keys ? x.at(i) : 0);
        return OpCase.of(
                        "attention with sinks",
                        (_, ops, in) -> ops.attention(in.get(0), in.get(1), in.get(2), PLAIN.withSinks(in.get(3))),
                        in -> formula(
                                in.get(0),
                                longer.apply(in.get(1)),
                                longer.apply(in.get(2)),
                                PLAIN,
                                pair -> pair[3] < keys ? 0 : in.get(3).at(pair[1])),
                        f32(2, 6, queries, 9),
                        kv,
                        kv,
                        Given.of(type, 6).placed(SPACED))
                .summing(keys * 9L)
                .within(2e-6);
    }

    private static Doubles formula(Doubles q, Doubles k, Doubles v, Attention options, ToDoubleFunction<int[]> bias) {
        int dim = q.shape[3];
        int keys = k.shape[2];
        int group = q.shape[1] / Math.max(1, k.shape[1]);
        double scale = options.scale().map(Float::doubleValue).orElse(dim == 0 ? 0 : 1 / Math.sqrt(dim));
        Doubles weights = Doubles.of(replacing(q.shape, 1, keys), i -> {
            double score = sum(dim, d -> q.at(i[0], i[1], i[2], d) * k.at(i[0], i[1] / group, i[3], d));
            boolean future = options.causal() && keys - i[3] < q.shape[2] - i[2];
            return future ? 0 : Math.exp(score * scale + bias.applyAsDouble(i));
        });
        return Doubles.of(replacing(q.shape, 1, v.shape[3]), i -> {
            double total = sum(keys, key -> weights.at(i[0], i[1], i[2], key));
            return total == 0
                    ? 0
                    : sum(keys, key -> weights.at(i[0], i[1], i[2], key) * v.at(i[0], i[1] / group, key, i[3])) / total;
        });
    }

    /** Attends the last {@code queries} tokens of a sequence. Keys and values are given at the cache's precision. */
    private static OpCase paged(ElementType type, int queries, int keys, int kvHeads, int window) {
        Given kv = Given.of(type, keys, kvHeads, 18);
        return OpCase.of(
                        window == 0 ? "paged attention" : "paged attention in a window",
                        (context, ops, in) -> {
                            PagedSequence sequence = new PagedSequence(type, keys, kvHeads, 18);
                            sequence.write(context, keys - queries, in.get(1), in.get(2));
                            return sequence.attend(ops, in.get(0), in.get(1), in.get(2), window);
                        },
                        in -> {
                            Doubles y = formula(
                                    byHead(in.get(0)),
                                    byHead(in.get(1)),
                                    byHead(in.get(2)),
                                    CAUSAL,
                                    pair -> window > 0 && keys - queries + pair[2] - pair[3] >= window
                                            ? Double.NEGATIVE_INFINITY
                                            : 0);
                            return Doubles.of(in.get(0).shape, i -> y.at(0, i[1], i[0], i[2]));
                        },
                        f32(queries, 3L * kvHeads, 18),
                        kv,
                        kv)
                .summing(keys * 18L)
                .within(2e-6);
    }

    private static Doubles byHead(Doubles x) {
        return Doubles.of(new int[] {1, x.shape[1], x.shape[0], x.shape[2]}, i -> x.at(i[2], i[1], i[3]));
    }
}
