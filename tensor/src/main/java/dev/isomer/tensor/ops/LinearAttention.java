package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * The gated delta rule and Mamba-2's scan. In both, a token decays its head's matrix and adds the outer product of its key and a vector
 * {@code delta}. Mamba-2's {@code c}, {@code b} and {@code x} are the queries, the keys and the values. Its inputs are those three, the
 * decay's logarithm (Mamba-2's {@code a}), the rate ({@code beta} or {@code dt}), and then the state's tensors.
 *
 * <p>A token reads the matrix only as it finds it, so one sweep serves its key and its query, and the result is
 * {@code decay × Sᵀq + (q · k) delta}. The rows to be saved are then made from the deltas, with each element in a register.
 *
 * <p>The columns of a matrix never read each other. They lie in panels {@code [keyDim, PANEL]}, of which one fits the first-level cache
 * while the tokens run through it.
 *
 * @param kept whether the state has tensors
 */
record LinearAttention(boolean deltaRule, boolean kept) implements TensorOp.Single {
    private static final int STATE = 5;
    private static final int PANEL = 32;

    /** A smaller decay counts as 0, which keeps slow subnormals out of the matrix. */
    private static final float LEAST_LOG_DECAY = -64;

    private static final int QUERY = 0;
    private static final int KEY = 1;

    @Override
    public String name() {
        return deltaRule ? "gatedDeltaRule" : "selectiveScan";
    }

    @Override
    public List<Integer> writes() {
        return kept ? List.of(STATE) : List.of();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        ShapeRules.requireFloats(name(), inputs.subList(0, STATE).toArray(TensorType[]::new));
        TensorType k = inputs.get(1);
        TensorType v = inputs.get(2);
        boolean fit = k.rank() == 3
                && v.rank() == 3
                && Shapes.equal(inputs.get(0).shape(), k.shape())
                && k.dim(0).isEqualTo(v.dim(0))
                && k.dim(1).value() > 0
                && v.dim(1).value() % k.dim(1).value() == 0
                && Shapes.equal(inputs.get(3).shape(), Arrays.copyOfRange(v.shape(), deltaRule ? 0 : 1, 2))
                && Shapes.equal(inputs.get(4).shape(), Arrays.copyOf(v.shape(), 2));
        if (!fit) {
            throw invalid(
                    deltaRule
                            ? "gatedDeltaRule takes queries and keys [tokens, keyHeads, keyDim], values [tokens, heads, dim], and logDecay"
                                    + " and beta [tokens, heads], where keyHeads divides heads, but got "
                                    + inputs.subList(0, STATE)
                            : "selectiveScan takes x [tokens, heads, dim], dt [tokens, heads], a [heads], and b and c [tokens, groups,"
                                    + " stateSize], where groups divides heads, but got "
                                    + List.of(v, inputs.get(4), inputs.get(3), k, inputs.get(0)));
        }
        RecurrentStep.require(
                name(), inputs.subList(STATE, inputs.size()), Matrices.of(k, v).size());
        return v.as(ElementType.F32);
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        Matrices matrices = Matrices.of(inputs.get(1).signature(), result);
        Size tokens = result.dim(0);
        List<View> state = inputs.subList(STATE, inputs.size());
        RecurrentStep step = RecurrentStep.open(site, state, tokens, matrices.size(), RecurrentStep.isSolitary(state));
        Size sequences = step.start().dim(0);
        Sharing sharing = kept && tokens.isEqualTo(sequences)
                ? Sharing.ONE_TOKEN_EACH
                : sequences.isAtMost(Size.ONE) ? Sharing.ONE_SEQUENCE : Sharing.RAGGED;
        Size heads = result.dim(1);
        Size[] panels = {tokens, heads, Size.constant(matrices.panels()), Size.constant(matrices.width())};
        Map<String, View> terms = Map.of(
                "probes",
                site.temporary(TensorType.of(
                        ElementType.F32,
                        Size.constant(matrices.keyHeads()),
                        tokens,
                        Size.constant(2),
                        Size.constant(matrices.keyDim()))),
                "decay",
                site.temporary(TensorType.of(ElementType.F32, heads, tokens)),
                "delta",
                site.temporary(TensorType.of(ElementType.F32, heads, panels[2], tokens, panels[3])));
        View y = site.result(result, false);
        Map<String, View> operands = new HashMap<>(terms);
        operands.put("y", y.reshape(panels));
        Replay replay = new Replay(matrices, sharing == Sharing.ONE_TOKEN_EACH);
        RecurrentStep.Origin origin = step.origin(site, replay, operands);
        if (sharing == Sharing.RAGGED) {
            operands.putAll(Map.of("owners", step.owners(), "places", step.places()));
        }
        List<Layout> layouts = new ArrayList<>();
        for (View input : inputs.subList(0, STATE)) {
            operands.put("x" + layouts.size(), input);
            layouts.add(Layout.of(input, input.rank() - 1));
        }
        View done = site.submit(KernelCall.of(new Steps(deltaRule, sharing, origin, matrices, layouts), operands, y));
        step.save(site, replay, terms);
        return done;
    }

    /** What the sizes alone tell of a step's sequences. It changes only where a token finds its matrix. */
    private enum Sharing {
        ONE_TOKEN_EACH,
        ONE_SEQUENCE,
        RAGGED
    }

