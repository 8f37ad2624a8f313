package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.ops.Fourier.Complex;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Fourier transforms, their windows, and mel filters. All are worked out in f64. */
final class Spectra extends OnnxNode {
    private static final int LONGEST = 1 << 24;

    private final Fourier fourier = new Fourier(ops);

    Spectra(OnnxNode node) {
        super(node);
    }

    static void define(Section<Spectra> table) {
        table.add("DFT", 17, Spectra::dft)
                .takes(ANY_FLOAT, SIZES.optional(), SIZES.optional())
                .reads("axis", "inverse", "onesided");
        table.add("STFT", 17, Spectra::stft)
                .takes(ANY_FLOAT, SIZES, LIKE_FIRST.optional(), SIZES.optional())
                .reads("onesided");
        window(table, "HannWindow", node -> node.cosineSum(0.5, 0.5, 0));
        window(table, "BlackmanWindow", node -> node.cosineSum(0.42, 0.5, 0.08));
        window(table, "HammingWindow", Spectra::hamming).reads("alpha", "beta");
        table.add("MelWeightMatrix", 17, Spectra::melWeights)
                .takes(SIZES, SIZES, INDEX, ANY_FLOAT, ANY_FLOAT)
                .reads("output_datatype")
                .gives(Spectra::outputType);
    }

    private static Operator<Spectra> window(Section<Spectra> table, String name, Function<Spectra, Tensor> op) {
        return table.add(name, 17, op)
                .takes(SIZES)
                .reads("output_datatype", "periodic")
                .gives(Spectra::outputType);
    }

    private DataType outputType() {
        DataType type = has("output_datatype") ? type("output_datatype") : DataType.FLOAT32;
        require(ANY_NUMBER.admits().test(type, type), "it cannot give " + type);
        return type;
    }

    /** Returns an input of one integer. */
    private Dim number(int input) {
        List<Dim> numbers = value(input).dims();
        require(numbers.size() == 1, "its input " + input + " must have one element");
        return numbers.getFirst();
    }

    private static long length(Dim length) {
        require(ONE.isAtMost(length), "its transform must have a length of at least 1, not " + length);
        if (length.value() > LONGEST) {
            throw unsupported("its transform has over " + LONGEST + " points");
        }
        return length.value();
    }

    /** Returns {@code [..., length, 1 or 2]} as rows. */
    private Complex rows(Tensor x) {
        require(
                x.shape(-1) == 1 || x.shape(-1) == 2,
                "the last dimension of its signal must be 1 or 2, not " + x.dim(-1));
        IntFunction<Tensor> part = i -> matrix(convert(x.slice(-1, i, i + 1L), ElementType.F64), x.rank() - 2);
        Tensor real = part.apply(0);
        return new Complex(
                real,
                x.shape(-1) == 2 ? part.apply(1) : Tensor.zeros(ElementType.F64).broadcastTo(real.dims()));
    }

    /** Returns parts {@code [rows, length]} as {@code [..., length, parts]}, with the leading dimensions of {@code x}. */
    private Tensor joined(Tensor x, Tensor... parts) {
        List<Dim> shape = new ArrayList<>(x.dims().subList(0, x.rank() - 2));
        shape.addAll(List.of(parts[0].dim(1), ONE));
        ElementType type = type(0) == DataType.FLOAT64 ? ElementType.F64 : ElementType.F32;
        return ops.concat(
                List.of(parts).stream()
                        .map(part -> reshape(convert(part, type), shape))
                        .toList(),
                -1);
    }

    private Tensor forwards(Tensor x, long length, boolean onesided) {
        Complex whole = fourier.transform(fourier.fitted(rows(x), length));
        Complex y = onesided ? fourier.fitted(whole, length / 2 + 1) : whole;
        return joined(x, y.real(), y.imaginary());
    }

    /** Each frequency of half a spectrum also stands for its mirror image, unless it is its own. */
    private Tensor realSignal(Tensor x, long length) {
        Tensor counts = map(
                ops.arange(Dim.of(length / 2 + 1)),
                k -> select(k.eq(0).or(k.mul(2).eq(length)), 1.0, 2.0));
        Complex half = fourier.fitted(rows(x), length / 2 + 1).each(part -> ops.multiply(part, counts));
        return joined(x, fourier.inverse(fourier.fitted(half, length)).real());
    }

    private Tensor dft() {
        int rank = input(0).rank();
        int axis = dimension(
                has(2) ? Math.clamp(number(2).value(), -rank - 1, rank) : integer("axis", opset < 20 ? 1 : -2), rank);
        require(axis < rank - 1, "it cannot transform the last dimension, which holds the parts of a complex number");
        Tensor x = input(0).transpose(axis, -2);
        boolean inverse = flag("inverse", false);
        boolean onesided = flag("onesided", false);
        long length = length(
                has(1) ? number(1) : inverse && onesided ? x.dim(-2).plus(-1).times(2) : x.dim(-2));
        if (inverse && !onesided) {
            Complex y = fourier.inverse(fourier.fitted(rows(x), length));
            return joined(x, y.real(), y.imaginary()).transpose(axis, -2);
        }
        return (inverse ? realSignal(x, length) : forwards(x, length, onesided)).transpose(axis, -2);
    }

