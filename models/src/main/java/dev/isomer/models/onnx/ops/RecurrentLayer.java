package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.compiler.Source.ANY_STRIDE;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;

/**
 * The algorithm that takes an LSTM, a GRU or a plain RNN through all its steps. The directions and the sequences never read each other, so
 * workers can share them. Its outputs are an LSTM's last memory, the last state, and {@code y [steps, directions, batch, hidden]}.
 *
 * <p>It reads {@code x [steps, batch, directions, gates, hidden]}, the inputs' products, and the recurrent weights
 * {@code r [directions, gates, panels, hidden, PANEL]}. Where there are such operands, it also reads {@code bias} and {@code scales
 * [directions, gates, hidden]}, {@code peepholes}, {@code lengths}, {@code initial_h} and {@code initial_c}. With scales, the weights are integers,
 * and the state is quantized at each step.
 */
final class RecurrentLayer {
    /** The outputs whose weights lie interleaved. */
    static final int PANEL = 16;

    /** A kind of layer, with the default functions of one direction. */
    enum Cell {
        RNN(1, "Tanh"),
        GRU(3, "Sigmoid", "Tanh"),
        LSTM(4, "Sigmoid", "Tanh", "Tanh");

        final int gates;
        private final String activations;

        Cell(int gates, String... activations) {
            this.gates = gates;
            this.activations = String.join(" ", activations);
        }

        List<String> activations() {
            return List.of(activations.split(" "));
        }
    }

    /** A node's attributes. The {@code activations} are those of each direction in turn. */
    record Settings(
            Cell cell,
            boolean reversed,
            List<GateActivation> activations,
            float clip,
            boolean coupledForget,
            boolean linearBeforeReset) {}

    private final Settings settings;
    private final Map<String, Tensor> operands;
    private final Map<String, Input> inputs = new HashMap<>();
    private final Axis t = Axis.dynamic("t");
    private final Axis n = Axis.dynamic("n");
    private final Axis d;
    private final Axis gate;
    private final Axis j;
    private final Axis k;
    private final List<Axis> rows;
    private final Input x;
    private final Input r;
    private final Expr length;

    RecurrentLayer(Settings settings, Map<String, Tensor> operands) {
        this.settings = settings;
        this.operands = operands;
        Tensor weights = operand("r");
        d = Axis.of("d", weights.shape(0));
        gate = Axis.of("gate", weights.shape(1));
        j = Axis.of("j", weights.shape(3));
        k = Axis.of("k", weights.shape(3));
        rows = List.of(d, n, j);
        long hidden = weights.shape(3);
        x = Input.f32("x", t, n, d, gate, j).strided(ANY_STRIDE, ANY_STRIDE, weights.shape(1) * hidden, hidden, 1);
        r = Input.of(
                "r", weights.type(), List.of(d, gate, Axis.of("panel", weights.shape(2)), k, Axis.of("lane", PANEL)));
        length = operands.containsKey("lengths") ? Input.i32("lengths", n).at(n) : t.extent();
    }

    private Tensor operand(String name) {
        return Objects.requireNonNull(operands.get(name));
    }

    private Input input(String name, Axis... shape) {
        return inputs.computeIfAbsent(name, _ -> Input.of(name, operand(name).type(), List.of(shape)));
    }

    Algorithm algorithm() {
        State hidden = state("h");
        List<Stage> outputs = new ArrayList<>();
        Expr next = switch (settings.cell()) {
            case RNN ->
                gated(
                        0,
                        entering(0)
                                .add(products("sums", hidden.before().at(d, n, k), 0, 1)
                                        .apply(0)));
            case GRU -> gru(hidden.before());
            case LSTM -> {
                State memory = state("c");
                Expr emitted = lstm(hidden.before(), memory);
                outputs.add(last("y_c", memory));
                yield emitted;
            }
        };
        update(hidden, next);
        outputs.add(last("y_h", hidden));
        Expr y = hidden.after().at(d, n, j);
        if (settings.reversed() || operand("r").shape(0) > 1) {
            y = Stage.of("steps", List.of(t, d, n, j), y).clampedAt(time(), d, n, j);
        }
        outputs.add(Stage.of("y", List.of(t, d, n, j), whileRunning(y, Expr.of(0f))));
        return Algorithm.of("recurrence", outputs.toArray(Stage[]::new));
    }

    private State state(String name) {
        String initial = "initial_" + name;
        return State.of(
                name,
                t,
                rows,
                operands.containsKey(initial) ? input(initial, d, n, j).at(d, n, j) : Expr.of(0f));
    }

    private void update(State state, Expr next) {
        state.update(whileRunning(next, state.before().at(d, n, j)));
    }

    /** As in ONNX Runtime, a sequence of no steps leaves zeros. */
    private Stage last(String name, State state) {
        return Stage.of(name, rows, select(length.gt(0), state.last().at(d, n, j), 0));
    }

