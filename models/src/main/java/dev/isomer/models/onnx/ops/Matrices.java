package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;

/** Identity matrices, determinants, and products whose rows each choose their matrix. */
final class Matrices extends OnnxNode {
    private static final int LARGEST_DETERMINANT = 1 << 11;

    Matrices(OnnxNode node) {
        super(node);
    }

    static void define(Section<Matrices> table) {
        table.add("EyeLike", 9, Matrices::identity)
                .takes(ANY.unread())
                .reads("dtype", "k")
                .gives(Matrices::identityType);
        table.add("Det", 11, Matrices::determinant).takes(ANY_FLOAT);
        table.add("GroupedMatMul", 29, Matrices::grouped)
                .takes(ANY_FLOAT, LIKE_FIRST, INDEX, LIKE_FIRST.optional())
                .reads("transB");
    }

    private DataType identityType() {
        DataType type = has("dtype") ? type("dtype") : type(0);
        require(!type.isNarrow(), "it cannot make " + type);
        return type;
    }

    private Tensor identity() {
        Tensor x = input(0);
        require(x.rank() == 2, "it takes a matrix, not " + x);
        return map(
                ops.arange(x.dim(0)).unsqueeze(1),
                ops.arange(x.dim(1)),
                (row, column) -> column.sub(row).eq(integer("k", 0)));
    }

    private Tensor determinant() {
        Tensor x = widened(input(0));
        require(x.rank() >= 2 && x.dim(-1).isEqualTo(x.dim(-2)), "it takes square matrices, not " + x);
        if (x.shape(-1) > LARGEST_DETERMINANT) {
            throw unsupported("its matrices have over " + LARGEST_DETERMINANT + " rows");
        }
        Tensor matrices = reshape(x, List.of(span(x, 0, x.rank() - 2), x.dim(-1), x.dim(-1)));
        Tensor pivots = applied(elimination(x.type(), x.shape(-1)), Map.of("x", matrices))
                .getFirst();
        return reshape(ops.prod(pivots, 1), x.dims().subList(0, x.rank() - 2));
    }

    /** Gives the pivots of Gaussian elimination. Each is the largest that is left in its column, and is negated if it swaps two rows. */
    private static Algorithm elimination(ElementType type, long size) {
        Axis b = Axis.dynamic("b");
        Axis t = Axis.of("t", size);
        Axis i = Axis.of("i", size);
        Axis j = Axis.of("j", size);
        State matrix = State.of(
                "matrix",
                t,
                List.of(b, i, j),
                Input.of("x", type, List.of(b, i, j)).at(b, i, j));
        Source a = matrix.before();
        Expr largest = Reductions.argmax(i, select(i.ge(t), a.at(b, i, t).abs(), -1));
        Expr chosen = Stage.of("chosen", List.of(b, t), largest).at(b, t);
        Expr pivot = a.at(b, chosen, t);
        Expr row = select(i.eq(chosen), t, i);
        Expr factor = select(pivot.eq(0), 0, a.at(b, row, t).div(pivot));
        matrix.update(Expr.fma(factor.neg(), a.at(b, chosen, j), a.at(b, row, j)));
        return Algorithm.of("pivots", List.of(b, t), select(chosen.eq(t), pivot, pivot.neg()));
    }

    private Tensor grouped() {
        Tensor x = widened(input(0));
        Tensor weights = flag("transB", false) ? input(1).transpose(1, 2) : input(1);
        // A gather refuses a group that is not there.
        Tensor groups = ops.gather(ops.arange(weights.dim(0)), input(2), 0);
        Axis m = Axis.dynamic("m");
        Axis s = Axis.dynamic("s");
        Axis k = Axis.dynamic("k");
        Axis n = Axis.dynamic("n");
        Expr weight = Input.of("w", weights.type(), List.of(Axis.dynamic("g"), k, n))
                .at(Input.i32("groups", m, s).at(m, s), k, n);
        Expr dot = Reductions.dot(k, Input.of("x", x.type(), List.of(m, k)).at(m, k), weight);
        Tensor y = applied(
                        Algorithm.of("groupedMatmul", List.of(m, s, n), dot),
                        Map.of("x", x, "w", weights, "groups", groups))
                .getFirst();
        return has(3) ? ops.add(y, ops.gather(input(3), groups, 0)) : y;
    }
}
