package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** A sequential loop over part of an axis that carries one or more values. */
public final class Fold {
    /** What is known of a fold beyond its expressions. */
    public enum Role {
        PLAIN,
        /** It carries the greatest keys so far, and then their indices. The lowest index wins a tie. */
        SEARCH,
        /** It takes one part of a divided fold. Neighbouring outputs take other terms. */
        PART,
        /** It runs along one of its stage's own axes, and each output is its value after that output's step. */
        SCAN,
        /** It orders its terms, and carries nothing. Its update is a term's key, and its initial values a place and a count. */
        RANKING
    }

    private final Role role;
    private final AxisNode axis;
    private final int step;
    private final List<Node> entry;
    private final List<Node> carried;
    private final List<Node> updates;
    private final List<Node> free = new ArrayList<>();
    private final List<Fold> inner;
    private final List<AxisNode> swept;

    Fold(Role role, AxisNode axis, int step, List<Node> entry, List<Node> carried, List<Node> updates) {
        this(role, axis, step, entry, carried, updates, List.of());
    }

    Fold(
            Role role,
            AxisNode axis,
            int step,
            List<Node> entry,
            List<Node> carried,
            List<Node> updates,
            List<AxisNode> swept) {
        this.swept = swept;
        this.role = role;
        this.axis = axis;
        this.step = step;
        this.entry = entry;
        this.carried = carried;
        this.updates = updates;
        for (Node update : updates) {
            Node.addNew(free, update.free());
        }
        free.remove(axis);
        free.removeAll(carried);
        for (Node node : entry) {
            Node.addNew(free, node.free());
        }
        inner = within(updates);
    }

    /** Builds a fold and returns its final values. */
    public static List<Expr> results(
            Axis axis, Expr from, Expr to, int step, List<Expr> initial, UnaryOperator<List<Expr>> update) {
        String name = "the fold over " + axis.name();
        Nodes.require(!initial.isEmpty(), name + " carries no value");
        List<Node> entry = new ArrayList<>();
        entry.add(Nodes.index("the start of " + name, from));
        entry.add(Nodes.index("the end of " + name, to));
        List<Node> carried = new ArrayList<>();
        for (Expr value : initial) {
            entry.add((Node) value);
            carried.add(new Node(new Form.Variable(), value.type()));
        }
        List<Expr> next = update.apply(List.copyOf(carried));
        Nodes.require(
                next.size() == carried.size(),
                name + " starts with " + carried.size() + " values, but its update gives " + next.size());
        List<Node> updates = new ArrayList<>();
        for (int i = 0; i < next.size(); i++) {
            Nodes.require(
                    next.get(i).type() == carried.get(i).type(),
                    name + " mixes "
                            + Nodes.kinds(carried.get(i).type(), next.get(i).type()) + ": value " + i
                            + " changes its type in the update");
            updates.add((Node) next.get(i));
        }
        Fold fold = new Fold(Role.PLAIN, (AxisNode) axis, step, entry, carried, updates);
        List<Expr> results = new ArrayList<>();
        for (int i = 0; i < carried.size(); i++) {
            results.add(fold.result(i));
        }
        return List.copyOf(results);
    }

    /**
     * Returns the folds that run in the scope of {@code roots}, each after those it needs. They include the folds that
     * are written inside another one but do not depend on it.
     */
    public static List<Fold> within(List<Node> roots) {
        List<Fold> found = new ArrayList<>();
        Set<Node> seen = new HashSet<>();
        for (Node root : roots) {
            collect(root, seen, found);
        }
        return found;
    }

    private static void collect(Node node, Set<Node> seen, List<Fold> found) {
        if (!seen.add(node)) {
            return;
        }
        for (Node operand : node.form().operands()) {
            collect(operand, seen, found);
        }
        if (node.form() instanceof Form.Result(Fold fold, int _)) {
            for (Fold nested : fold.inner) {
                if (!fold.binds(nested.free)) {
                    Node.addNew(found, List.of(nested));
                }
            }
            Node.addNew(found, List.of(fold));
        }
    }

    /** Returns every fold of an expression, outer ones first. */
    public static List<Fold> all(Node root) {
        List<Fold> folds = within(List.of(root));
        for (int i = 0; i < folds.size(); i++) {
            Node.addNew(folds, folds.get(i).nested());
        }
        return folds;
    }

    /** Returns whether any of {@code variables} is this fold's axis or one of its carried values. */
    public boolean binds(List<Node> variables) {
        return variables.contains(axis) || !Collections.disjoint(variables, carried);
    }

    /** Returns the folds of the same scope that must run before this one. */
    public List<Fold> before() {
        List<Fold> needed = within(List.of(result(0)));
        needed.removeLast();
        return needed;
    }

    /** Returns the folds that run anew in each step of this one. */
    public List<Fold> nested() {
        List<Fold> nested = new ArrayList<>();
        for (Fold fold : inner) {
            if (binds(fold.free)) {
                nested.add(fold);
            }
        }
        return nested;
    }

    /** Returns the final values of the fold that gave {@code results}, now known to have a role. */
    static List<Expr> as(Role role, List<AxisNode> swept, List<Expr> results) {
        Fold fold = ((Form.Result) ((Node) results.getFirst()).form()).fold();
        Fold known = new Fold(role, fold.axis, fold.step, fold.entry, fold.carried, fold.updates, swept);
        return IntStream.range(0, results.size()).<Expr>mapToObj(known::result).toList();
    }

    /** Returns whether it is a scan, a scatter or a ranking, one run of which gives many outputs. See {@link Sweeps}. */
    public boolean sweeps() {
        return role == Role.RANKING || !swept.isEmpty();
    }

    /** Returns the axes of those outputs: a scan's own, a scatter's bins, or those of a ranking's place. */
    public List<AxisNode> swept() {
        return swept;
    }

    /** Returns whether it is a scatter: the outermost of a chain of folds, whose terms each update one bin. */
    public boolean scatters() {
        return !swept.isEmpty() && role != Role.SCAN && role != Role.RANKING;
    }

    public Role role() {
        return role;
    }

    public AxisNode axis() {
        return axis;
    }

    public int step() {
        return step;
    }

    /** Returns what is evaluated before the first step: the two bounds, then the initial values. */
    public List<Node> entry() {
        return entry;
    }

    public Node from() {
        return entry.get(0);
    }

    public Node to() {
        return entry.get(1);
    }

    public List<Node> initial() {
        return entry.subList(2, entry.size());
    }

    /** Returns the variables that stand for the values of the step before. */
    public List<Node> carried() {
        return carried;
    }

    public List<Node> updates() {
        return updates;
    }

    /** Returns the outer axes and carried values that the results depend on. */
    public List<Node> free() {
        return free;
    }

    /** Returns one of its final values. */
    Node result(int position) {
        return new Node(new Form.Result(this, position), carried.get(position).type());
    }

    /** Returns the fold of the same axis and carried values with these parts; itself if they are its own. */
    Fold with(List<Node> otherEntry, List<Node> otherUpdates) {
        return otherEntry.equals(entry) && otherUpdates.equals(updates)
                ? this
                : new Fold(role, axis, step, otherEntry, carried, otherUpdates, swept);
    }

    /** Returns whether a table gives each output a segment of its own, as the rows of a sparse matrix have. */
    public boolean segmented() {
        return from().form() instanceof Form.Load
                && !to().structural()
                && !Collections.disjoint(from().free(), to().free());
    }
}
