package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Expr;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** How a block's codes lie in planes. A <em>step</em> is 32 codes, which are read as eight words with a code in each byte. */
interface CodeLayout {
    int STEP = 32;
    int WORDS = 8;

    /** A word with 1 in every byte. */
    int ONES = 0x01010101;

    /** Gives a word of a step from a block in a file. */
    interface FileCodes {
        Expr at(FileBlock block, Expr step, Expr word);
    }

    /** Returns the bits of a code. */
    int bits();

    /** Returns the grid that its codes come from, if any. */
    default @Nullable Codebook grid() {
        return null;
    }

    /** Returns the planes of a block of so many steps. */
    List<PlaneSpec> planes(int steps);

    /** Returns a word of a step, where only the running kernel can tell which. */
    Expr word(Planes.Reader w, Expr step, Expr word);

    /** Returns a known word of a step, which may take less work. */
    default Expr word(Planes.Reader w, Expr step, int word) {
        return word(w, step, Expr.of(word));
    }

    /** Returns all the words of a step. */
    default List<Expr> words(Planes.Reader w, Expr step) {
        return IntStream.range(0, WORDS).mapToObj(word -> word(w, step, word)).toList();
    }
}
