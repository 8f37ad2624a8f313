package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Averaging;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.HloWindows;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The largest or the mean of the elements under a window. In a graph the result lies in memory as the input does.
 *
 * @param average how the mean is taken, or null for the largest
 */
public record WindowPooling(@Nullable Averaging average, Window window) implements TensorOp.Single, Translatable {
    private static String name(@Nullable Averaging average) {
        return average == null ? "maxPool" : "averagePool";
    }

    @Override
    public String name() {
        return name(average);
    }

    @Override
    public String attributes() {
        return window + (average == null ? "" : " " + average);
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        ShapeRules.requireNarrow(name(), x);
        if (average != null) {
            ShapeRules.requireFloats(name(), x);
        }
        Size[] positions = WindowAxis.positions(WindowAxis.over(name(), x, window, false));
        return TensorType.of(
                x.element().scalarType().elementType(), Shapes.ending(x.shape(), positions.length, positions));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        int[] order = site.choosesLayouts()
                ? x.memoryOrder()
                : IntStream.range(0, x.rank()).toArray();
        View image = x.permuted(order);
        View y = site.result(result.permuted(order), false);
        Spec spec = new Spec(
                average,
                Layout.of(image, x.rank() - 1),
                x.shape(1),
                WindowAxis.over(name(), x.signature(), window, false),
                Arrays.stream(order).boxed().toList());
        return site.submit(KernelCall.of(spec, Map.of("x", image, "y", y), y)).permuted(Shapes.inverse(order));
    }

    @Override
    public Optional<String> obstacle() {
        return window.ceilMode() ? Optional.of("a window in ceil mode") : Optional.empty();
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue x = in.get(0);
        if (average == null) {
            return HloWindows.reduce(x, window, "maximum", least(in.type(0).element()), in.shape());
        }
        HloValue sums = HloWindows.reduce(x, window, "add", 0, in.shape());
        return sums.divide(
                average.countsPadding()
                        ? sums.filled(window.taps())
                        : HloWindows.reduce(x.filled(1), window, "add", 0, in.shape()));
    }

    private static Number least(ElementType type) {
        return switch (type) {
            case U8, U16 -> 0;
            case I8 -> (int) Byte.MIN_VALUE;
            case I16 -> (int) Short.MIN_VALUE;
            case I32 -> Integer.MIN_VALUE;
            default -> Float.NEGATIVE_INFINITY;
        };
    }

    /** {@code order} is that of the dimensions in memory, in the input and in the result. */
    private record Spec(
            @Nullable Averaging average, Layout x, long channels, List<WindowAxis> sweeps, List<Integer> order)
            implements KernelSpec {
        @Override
        public Algorithm algorithm() {
            List<Axis> leading = List.of(Axis.dynamic("n"), Axis.of("c", channels));
            List<Axis> positions = WindowAxis.axes("out", sweeps, WindowAxis::positions);
            List<Axis> taps = WindowAxis.taps(sweeps);
            List<Expr> places = new ArrayList<>();
            for (int d = 0; d < sweeps.size(); d++) {
                WindowAxis sweep = sweeps.get(d);
                places.add(sweep.tap(positions.get(d), taps.get(d)).sub(sweep.before()));
            }
            Input image = x.input("x", stored(leading, WindowAxis.axes("in", sweeps, WindowAxis::length)));
            Expr[] index = this.<Expr>stored(leading, places).toArray(new Expr[0]);
            Number start = average == null ? least(x.type()) : (Number) 0f;
            Expr none = x.type().isFloat() ? Expr.of(start.floatValue()) : Expr.of(start.intValue());
            Expr pixel = WindowAxis.anyPadded(sweeps) ? image.atOr(none, index) : image.at(index);
            Expr y = average == null
                    ? WindowAxis.fold(taps, none, held -> held.max(pixel))
                    : sum(average, taps, pixel).div(count(average, positions).toFloat());
            return Algorithm.of(name(average), Stage.of("y", stored(leading, positions), y));
        }

        private <T> List<T> stored(List<? extends T> leading, List<? extends T> spatial) {
            return order.stream()
                    .<T>map(d -> d < 2 ? leading.get(d) : spatial.get(d - 2))
                    .toList();
        }

        private static Expr sum(Averaging average, List<Axis> taps, Expr pixel) {
            if (average.runningSum()) {
                return WindowAxis.fold(taps, Expr.of(0f), held -> held.add(pixel));
            }
            Expr sum = pixel;
            for (Axis tap : taps.reversed()) {
                Expr term = sum;
                sum = Range.of(tap).fold(Expr.of(0f), held -> held.add(term));
            }
            return sum;
        }

        /** Returns how many taps count at a position. */
        private Expr count(Averaging average, List<Axis> positions) {
            Expr count = Expr.of(1);
            for (int d = 0; d < sweeps.size(); d++) {
                WindowAxis sweep = sweeps.get(d);
                long from = average.countsPadding() ? 0 : sweep.before();
                long to = sweep.before() + sweep.length().value() + (average.countsPadding() ? sweep.after() : 0);
                Expr inside = tapsBefore(sweep, positions.get(d), to).sub(tapsBefore(sweep, positions.get(d), from));
                count = count.mul(sweep.padded() ? inside : Expr.of(sweep.size()));
            }
            return count;
        }

        /** Returns how many taps at a position come before an index of the padded input. */
        private static Expr tapsBefore(WindowAxis sweep, Axis position, long index) {
            Expr last =
                    Expr.of((int) Math.min(index, sweep.covered().value()) - 1).sub(position.mul(sweep.stride()));
            return last.div(sweep.dilation()).add(1).max(0).min(sweep.size());
        }
    }
}
