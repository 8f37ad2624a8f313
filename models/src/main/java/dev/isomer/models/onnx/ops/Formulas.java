package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.compiler.Expr.select;
import static dev.isomer.compiler.Functions.exp;
import static dev.isomer.compiler.Functions.log;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;

/** Functions of an f32 or an f64 that the language lacks, in forms that lose no digits near 0 and do not overflow early. */
final class Formulas {
    private static final double LN2 = 0.6931471805599453;
    private static final double ROOT_PI = Math.sqrt(Math.PI);

    /** From here on, x² + 1 is x² in either type. */
    private static final double LARGE = 0x1p28;

    private Formulas() {}

    private static Expr like(Expr x, double value) {
        return x.type() == ScalarType.F64 ? Expr.of(value) : Expr.of((float) value);
    }

    private static Expr withSignOf(Expr x, Expr size) {
        return select(x.toBits().lt(0), size.neg(), size);
    }

    /** Returns √(1 − x²). */
    static Expr otherLeg(Expr x) {
        return fma(x.neg(), x, 1).sqrt();
    }

    /** The quotient makes up for the rounding of the power. */
    static Expr expm1(Expr x) {
        Expr power = exp(x);
        Expr less = power.sub(1);
        return select(less.eq(0), x, select(x.abs().lt(1), less.mul(x.div(log(power))), less));
    }

    /** The quotient makes up for the rounding of the sum. */
    static Expr log1p(Expr x) {
        Expr sum = x.add(1);
        return select(sum.eq(1), x, log(sum).mul(select(x.gt(LARGE), 1, x.div(sum.sub(1)))));
    }

    static Expr softplus(Expr x) {
        return x.max(0).add(log1p(exp(x.abs().neg())));
    }

    /** Returns log(eᵃ + eᵇ). Two equal infinities have no difference. */
    static Expr logAddExp(Expr a, Expr b) {
        return a.max(b).add(log1p(exp(select(a.eq(b), 0, a.sub(b).abs().neg()))));
    }

    static Expr tanh(Expr x) {
        Expr less = expm1(x.abs().mul(-2));
        return withSignOf(x, less.div(less.add(2)).abs());
    }

    /** Returns half of e to the power |x|, which is finite for longer than the whole. */
    private static Expr halfPower(Expr x) {
        Expr root = exp(x.abs().mul(0.5));
        return root.mul(0.5).mul(root);
    }

    static Expr sinh(Expr x) {
        Expr less = expm1(x.abs());
        return withSignOf(
                x,
                select(
                        x.abs().gt(40),
                        halfPower(x),
                        less.add(less.div(less.add(1))).mul(0.5)));
    }

    static Expr cosh(Expr x) {
        Expr power = exp(x.abs());
        return select(x.abs().gt(40), halfPower(x), fma(power, 0.5, like(x, 0.5).div(power)));
    }

    static Expr asinh(Expr x) {
        Expr a = x.abs();
        Expr near = log1p(a.add(a.mul(a).div(fma(a, a, 1).sqrt().add(1))));
        return withSignOf(x, select(a.gt(LARGE), log(a).add(LN2), near));
    }

    static Expr acosh(Expr x) {
        Expr above = x.sub(1);
        return select(
                x.gt(LARGE),
                log(x).add(LN2),
                log1p(above.add(above.sqrt().mul(x.add(1).sqrt()))));
    }

    static Expr atanh(Expr x) {
        Expr a = x.abs();
        Expr size = log1p(a.add(a).div(a.neg().add(1))).mul(0.5);
        return withSignOf(x, select(a.gt(1), Double.NaN, size));
    }

    /** Near 0 it is a series of positive terms, and further out Laplace's continued fraction for what is left to 1. */
    static Expr erf(Expr x) {
        Expr a = x.abs().min(6);
        Expr square = a.mul(a);
        Expr series = like(x, 1);
        for (int n = 40; n > 0; n--) {
            series = fma(square.mul(2.0 / (2 * n + 1)), series, 1);
        }
        Expr fraction = a;
        for (int n = 32; n > 0; n--) {
            fraction = a.add(like(x, n / 2.0).div(fraction));
        }
        Expr bell = exp(square.neg()).div(ROOT_PI);
        return withSignOf(
                x,
                select(
                        a.lt(2.5),
                        a.add(a).mul(bell).mul(series),
                        bell.div(fraction).neg().add(1)));
    }

    static Expr gelu(Expr x) {
        return x.mul(0.5).mul(erf(x.mul(Math.sqrt(0.5))).add(1));
    }

    static Expr geluTanh(Expr x) {
        return x.mul(0.5)
                .mul(tanh(fma(x.mul(x).mul(0.044715), x, x).mul(Math.sqrt(2 / Math.PI)))
                        .add(1));
    }

    /**
     * Returns the exact remainder with the dividend's sign, as C's {@code fmod} does. It is long division in f64: each step takes
     * away a multiple of the divisor, scaled up so far that the quotient has at most 51 bits, which {@code fma} does exactly.
     */
    static Expr fmod(Expr a, Expr b) {
        Expr divisor = b.abs().toDouble();
        Expr rest = a.abs().toDouble();
        // The steps cover the range of exponents, subnormals included.
        for (int step = a.type() == ScalarType.F64 ? 41 : 5; step >= 0; step--) {
            Expr scaled = divisor;
            for (int bits = 51 * step; bits > 0; bits -= 1000) {
                scaled = scaled.mul(Math.scalb(1.0, Math.min(bits, 1000)));
            }
            Expr left = fma(rest.div(scaled).floor().neg(), scaled, rest);
            rest = select(rest.lt(scaled), rest, select(left.lt(0), left.add(scaled), left));
        }
        return withSignOf(a, rest.to(a.type()));
    }

    /** Returns the remainder with the divisor's sign. */
    static Expr floorMod(Expr a, Expr b) {
        Expr rest = fmod(a, b);
        return select(rest.eq(0), withSignOf(b, rest.abs()), select(rest.lt(0).ne(b.lt(0)), rest.add(b), rest));
    }
}
