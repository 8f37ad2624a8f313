package dev.isomer.tensor.exec;

import static dev.isomer.tensor.quantized.Int8Rounding.WORDS;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.PackedWeights;
import dev.isomer.tensor.ops.QuantizedMatmul;
import dev.isomer.tensor.quantized.BytePanels;
import dev.isomer.tensor.quantized.CodeSums;
import dev.isomer.tensor.quantized.Int8Rounding;
import java.util.List;

/** Writes the {@link BytePanels} of some rows. Those are dense, and fill whole panels from {@code first} on. */
record BytePacker(Session session, PackedWeights weights, View rows, long first) {
    /** Rounds floats, whose rows are whole blocks. */
    void round() {
        EagerOps.withScratch(session, site -> {
            View blocks = site.submit(new Int8Rounding(rows.type(), true).call(site, rows))
                    .reshape(panels(), weights.panel(), -1, WORDS + 1)
                    .permuted(new int[] {0, 2, 3, 1});
            View codes = blocks.slice(2, 0, WORDS);
            session.into(target(BytePanels.CODES).reshape(codes.shape())).convert(codes, ElementType.I32);
            session.into(target(BytePanels.SCALES))
                    .map(
                            "scales",
                            List.of(blocks.slice(2, WORDS, WORDS + 1).squeeze(2)),
                            x -> x.getFirst().fromBits());
            site.submit(CodeSums.call(target(BytePanels.CODES), target(BytePanels.SUMS)));
        });
    }

    /**
     * Keeps integers as they are, less an offset for each row: the middle of their type, where the zero point of symmetric weights lies. A
     * row of unsigned ones takes the middle of its own range, if that alone makes its codes small.
     */
    void keep() {
        List<Tensor> ends = List.of(session.max(rows, 1), session.min(rows, 1));
        View offsets = target(BytePanels.OFFSETS).reshape(-1);
        session.into(offsets).map("offsets", ends, x -> {
            if (rows.type() == ElementType.I8) {
                return Expr.of(0);
            }
            Expr usual = Expr.of(-Byte.MIN_VALUE);
            Expr middle = x.getFirst().add(x.getLast()).add(1).shiftRight(1);
            Expr helps = peak(x, middle).le(BytePanels.SMALL).and(peak(x, usual).gt(BytePanels.SMALL));
            return Expr.select(helps, middle, usual);
        });
        session.into(target(BytePanels.PEAKS).reshape(-1))
                .map("peaks", List.of(ends.getFirst(), ends.getLast(), offsets), x -> peak(x, x.getLast()));
        EagerOps.withScratch(
                session,
                site -> QuantizedMatmul.layOut(
                        site, rows.transpose(0, 1), offsets, target(BytePanels.CODES), target(BytePanels.SUMS)));
    }

    /** Returns the largest magnitude of a code, given first the greatest weight and then the least. */
    private static Expr peak(List<Expr> ends, Expr offset) {
        return ends.get(0).sub(offset).max(offset.sub(ends.get(1)));
    }

    private long panels() {
        return rows.shape(0) / weights.panel();
    }

    private View target(String array) {
        return weights.view(array).slice(0, first, first + panels());
    }
}
