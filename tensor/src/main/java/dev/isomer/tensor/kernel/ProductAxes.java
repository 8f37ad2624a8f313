package dev.isomer.tensor.kernel;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Substitution;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The axes of one algorithm of a product with weights, which is written once for a matrix and for a stack of them. It reads the
 * weights of the axis {@code expert}, and its {@link #result} puts each row's own expert in that axis's place.
 */
public final class ProductAxes {
    /** The rows of the result, and its columns. */
    public final Axis m = Axis.dynamic("m");

    public final Axis n;

    /** The rows of the input, and the one that row {@code m} multiplies. */
    public final Axis inputRows;

    public final Expr inputRow;

    /** Empty for one matrix. */
    private final List<Axis> experts;

    private final Map<Node, Node> chosen;
    private final long pitch;

    /** @param outputs the rows of the weights, if they are one matrix */
    public ProductAxes(long outputs, @Nullable Stacking stacking) {
        n = Axis.of("n", stacking == null ? outputs : stacking.outputs());
        boolean gathers = stacking != null && stacking.gathers();
        inputRows = gathers ? Axis.dynamic("token") : m;
        inputRow = gathers ? Input.i32("tokens", m).at(m) : m;
        if (stacking == null) {
            experts = List.of();
            chosen = Map.of();
            pitch = 0;
        } else {
            experts = List.of(Axis.of("expert", stacking.experts()));
            Expr own = Input.i32("experts", m).inRuns(stacking.experts()).at(m);
            chosen = Map.of((Node) experts.getFirst(), (Node) own);
            pitch = Stacking.pitch(stacking.outputs());
        }
    }

    /** Returns how many panels of so many rows a matrix has, given those of all the weights. */
    public long panels(long all, int rows) {
        return experts.isEmpty() ? all : pitch / rows;
    }

    /** Returns the number, among all the weights, of a matrix's panel of so many rows. */
    public Expr panel(Expr own, int rows) {
        return experts.isEmpty()
                ? own
                : experts.getFirst().mul((int) (pitch / rows)).add(own);
    }

    /** Adds a stage that is made from the weights, and returns what reads it at an index along {@code axes}. */
    public Function<List<Expr>, Expr> stage(String name, List<Axis> axes, Expr value) {
        Stage stage =
                Stage.of(name, Stream.concat(experts.stream(), axes.stream()).toList(), value);
        return index -> stage.at(Axes.index(experts, index.toArray(Expr[]::new)));
    }

    public Stage result(String name, Expr value) {
        return Stage.of(name, List.of(m, n), chosen.isEmpty() ? value : new Substitution(chosen).of((Node) value));
    }
}
