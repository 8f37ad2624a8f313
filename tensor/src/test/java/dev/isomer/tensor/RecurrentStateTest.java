package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.tensor.RecurrentState.ZEROS;
import static dev.isomer.tensor.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.runtime.Schedule;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RecurrentStateTest {
    private static final int WIDTH = 128;
    private static final int LENGTH = 40;

    @AutoClose
    private static final Schedule.Dedicated WORKERS = Schedule.dedicated(3);

    @AutoClose
    private static final Context CONTEXT = Context.builder().schedule(WORKERS).build();

    /** Each op as a function of {@code [tokens, WIDTH]}, with a result of that shape. */
    enum Layer {
        CONVOLUTION(3 * WIDTH),
        DELTA_RULE(8 * WIDTH),
        SCAN(8 * WIDTH);

        final int size;

        Layer(int size) {
            this.size = size;
        }

        Tensor apply(Ops ops, Tensor x, RecurrentState state) {
            Tensor values = x.reshape(-1, 2, WIDTH / 2);
            Tensor queries = ops.tanh(x.slice(1, 0, 8)).reshape(-1, 1, 8);
            Tensor keys = ops.map(
                            "keys",
                            List.of(x.slice(1, 8, 16)),
                            in -> in.getFirst().mul(0.25f))
                    .reshape(-1, 1, 8);
            Tensor rate = ops.sigmoid(x.slice(1, 16, 18));
            Tensor y = switch (this) {
                case CONVOLUTION -> ops.causalConvolution(x, Samples.random(1, 4, WIDTH), state);
                case DELTA_RULE -> ops.gatedDeltaRule(queries, keys, values, ops.negative(rate), rate, state);
                case SCAN ->
                    ops.selectiveScan(values, rate, Tensor.copyOf(new float[] {-0.1f, -1}, 2), keys, queries, state);
            };
            return y.reshape(-1, WIDTH);
        }
    }

    private static Tensor ints(int... values) {
        return Tensor.wrap(values, values.length);
    }

    private static Tensor ints(List<Integer> values) {
        return ints(values.stream().mapToInt(n -> n).toArray());
    }

    private static Tensor pool(int rows, int size) {
        return Tensor.wrap(Arena.ofAuto().allocate(4L * rows * size, 64), F32, rows, size);
    }

    private static Program compiled(Layer layer) {
        Dim sequences = Dim.upTo("sequences", 3);
        return CONTEXT.compile(Graph.builder("step")
                .state("rows", F32, Dim.of(6), Dim.of(layer.size + 5L))
                .input("x", F32, Dim.upTo("tokens", 64), Dim.of(WIDTH))
                .input("from", I32, sequences)
                .input("to", I32, sequences)
                .input("offsets", I32, Dim.upTo("bounds", 4))
                .define(g -> {
                    Tensor rows = g.input("rows").slice(1, 5, layer.size + 5L);
                    RecurrentState state = RecurrentState.of(rows, g.input("from"), g.input("to"), g.input("offsets"));
                    g.output("y", layer.apply(g, g.input("x"), state));
                }));
    }

    @ParameterizedTest
    @EnumSource
    void aTokenHasTheSameBitsHoweverItsSequenceIsCutAndWhoeverSharesItsStep(Layer layer) {
        List<Tensor> texts = List.of(
                Samples.random(2, LENGTH, WIDTH), Samples.random(3, LENGTH, WIDTH), Samples.random(4, LENGTH, WIDTH));
        List<Tensor> whole = texts.stream()
                .map(text -> layer.apply(CONTEXT, text, RecurrentState.none()))
                .toList();
        SplittableRandom random = new SplittableRandom(layer.size);
        Tensor rows = pool(6, layer.size + 5);
        int[] done = new int[3];
        int[] held = {ZEROS, ZEROS, ZEROS};
        try (Program program = compiled(layer)) {
            while (Arrays.stream(done).min().orElseThrow() < LENGTH) {
                List<Tensor> parts = new ArrayList<>();
                List<Tensor> expected = new ArrayList<>();
                List<Integer> from = new ArrayList<>();
                List<Integer> to = new ArrayList<>();
                List<Integer> offsets = new ArrayList<>(List.of(0));
                int most = random.nextBoolean() ? 1 : 7;
                for (int s = 0; s < 3; s++) {
                    int end = Math.min(LENGTH, done[s] + (random.nextInt(3) == 0 ? 0 : 1 + random.nextInt(most)));
                    if (end > done[s]) {
                        parts.add(texts.get(s).slice(0, done[s], end));
                        expected.add(whole.get(s).slice(0, done[s], end));
                        offsets.add(offsets.getLast() + end - done[s]);
                        from.add(held[s]);
                        held[s] = 2 * s + random.nextInt(2);
                        to.add(held[s]);
                        done[s] = end;
                    }
                }
                if (!parts.isEmpty()) {
                    Tensor y = program.run(Map.of(
                                    "rows",
                                    rows,
                                    "x",
                                    CONTEXT.concat(parts, 0),
                                    "from",
                                    ints(from),
                                    "to",
                                    ints(to),
                                    "offsets",
                                    ints(offsets)))
                            .get("y");
                    assertThat(y.digest())
                            .as("offsets %s", offsets)
                            .isEqualTo(CONTEXT.concat(expected, 0).digest());
                }
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void sequencesGoOnFromTheRowsSavedAfterAnyTokenAndMayOverwriteEachOthers(Layer layer) {
        Tensor text = Samples.random(5, 9, WIDTH);
        Tensor whole = layer.apply(CONTEXT, text, RecurrentState.none());
        Tensor rows = pool(3, layer.size);
        RecurrentState saving =
                RecurrentState.of(rows, ints(ZEROS), ints(2, 0), ints(0, 9)).withSavesAfter(ints(1, 6));
        assertThat(layer.apply(CONTEXT, text, saving).digest()).isEqualTo(whole.digest());

        List<Tensor> again = List.of(text.slice(0, 7, 9), text.slice(0, 2, 9), text.slice(0, 2, 3));
        RecurrentState crossed = RecurrentState.of(rows, ints(0, 2, 2), ints(2, 1, 0), ints(0, 2, 9, 10));
        assertThat(layer.apply(CONTEXT, CONTEXT.concat(again, 0), crossed).digest())
                .isEqualTo(CONTEXT.concat(List.of(whole.slice(0, 7, 9), whole.slice(0, 2, 9), whole.slice(0, 2, 3)), 0)
                        .digest());
        assertThat(layer.apply(CONTEXT, text.slice(0, 3, 9), RecurrentState.of(rows, ints(0), ints(0), ints(0, 6)))
                        .digest())
                .isEqualTo(whole.slice(0, 3, 9).digest());
    }

    @ParameterizedTest
    @EnumSource
    void aStepThatDoesNotFitItsStateIsRefusedAndWritesNoRow(Layer layer) {
        Tensor x = Samples.random(6, 4, WIDTH);
        Tensor rows = pool(2, layer.size);
        Tensor both = ints(0, 1);
        Tensor halves = ints(0, 2, 4);
        Map<String, RecurrentState> mistakes = Map.of(
                "cannot start from the row 2",
                RecurrentState.of(rows, ints(0, 2), both, halves),
                "cannot start from the row -2",
                RecurrentState.of(rows, ints(-2, 0), both, halves),
                "offset 0 is 1",
                RecurrentState.of(rows, both, both, ints(1, 2, 4)),
                "offset 1 is 0",
                RecurrentState.of(rows, both, both, ints(0, 0, 4)),
                "4 tokens, but offset 2 is 3",
                RecurrentState.of(rows, both, both, ints(0, 2, 3)),
                "offsets [sequences + 1]",
                RecurrentState.of(rows, both, both, both),
                "rows [rows, " + layer.size + "]",
                RecurrentState.of(pool(2, 7), both, both, halves),
                "cannot save after the token 4",
                RecurrentState.of(rows, both, both, halves).withSavesAfter(ints(0, 4)),
                "twice",
                RecurrentState.of(rows, both, ints(1, 1), halves),
                "to holds 2",
                RecurrentState.of(rows, both, ints(0, 2), halves));
        mistakes.forEach((words, state) -> assertRefused(INVALID_INPUT, () -> layer.apply(CONTEXT, x, state), words));
        assertThat(rows.toFloatArray()).containsOnly(0f);
    }

    @Test
    void operandsThatDoNotFitAreRefusedWithTheShapesThatWould() {
        Tensor two = Samples.random(7, 4, 2, 8);
        Tensor three = Samples.random(8, 4, 3, 8);
        Tensor gates = Samples.random(9, 4, 3);
        RecurrentState none = RecurrentState.none();
        assertRefused(
                INVALID_INPUT,
                () -> CONTEXT.gatedDeltaRule(two, two, three, gates, gates, none),
                "keyHeads divides heads");
        assertRefused(INVALID_INPUT, () -> CONTEXT.selectiveScan(three, gates, gates, three, three, none), "a [heads]");
        assertRefused(INVALID_INPUT, () -> CONTEXT.causalConvolution(gates, two, none), "filters [taps, channels]");
        assertRefused(
                INVALID_INPUT, () -> CONTEXT.causalConvolution(gates, gates.slice(0, 0, 1), none), "2 to 64 taps");
    }
}
