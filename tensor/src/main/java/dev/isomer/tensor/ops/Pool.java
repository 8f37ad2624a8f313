package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.engine.View;
import java.util.List;
import java.util.Map;

/** The largest or the mean of the elements under a window. Padding takes no part in either. */
public record Pool(boolean average, Layout x, List<Sweep> sweeps) implements Recipe {
    private static String name(boolean average) {
        return average ? "averagePool" : "maxPool";
    }

    public static Call call(Site site, boolean average, View input, Window window) {
        List<Sweep> sweeps = Sweep.over(name(average), input, window);
        View result = site.result(ElementType.F32, Sweep.shape(input, input.shape(1), sweeps), false);
        View x = Sweep.grouped(input, 1);
        return new Call(
                new Pool(average, Layout.of(x, 2), sweeps),
                Map.of("x", x, "y", Sweep.grouped(result, 1)),
                Map.of(),
                result);
    }

    @Override
    public Algorithm algorithm() {
        Sweep down = sweeps.getFirst();
        Sweep across = sweeps.getLast();
        Axis n = Axis.dynamic("n");
        Axis g = Axis.of("g", 1);
        Axis c = Axis.dynamic("c");
        Axis row = Axis.of("row", down.positions());
        Axis column = Axis.of("column", across.positions());
        Axis i = Axis.of("i", down.span().size());
        Axis j = Axis.of("j", across.span().size());
        Expr top = down.unpadded(down.tap(row, i));
        Expr left = across.unpadded(across.tap(column, j));
        Input image =
                x.input("x", List.of(n, g, c, Axis.of("height", down.length()), Axis.of("width", across.length())));
        Expr none = Expr.of(average ? 0f : Float.NEGATIVE_INFINITY);
        Expr pixel =
                down.padded() || across.padded() ? image.atOr(none, n, g, c, top, left) : image.at(n, g, c, top, left);
        Expr line = Range.of(j).fold(none, sum -> average ? sum.add(pixel) : sum.max(pixel));
        Expr all = Range.of(i).fold(none, sum -> average ? sum.add(line) : sum.max(line));
        Expr y = average ? all.div(inside(down, i, top).mul(inside(across, j, left))) : all;
        return Algorithm.of(name(average), Stage.of("y", List.of(n, g, c, row, column), y));
    }

    /** Returns how many taps along one dimension fall on the input. */
    private static Expr inside(Sweep sweep, Axis tap, Expr index) {
        Expr within = index.ge(Expr.of(0)).and(index.lt(Expr.of((int) sweep.length())));
        return (sweep.padded() ? Range.of(tap).fold(Expr.of(0), count -> count.add(within)) : tap.extent()).toFloat();
    }
}
