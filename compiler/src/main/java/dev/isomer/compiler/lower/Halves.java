package dev.isomer.compiler.lower;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.List;

/** Converts 16-bit floats with integer arithmetic, where the machine has no instruction for it. */
final class Halves extends Rewrite {
    /** The difference between the exponent biases of f32 and f16, in place. */
    private static final int REBIAS = (127 - 15) << 23;

    private final Unit unit;

    Halves(Unit unit) {
        this.unit = unit;
    }

    static Access bits(Access access) {
        return new Access(access.buffer(), ElementType.U16, access.index(), access.lanes());
    }

    @Override
    List<Stmt> rewrite(List<Stmt> statements) {
        List<Stmt> out = new ArrayList<>();
        for (Stmt stmt : statements) {
            if (stmt instanceof Stmt.Store(Access to, Value source) && to.type() == ElementType.BF16) {
                Emitter code = new Emitter(unit, out);
                code.add(new Stmt.Store(bits(to), narrowToBf16(code, source)));
            } else if (stmt instanceof Stmt.Load(Value result, Access from)
                    && from.type() == ElementType.F16
                    && from.lanes() != null
                    && !unit.machine().loads(ElementType.F16, true)) {
                Emitter code = new Emitter(unit, out);
                code.add(new Stmt.Apply(result, Op.FROM_BITS, List.of(widenF16(code, code.load(bits(from))))));
            } else {
                out.add(stmt);
            }
        }
        return out;
    }

    /** Adding just under half a unit, plus the last kept bit, rounds to nearest even. */
    private static Value narrowToBf16(Emitter code, Value source) {
        Value bits = code.apply(Op.TO_BITS, source);
        Value odd = code.apply(Op.AND, code.apply(Op.USHR, bits, code.integer(16)), code.integer(1));
        Value rounded = code.apply(Op.ADD, code.apply(Op.ADD, bits, code.integer(0x7fff)), odd);
        Value upper = code.apply(Op.USHR, rounded, code.integer(16));
        return code.select(Comparison.EQ, source, source, upper, code.integer(0x7fc0));
    }

    /** Returns the f32 bits of the f16 in the low half of {@code half}, whose upper half must be zero. */
    static Value widenF16(Emitter code, Value half) {
        Value magnitude = code.apply(Op.AND, half, code.integer(0x7fff));
        Value normal = code.apply(Op.ADD, code.apply(Op.SHL, magnitude, code.integer(13)), code.integer(REBIAS));
        Value special = code.apply(Op.ADD, normal, code.integer(REBIAS));
        Value unit = code.constant(Float.floatToIntBits(0x1p-24f), ScalarType.F32);
        Value tiny = code.apply(Op.TO_BITS, code.apply(Op.MUL, code.apply(Op.TO_FLOAT, magnitude), unit));
        Value finite = code.select(Comparison.LT, magnitude, code.integer(0x0400), tiny, normal);
        Value unsigned = code.select(Comparison.LT, magnitude, code.integer(0x7c00), finite, special);
        Value sign = code.apply(Op.SHL, code.apply(Op.XOR, half, magnitude), code.integer(16));
        return code.apply(Op.OR, unsigned, sign);
    }
}