    private Expr whileRunning(Expr value, Expr afterwards) {
        return operands.containsKey("lengths") ? select(t.lt(length), value, afterwards) : value;
    }

    /** Returns the place in its sequence that a step reads. A second direction goes backwards. */
    private Expr time() {
        Expr backwards = length.sub(1).sub(t);
        return settings.reversed() ? backwards : operand("r").shape(0) > 1 ? select(d.eq(0), t, backwards) : t;
    }

    /** Returns the input's share of a gate. */
    private Expr entering(int number) {
        return x.clampedAt(time(), n, d, number, j);
    }

    /** Multiplies a vector along {@code k} by the weights of some neighbouring gates, in one stage. Returns each gate's sum, with its bias. */
    private IntFunction<Expr> products(String name, Expr term, int first, int count) {
        Axis part = Axis.of(name + "_gate", count);
        Expr weight = r.at(d, part.add(first), j.div(PANEL), k, j.mod(PANEL));
        Expr sum = operands.containsKey("scales") ? quantized(term, weight, part) : Reductions.dot(k, term, weight);
        Expr biased =
                operands.containsKey("bias") ? sum.add(input("bias", d, gate, j).at(d, part.add(first), j)) : sum;
        Stage sums = Stage.of(name, List.of(t, d, n, part, j), biased);
        return number -> sums.at(t, d, n, number - first, j);
    }

    /** The range is that of the whole batch. */
    private Expr quantized(Expr term, Expr weight, Axis part) {
        Expr live = whileRunning(term, Expr.of(0f));
        Expr least = Range.of(n).fold(0f, outer -> Range.of(k).fold(outer, held -> held.min(live)));
        Expr most = Range.of(n).fold(0f, outer -> Range.of(k).fold(outer, held -> held.max(live)));
        ByteRange range = ByteRange.between(
                Stage.of("least", List.of(t, d), least).at(t, d),
                Stage.of("most", List.of(t, d), most).at(t, d));
        Expr steps = Stage.of("codes", List.of(t, d, n, k), range.steps(term)).at(t, d, n, k);
        return Reductions.dot(k, steps, weight)
                .mul(range.scale().mul(input("scales", d, gate, j).at(d, part, j)));
    }

    /** Applies one of the direction's functions. */
    private Expr activated(int number, Expr value) {
        GateActivation forwards = settings.activations().get(number);
        GateActivation backwards = settings.activations()
                .get(settings.activations().size()
                        - settings.cell().activations().size()
                        + number);
        return forwards.equals(backwards)
                ? forwards.apply(value)
                : select(d.eq(0), forwards.apply(value), backwards.apply(value));
    }

    private Expr gated(int function, Expr sum) {
        float clip = settings.clip();
        return activated(
                function, clip == Float.POSITIVE_INFINITY ? sum : sum.max(-clip).min(clip));
    }

    /** Its gates are the update, the reset and the candidate. */
    private Expr gru(Source before) {
        boolean early = settings.linearBeforeReset();
        IntFunction<Expr> sums = products("sums", before.at(d, n, k), 0, early ? 3 : 2);
        Expr update = gated(0, entering(0).add(sums.apply(0)));
        Expr reset = gated(0, entering(1).add(sums.apply(1)));
        Expr held = before.at(d, n, j);
        Expr recalled = early
                ? reset.mul(sums.apply(2))
                : products(
                                "recalled",
                                Stage.of("reset", List.of(t, d, n, j), reset.mul(held))
                                        .at(t, d, n, k),
                                2,
                                1)
                        .apply(2);
        Expr candidate = gated(1, entering(2).add(recalled));
        return Expr.fma(update, held, Expr.of(1f).sub(update).mul(candidate));
    }

    /** Its gates are the input, the output, the forget gate and the candidate. */
    private Expr lstm(Source before, State memory) {
        IntFunction<Expr> sums = products("sums", before.at(d, n, k), 0, 4);
        IntFunction<Expr> sum = number -> entering(number).add(sums.apply(number));
        Expr held = memory.before().at(d, n, j);
        Expr input = gated(0, peeping(0, sum.apply(0), held));
        Expr forget = settings.coupledForget() ? Expr.of(1f).sub(input) : gated(0, peeping(2, sum.apply(2), held));
        update(memory, Expr.fma(forget, held, input.mul(gated(1, sum.apply(3)))));
        Expr kept = memory.after().at(d, n, j);
        return gated(0, peeping(1, sum.apply(1), kept)).mul(activated(2, kept));
    }

    private Expr peeping(int number, Expr sum, Expr memory) {
        return operands.containsKey("peepholes")
                ? Expr.fma(input("peepholes", d, Axis.of("peephole", 3), j).at(d, number, j), memory, sum)
                : sum;
    }
}