    /** PyTorch leaves out the last dimension of a real signal. */
    private Tensor stft() {
        Tensor x = input(0).rank() == 2 ? input(0).unsqueeze(2) : input(0);
        require(x.rank() == 3, "it takes a signal [batch, length, 1 or 2], not " + x);
        require(!has(2) || input(2).rank() == 1, "its window must be a vector");
        long length = length(has(3) ? number(3) : has(2) ? input(2).dim(0) : x.dim(1));
        long step = number(1).value();
        require(step > 0, "its frame_step must be positive");
        require(!has(2) || input(2).shape(0) == length, "its window must be as long as a frame");
        require(Dim.of(length).isAtMost(x.dim(1)), "a frame of " + length + " is longer than the signal " + x);
        Tensor window = has(2) ? input(2) : literal(1).broadcastTo(length);
        return forwards(frames(x, window, (int) Math.min(step, Integer.MAX_VALUE)), length, flag("onesided", true));
    }

    /**
     * Returns {@code [batch, frames, length, parts]} under the window. The products are exact: rounded ones would often cancel to a bin
     * of 0, whose phase exporters take as the arctangent of 0 / 0.
     */
    private Tensor frames(Tensor x, Tensor window, int hop) {
        Axis batch = Axis.dynamic("batch");
        Axis time = Axis.dynamic("time");
        Axis part = Axis.of("part", x.shape(2));
        Axis i = Axis.of("i", window.shape(0));
        Axis frame = Axis.of("frame", time.extent().sub(i.extent()).div(hop).add(1));
        Expr sample = Input.of("x", x.type(), List.of(batch, time, part))
                .at(batch, frame.mul(hop).add(i), part);
        Expr weight = Input.of("window", window.type(), List.of(i)).at(i);
        Algorithm framing = Algorithm.of(
                "frames", List.of(batch, frame, i, part), sample.toDouble().mul(weight.toDouble()));
        return applied(framing, Map.of("x", x, "window", window)).getFirst();
    }

    private Tensor hamming() {
        return opset < 29
                ? cosineSum(25.0 / 46, 21.0 / 46, 0)
                : cosineSum(real("alpha", 0.54f), real("beta", 0.46f), 0);
    }

    private Tensor cosineSum(double constant, double first, double second) {
        require(ZERO.isAtMost(number(0)), "its size is negative");
        Tensor period = ops.vectorOf(List.of(number(0).plus(flag("periodic", true) ? 0 : -1)));
        return map(ops.arange(number(0)), period, (i, n) -> {
            Expr angle = i.toDouble().mul(2 * Math.PI).div(n.toDouble());
            return Functions.cos(angle.mul(2))
                    .mul(second)
                    .sub(Functions.cos(angle).mul(first))
                    .add(constant);
        });
    }

    /** Each band is a triangle between three edges, which are whole bins. On the mel scale, ONNX divides the range by the number of edges. */
    private Tensor melWeights() {
        long length = length(number(1));
        require(
                ZERO.isAtMost(number(0)) && number(0).isAtMost(Dim.of(LONGEST)),
                "it cannot have " + number(0) + " bands");
        long bands = number(0).value();
        Tensor edges = map(List.of(ops.arange(Dim.of(bands + 2)), single(2), single(3), single(4)), v -> {
            Expr low = Formulas.log1p(v.get(2).toDouble().div(700));
            Expr step = Formulas.log1p(v.get(3).toDouble().div(700)).sub(low).div(bands + 2.0);
            Expr hertz = Formulas.expm1(step.mul(v.get(0).toDouble()).add(low)).mul(700);
            return hertz.mul(length + 1.0).div(v.get(1).toDouble()).floor();
        });
        Tensor bins = ops.arange(Dim.of(length / 2 + 1)).unsqueeze(1);
        List<Tensor> operands =
                List.of(bins, edges.slice(0, 0, bands), edges.slice(0, 1, bands + 1), edges.slice(0, 2, bands + 2));
        return map(operands, v -> {
            Expr bin = v.get(0).toDouble();
            Expr left = v.get(1);
            Expr centre = v.get(2);
            Expr right = v.get(3);
            Expr slope = select(
                    bin.lt(centre),
                    bin.sub(left).div(centre.sub(left)),
                    right.sub(bin).div(right.sub(centre)));
            return select(bin.eq(centre), 1.0, select(bin.gt(left).and(bin.lt(right)), slope, 0.0));
        });
    }
}
