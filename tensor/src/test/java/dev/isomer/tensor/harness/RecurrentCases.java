package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.tensor.harness.Doubles.sum;
import static dev.isomer.tensor.harness.Given.f32;
import static dev.isomer.tensor.harness.Placement.PADDED;
import static dev.isomer.tensor.harness.Placement.SPACED;
import static dev.isomer.tensor.harness.Placement.TRANSPOSED;

import dev.isomer.tensor.Context;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.RecurrentState;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * The ops on a recurrent state. A case takes the same step twice, so that the second starts from the rows that the first has left, and
 * its formula runs through each sequence's tokens twice.
 */
final class RecurrentCases {
    private RecurrentCases() {}

    private interface Op {
        Tensor apply(Ops ops, List<Tensor> operands, RecurrentState state);
    }

    private interface Element {
        /** Returns an element of the result, given the tokens of its sequence up to its own. */
        double at(List<Doubles> operands, int[] history, int[] index);
    }

    /** Sequences of these lengths, of which none stands for no state. The rows to save may be named by their tokens. */
    private record Step(List<Integer> lengths, boolean namesSaves) {
        static Step of(Integer... lengths) {
            return new Step(List.of(lengths), false);
        }

        int[] offsets() {
            int[] offsets = IntStream.concat(IntStream.of(0), lengths.stream().mapToInt(n -> n))
                    .toArray();
            Arrays.parallelPrefix(offsets, Integer::sum);
            return offsets;
        }

        int tokens() {
            return lengths.isEmpty() ? 5 : offsets()[lengths.size()];
        }

        int[] history(int token) {
            int[] offsets = offsets();
            int first = Arrays.stream(offsets).filter(at -> at <= token).max().orElseThrow();
            int end = Arrays.stream(offsets).filter(at -> at > token).min().orElse(first);
            return IntStream.concat(IntStream.range(first, end), IntStream.rangeClosed(first, token))
                    .toArray();
        }

        Tensor run(Context context, Ops ops, List<Tensor> operands, int size, Op op) {
            if (lengths.isEmpty()) {
                return op.apply(ops, operands, RecurrentState.none());
            }
            int count = lengths.size();
            int[] offsets = offsets();
            float[] stale = new float[count * (size + 3)];
            Arrays.fill(stale, Float.NaN);
            Tensor pool = Tensor.wrap(stale, count, size + 3L).slice(1, 2, size + 2L);
            Tensor rows = list(count, s -> count - 1 - s);
            Tensor bounds = list(count + 1, s -> offsets[s]);
            RecurrentState first = RecurrentState.of(pool, list(count, _ -> RecurrentState.ZEROS), rows, bounds);
            var _ = op.apply(
                    context, operands, namesSaves ? first.withSavesAfter(list(count, s -> offsets[s + 1] - 1)) : first);
            RecurrentState second = RecurrentState.of(pool, rows, rows, bounds);
            return op.apply(ops, operands, namesSaves ? second.withSavesAfter(list(count, s -> offsets[s])) : second);
        }

        private static Tensor list(int count, IntUnaryOperator element) {
            return Tensor.wrap(IntStream.range(0, count).map(element).toArray(), count);
        }
    }

    static List<OpCase> all() {
        List<OpCase> cases = new ArrayList<>();
        Step ragged = new Step(List.of(2, 1, 6), true);
        for (Step step : List.of(Step.of(), Step.of(1, 1, 1), Step.of(7), ragged)) {
            int tokens = step.tokens();
            cases.add(convolution(step, f32(tokens, 37), f32(4, 37)));
            cases.add(deltaRule(step, f32(tokens, 2, 5), f32(tokens, 4, 64)));
            cases.add(scan(step, f32(tokens, 1, 18), f32(tokens, 3, 7)));
        }
        cases.add(convolution(
                        Step.of(1),
                        Given.of(BF16, 1, 9).placed(SPACED),
                        Given.of(F16, 2, 9).placed(TRANSPOSED))
                .into(PADDED));
        cases.add(convolution(Step.of(2), f32(2, 0), f32(3, 0)));
        cases.add(deltaRule(
                        ragged,
                        Given.of(F16, 9, 1, 259).placed(PADDED),
                        f32(9, 1, 3).placed(TRANSPOSED))
                .into(PADDED));
        cases.add(deltaRule(new Step(List.of(1), true), f32(1, 1, 9), f32(1, 2, 32)));
        cases.add(deltaRule(Step.of(2), f32(2, 1, 0), f32(2, 2, 3)));
        return cases;
    }

