package dev.isomer.tensor.exec;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.PackedWeights;
import dev.isomer.tensor.ops.QuantizedMatmul;
import dev.isomer.tensor.quantized.BytePanels;
import dev.isomer.tensor.quantized.Int8Linear;
import java.util.List;

/** Writes the {@link BytePanels} of some rows. Those are dense, and fill whole panels from {@code first} on. */
record BytePacker(Session session, PackedWeights weights, View rows, long first) {
    /** Rounds floats, whose rows are whole blocks. */
    void round() {
        EagerOps.withScratch(session, site -> {
            KernelCall rounded = Int8Linear.weightRounding(rows.type()).call(site, rows);
            site.submit(rounded);
            session.into(target(BytePanels.CODES))
                    .map("codes", List.of(interleaved(rounded.operand("codes"))), x -> Int8Linear.codes(x.getFirst()));
            session.into(target(BytePanels.SCALES)).convert(interleaved(rounded.operand("scales")), ElementType.F32);
        });
    }

    /** Keeps integers as they are. */
    void keep() {
        View lows = target(BytePanels.LOWS).reshape(-1);
        session.into(lows).min(rows, 1);
        session.into(target(BytePanels.HIGHS).reshape(-1)).max(rows, 1);
        session.into(target(BytePanels.SUMS).reshape(-1)).sum(rows, 1);
        EagerOps.withScratch(
                session, site -> QuantizedMatmul.layOut(site, rows.transpose(0, 1), lows, target(BytePanels.CODES)));
    }

    private long panels() {
        return rows.shape(0) / weights.panel();
    }

    private View target(String array) {
        return weights.view(array).slice(0, first, first + panels());
    }

    private View interleaved(View items) {
        return items.reshape(panels(), weights.panel(), -1).transpose(1, 2);
    }
}
