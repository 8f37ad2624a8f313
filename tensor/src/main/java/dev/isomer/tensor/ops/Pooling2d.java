package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.HloWindows;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.List;
import java.util.Map;

/** The largest or the mean of the elements under a window. Padding takes no part in either. */
public record Pooling2d(boolean average, Window window) implements TensorOp.Single, Translatable {
    private static String name(boolean average) {
        return average ? "averagePool" : "maxPool";
    }

    @Override
    public String name() {
        return name(average);
    }

    @Override
    public String attributes() {
        return window.toString();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        List<WindowAxis> sweeps = WindowAxis.over(name(), x, window);
        return WindowAxis.result(x, x.dim(1), sweeps);
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = WindowAxis.grouped(inputs.getFirst(), 1);
        View y = site.result(result, false);
        Spec spec = new Spec(
                average,
                Layout.of(x, 2),
                WindowAxis.over(name(), inputs.getFirst().signature(), window));
        return site.submit(KernelCall.of(spec, Map.of("x", x, "y", WindowAxis.grouped(y, 1)), y));
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue x = in.get(0);
        return average
                ? HloWindows.reduce(x, window, "add", 0, in.shape())
                        .divide(HloWindows.reduce(x.filled(1), window, "add", 0, in.shape()))
                : HloWindows.reduce(x, window, "maximum", Float.NEGATIVE_INFINITY, in.shape());
    }

    private record Spec(boolean average, Layout x, List<WindowAxis> sweeps) implements KernelSpec {
        @Override
        public Algorithm algorithm() {
            WindowAxis down = sweeps.getFirst();
            WindowAxis across = sweeps.getLast();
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
            Expr pixel = down.padded() || across.padded()
                    ? image.atOr(none, n, g, c, top, left)
                    : image.at(n, g, c, top, left);
            Expr line = Range.of(j).fold(none, sum -> average ? sum.add(pixel) : sum.max(pixel));
            Expr all = Range.of(i).fold(none, sum -> average ? sum.add(line) : sum.max(line));
            Expr y = average ? all.div(inside(down, i, top).mul(inside(across, j, left))) : all;
            return Algorithm.of(name(average), Stage.of("y", List.of(n, g, c, row, column), y));
        }

        /** Returns how many taps along one dimension fall on the input. */
        private static Expr inside(WindowAxis sweep, Axis tap, Expr index) {
            Expr within = index.ge(Expr.of(0)).and(index.lt(Expr.of((int) sweep.length())));
            return (sweep.padded() ? Range.of(tap).fold(Expr.of(0), count -> count.add(within)) : tap.extent())
                    .toFloat();
        }
    }
}
