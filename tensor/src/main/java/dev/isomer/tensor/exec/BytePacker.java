package dev.isomer.tensor.exec;

import static dev.isomer.tensor.quantized.Int8Rounding.WORDS;

import dev.isomer.compiler.ElementType;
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

    /** Keeps integers as they are, less the middle of their row's range. */
    void keep() {
        List<Tensor> ends = List.of(session.max(rows, 1), session.min(rows, 1));
        View offsets = target(BytePanels.OFFSETS).reshape(-1);
        session.into(offsets)
                .map("middle", ends, x -> x.getFirst().add(x.getLast()).add(1).shiftRight(1));
        session.into(target(BytePanels.RANGES).reshape(-1)).subtract(ends.getFirst(), ends.getLast());
        EagerOps.withScratch(
                session,
                site -> QuantizedMatmul.layOut(
                        site, rows.transpose(0, 1), offsets, target(BytePanels.CODES), target(BytePanels.SUMS)));
    }

    private long panels() {
        return rows.shape(0) / weights.panel();
    }

    private View target(String array) {
        return weights.view(array).slice(0, first, first + panels());
    }
}
