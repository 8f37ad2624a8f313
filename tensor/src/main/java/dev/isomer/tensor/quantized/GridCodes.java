package dev.isomer.tensor.quantized;

import static dev.isomer.compiler.ElementType.I32;

import dev.isomer.compiler.Expr;
import java.util.ArrayList;
import java.util.List;

/**
 * The layout of codes that come in runs from a {@link Codebook}. The indices stay packed, and a product looks them up as it goes:
 * the codes themselves would take up to twice the memory. A code is a level of three bits, and above those a sign. The upper half of
 * its byte is undefined, as {@link BlockEncoding#values} ignores it.
 *
 * @param lowBytes gives the words of a block that hold the low byte of each index
 * @param others the planes that the two readings need
 * @param highBits gives the other bits of the index of a step's run
 * @param signs gives, for a word of a step, a word that has each code's sign in bit 3 of its byte
 */
record GridCodes(Codebook grid, PlaneSpec.Items lowBytes, List<PlaneSpec> others, InStep highBits, InStep signs)
        implements CodeLayout {
    interface InStep {
        Expr at(Planes.Reader w, Expr step, Expr number);
    }

    @Override
    public int bits() {
        return 4;
    }

    @Override
    public List<PlaneSpec> planes(int steps) {
        int ways = STEP / grid.run() / Integer.BYTES;
        List<PlaneSpec> all = new ArrayList<>(others);
        all.add(PlaneSpec.of(Plane.LOW, I32, ways * steps, ways, lowBytes));
        return all;
    }

    @Override
    public Expr word(Planes.Reader w, Expr step, Expr word) {
        boolean whole = grid.run() == 8;
        Expr run = whole ? word.div(2) : word;
        Expr index = w.stored(Plane.LOW, step, run.div(4))
                .shiftRightUnsigned(run.mod(4).mul(8))
                .and(0xff)
                .or(highBits.at(w, step, run).shiftLeft(8));
        Expr levels = whole
                ? w.grid(index).shiftRightUnsigned(word.mod(2).mul(4))
                : w.grid(index.shiftRightUnsigned(1))
                        .shiftRightUnsigned(index.and(1).shiftLeft(2));
        return levels.or(signs.at(w, step, word));
    }
}
