package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Reductions.dot;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.ProductAxes;
import dev.isomer.tensor.kernel.ProductSpec;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.kernel.Stacking;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.quantized.ActivationQuantizer;
import dev.isomer.tensor.quantized.Int8Linear;
import dev.isomer.tensor.quantized.Int8Rounding;
import dev.isomer.tensor.quantized.QuantizedLinear;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The product of rows with packed weights. With quantized ones, the rows are first rounded, once for all products that share them. */
public record Linear(PackedWeights weights) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "linear";
    }

    @Override
    public String attributes() {
        return weights.toString();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        ShapeRules.requireFloats("linear", x);
        if (x.rank() == 0 || !x.dim(-1).isEqualTo(Size.constant(weights.inputs()))) {
            throw invalid("linear takes [..., inputs] and weights [outputs, inputs], but got " + x + " and " + weights);
        }
        return TensorType.of(ElementType.F32, Shapes.ending(x.shape(), 1, Size.constant(weights.outputs())));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        return site.submit(call(site, inputs.getFirst(), weights, null, result));
    }

    /** Returns the product with one matrix or with a stack, once it has submitted the rounding that it needs. */
    static KernelCall call(Site site, View x, PackedWeights weights, @Nullable Stacking stacking, TensorType result) {
        if (!weights.format().quantized()) {
            return call(site.rows(x), weights.panels(), stacking, site.result(result, false));
        }
        if (weights.format() == WeightFormat.BYTES) {
            throw invalid("the weights " + weights + " have no scales, and serve only matmulQuantized");
        }
        Size rows = Shapes.count(Shapes.ending(x.extents(), 1));
        if (weights.format() == WeightFormat.INT8) {
            Int8Rounding rounding = new Int8Rounding(x.type(), false);
            KernelCall rounded = once(
                    site,
                    x,
                    rounding,
                    () -> rounding.call(site, site.dense(inWholeBlocks(site, x, Int8Rounding.BLOCK))));
            return new Int8Linear(weights.bytePanels(), stacking, false)
                    .call(weights.views(), rounded.result(), rows, site.result(result, false));
        }
        ActivationQuantizer quantizer = ActivationQuantizer.of(x.type(), weights.format());
        KernelCall rounded = once(site, x, quantizer, () -> quantizer.call(site, site.dense(x)));
        return new QuantizedLinear(weights.planes(), stacking, false)
                .call(weights.views(), rounded, rows, site.result(result, false));
    }

    /** Submits the call that prepares {@code x}, unless another product has. */
    static KernelCall once(Site site, View x, Object how, Supplier<KernelCall> preparing) {
        return site.once(List.of(x, how), () -> {
            KernelCall call = preparing.get();
            site.intermediates().submit(call);
            return call;
        });
    }

    static View inWholeBlocks(Site site, View x, int block) {
        Size missing = Size.constant(Math.floorMod(-x.shape(-1), block));
        return new Pad(List.of(Size.ZERO), List.of(missing), PadMode.CONSTANT).apply(site.intermediates(), x);
    }

    /** Returns the product of a matrix with {@code [panels, inputs, rows]}, with as many columns as the dense {@code result} has. */
    static KernelCall call(View x, View panels, View result) {
        return call(x, panels, null, result);
    }

    private static KernelCall call(View x, View panels, @Nullable Stacking stacking, View result) {
        View y = stacking != null ? result : result.reshape(new Size[] {x.dim(0), result.dim(-1)});
        long columns = stacking != null ? panels.shape(0) * panels.shape(2) : result.shape(-1);
        Spec spec = new Spec(Layout.of(x, 1), panels.type(), columns, panels.shape(1), stacking, false);
        return KernelCall.of(spec, Map.of("x", x, "w", panels, "y", y), result);
    }

    @Override
    public Optional<String> obstacle() {
        return weights.exportObstacle();
    }

    @Override
    public HloValue translate(HloInputs in) {
        return in.get(0).dot(HloInputs.widened(weights.exported(in)), -1);
    }

    /** Returns the rows of weights that lie interleaved. One step of a sum of floats then reads one whole cache line. */
    public static int panel(ElementType type) {
        return type == ElementType.F32 ? 16 : 32;
    }

    /** Returns the element of packed weights {@code w} in the given row and column. */
    public static Expr weight(Input w, Expr row, Expr column) {
        return w.at(row.div(panel(w.type())), column, row.mod(panel(w.type())));
    }

    public static Input panels(ElementType type, Axis count, Axis columns) {
        return panels("w", type, count, columns);
    }

    private static Input panels(String name, ElementType type, Axis count, Axis columns) {
        return Input.of(name, type, List.of(count, columns, Axis.of("row", panel(type))));
    }

    private record Spec(
            Layout x,
            ElementType weights,
            long columns,
            long terms,
            @Nullable Stacking stacking,
            boolean paired) implements ProductSpec {
        @Override
        public Algorithm algorithm() {
            ProductAxes axes = new ProductAxes(columns, stacking);
            Axis k = Axis.of("k", terms);
            Input rows = x.input("x", List.of(axes.inputRows, k));
            int panel = panel(weights);
            Axis count = Reductions.blocks(stacking == null ? axes.n : Axis.of("stack", columns), panel);
            List<Stage> products = new ArrayList<>();
            for (String suffix : suffixes()) {
                Expr w = panels("w" + suffix, weights, count, k)
                        .at(axes.panel(axes.n.div(panel), panel), k, axes.n.mod(panel));
                products.add(axes.result("y" + suffix, dot(k, rows.at(axes.inputRow, k), w)));
            }
            return Algorithm.of("linear", products.toArray(Stage[]::new));
        }

        @Override
        public Spec asPair() {
            return new Spec(x, weights, columns, terms, stacking, true);
        }

        @Override
        public boolean isWeights(String operand) {
            return operand.equals("w");
        }

        @Override
        public Map<String, String> dimensions() {
            return Map.of("rows", "m", "columns", "n");
        }
    }
}
