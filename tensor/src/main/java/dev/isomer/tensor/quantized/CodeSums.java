package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.View;
import java.util.List;
import java.util.Map;

/** The kernel that writes {@link BytePanels#SUMS}. */
public record CodeSums() implements KernelSpec {
    /** Returns the call that divides each row of dense {@code codes} into as many blocks as {@code sums} has. */
    public static KernelCall call(View codes, View sums) {
        long blocks = sums.shape(0) * sums.shape(1);
        View x = codes.reshape(blocks, codes.shape(1) / sums.shape(1), Planes.PANEL);
        return KernelCall.of(new CodeSums(), Map.of("x", x, "y", sums.reshape(blocks, Planes.PANEL)), sums);
    }

    @Override
    public String label() {
        return "sums";
    }

    @Override
    public Algorithm algorithm() {
        Axis block = Axis.dynamic("block");
        Axis word = Axis.dynamic("word");
        Axis row = Axis.of("row", Planes.PANEL);
        Expr codes = Input.i32("x", block, word, row).at(block, word, row);
        Expr four = Expr.dotBytes(List.of(Expr.of(0x01010101)), List.of(codes), 1);
        return Algorithm.of(
                "code_sums", Stage.of("y", List.of(block, row), Range.of(word).fold(Expr.of(0), sum -> sum.add(four))));
    }
}
