package dev.isomer.compiler.lower;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Op;
import java.util.List;

/** Makes elements of other sizes out of 32-bit words, as a load of those elements would give them. */
final class Words {
    private Words() {}

    /** Defines {@code result} as the narrow element at a position in a word, counted from its low end. */
    static void widen(Emitter code, Value result, ElementType type, Value word, int position) {
        int bits = type.bytes() * Byte.SIZE;
        int above = Integer.SIZE - bits - position * bits;
        Value top = above == 0 ? word : code.apply(Op.SHL, word, code.integer(above));
        Value down = code.integer(Integer.SIZE - bits);
        if (type.isFloat()) {
            Value wide = type == ElementType.BF16
                    ? code.apply(Op.AND, top, code.integer(0xffff0000))
                    : Halves.widenF16(code, code.apply(Op.USHR, top, down));
            code.add(new Stmt.Apply(result, Op.FROM_BITS, List.of(wide)));
        } else {
            Op shift = type == ElementType.I8 || type == ElementType.I16 ? Op.SHR : Op.USHR;
            code.add(new Stmt.Apply(result, shift, List.of(top, down)));
        }
    }

    /** Defines {@code result} as the 64-bit element that two words make. */
    static void join(Emitter code, Value result, Value lowWord, Value highWord) {
        List<Value> parts = List.of(
                code.apply(Op.AND, code.apply(Op.TO_LONG, lowWord), 0xffffffffL),
                code.apply(Op.SHL, code.apply(Op.TO_LONG, highWord), Integer.SIZE));
        code.add(
                result.type().isFloat()
                        ? new Stmt.Apply(
                                result, Op.FROM_BITS, List.of(code.apply(Op.OR, parts.getFirst(), parts.getLast())))
                        : new Stmt.Apply(result, Op.OR, parts));
    }
}
