package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;

/** What differs for uint32 and uint64 from the signed integers that hold their bits. */
final class Unsigned {
    private Unsigned() {}

    /** Flips the top bit, so that a signed comparison gives the unsigned order. */
    static Expr ordered(Expr x) {
        return x.xor(x.type() == ScalarType.I64 ? Long.MIN_VALUE : Integer.MIN_VALUE);
    }

    /** Converts to a float, rounded once, or to an integer, which keeps the low bits. */
    static Expr widened(Expr x, ScalarType to) {
        if (x.type() == ScalarType.I32) {
            return x.toLong().and(0xFFFF_FFFFL).to(to);
        } else if (!to.isFloat()) {
            return x.to(to);
        }
        // The bit that halving drops still decides a tie.
        return select(x.lt(0), x.shiftRightUnsigned(1).or(x.and(1)).to(to).mul(2), x.to(to));
    }

    /** Returns an i64 with the bits of a float's whole part, which may be up to 2⁶⁴. */
    static Expr ofFloat(Expr x) {
        return select(x.ge(0x1p63), ordered(x.sub(0x1p63).toLong()), x.toLong());
    }

    /** Half the dividend is not negative, so a signed division of it is at most 1 short. */
    static Expr quotient(Expr a, Expr b) {
        Expr estimate = select(b.lt(0), 0, a.shiftRightUnsigned(1).div(b).shiftLeft(1));
        return estimate.add(ordered(a.sub(estimate.mul(b))).ge(ordered(b)).to(a.type()));
    }
}
