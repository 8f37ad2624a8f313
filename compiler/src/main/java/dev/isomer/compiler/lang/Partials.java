package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A stage whose fold has been divided, with the same bits.
 *
 * @param added a stage of partial results, whose own axes can be vectorized and run in parallel, and then one of their total if
 *     many outputs share it
 * @param rest the stage itself, which now reads the last of those
 */
public record Partials(List<StageArray> added, StageArray rest) {
    /** The lanes of one value. Several vectors hide an operation's latency. */
    private static final int MOST_LANES = 64;

    private static final int FEWEST_LANES = 16;

    /** Returns what a fold is called if any order of its terms gives the same bits, and else null. */
    public static @Nullable String exactKind(Fold fold) {
        if (fold.role() == Fold.Role.SEARCH) {
            return "a search";
        } else if (fold.sweeps() && !fold.scatters()) {
            return null;
        }
        for (int i = 0; i < fold.carried().size(); i++) {
            if (combiner(fold, i) == null) {
                return null;
            }
        }
        return switch (fold.carried().size() > 1 ? Op.AND : Objects.requireNonNull(combiner(fold, 0))) {
            case MIN -> "a minimum";
            case MAX -> "a maximum";
            case ADD -> "an integer sum";
            default -> "an exact reduction";
        };
    }

    /** Returns the associative and commutative operation by which a value takes each term, or null. */
    private static @Nullable Op combiner(Fold fold, int position) {
        return combiner(fold.updates().get(position), fold.carried().get(position), fold.carried());
    }

    /** Looks through a test that skips a term, and into an inner fold that goes on from {@code held}. */
    private static @Nullable Op combiner(Node update, Node held, List<Node> carried) {
        Predicate<Node> fresh = node -> Collections.disjoint(node.free(), carried);
        if (update.form() instanceof Form.Select test) {
            boolean skips = test.otherwise().equals(held) && fresh.test(test.left()) && fresh.test(test.right());
            return skips ? combiner(test.then(), held, carried) : null;
        } else if (update.form() instanceof Form.Result(Fold inner, int _)) {
            boolean continues = inner.initial().equals(List.of(held))
                    && Stream.of(inner.from(), inner.to(), inner.updates().getFirst())
                            .allMatch(fresh);
            return continues ? combiner(inner, 0) : null;
        }
        if (!(update.form() instanceof Form.Apply(Op op, List<Node> operands)) || !operands.contains(held)) {
            return null;
        }
        boolean exact = switch (op) {
            case MIN, MAX, AND, OR, XOR -> true;
            case ADD -> !held.isFloat();
            default -> false;
        };
        return exact && fresh.test(operands.getFirst().equals(held) ? operands.getLast() : operands.getFirst())
                ? op
                : null;
    }

    /** Returns whether each step of a fold runs one inner fold that needs nothing from the steps before, as a sum's blocks do. */
    public static boolean hasBlocks(Fold fold) {
        List<Fold> nested = fold.nested();
        return nested.size() == 1
                && nested.getFirst().carried().size() == 1
                && Collections.disjoint(nested.getFirst().free(), fold.carried())
                && fold.to().equals(fold.axis().extent());
    }

    /** Returns why a fold of a stage cannot be divided whatever its terms are, or null. */
    public static @Nullable String obstacle(StageArray stage, Fold fold) {
        if (!Fold.within(List.of(stage.value())).contains(fold)) {
            return "it runs inside another fold";
        } else if (fold.sweeps() && !fold.scatters()) {
            return "it is " + Sweeps.describe(fold);
        } else if (!fold.before().isEmpty()) {
            return "it needs the result of another fold";
        } else if (fold.step() > 1 || !fold.from().form().equals(new Form.Constant(0))) {
            return "its range does not take every index from 0";
        } else if (outerAxes(stage, fold).stream()
                .anyMatch(own -> own.name().equals(fold.axis().name()))) {
            return "the stage has an axis of that name too";
        } else if (fold.role() != Fold.Role.SEARCH
                && fold.carried().stream()
                        .anyMatch(value ->
                                value.type() != fold.carried().getFirst().type())) {
            return "it carries values of several types";
        }
        return null;
    }

    /** Makes a stage of the results of a fold's {@linkplain #hasBlocks blocks}. */
    public static Partials ofBlocks(String name, StageArray stage, Fold fold) {
        Fold inner = fold.nested().getFirst();
        List<Axis> axes = outerAxes(stage, fold);
        axes.add(fold.axis());
        Fold.Role role = inner.from().free().contains(fold.axis()) ? Fold.Role.PART : Fold.Role.PLAIN;
        Fold block = new Fold(role, inner.axis(), inner.step(), inner.entry(), inner.carried(), inner.updates());
        StageArray partial = StageArray.of(name + "_partial", axes, block.result(0));
        Map<Node, Node> stored = new HashMap<>();
        results(stage, inner).forEach(result -> stored.put(result, partial.at(axes.toArray(Expr[]::new))));
        return replacing(name, stage, fold, new Substitution(stored)::of, partial);
    }