    private static OpCase of(String name, Step step, long size, int like, Op op, Element element, Given... operands) {
        return OpCase.of(
                        name + " in steps of " + step.lengths(),
                        (context, ops, in) -> step.run(context, ops, in, (int) size, op),
                        in -> Doubles.of(in.get(like).shape, i -> element.at(in, step.history(i[0]), i)),
                        operands)
                .summing(size + 1)
                .within(1e-5);
    }

    private static OpCase convolution(Step step, Given x, Given filters) {
        int taps = filters.shape().getFirst().intValue();
        return of(
                "causalConvolution",
                step,
                (taps - 1) * x.shape().getLast(),
                0,
                (ops, in, state) -> ops.causalConvolution(in.get(0), in.get(1), state),
                (in, history, i) -> sum(
                        Math.min(taps, history.length),
                        back -> in.get(0).at(history[history.length - 1 - back], i[1])
                                * in.get(1).at(taps - 1 - back, i[1])),
                x,
                filters);
    }

    private static OpCase deltaRule(Step step, Given keys, Given values) {
        Given gates = f32(step.tokens(), values.shape().get(1));
        return of(
                "gatedDeltaRule",
                step,
                size(keys, values),
                2,
                (ops, in, state) -> ops.gatedDeltaRule(in.get(0), in.get(1), in.get(2), in.get(3), in.get(4), state),
                (in, history, i) -> {
                    Doubles k = in.get(1);
                    int g = i[1] * k.shape[1] / in.get(2).shape[1];
                    double[] column = new double[k.shape[2]];
                    for (int t : history) {
                        Arrays.setAll(
                                column, d -> column[d] * Math.exp(in.get(3).at(t, i[1])));
                        double error = in.get(2).at(t, i[1], i[2]) - sum(column.length, d -> column[d] * k.at(t, g, d));
                        Arrays.setAll(
                                column,
                                d -> column[d] + k.at(t, g, d) * in.get(4).at(t, i[1]) * error);
                    }
                    return sum(column.length, d -> column[d] * in.get(0).at(i[0], g, d));
                },
                keys,
                keys.times((float) (1 / Math.sqrt(keys.shape().getLast() + 1.0))),
                values,
                gates.times(0.2f),
                gates.times(0.5f));
    }

    private static OpCase scan(Step step, Given b, Given x) {
        return of(
                "selectiveScan",
                step,
                size(b, x),
                0,
                (ops, in, state) -> ops.selectiveScan(in.get(0), in.get(1), in.get(2), in.get(3), in.get(4), state),
                (in, history, i) -> sum(in.get(3).shape[2], n -> {
                    int g = i[1] * in.get(3).shape[1] / in.get(0).shape[1];
                    double held = 0;
                    for (int t : history) {
                        double dt = in.get(1).at(t, i[1]);
                        held = held * Math.exp(dt * in.get(2).at(i[1]))
                                + dt * in.get(3).at(t, g, n) * in.get(0).at(t, i[1], i[2]);
                    }
                    return held * in.get(4).at(i[0], g, n);
                }),
                x,
                f32(step.tokens(), x.shape().get(1)).times(0.5f),
                f32(x.shape().get(1)).times(0.5f),
                b,
                b);
    }

    private static long size(Given keys, Given values) {
        return values.shape().get(1) * keys.shape().get(2) * values.shape().get(2);
    }
}
