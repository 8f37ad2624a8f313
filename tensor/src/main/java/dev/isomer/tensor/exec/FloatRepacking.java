package dev.isomer.tensor.exec;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.util.List;
import java.util.Map;

/**
 * The kernel that writes panels from a file's rows of floats. One serves every matrix, so a model that is loading waits for no
 * planning. It moves the floats as integers of their width.
 *
 * @param panel the rows in a panel
 */
record FloatRepacking(ElementType bits, int panel) implements KernelSpec {
    /** What a transpose in registers reads of each row. */
    private static final int RUN_BYTES = 16;

    /** Returns the call that writes {@code panels} from their rows, which are dense and in native memory. */
    static KernelCall call(View rows, View panels) {
        ElementType bits = rows.type().bytes() == Integer.BYTES ? ElementType.I32 : ElementType.U16;
        View x = Views.over(rows.segment(), bits, panels.shape(0), panels.shape(2), panels.shape(1));
        View y = Views.over(panels.segment(), bits, panels.shape());
        return KernelCall.of(new FloatRepacking(bits, (int) panels.shape(2)), Map.of("x", x, "y", y), y);
    }

    LoopSchedule schedule(LoopSchedule plain, Backend target) {
        return target.emitsCode()
                ? plain.vectorize("row", target.lanes()).unroll("input", RUN_BYTES / bits.bytes())
                : plain;
    }

    @Override
    public Algorithm algorithm() {
        Axis panels = Axis.dynamic("panel");
        Axis input = Axis.dynamic("input");
        Axis row = Axis.of("row", panel);
        Input x = Input.of("x", bits, List.of(panels, row, input));
        return Algorithm.of(
                "repack_floats",
                Stage.of("y", List.of(panels, input, row), x.at(panels, row, input))
                        .storedAs(bits));
    }
}
