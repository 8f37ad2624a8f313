package dev.isomer.compiler.lang;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Replaces nodes in expressions. What holds none of them is kept as it is, so facts that are known by node still apply to it. */
public final class Substitution {
    private final Map<Node, Node> done;
    private final Map<Fold, Fold> folds = new HashMap<>();
    private final UnaryOperator<Node> rule;

    public Substitution(Map<Node, Node> replacements) {
        this(replacements, UnaryOperator.identity());
    }

    /** @param rule is applied to each other node, once its operands have been replaced */
    Substitution(Map<Node, Node> replacements, UnaryOperator<Node> rule) {
        this.done = new HashMap<>(replacements);
        this.rule = rule;
    }

    public List<Node> of(List<Node> nodes) {
        return nodes.stream().map(this::of).toList();
    }

    public Node of(Node node) {
        Node result = done.get(node);
        if (result == null) {
            result = rule.apply(rebuilt(node));
            done.put(node, result);
        }
        return result;
    }

    private Node rebuilt(Node node) {
        if (node.form() instanceof Form.Result(Fold fold, int position)) {
            Fold changed = of(fold);
            return changed.equals(fold) ? node : changed.result(position);
        }
        List<Node> operands = of(node.form().operands());
        if (operands.equals(node.form().operands())) {
            return node;
        }
        return new Node(
                switch (node.form()) {
                    case Form.Apply apply -> new Form.Apply(apply.op(), operands);
                    case Form.Dot _ -> new Form.Dot(operands);
                    case Form.Tuple _ -> new Form.Tuple(operands);
                    case Form.Load load -> new Form.Load(load.array(), operands, load.clampAll());
                    case Form.Select select ->
                        new Form.Select(
                                select.test(), operands.get(0), operands.get(1), operands.get(2), operands.get(3));
                    default -> throw new AssertionError(node.form());
                },
                node.type());
    }

    private Fold of(Fold fold) {
        Fold changed = folds.get(fold);
        if (changed == null) {
            changed = fold.with(of(fold.entry()), of(fold.updates()));
            folds.put(fold, changed);
        }
        return changed;
    }
}
