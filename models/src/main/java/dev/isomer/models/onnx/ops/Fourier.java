package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/**
 * The discrete Fourier transform of rows of any length, in f64. It is Cooley and Tukey's, with a matrix product for each factor, and
 * Bluestein's for a long length that has no small factor. In a graph the tables are folded into constants.
 */
record Fourier(Ops ops) {
    /** The largest factor that is split off. */
    private static final int RADIX = 32;

    /** Up to this length, one product is cheaper than Bluestein's two transforms. */
    private static final int DIRECT = 256;

    /** Complex numbers, as two tensors of one shape. */
    record Complex(Tensor real, Tensor imaginary) {
        Complex each(UnaryOperator<Tensor> change) {
            return new Complex(change.apply(real), change.apply(imaginary));
        }

        /** Swapping the parts before and after a transform reverses its direction. */
        Complex swapped() {
            return new Complex(imaginary, real);
        }
    }

    /** Transforms {@code [rows, length]}. */
    Complex transform(Complex x) {
        int length = (int) x.real().shape(1);
        int radix = radix(length);
        if (length <= RADIX || (radix == 1 && length <= DIRECT)) {
            return product(x, roots(length, length, length), ops::matmul);
        } else if (radix == 1) {
            return bluestein(x, length);
        }
        Dim rows = x.real().dim(0);
        Dim rest = Dim.of(length / radix);
        List<Dim> split = List.of(rows, Dim.of(radix), rest);
        Complex columns = product(roots(radix, radix, radix), x.each(part -> reshape(part, split)), ops::matmul);
        Complex twiddled = product(columns, roots(radix, length / radix, length), ops::multiply);
        return transform(twiddled.each(part -> reshape(part, List.of(rows.times(radix), rest))))
                .each(part ->
                        reshape(reshape(part, split).transpose(1, 2), x.real().dims()));
    }

    /** Transforms backwards, and divides by the length. */
    Complex inverse(Complex x) {
        double length = (double) x.real().shape(1);
        return transform(x.swapped())
                .swapped()
                .each(part -> ops.map("scale", List.of(part), v -> v.getFirst().div(length)));
    }

    /** Cuts rows to a length, or adds zeros to them. */
    Complex fitted(Complex x, long length) {
        Dim wanted = Dim.of(length);
        return x.each(part -> wanted.isAtMost(part.dim(1))
                ? ops.slice(part, 1, Dim.of(0), wanted, 1)
                : ops.pad(part, List.of(Dim.of(0)), List.of(wanted.minus(part.dim(1))), PadMode.CONSTANT));
    }

    private Tensor reshape(Tensor x, List<Dim> shape) {
        return OnnxNode.reshape(ops, x, shape);
    }

    /** Returns the largest small factor, or 1. */
    private static int radix(int length) {
        int radix = Math.min(RADIX, Math.max(1, length / 4));
        while (length % radix != 0) {
            radix--;
        }
        return radix;
    }

    /** Writes the transform as a circular convolution with a chirp, whose length is a power of two. */
    private Complex bluestein(Complex x, int length) {
        int padded = 2 * Integer.highestOneBit(2 * length - 1);
        Complex chirp = phasors(List.of(places(length)), (i, _) -> i.mul(i), 2L * length);
        Complex filter = phasors(
                List.of(places(padded).unsqueeze(0)),
                (i, _) -> {
                    Expr distance = i.min(i.neg().add(padded));
                    return distance.mul(distance).neg();
                },
                2L * length);
        Complex spectrum = transform(fitted(product(x, chirp, ops::multiply), padded));
        Complex convolved = inverse(product(spectrum, transform(filter), ops::multiply));
        return product(fitted(convolved, length), chirp, ops::multiply);
    }

    private Complex product(Complex a, Complex b, BinaryOperator<Tensor> times) {
        return new Complex(
                ops.subtract(times.apply(a.real(), b.real()), times.apply(a.imaginary(), b.imaginary())),
                ops.add(times.apply(a.real(), b.imaginary()), times.apply(a.imaginary(), b.real())));
    }

    private Tensor places(int count) {
        return ops.convert(ops.arange(Dim.of(count)), ElementType.I64);
    }

    /** Returns the matrix of the powers {@code row × column} of a root of unity. */
    private Complex roots(int rows, int columns, int order) {
        return phasors(List.of(places(rows).unsqueeze(1), places(columns)), Expr::mul, order);
    }

    /** Returns {@code exp(−2πi × power / order)}, which is exact on both axes. */
    private Complex phasors(List<Tensor> indices, BinaryOperator<Expr> power, long order) {
        Tensor steps = ops.map(
                "powers", indices, v -> power.apply(v.getFirst(), v.getLast()).mod(order));
        Tensor quarters = ops.map(
                "quarters", List.of(steps), v -> v.getFirst().toDouble().mul(4).div((double) order));
        return new Complex(
                ops.map("cosines", List.of(quarters), v -> cosine(v.getFirst())),
                ops.map("sines", List.of(quarters), v -> cosine(v.getFirst().add(1))));
    }

    /** Returns the cosine of up to five quarter turns. */
    private static Expr cosine(Expr quarters) {
        return select(quarters.eq(1).or(quarters.eq(3)), 0.0, Functions.cos(quarters.mul(Math.PI / 2)));
    }
}