    /** A row of the state: {@code [head, panel, keyDim, width]}. */
    private record Matrices(long keyHeads, long keyDim, long heads, long panels, long width) {
        static Matrices of(TensorType keys, TensorType values) {
            long dim = values.dim(2).value();
            boolean cut = dim % PANEL == 0;
            return new Matrices(
                    keys.dim(1).value(),
                    keys.dim(2).value(),
                    values.dim(1).value(),
                    cut ? dim / PANEL : 1,
                    cut ? PANEL : dim);
        }

        long size() {
            return heads * panels * keyDim * width;
        }

        Expr keyHead(Axis head) {
            return head.div((int) Math.max(1, heads / keyHeads));
        }

        List<Axis> axes() {
            return List.of(Axis.of("h", heads), Axis.of("p", panels), Axis.of("i", keyDim), Axis.of("j", width));
        }
    }

    /** Makes a row from the terms of its sequence's tokens. With {@code oneToken} for each it needs no fold, and streams. */
    private record Replay(Matrices matrices, boolean oneToken) implements RecurrentStep.Row {
        @Override
        public List<Axis> axes() {
            return matrices.axes();
        }

        @Override
        public Expr element(List<Axis> axes, Function<List<Expr>, Expr> start, Axis t, Expr first, Expr end) {
            Axis h = axes.get(0);
            Axis p = axes.get(1);
            Axis i = axes.get(2);
            Axis j = axes.get(3);
            Expr token = oneToken ? first : t;
            Input probes = Input.f32("probes", Axis.of("g", matrices.keyHeads()), t, Axis.of("part", 2), i);
            Expr key = probes.at(matrices.keyHead(h), token, KEY, i);
            Expr delta = Input.f32("delta", h, p, t, j).at(h, p, token, j);
            Expr decay = Input.f32("decay", h, t).at(h, token);
            Expr found = start.apply(List.copyOf(axes));
            return oneToken
                    ? updated(found, decay, key, delta)
                    : Range.of(t, first, end).fold(found, held -> updated(held, decay, key, delta));
        }
    }

    private static Expr updated(Expr held, Expr decay, Expr key, Expr delta) {
        return Expr.fma(key, delta, held.mul(decay));
    }

    private record Steps(
            boolean deltaRule, Sharing sharing, RecurrentStep.Origin origin, Matrices matrices, List<Layout> layouts)
            implements KernelSpec {
        @Override
        public String label() {
            return "recurrence";
        }

        @Override
        public List<String> outputs() {
            return List.of("probes", "decay", "delta", "y");
        }

        private Input input(int number, Axis... shape) {
            return layouts.get(number).input("x" + number, List.of(shape));
        }

        @Override
        public Algorithm algorithm() {
            List<Axis> axes = matrices.axes();
            Axis t = Axis.dynamic("t");
            Axis h = axes.get(0);
            Axis p = axes.get(1);
            Axis i = axes.get(2);
            Axis j = axes.get(3);
            Axis g = Axis.of("g", matrices.keyHeads());
            Axis part = Axis.of("part", 2);
            Expr q = input(0, t, g, i).at(t, g, i);
            Expr k = input(1, t, g, i).at(t, g, i);
            Expr v = input(2, t, h, Axis.of("d", matrices.panels() * matrices.width()))
                    .at(t, h, p.mul(j.extent()).add(j));
            Expr rate = input(4, t, h).at(t, h);
            Expr log =
                    deltaRule ? input(3, t, h).at(t, h) : rate.mul(input(3, h).at(h));

            Stage probes = Stage.of("probes", List.of(g, t, part, i), select(part.eq(QUERY), q, k));
            Stage decay =
                    Stage.of("decay", List.of(h, t), select(log.lt(LEAST_LOG_DECAY), Expr.of(0f), Functions.exp(log)));
            Stage overlap = Stage.of(
                    "overlap",
                    List.of(t, g),
                    new RowReductions(List.of(t, g), i, i.extent()).sum("overlap", sum -> Expr.fma(q, k, sum)));

            BiFunction<Expr, List<? extends Expr>, Expr> start = origin.reader(axes);
            State matrix = State.of("matrix", t, axes, start.apply(Expr.of(0), axes));
            Expr found = sharing == Sharing.ONE_TOKEN_EACH
                    ? start.apply(t, axes)
                    : matrix.before().at(h, p, i, j);
            Expr head = matrices.keyHead(h);
            Axis probe = Axis.of("probe", deltaRule ? 2 : 1);
            Stage recalled = Stage.of(
                    "recalled", List.of(h, p, t, probe, j), Reductions.dot(i, probes.at(head, t, probe, i), found));
            Expr error = deltaRule ? v.sub(recalled.at(h, p, t, KEY, j).mul(decay.at(h, t))) : v;
            Stage delta = Stage.of("delta", List.of(h, p, t, j), error.mul(rate));
            Expr next = updated(found, decay.at(h, t), probes.at(head, t, KEY, i), delta.at(h, p, t, j));
            if (sharing == Sharing.RAGGED) {
                Expr owner = Input.i32("owners", t).clampedAt(t.add(1));
                next = select(Input.i32("places", t).clampedAt(t.add(1)).eq(0), start.apply(owner, axes), next);
            }
            matrix.update(next);
            Expr y = updated(recalled.at(h, p, t, QUERY, j), decay.at(h, t), overlap.at(t, head), delta.at(h, p, t, j));
            return Algorithm.of(label(), probes, decay, delta, Stage.of("y", List.of(t, h, p, j), y));
        }
    }
}
