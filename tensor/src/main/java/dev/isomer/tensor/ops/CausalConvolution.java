package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * A depthwise convolution along each sequence of a step. Its inputs are the tokens and the filters, and then the state's tensors. A row
 * of the state is the sequence's tail: its last {@code taps − 1} tokens, the oldest first.
 *
 * @param kept whether the state has tensors
 */
record CausalConvolution(boolean kept) implements TensorOp.Single {
    private static final int STATE = 2;

    /** Each tap is written out. */
    private static final int MOST_TAPS = 64;

    @Override
    public String name() {
        return "causalConvolution";
    }

    @Override
    public List<Integer> writes() {
        return kept ? List.of(STATE) : List.of();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.get(0);
        TensorType filters = inputs.get(1);
        ShapeRules.requireFloats(name(), x, filters);
        if (x.rank() != 2 || filters.rank() != 2 || !x.dim(1).isEqualTo(filters.dim(1))) {
            throw invalid(name() + " takes x [tokens, channels] and filters [taps, channels], but got " + x + " and "
                    + filters);
        }
        long taps = filters.dim(0).value();
        if (taps < 2 || taps > MOST_TAPS) {
            throw invalid(name() + " takes 2 to " + MOST_TAPS + " taps, but the filters are " + filters);
        }
        RecurrentStep.require(
                name(),
                inputs.subList(STATE, inputs.size()),
                (taps - 1) * x.dim(1).value());
        return x.as(ElementType.F32);
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        int held = (int) inputs.get(1).shape(0) - 1;
        long channels = x.shape(1);
        RecurrentStep step = RecurrentStep.open(
                site, inputs.subList(STATE, inputs.size()), x.dim(0), held * channels, /* inPlace= */ false);
        step.save(site, new Tail(Layout.of(x, 1), held, channels), Map.of("x", x));

        KernelBuilder kernel = new KernelBuilder(site, name());
        Axis t = kernel.axis(x.dim(0));
        Axis c = kernel.fixed("c", channels);
        Input tokens = kernel.input(x, List.of(t, c));
        Input filters = kernel.input(inputs.get(1), List.of(kernel.fixed("tap", held + 1), c));
        Input tails = kernel.input(
                step.start(held, channels), List.of(kernel.axis(step.start().dim(0)), kernel.fixed("age", held), c));
        Expr owner = kernel.element(step.owners(), List.of(t));
        Expr place = kernel.element(step.places(), List.of(t));
        Expr sum = Expr.of(0f);
        for (int tap = 0; tap < held; tap++) {
            Expr earlier = Expr.select(
                    place.lt(held - tap),
                    tails.at(owner, place.add(tap), c),
                    tokens.at(t.sub(held - tap).max(0), c));
            sum = Expr.fma(earlier, filters.at(tap, c), sum);
        }
        return kernel.result(List.of(t, c), Expr.fma(tokens.at(t, c), filters.at(held, c), sum));
    }

    private record Tail(Layout x, int held, long channels) implements RecurrentStep.Row {
        @Override
        public List<Axis> axes() {
            return List.of(Axis.of("age", held), Axis.of("c", channels));
        }

        @Override
        public Expr element(List<Axis> axes, Function<List<Expr>, Expr> start, Axis tokens, Expr first, Expr end) {
            Axis c = axes.getLast();
            Expr token = end.sub(held).add(axes.getFirst());
            return Expr.select(
                    token.lt(first),
                    start.apply(List.of(token.sub(first).add(held), c)),
                    x.input("x", List.of(tokens, c)).at(token, c));
        }
    }
}
