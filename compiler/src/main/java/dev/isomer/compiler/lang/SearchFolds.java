package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Builds the folds that are {@linkplain Fold.Role#SEARCH searches}, and takes them apart. */
public final class SearchFolds {
    private SearchFolds() {}

    /**
     * Returns the {@code k} greatest integer keys and then their indices, found by insertion.
     *
     * @param anyKey whether a key may be the least integer, which a vacant place has too. That of a float never is
     */
    public static List<Expr> leaders(Axis axis, Expr key, int k, boolean anyKey) {
        List<Expr> vacant = new ArrayList<>(Collections.nCopies(
                k, Nodes.literal(key.type(), -1L << (key.type().bits() - 1))));
        vacant.addAll(Collections.nCopies(k, Expr.of(-1)));
        return Fold.as(Fold.Role.SEARCH, List.of(), Range.of(axis).foldAll(vacant, held -> {
            List<Expr> next = new ArrayList<>(held);
            for (int i = k - 1; i >= 0; i--) {
                Expr wins = key.gt(held.get(i));
                if (anyKey) {
                    wins = wins.or(held.get(k + i).lt(Expr.of(0)));
                }
                next.set(i, held.get(i).max(i == 0 ? key : key.min(held.get(i - 1))));
                next.set(k + i, Expr.select(wins, axis, held.get(k + i)));
                if (i + 1 < k) {
                    next.set(k + i + 1, Expr.select(wins, held.get(k + i), next.get(k + i + 1)));
                }
            }
            return next;
        }));
    }

    /** Returns the key that {@link #leaders} was given. */
    public static Node key(Fold search) {
        return search.updates().getFirst().form().operands().getLast();
    }

    /** Returns the {@code anyKey} that {@link #leaders} was given. */
    public static boolean hasAnyKey(Fold search) {
        Node best = search.updates().get(search.carried().size() / 2);
        return ((Form.Select) best.form()).test() == Comparison.NE;
    }
}
