package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * A transposed convolution along a line that skips the gaps between the input's elements. An output's phase is its place within a
 * stride, and the outputs of one phase use every {@code stride}th tap. The terms that are left fall into the same blocks as in a
 * {@link DirectConvolution} over the gaps.
 *
 * @param before the zeros before the input, once it has its gaps
 */
record PolyphaseConvolution(FilterLayout filters, Layout x, int stride, int before) implements KernelSpec {
    /** Convolves {@code [batch, length, channels]} into {@code [batch, positions, outputs]}, with the positions rounded up to whole strides. */
    static View apply(Site site, FilterLayout filters, View w, View x, int stride, WindowAxis sweep) {
        View line = site.dense(x);
        Size steps = sweep.positions().ceilDiv(stride);
        Size outputs = Size.constant(filters.outputs());
        View y = site.temporary(TensorType.of(ElementType.F32, x.dim(0), steps.times(stride), outputs));
        View phases = y.reshape(new Size[] {x.dim(0), steps, Size.constant(stride), outputs});
        KernelSpec spec = new PolyphaseConvolution(filters, Layout.of(line, 1), stride, sweep.before());
        return site.intermediates().submit(KernelCall.of(spec, Map.of("x", line, "w", w, "y", phases), y));
    }

    @Override
    public String label() {
        return "sums";
    }

    @Override
    public Map<String, String> dimensions() {
        return Convolve.dimensions("n", "o", "p");
    }

    @Override
    public Algorithm algorithm() {
        return algorithm(false);
    }

    /** With a stage, a task pads the part of the line that it needs once. */
    @Override
    public List<Algorithm> forms() {
        return List.of(algorithm(true), algorithm());
    }

    private Algorithm algorithm(boolean staged) {
        int channels = (int) filters.channels();
        int size = (int) filters.taps();
        Axis n = Axis.dynamic("n");
        Axis p = Axis.dynamic("p");
        Axis phase = Axis.of("phase", stride);
        Axis o = Axis.of("o", filters.outputs());
        Axis c = Axis.of("c", channels);
        Axis used = Axis.of("tap", Math.ceilDiv(size, stride));

        Expr lead = phase.add(stride - 1 - before).div(stride);
        Expr firstTap = lead.mul(stride).add(before).sub(phase);
        Expr firstTerm = used.mul(stride).add(firstTap).mul(channels);
        // The last phase may start one element later than the first.
        int first = Math.floorDiv(stride - 1 - before, stride);
        Axis padded = Axis.of("padded", p.extent().add(used.extent()));
        Expr place = p.add(lead).add(used);
        Expr element = x.input("x", List.of(n, Axis.dynamic("length"), c))
                .atOr(Expr.of(0f), n, staged ? padded.add(first) : place, c);
        Expr pixel = staged ? Stage.of("band", List.of(n, padded, c), element).at(n, place.sub(first), c) : element;
        Expr weight = filters.weight(firstTerm.add(c), o);
        UnaryOperator<Expr> step = sum -> Expr.fma(pixel, weight, sum);
        Range taps = size % stride == 0
                ? Range.of(used)
                : Range.of(used, 0, Expr.of(size + stride - 1).sub(firstTap).div(stride));

        Expr zero = Expr.of(0f);
        Expr sum;
        if (keepsTapsApart(channels)) {
            SumBlocks blocks = SumBlocks.of(c, Reductions.BLOCK);
            Expr part = Range.of(c, blocks.from(), blocks.to()).fold(zero, step);
            sum = taps.fold(zero, held -> Range.of(blocks.axis()).fold(held, total -> total.add(part)));
        } else {
            SumBlocks blocks = SumBlocks.of(Axis.of("k", (long) size * channels), Reductions.BLOCK);
            Range within = Range.of(
                    c,
                    blocks.from().sub(firstTerm).max(0),
                    blocks.to().sub(firstTerm).max(0));
            Expr part = taps.fold(zero, held -> within.fold(held, step));
            sum = Range.of(blocks.axis()).fold(zero, total -> total.add(part));
        }
        return Algorithm.of("convolve", Stage.of("y", List.of(n, p, phase, o), sum));
    }

    /** Returns whether each tap that a phase uses has blocks of its own, which then need not be looked for. */
    private boolean keepsTapsApart(int channels) {
        return channels % Reductions.BLOCK == 0
                || (Reductions.BLOCK % channels == 0 && (long) channels * stride >= Reductions.BLOCK);
    }
}
