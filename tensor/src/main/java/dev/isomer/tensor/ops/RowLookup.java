package dev.isomer.tensor.ops;

import static dev.isomer.tensor.kernel.Axes.append;
import static dev.isomer.tensor.kernel.Axes.index;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.RowIds;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.quantized.QuantizedRows;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a table that integers name. The ids are its first input.
 *
 * @param weights the table, or null where it is the second input
 */
public record RowLookup(@Nullable PackedWeights weights) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "embedding";
    }

    @Override
    public String attributes() {
        return weights == null ? "" : weights.toString();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType ids = inputs.getFirst();
        TensorType table = inputs.getLast();
        if (weights == null) {
            ShapeRules.requireFloats("embedding", table);
            if (table.rank() != 2) {
                throw invalid("embedding takes a table [rows, dim], but got " + table);
            }
        } else if (weights.format().quantized() && !weights.format().hasFileBlocks()) {
            throw invalid("the weights " + weights
                    + " serve only products: look rows up in the matrix that they were packed from");
        }
        if (ids.isFloat()) {
            throw invalid("embedding takes integer ids, not " + ids);
        }
        Size width = weights == null ? table.dim(1) : Size.constant(weights.inputs());
        return TensorType.of(ElementType.F32, Shapes.append(ids.shape(), width));
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View ids = inputs.getFirst();
        if (weights != null && weights.format().quantized()) {
            return site.submit(
                    QuantizedRows.call(weights.planes(), weights.views(), site.dense(ids), site.result(result, false)));
        }
        View table = weights == null ? inputs.getLast() : weights.panels();
        long padding = weights == null ? 0 : Math.floorMod(-weights.outputs(), Linear.panel(table.type()));
        View y = site.result(result, false);
        Spec spec = new Spec(Layout.of(table), weights != null, Layout.of(ids), padding);
        return site.submit(KernelCall.of(spec, Map.of("w", table, "ids", ids, "y", y), y));
    }

    @Override
    public Optional<String> obstacle() {
        return weights == null ? Optional.empty() : weights.exportObstacle();
    }

    @Override
    public HloValue translate(HloInputs in) {
        return HloInputs.widened((weights == null ? in.stored(1) : weights.exported(in)).gather(in.get(0)));
    }

    /** The last panel of packed weights ends in {@code padding} rows. */
    private record Spec(Layout table, boolean packed, Layout ids, long padding) implements KernelSpec {
        @Override
        public List<String> checked() {
            return List.of("ids");
        }

        @Override
        public Runnable check(Map<String, View> operands) {
            long rows = Objects.requireNonNull(operands.get("w")).shape(0) * (packed ? Linear.panel(table.type()) : 1)
                    - padding;
            return RowIds.check(Objects.requireNonNull(operands.get("ids")), rows);
        }

        @Override
        public Algorithm algorithm() {
            List<Axis> tokens = Axes.dynamic(ids.strides().size());
            Axis rows = Axis.dynamic("rows");
            Axis c = Axis.dynamic("c");
            Expr id = ids.input("ids", tokens).at(index(tokens)).toInt();
            Expr value = packed
                    ? Linear.weight(Linear.panels(table.type(), rows, c), id, c)
                    : table.input("w", List.of(rows, c)).at(id, c);
            return Algorithm.of("embedding", Stage.of("y", append(tokens, c), value));
        }
    }
}
