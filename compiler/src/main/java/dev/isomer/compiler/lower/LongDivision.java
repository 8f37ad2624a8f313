package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;

/**
 * Divides i64s with f64 arithmetic, which unlike integer division has vector instructions. A quotient of doubles is off by
 * some 2¹² at most, and that of what it leaves by one. Neither remainder is larger than the dividend, so neither overflows.
 */
final class LongDivision {
    private final Emitter code;
    private final Value divisor;
    private Value quotient;
    private Value remainder;

    private LongDivision(Emitter code, Value dividend, Value divisor) {
        this.code = code;
        this.divisor = divisor;
        this.quotient = code.like(divisor, 0);
        this.remainder = dividend;
    }

    /** Returns the quotient or the remainder, as {@code op} says. */
    static Value of(Emitter code, Op op, Value dividend, Value divisor) {
        LongDivision division = new LongDivision(code, dividend, divisor);
        division.take(division.estimate());
        division.take(division.estimate());
        // The remainder now lies just over one divisor from zero at most, on either side.
        division.mendSign();
        division.mendSign();
        division.mendSize();
        Value zero = code.like(divisor, 0);
        return code.select(Comparison.EQ, divisor, zero, zero, op == Op.DIV ? division.quotient : division.remainder);
    }

    private Value estimate() {
        return code.apply(
                Op.TO_LONG, code.apply(Op.DIV, code.apply(Op.TO_DOUBLE, remainder), code.apply(Op.TO_DOUBLE, divisor)));
    }

    private void take(Value times) {
        quotient = code.apply(Op.ADD, quotient, times);
        remainder = code.apply(Op.SUB, remainder, code.apply(Op.MUL, times, divisor));
    }

    /** Gives one divisor back where the remainder has the other sign. */
    private void mendSign() {
        Value zero = code.like(divisor, 0);
        Value opposite = code.apply(Op.SHR, code.apply(Op.XOR, remainder, divisor), Long.SIZE - 1);
        Value mask = code.select(Comparison.EQ, remainder, zero, zero, opposite);
        quotient = code.apply(Op.ADD, quotient, mask);
        remainder = code.apply(Op.ADD, remainder, code.apply(Op.AND, divisor, mask));
    }

    /** Takes one more divisor where the remainder still holds it. Complementing negative numbers reverses their order. */
    private void mendSize() {
        Value sign = code.apply(Op.SHR, divisor, Long.SIZE - 1);
        Value mask = code.select(
                Comparison.LE,
                code.apply(Op.XOR, divisor, sign),
                code.apply(Op.XOR, remainder, sign),
                code.like(divisor, -1),
                code.like(divisor, 0));
        quotient = code.apply(Op.SUB, quotient, mask);
        remainder = code.apply(Op.SUB, remainder, code.apply(Op.AND, divisor, mask));
    }
}
