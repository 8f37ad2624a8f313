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
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.ProductSpec;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.quantized.ActivationQuantizer;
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
        View x = inputs.getFirst();
        if (!weights.format().quantized()) {
            return site.submit(call(site.rows(x), weights.panels(), site.result(result, false)));
        }
        ActivationQuantizer quantizer = ActivationQuantizer.of(x.type(), weights.format());
        KernelCall rounded = site.once(List.of(x, quantizer), () -> {
            KernelCall call = quantizer.call(site, site.dense(x));
            site.intermediates().submit(call);
            return call;
        });
        return site.submit(
                QuantizedLinear.call(weights.planes(), weights.views(), rounded, site.result(result, false)));
    }

    /** Returns the product of a matrix with {@code [panels, inputs, rows]}, with as many columns as the dense {@code result} has. */
    static KernelCall call(View x, View panels, View result) {
        View y = result.reshape(new Size[] {x.dim(0), result.dim(-1)});
        Spec spec = new Spec(Layout.of(x, 1), panels.type(), result.shape(-1), panels.shape(1), false);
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

    private record Spec(Layout x, ElementType weights, long columns, long terms, boolean paired)
            implements ProductSpec {
        @Override
        public Algorithm algorithm() {
            Axis m = Axis.dynamic("m");
            Axis n = Axis.of("n", columns);
            Axis k = Axis.of("k", terms);
            Input rows = x.input("x", List.of(m, k));
            Axis count = Reductions.blocks(n, panel(weights));
            List<Stage> products = new ArrayList<>();
            for (String suffix : suffixes()) {
                Input w = panels("w" + suffix, weights, count, k);
                products.add(Stage.of("y" + suffix, List.of(m, n), dot(k, rows.at(m, k), weight(w, n, k))));
            }
            return Algorithm.of("linear", products.toArray(Stage[]::new));
        }

        @Override
        public Spec asPair() {
            return new Spec(x, weights, columns, terms, true);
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
