package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Atom;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Op;

/** Computes the low 32 bits of an index, with vector arithmetic where that is enough. */
record LaneValues(Unit unit, Emitter code) {
    static Value of(Unit unit, Emitter code, Index index) {
        return new LaneValues(unit, code).value(index);
    }

    private Value value(Index index) {
        Index uniform = uniform(index);
        Value sum = null;
        for (int i = 0; i < index.terms(); i++) {
            if (index.atom(i).varying()) {
                Value term = value(index.atom(i));
                term = index.factor(i) == 1 ? term : code.apply(Op.MUL, term, code.integer((int) index.factor(i)));
                sum = sum == null ? term : code.apply(Op.ADD, sum, term);
            }
        }
        if (sum == null) {
            return code.fromIndex(index);
        }
        return uniform.equals(Index.ZERO) ? sum : code.apply(Op.ADD, sum, code.fromIndex(uniform));
    }

    private Value value(Atom atom) {
        if (atom instanceof Var variable) {
            return variable.kind() == Var.Kind.LANE
                    ? code.laneNumbers()
                    : code.load(unit.memory()
                            .staged(
                                    ScalarType.I32,
                                    Index.of(variable.slot()),
                                    Index.of(unit.machine().lanes())));
        }
        Compound compound = (Compound) atom;
        Index left = compound.left();
        Index right = compound.right();
        if (!inVectors(compound)) {
            return code.fromIndex(Index.of(atom));
        }
        return switch (compound.kind()) {
            case WRAP -> value(left);
            case PRODUCT -> code.apply(Op.MUL, value(left), value(right));
            case MIN -> code.apply(Op.MIN, value(left), value(right));
            case MAX -> code.apply(Op.MAX, value(left), value(right));
            case DIV -> quotient(left, right.constant());
            case MOD -> code.apply(Op.AND, value(left), code.integer((int) right.constant() - 1));
        };
    }

    private Value quotient(Index dividend, long divisor) {
        Index near = near(dividend, divisor);
        Value low = code.apply(Op.SHR, value(near), Long.numberOfTrailingZeros(divisor));
        return near.equals(dividend)
                ? low
                : code.apply(Op.ADD, low, code.fromIndex(uniform(dividend).div(divisor)));
    }

    /** Returns a dividend that may not fit 32 bits less the multiple of the divisor that all its lanes share. */
    private static Index near(Index dividend, long divisor) {
        Index uniform = uniform(dividend);
        return narrow(dividend) ? dividend : dividend.minus(uniform).plus(uniform.mod(divisor));
    }

    /** Returns the terms that are the same in all lanes. */
    private static Index uniform(Index index) {
        Index uniform = index;
        for (int i = 0; i < index.terms(); i++) {
            uniform = index.atom(i).varying() ? uniform.minus(index.term(i)) : uniform;
        }
        return uniform;
    }

    /** Returns whether a quotient or a remainder is a shift or a mask of 32-bit values. */
    static boolean byPowerOfTwo(Compound compound) {
        Index divisor = compound.right();
        return divisor.isConstant()
                && Long.bitCount(divisor.constant()) == 1
                && narrow(divisor)
                && narrow(near(compound.left(), divisor.constant()));
    }

    /** Returns whether vector arithmetic is enough for an index. */
    static boolean inVectors(Index index) {
        for (int i = 0; i < index.terms(); i++) {
            if (index.atom(i) instanceof Compound compound
                    && compound.varying()
                    && !(inVectors(compound) && inVectors(compound.left()) && inVectors(compound.right()))) {
                return false;
            }
        }
        return true;
    }

    private static boolean inVectors(Compound compound) {
        return switch (compound.kind()) {
            // Only i32 expressions are clamped lane by lane. They wrap, or the launch check proves that they fit.
            case WRAP, PRODUCT, MIN, MAX -> true;
            case DIV, MOD -> byPowerOfTwo(compound);
        };
    }

    private static boolean narrow(Index index) {
        return index.wrapped().equals(index);
    }
}
