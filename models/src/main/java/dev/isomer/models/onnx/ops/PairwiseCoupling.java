package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * The probabilities of classes, from those of each pair: the second method of Wu, Lin and Weng (2004), which minimizes pᵀQp over
 * the p that sum to 1. It stops where libsvm does, since its results are those to match.
 */
final class PairwiseCoupling {
    /** The input: for each row and each pair i &lt; j, the probability of i given that it is one of them. */
    static final String PAIRS = "pairs";

    private static final int SWEEPS = 100;
    private static final float TOLERANCE = 0.005f;

    private final int classes;
    private final Axis row = Axis.dynamic("row");
    private final Stage q;

    private PairwiseCoupling(int classes) {
        this.classes = classes;
        Input pairs = Input.f32(PAIRS, row, Axis.of("pair", classes * (classes - 1L) / 2));
        Axis i = Axis.of("i", classes);
        Axis j = Axis.of("j", classes);
        Axis other = Axis.of("other", classes);
        Expr first = i.min(j);
        Expr given = pairs.clampedAt(
                row,
                first.mul(first.neg().add(2 * classes - 3)).div(2).add(i.max(j)).sub(1));
        Stage r = Stage.of(
                "r",
                List.of(i, j, row),
                select(i.eq(j), 0, select(i.lt(j), given, given.neg().add(1))));
        Expr diagonal =
                Range.of(other).fold(0f, sum -> sum.add(r.at(other, i, row).mul(r.at(other, i, row))));
        q = Stage.of(
                "q",
                List.of(i, j, row),
                select(i.eq(j), diagonal, r.at(i, j, row).mul(r.at(j, i, row)).neg()));
    }

    static Algorithm of(int classes) {
        PairwiseCoupling coupling = new PairwiseCoupling(classes);
        List<Expr> p = Range.of(Axis.of("sweep", SWEEPS))
                .foldAll(Collections.nCopies(classes, Expr.of(1f / classes)), coupling::sweep);
        Axis label = Axis.of("label", classes);
        Expr own = p.getFirst();
        for (int c = 1; c < classes; c++) {
            own = select(label.eq(c), p.get(c), own);
        }
        return Algorithm.of("coupled", List.of(coupling.row, label), own);
    }

    private List<Expr> each(IntFunction<Expr> element) {
        return IntStream.range(0, classes).mapToObj(element).toList();
    }

    private Expr dot(List<Expr> a, List<Expr> b) {
        return each(c -> a.get(c).mul(b.get(c))).stream().reduce(Expr::add).orElseThrow();
    }

    /** Improves each class in turn, unless the gradient is level already. */
    private List<Expr> sweep(List<Expr> start) {
        List<Expr> slopes = each(c -> dot(each(d -> q.at(c, d, row)), start));
        Expr level = dot(start, slopes);
        Expr error = slopes.stream()
                .map(slope -> slope.sub(level).abs())
                .reduce(Expr::max)
                .orElseThrow();
        List<Expr> p = start;
        List<Expr> gradient = slopes;
        for (int c = 0; c < classes; c++) {
            int turn = c;
            List<Expr> before = p;
            List<Expr> earlier = gradient;
            Expr change = dot(p, gradient).sub(gradient.get(c)).div(q.at(c, c, row));
            Expr scale = Expr.of(1f).div(change.add(1));
            p = each(d -> (d == turn ? before.get(d).add(change) : before.get(d)).mul(scale));
            gradient =
                    each(d -> earlier.get(d).add(change.mul(q.at(turn, d, row))).mul(scale));
        }
        List<Expr> improved = p;
        return each(c -> select(error.lt(TOLERANCE / classes), start.get(c), improved.get(c)));
    }
}
