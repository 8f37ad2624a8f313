package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Bits;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;

/** Emits a primitive as the machine's own instruction, or as others with the same result where it has none. */
record Primitives(Machine machine, Emitter code) {
    private static final long NIBBLES = 0x0f0f0f0f0f0f0f0fL;

    /** The bits set in each of the numbers from 0 to 7, a byte each. */
    private static final long BIT_COUNTS = 0x0302020102010100L;

    private static final long EACH_BYTE = 0x0101010101010101L;

    Value apply(Op op, Value... operands) {
        Value a = operands[0];
        return switch (op) {
            case TO_BITS -> {
                Value bits = code.apply(op, a);
                yield code.select(Comparison.EQ, a, a, bits, code.like(bits, Bits.of(a.type(), Double.NaN)));
            }
            case FLOOR, ROUND ->
                !a.vector() || machine.roundsVectors() ? code.apply(op, a) : op == Op.FLOOR ? floor(a) : round(a);
            case POPCOUNT -> machine.has(Intrinsic.COUNT_BITS) ? code.intrinsic(Intrinsic.COUNT_BITS, a) : countBits(a);
            case LOOKUP -> lookUp(a, operands[1], operands[2]);
            default -> code.apply(op, operands);
        };
    }

    /** From the power of two that is added here, every float is whole. */
    private Value round(Value x) {
        Value whole = code.like(x, x.type().isWide() ? 1L << 52 : 1L << 23);
        Value magnitude = code.apply(Op.ABS, x);
        Value rounded = code.apply(Op.SUB, code.apply(Op.ADD, magnitude, whole), whole);
        Value sign =
                code.apply(Op.AND, code.apply(Op.TO_BITS, x), -1L << (x.type().bits() - 1));
        Value signed = code.apply(Op.FROM_BITS, code.apply(Op.OR, code.apply(Op.TO_BITS, rounded), sign));
        return code.select(Comparison.LT, magnitude, whole, signed, x);
    }

    private Value floor(Value x) {
        Value nearest = round(x);
        return code.select(Comparison.LT, x, nearest, code.apply(Op.SUB, nearest, 1), nearest);
    }

    /** Looks up the count of each half of each byte, and then adds the bytes. */
    private Value countBits(Value x) {
        Value low = code.constant(BIT_COUNTS, ScalarType.I64);
        Value high = code.constant(BIT_COUNTS + EACH_BYTE, ScalarType.I64);
        Value bytes = code.apply(Op.ADD, shuffle(x, low, high), shuffle(code.apply(Op.USHR, x, 4), low, high));
        Value shorts = code.intrinsic(Intrinsic.MULTIPLY_BYTES, bytes, code.like(x, EACH_BYTE));
        Value words = code.intrinsic(Intrinsic.MULTIPLY_SHORTS, shorts, code.like(x, 0x0001000100010001L));
        return x.type().isWide()
                ? code.apply(Op.AND, code.apply(Op.ADD, words, code.apply(Op.USHR, words, Integer.SIZE)), 0xff)
                : words;
    }

    private Value shuffle(Value indices, Value low, Value high) {
        return code.intrinsic(Intrinsic.SHUFFLE_BYTES, code.apply(Op.AND, indices, NIBBLES), low, high);
    }

    private Value lookUp(Value indices, Value low, Value high) {
        if (machine.has(Intrinsic.SHUFFLE_BYTES)
                && !low.vector()
                && !high.vector()
                && (indices.vector() || machine.emitsCode())) {
            return shuffle(indices, low, high);
        }
        Value entries = code.integer(0);
        for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
            Value index = code.apply(Op.USHR, indices, shift);
            Value word = byBit(index, 8, wordOf(low, index), wordOf(high, index));
            // A shift takes five bits of its count, and so just the two of the index that name a byte of the word.
            Value entry = code.apply(Op.AND, code.apply(Op.USHR, word, code.apply(Op.SHL, index, 3)), 0xff);
            entries = code.apply(Op.OR, entries, code.apply(Op.SHL, entry, shift));
        }
        return entries;
    }

    private Value wordOf(Value half, Value index) {
        return byBit(
                index, 4, code.apply(Op.TO_INT, half), code.apply(Op.TO_INT, code.apply(Op.USHR, half, Integer.SIZE)));
    }

    private Value byBit(Value index, int bit, Value clear, Value set) {
        return code.select(Comparison.EQ, code.apply(Op.AND, index, bit), code.integer(0), clear, set);
    }
}
