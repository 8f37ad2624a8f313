package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.kernel.ProductAxes;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Stages that hold the planes of a task's columns as 32-bit values, ready for the instructions that use them. Each call makes a new stage. */
final class WidenedPlanes {
    private static final int TOP_BITS = 0x80808080;

    /** The columns that lie interleaved: those of a register tile, which then reads one run of memory. */
    private static final int STRIP = 8;

    private final Planes planes;
    private final String suffix;
    private final Axis block;
    private final ProductAxes axes;
    private final Axis panel;
    private final Axis strip = Axis.of("strip", Planes.PANEL / STRIP);
    private final Axis column = Axis.of("column", STRIP);
    private final Planes.Reader w;

    WidenedPlanes(Planes planes, String suffix, Axis block, ProductAxes axes) {
        this.planes = planes;
        this.suffix = suffix;
        this.block = block;
        this.axes = axes;
        this.panel = Axis.of("panel", axes.panels(planes.panels(), Planes.PANEL));
        this.w = planes.reader(
                suffix, axes.panel(panel, Planes.PANEL), strip.mul(STRIP).add(column), block);
    }

    /** Returns the sums of a row's groups of codes as floats, by the half that each takes of its word, and by that word. */
    static BinaryOperator<Expr> sums(UnaryOperator<Expr> words, Axis m, Axis block, Axis pair) {
        Axis half = Axis.of("half", 2);
        Expr sum = words.apply(pair).shiftLeft(Expr.of(16).sub(half.mul(16))).shiftRight(16);
        Stage stage = Stage.of("float_sums", List.of(m, block, half, pair), sum.toFloat());
        return (which, word) -> stage.at(m, block, which, word);
    }

    /** Returns the eight words of each step. In a format that {@linkplain BlockEncoding#centresExactly centres exactly}, their bytes are signed, with the zero taken off. */
    Function<Expr, List<Expr>> words() {
        BlockEncoding encoding = planes.encoding();
        Axis step = Axis.of("step", planes.steps());
        Axis word = Axis.of("word", 8);
        Expr codes = w.word(step, word);
        if (encoding.centresExactly()) {
            // Adding 128 − zero carries into no other byte, and flipping the top bit takes the 128 off again.
            codes = codes.add((128 - encoding.zero()) * 0x01010101).xor(TOP_BITS);
        }
        Function<List<Expr>, Expr> words =
                axes.stage("words" + suffix, List.of(panel, strip, block, step, word, column), codes);
        return at -> IntStream.range(0, 8)
                .mapToObj(i -> words.apply(
                        List.of(axes.n.div(Planes.PANEL), stripOfColumn(), block, at, Expr.of(i), axes.n.mod(STRIP))))
                .toList();
    }

    private Expr stripOfColumn() {
        return axes.n.mod(Planes.PANEL).div(STRIP);
    }

    /** Returns each of a factor of the block. */
    UnaryOperator<Expr> field(Plane plane) {
        return staged("wide_", plane, item -> item);
    }

    /** Returns each of an integer factor as a float. */
    UnaryOperator<Expr> floats(Plane plane) {
        return staged("float_", plane, Expr::toFloat);
    }

    private UnaryOperator<Expr> staged(String prefix, Plane plane, UnaryOperator<Expr> convert) {
        Axis item = Axis.of("item", planes.encoding().count(plane));
        Function<List<Expr>, Expr> stage = axes.stage(
                prefix + plane.operand() + suffix,
                List.of(panel, strip, block, item, column),
                convert.apply(w.at(plane, item)));
        return at -> stage.apply(List.of(axes.n.div(Planes.PANEL), stripOfColumn(), block, at, axes.n.mod(STRIP)));
    }
}
