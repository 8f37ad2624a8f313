package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Builds scans, scatters and rankings. Each is a fold that defines one output, so every analysis of folds holds for it. Lowering
 * runs it once for all the outputs along the axes that it {@linkplain Fold#swept sweeps}.
 */
public final class Sweeps {
    private Sweeps() {}

    /** Returns the values of a fold over {@code axis} after the step at that axis's own index. */
    public static List<Expr> scan(Axis axis, List<Expr> initial, UnaryOperator<List<Expr>> update) {
        for (Expr value : initial) {
            Nodes.require(
                    !((Node) value).free().contains((AxisNode) axis),
                    "the initial value of the scan along " + axis.name() + " cannot depend on " + axis.name());
        }
        List<Expr> results = Fold.results(axis, Expr.of(0), axis.add(1), 1, initial, update);
        return Fold.as(Fold.Role.SCAN, List.of((AxisNode) axis), results);
    }

    /** See {@link dev.isomer.compiler.Reductions#scatter}. */
    public static Expr scatter(
            List<Axis> axes, List<Expr> indices, List<Axis> bins, Expr initial, UnaryOperator<Expr> update) {
        Nodes.require(!axes.isEmpty(), "a scatter needs an axis to take its terms along");
        Nodes.require(
                !bins.isEmpty() && indices.size() == bins.size(),
                "a scatter needs one index for each axis of its bins, but got " + indices.size() + " for "
                        + bins.size());
        List<Axis> all = new ArrayList<>(axes);
        all.addAll(bins);
        for (Axis axis : all) {
            Nodes.require(
                    Collections.frequency(all, axis) == 1,
                    "a scatter names the axis " + axis.name() + " twice: make a second axis with Axis.of(name, "
                            + axis.name() + ".extent())");
        }
        List<AxisNode> swept = Array.nodes(bins);
        List<Expr> result = nested(axes, initial, held -> {
            Expr next = update.apply(held);
            requireFreeOf(swept, next, "term");
            for (int d = bins.size() - 1; d >= 0; d--) {
                Node index =
                        Nodes.index("the index of a scatter into " + bins.get(d).name(), indices.get(d));
                requireFreeOf(swept, index, "index");
                next = Expr.select(index.eq(bins.get(d)), next, held);
            }
            return next;
        });
        return Fold.as(Fold.Role.PLAIN, swept, result).getFirst();
    }

    private static List<Expr> nested(List<Axis> axes, Expr initial, UnaryOperator<Expr> update) {
        Axis axis = axes.getFirst();
        List<Axis> rest = axes.subList(1, axes.size());
        return Fold.results(
                axis,
                Expr.of(0),
                axis.extent(),
                1,
                List.of(initial),
                held -> rest.isEmpty()
                        ? List.of(update.apply(held.getFirst()))
                        : nested(rest, held.getFirst(), update));
    }

    private static void requireFreeOf(List<AxisNode> bins, Expr value, String what) {
        for (AxisNode bin : bins) {
            Nodes.require(
                    !((Node) value).free().contains(bin),
                    "the " + what + " of a scatter cannot depend on " + bin.name() + ", an axis of its bins");
        }
    }

    /**
     * What a scatter does with one term.
     *
     * @param folds the chain of folds over the terms, outermost first
     * @param indices the bin of the term
     * @param update that bin's next value, from the value that the last of the folds carries
     */
    public record Term(List<Fold> folds, List<Node> indices, Node update) {
        /** Takes a scatter apart. */
        public static Term of(Fold scatter) {
            List<Fold> folds = new ArrayList<>(List.of(scatter));
            while (folds.getLast().updates().getFirst().form() instanceof Form.Result(Fold inner, int _)) {
                folds.add(inner);
            }
            List<Node> indices = new ArrayList<>();
            Node update = folds.getLast().updates().getFirst();
            while (indices.size() < scatter.swept().size()) {
                Form.Select test = (Form.Select) update.form();
                indices.add(test.left());
                update = test.then();
            }
            return new Term(folds, indices, update);
        }
    }

    /**
     * Returns the index of the integer key in one place among the {@code count} greatest, or −1. The lower index wins a tie.
     *
     * @param count is fixed for a call
     */
    public static Expr rank(Axis axis, Expr key, Expr count, Expr place) {
        Node at = Nodes.index("the place in a ranking along " + axis.name(), place);
        List<AxisNode> swept = new ArrayList<>();
        for (Node variable : at.free()) {
            if (variable instanceof AxisNode own
                    && (own.equals(axis) || !((Node) key).free().contains(own))) {
                swept.add(own);
            }
        }
        List<Node> entry = List.of(Nodes.constant(0), (Node) axis.extent(), at, (Node) count);
        List<Node> carried = List.of(new Node(new Form.Variable(), ScalarType.I32));
        return new Fold(Fold.Role.RANKING, (AxisNode) axis, 1, entry, carried, List.of((Node) key), swept).result(0);
    }

    /** Returns the scan, scatter or ranking of a stage. It may have one, outside any other fold. */
    static @Nullable Fold of(String stage, Node value) {
        List<Fold> all = Fold.all(value);
        List<Fold> found = all.stream().filter(Fold::sweeps).toList();
        if (found.isEmpty()) {
            return null;
        }
        Nodes.require(
                found.size() == 1,
                stage + " has " + describe(found.getFirst()) + " and " + describe(found.getLast())
                        + ": give each a stage of its own");
        Nodes.require(
                all.stream().noneMatch(fold -> fold.nested().contains(found.getFirst())),
                stage + " has " + describe(found.getFirst()) + " inside a fold: give it a stage of its own");
        return found.getFirst();
    }

    /**
     * Returns a stage that reads its scatter or ranking from a stage of its own, if that is the same along some of its axes.
     * Otherwise each index of those would take all the terms anew, as in {@code x[i] - median(x)}.
     */
    public static StageArray hoisted(StageArray stage) {
        Fold fold = stage.sweep();
        if (fold == null || fold.role() == Fold.Role.SCAN || fold.free().containsAll(stage.axes())) {
            return stage;
        }
        List<Axis> axes = Partials.outerAxes(stage, fold);
        StageArray own = StageArray.of(stage.name() + (fold.scatters() ? "_bins" : "_ranks"), axes, fold.result(0));
        Map<Node, Node> loads = new HashMap<>();
        Partials.results(stage, fold).forEach(result -> loads.put(result, own.at(axes.toArray(Expr[]::new))));
        return stage.computedAs(new Substitution(loads).of(stage.value()));
    }

    /** Names a fold that sweeps, such as {@code a scan along t}. */
    public static String describe(Fold fold) {
        return kind(fold) + " along " + fold.axis().name();
    }

    /** Returns what a fold that sweeps is called, such as {@code a scan}. */
    public static String kind(Fold fold) {
        return fold.scatters() ? "a scatter" : fold.role() == Fold.Role.SCAN ? "a scan" : "a ranking";
    }
}
