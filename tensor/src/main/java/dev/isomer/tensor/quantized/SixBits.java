package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Expr;
import java.util.List;

/**
 * Keeps four words of 6-bit codes in three. The first three have the low bits of each byte. The fourth is the exclusive
 * or of all three, shifted right by 2, 4 and 6: their top bits are chosen to make it so, which spares a mask for each.
 */
final class SixBits {
    static final int MASK = 0x3f3f3f3f;

    private SixBits() {}

    /** Returns the stored word of this number, from 0 to 2, given the code word of that number and all four. */
    static Expr stored(Expr number, Expr own, List<Expr> words) {
        Expr missing = fourth(words).xor(words.get(3));
        return own.or(missing.shiftLeft(number.mul(2).add(2)).and(~MASK));
    }

    /** Returns the fourth word, still to be masked. */
    static Expr fourth(List<Expr> stored) {
        return stored.get(0)
                .shiftRightUnsigned(2)
                .xor(stored.get(1).shiftRightUnsigned(4))
                .xor(stored.get(2).shiftRightUnsigned(6));
    }
}
