package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Reductions.dot;
import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.engine.PackedWeights;
import dev.isomer.tensor.engine.View;
import java.util.List;
import java.util.Map;

/** The product of rows with packed weights. */
public record Linear(Layout x, ElementType weights, long columns, long terms) implements Recipe {
    /** Returns the rows of weights that lie interleaved. One step of a sum of floats then reads one whole cache line. */
    public static int panel(ElementType type) {
        return type == ElementType.F32 ? 16 : 32;
    }

    public static Call call(Site site, View input, PackedWeights weights) {
        return call(site, input, weights.panels(), result(site, input, weights));
    }

    /** Returns the call on {@code [panels, inputs, rows]}, with as many columns as the dense {@code result} has. */
    public static Call call(Site site, View input, View panels, View result) {
        View x = site.rows(input);
        View y = result.reshape(x.shape(0), result.shape(-1));
        Linear recipe = new Linear(Layout.of(x, 1), panels.type(), result.shape(-1), panels.shape(1));
        return new Call(recipe, Map.of("x", x, "w", panels, "y", y), Map.of(), result);
    }

    /** Checks the operands, and returns the tensor for their product. */
    public static View result(Site site, View input, PackedWeights weights) {
        Shapes.requireFloats("linear", input);
        if (input.rank() == 0 || input.shape(-1) != weights.inputs()) {
            throw invalid(
                    "linear takes [..., inputs] and weights [outputs, inputs], but got " + input + " and " + weights);
        }
        return site.result(ElementType.F32, Shapes.append(Shapes.leading(input, 1), weights.outputs()), false);
    }

    /** Returns the element of packed weights {@code w} in the given row and column. */
    public static Expr weight(Input w, Expr row, Expr column) {
        return w.at(row.div(panel(w.type())), column, row.mod(panel(w.type())));
    }

    public static Input panels(ElementType type, Axis count, Axis columns) {
        return Input.of("w", type, List.of(count, columns, Axis.of("row", panel(type))));
    }

    @Override
    public Algorithm algorithm() {
        Axis m = Axis.dynamic("m");
        Axis n = Axis.of("n", columns);
        Axis k = Axis.of("k", terms);
        Input rows = x.input("x", List.of(m, k));
        Input w = panels(weights, Reductions.blocks(n, panel(weights)), k);
        return Algorithm.of("linear", Stage.of("y", List.of(m, n), dot(k, rows.at(m, k), weight(w, n, k))));
    }

    @Override
    public Map<String, String> dimensions() {
        return Map.of("rows", "m", "columns", "n");
    }
}
