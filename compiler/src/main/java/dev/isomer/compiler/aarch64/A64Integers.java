package dev.isomer.compiler.aarch64;

import static dev.isomer.compiler.aarch64.A64Function.ZERO;
import static dev.isomer.compiler.aarch64.A64Function.at;

import dev.isomer.compiler.ir.Atom;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.machine.Reg;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** Selects the instructions of indices. A register that it returns may be shared, and must not be written. */
final class A64Integers {
    /** Below these, the upper half of a product with the 64-bit reciprocal is the exact quotient. */
    private static final long SMALL_DIVIDEND = 1L << 39;

    private static final long SMALL_DIVISOR = 1L << 24;

    private final A64Function f;
    private final Map<Var, Reg> registers = new HashMap<>();

    A64Integers(A64Function function) {
        this.f = function;
    }

    void define(Var variable, Reg reg) {
        registers.put(variable, reg);
    }

    /** The copy keeps its value when a counter moves on, and costs nothing otherwise. */
    void let(Stmt.Let let) {
        define(let.result(), f.copy(new Reg(false), register(let.index())));
    }

    Reg argument(int slot) {
        long offset = (long) slot * Long.BYTES;
        return f.copy(
                new Reg(false),
                A64.LDR_X.holds(offset)
                        ? at(A64Function.ARGUMENTS, offset)
                        : at(f.integer(A64.ADD, A64Function.ARGUMENTS, number(offset), 0), 0));
    }

    /** Starts from all zeros or all ones, and sets each 16 bits that differ. */
    Reg number(long value) {
        long background = value < 0 ? 0xffff : 0;
        Reg reg = f.integer(value < 0 ? A64.MOVN : A64.MOVZ, (value ^ background) & 0xffff, 0);
        for (int shift = Short.SIZE; shift < Long.SIZE; shift += Short.SIZE) {
            if ((value >>> shift & 0xffff) != background) {
                f.updates(A64.MOVK, reg, value >>> shift & 0xffff, shift);
            }
        }
        return reg;
    }

    Reg register(Index index) {
        if (index.isConstant()) {
            return number(index.constant());
        }
        Reg first = register(index.atom(0));
        return plus(
                index.factor(0) == 1 ? first : plusMultiple(ZERO, first, index.factor(0)), index.minus(index.term(0)));
    }

    Reg plus(Reg base, Index index) {
        Reg sum = base;
        for (int i = 0; i < index.terms(); i++) {
            sum = plusMultiple(sum, register(index.atom(i)), index.factor(i));
        }
        return plus(sum, index.constant());
    }

    Reg plus(Reg base, long amount) {
        if (amount <= -(1 << 24) || amount >= 1 << 24) {
            return f.integer(A64.ADD, base, number(amount), 0);
        }
        A64 form = amount < 0 ? A64.SUB_IMM : A64.ADD_IMM;
        long size = Math.abs(amount);
        Reg sum = size >> 12 == 0 ? base : f.integer(form, base, size >> 12, 12);
        return (size & 0xfff) == 0 ? sum : f.integer(form, sum, size & 0xfff, 0);
    }

    /** Adds to a register in place, and leaves the flags as they are. */
    void advance(Reg reg, long amount) {
        int shift = amount % (1 << 12) == 0 ? 12 : 0;
        if (amount >= 0 && amount >> shift < 1 << 12) {
            f.updates(A64.ADD_IMM, reg, reg, amount >> shift, shift);
        } else {
            f.updates(A64.ADD, reg, reg, number(amount), 0);
        }
    }

    private Reg plusMultiple(Object sum, Reg term, long factor) {
        return Long.bitCount(Math.abs(factor)) == 1
                ? f.integer(factor < 0 ? A64.SUB : A64.ADD, sum, term, Long.numberOfTrailingZeros(factor))
                : f.integer(A64.MADD, term, number(factor), sum);
    }

    void compare(Reg left, Index right) {
        if (right.isConstant() && A64.SUBS_IMM.holds(right.constant())) {
            f.reads(A64.SUBS_IMM, ZERO, left, right.constant());
        } else {
            f.reads(A64.SUBS, ZERO, left, register(right));
        }
    }

    private Reg register(Atom atom) {
        return switch (atom) {
            case Var variable when variable.kind() == Var.Kind.ARGUMENT -> argument(variable.slot());
            case Var variable -> Objects.requireNonNull(registers.get(variable));
            case Compound compound -> compute(compound);
        };
    }

    private Reg compute(Compound compound) {
        Reg left = register(compound.left());
        return switch (compound.kind()) {
            case PRODUCT -> f.integer(A64.MADD, left, register(compound.right()), ZERO);
            case MIN, MAX -> {
                Reg right = register(compound.right());
                f.reads(A64.SUBS, ZERO, left, right);
                yield f.integer(compound.kind() == Compound.Kind.MIN ? A64.CSEL_LT : A64.CSEL_GT, left, right);
            }
            case WRAP -> f.integer(A64.SXTW, left);
            case DIV, MOD -> divide(left, compound.left(), compound.right(), compound.kind() == Compound.Kind.DIV);
        };
    }

    private Reg divide(Reg top, Index dividend, Index divisor, boolean wantsQuotient) {
        long known = divisor.isConstant() ? divisor.constant() : 0;
        if (known > 1 && Long.bitCount(known) == 1) {
            int bits = Long.numberOfTrailingZeros(known);
            return wantsQuotient ? f.integer(A64.ASR, top, bits) : f.integer(A64.UBFM, top, bits - 1);
        }
        Reg by = register(divisor);
        Reg quotient = known > 1 && known < SMALL_DIVISOR && dividend.low() >= 0 && dividend.high() < SMALL_DIVIDEND
                ? f.integer(A64.UMULH, top, number(Long.divideUnsigned(-1, known) + 1))
                : f.integer(A64.SDIV, top, by);
        Reg remainder = f.integer(A64.MSUB, quotient, by, top);
        // A divisor of 0 gives a quotient of 0, as the rules do, but that leaves the whole dividend.
        remainder = divisor.low() > 0 ? remainder : zeroWith(by, remainder);
        if (dividend.low() >= 0 && divisor.low() >= 0) {
            return wantsQuotient ? quotient : remainder;
        }
        // The instruction rounds towards zero, which is one too high where it leaves a remainder against the divisor's
        // sign.
        Reg excess = zeroWith(remainder, f.integer(A64.ASR, f.integer(A64.EOR, remainder, by), Long.SIZE - 1));
        return wantsQuotient
                ? f.integer(A64.ADD, quotient, excess, 0)
                : f.integer(A64.ADD, remainder, f.integer(A64.AND, by, excess), 0);
    }

    /** Returns {@code tested == 0 ? 0 : value}. */
    private Reg zeroWith(Reg tested, Reg value) {
        compare(tested, Index.ZERO);
        return f.integer(A64.CSEL_NE, value, ZERO);
    }
}
