package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Reductions.BLOCK;
import static dev.isomer.compiler.Reductions.dot;
import static dev.isomer.tensor.engine.View.invalid;
import static dev.isomer.tensor.ops.Shapes.append;
import static dev.isomer.tensor.ops.Shapes.index;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.engine.View;
import java.util.List;
import java.util.Map;

/** The product of two tensors' last two dimensions. */
public record Matmul(Layout x, Layout w) implements Recipe {
    public static Call call(Site site, View a, View b) {
        Shapes.requireFloats("matmul", a, b);
        long[] batch = a.rank() < 2 || b.rank() < 2 || a.shape(-1) != b.shape(-2)
                ? null
                : Shapes.broadcast(Shapes.leading(a, 2), Shapes.leading(b, 2));
        if (batch == null) {
            throw invalid("matmul takes [..., m, k] and [..., k, n], but got " + a + " and " + b);
        }
        View x = a.broadcastTo(append(batch, a.shape(-2), a.shape(-1)));
        View w = b.broadcastTo(append(batch, b.shape(-2), b.shape(-1)));
        View y = site.result(ElementType.F32, append(batch, a.shape(-2), b.shape(-1)), false);
        Matmul recipe = new Matmul(Layout.of(x), Layout.of(w));
        return new Call(recipe, Map.of("x", x, "w", w, "y", y), Map.of(), y);
    }

    @Override
    public Algorithm algorithm() {
        return form(false);
    }

    /** With the sums over blocks as a stage, a few rows can pass along whole rows of the right operand. */
    @Override
    public List<Algorithm> forms() {
        return List.of(form(false), form(true));
    }

    private Algorithm form(boolean staged) {
        List<Axis> batch = Shapes.dynamicAxes(x.strides().size() - 2);
        Axis m = Axis.dynamic("m");
        Axis n = Axis.dynamic("n");
        Axis k = Axis.dynamic("k");
        Input left = x.input("x", append(batch, m, k));
        Input right = w.input("w", append(batch, k, n));
        Axis block = Reductions.blocks(k, BLOCK);
        Axis place = Axis.of("place", BLOCK);
        Expr term = staged ? block.mul(BLOCK).add(place).min(k.extent().sub(1)) : k;
        Expr a = left.at(index(batch, m, term));
        Expr b = right.at(index(batch, term, n));
        Expr sum = dot(k, a, b);
        if (staged) {
            Expr zero = Expr.of(0f);
            Expr inBlock = Range.of(place, Expr.of(0), k.extent().sub(block.mul(BLOCK)))
                    .fold(zero, part -> Expr.fma(a, b, part));
            Expr part = Stage.of("parts", append(batch, block, m, n), inBlock).at(index(batch, block, m, n));
            sum = Range.of(block).fold(zero, total -> total.add(part));
        }
        return Algorithm.of("matmul", Stage.of("y", append(batch, m, n), sum));
    }

    @Override
    public Map<String, String> dimensions() {
        return Map.of("rows", "m", "columns", "n");
    }
}