    /** Cuts an {@linkplain #exactKind exact} fold into parts of {@code size} terms, and deals each part's terms to lanes in turn. */
    public static Partials ofLanes(String name, StageArray stage, Fold fold, int size) {
        String axis = fold.axis().name();
        int values = fold.carried().size();
        Axis part =
                Axis.of(axis + "_part", fold.axis().extent().sub(1).div(size).add(1));
        Axis value = Axis.of(axis + "_value", values);
        // A scatter's lanes would each have bins of their own, to be updated one at a time.
        int lanes = fold.scatters()
                ? 1
                : Math.min(size, Math.max(FEWEST_LANES, Integer.highestOneBit(MOST_LANES / values)));
        Axis lane = Axis.of(axis + "_way", lanes);

        Expr first = part.mul(size);
        // The end of the last part must not overflow where the extent is near 2³¹.
        Expr end = first.min(Integer.MAX_VALUE - size).add(size);
        List<Node> entry = new ArrayList<>(List.of((Node) first.add(lane), (Node) end.min(fold.to())));
        for (int i = 0; i < values; i++) {
            Op op = fold.role() == Fold.Role.SEARCH ? null : combiner(fold, i);
            // The others may take the initial value any number of times.
            Node initial = fold.initial().get(i);
            entry.add(op == Op.ADD || op == Op.XOR ? Nodes.literal(initial.type(), 0) : initial);
        }
        Fold share = new Fold(Fold.Role.PART, fold.axis(), lanes, entry, fold.carried(), fold.updates(), fold.swept());
        Expr chosen = share.result(0);
        for (int i = 1; i < values; i++) {
            // The indices of a search wait in the type of its keys.
            chosen = Expr.select(value.eq(i), share.result(i).to(chosen.type()), chosen);
        }

        List<Axis> axes = outerAxes(stage, fold);
        axes.addAll(fold.scatters() ? 0 : axes.size(), values > 1 ? List.of(part, value, lane) : List.of(part, lane));
        StageArray partial = StageArray.of(name + "_partial", axes, chosen);
        UnaryOperator<Expr> read = which -> partial.at(
                axes.stream().map(own -> own.equals(value) ? which : own).toArray(Expr[]::new));
        List<Expr> totals = Range.of(part)
                .foldAll(
                        List.copyOf(fold.initial()),
                        before -> Range.of(lane)
                                .foldAll(
                                        before,
                                        held -> fold.role() == Fold.Role.SEARCH
                                                ? merged(axis, held, read)
                                                : combined(fold, held, read)));
        return replacing(name, stage, fold, result -> (Node) totals.get(position(result)), partial);
    }

    private static List<Expr> combined(Fold fold, List<Expr> held, UnaryOperator<Expr> read) {
        List<Expr> next = new ArrayList<>();
        for (int i = 0; i < held.size(); i++) {
            next.add(Nodes.apply(Objects.requireNonNull(combiner(fold, i)), held.get(i), read.apply(Expr.of(i))));
        }
        return next;
    }

    /** Inserts one lane's leaders among those held. They come in no order of index, so ties compare the indices. */
    private static List<Expr> merged(String axis, List<Expr> leaders, UnaryOperator<Expr> read) {
        int places = leaders.size() / 2;
        Axis place = Axis.of(axis + "_place", places);
        Expr key = read.apply(place);
        Expr index = read.apply(place.add(places)).toInt();
        // A vacant place has the least key and the index -1, which this puts after every other.
        UnaryOperator<Expr> rank = any -> any.and(Integer.MAX_VALUE);
        return Range.of(place).foldAll(leaders, held -> {
            List<Expr> next = new ArrayList<>(held);
            for (int i = places - 1; i >= 0; i--) {
                Expr wins = Expr.select(
                        key.eq(held.get(i)),
                        rank.apply(index).lt(rank.apply(held.get(places + i))),
                        key.gt(held.get(i)));
                next.set(i, held.get(i).max(i == 0 ? key : key.min(held.get(i - 1))));
                next.set(places + i, Expr.select(wins, index, held.get(places + i)));
                if (i + 1 < places) {
                    next.set(places + i + 1, Expr.select(wins, held.get(places + i), next.get(places + i + 1)));
                }
            }
            return next;
        });
    }

    /** Returns the stage's axes that the fold depends on. */
    static List<Axis> outerAxes(StageArray stage, Fold fold) {
        List<Axis> axes = new ArrayList<>(stage.axes());
        axes.retainAll(fold.free());
        return axes;
    }

    /** Returns the nodes of a stage that are final values of a fold. */
    static List<Node> results(StageArray stage, Fold fold) {
        return stage.nodes().stream()
                .filter(node -> node.form() instanceof Form.Result(Fold own, int _) && own.equals(fold))
                .toList();
    }

    private static int position(Node result) {
        return ((Form.Result) result.form()).position();
    }

    /** @param total gives, for a result of the fold, the same value from the partial results */
    private static Partials replacing(
            String name, StageArray stage, Fold fold, UnaryOperator<Node> total, StageArray partial) {
        List<StageArray> added = new ArrayList<>(List.of(partial));
        List<Node> results = results(stage, fold);
        List<Axis> axes = outerAxes(stage, fold);
        Map<Node, Node> replacements = new HashMap<>();
        if (results.size() == 1 && axes.size() < stage.axes().size()) {
            added.add(StageArray.of(name + "_total", axes, total.apply(results.getFirst())));
            replacements.put(results.getFirst(), added.getLast().at(axes.toArray(Expr[]::new)));
        } else {
            results.forEach(result -> replacements.put(result, total.apply(result)));
        }
        return new Partials(added, stage.computedAs(new Substitution(replacements).of(stage.value())));
    }
}
