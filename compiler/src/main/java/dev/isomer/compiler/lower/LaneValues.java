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
        Index uniform = index;
        Value sum = null;
        for (int i = 0; i < index.terms(); i++) {
            if (index.atom(i).varying()) {
                uniform = uniform.minus(index.term(i));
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
            case DIV -> code.apply(Op.SHR, value(left), code.integer(Long.numberOfTrailingZeros(right.constant())));
            case MOD -> code.apply(Op.AND, value(left), code.integer((int) right.constant() - 1));
        };
    }

    /** Returns whether a quotient or a remainder divides a 32-bit value by a power of two. */
    static boolean byPowerOfTwo(Compound compound) {
        Index divisor = compound.right();
        return divisor.isConstant()
                && Long.bitCount(divisor.constant()) == 1
                && narrow(divisor)
                && narrow(compound.left());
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
            case WRAP, PRODUCT -> true;
            case MIN, MAX -> narrow(compound.left()) && narrow(compound.right());
            case DIV, MOD -> byPowerOfTwo(compound);
        };
    }

    private static boolean narrow(Index index) {
        return index.wrapped().equals(index);
    }
}
