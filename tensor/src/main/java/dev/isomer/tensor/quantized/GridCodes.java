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
        return wordOf(levels(w, step, grid.run() == 8 ? word.div(2) : word), w, step, word);
    }

    /** The words of a run share one look-up, so that the planner counts it once. */
    @Override
    public List<Expr> words(Planes.Reader w, Expr step) {
        List<Expr> words = new ArrayList<>();
        for (int run = 0; run < STEP / grid.run(); run++) {
            Expr levels = levels(w, step, Expr.of(run));
            for (int i = 0; i < grid.run() / 4; i++) {
                words.add(wordOf(levels, w, step, Expr.of(words.size())));
            }
        }
        return words;
    }

    /** Returns the levels of a run's codes: four in the low halves of the bytes, and any others in the high ones. */
    private Expr levels(Planes.Reader w, Expr step, Expr run) {
        Expr index = w.stored(Plane.LOW, step, run.div(4))
                .shiftRightUnsigned(run.mod(4).mul(8))
                .and(0xff)
                .or(highBits.at(w, step, run).shiftLeft(8));
        return grid.run() == 8
                ? w.grid(index)
                : w.grid(index.shiftRightUnsigned(1))
                        .shiftRightUnsigned(index.and(1).shiftLeft(2));
    }

    private Expr wordOf(Expr levels, Planes.Reader w, Expr step, Expr word) {
        return (grid.run() == 8 ? levels.shiftRightUnsigned(word.mod(2).mul(4)) : levels).or(signs.at(w, step, word));
    }
}
