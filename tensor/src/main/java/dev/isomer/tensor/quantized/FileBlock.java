package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Expr;
import java.util.function.UnaryOperator;

/**
 * The bytes of one block in a file, as elements of {@code width} bytes: the most, up to 4, that blocks are aligned for. An
 * {@code at} is a byte of the block. Except in {@link #half}, an element starts there.
 */
record FileBlock(UnaryOperator<Expr> elements, int width) {
    /** Returns one of the words that follow a byte. */
    Expr word(int at, Expr number) {
        Expr first = number.mul(4 / width).add(at / width);
        Expr word = elements.apply(first);
        for (int i = 1; i < 4 / width; i++) {
            word = word.or(elements.apply(first.add(i)).shiftLeft(i * width * Byte.SIZE));
        }
        return word;
    }

    /** Returns a word whose low half is the one at a byte. */
    Expr half(int at) {
        return elements.apply(Expr.of(at / width)).shiftRightUnsigned(at % width * Byte.SIZE);
    }

    /** Returns one of the unsigned numbers of so many bits that follow a byte. None may span two elements. */
    Expr bits(int at, int bits, Expr number) {
        int inElement = width * Byte.SIZE / bits;
        return elements.apply(number.div(inElement).add(at / width))
                .shiftRightUnsigned(number.mod(inElement).mul(bits))
                .and((1 << bits) - 1);
    }
}
