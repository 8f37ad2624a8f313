package dev.isomer.compiler.lang;

import dev.isomer.compiler.ElementType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes small stages out where they are read. */
public final class Inlining {
    /** The most nodes that a reader may gain from one stage. */
    private static final int MOST_NODES = 256;

    private Inlining() {}

    /** Returns whether a stage is small enough. One of a narrower type needs its store, which rounds. */
    public static boolean fits(StageArray reader, StageArray stage) {
        long loads = 0;
        for (Node node : reader.nodes()) {
            loads += node.form() instanceof Form.Load load && load.array().equals(stage) ? 1 : 0;
        }
        return stage.type() == ElementType.F32 && loads * stage.nodes().size() <= MOST_NODES;
    }

    /** Returns {@code node} with no load of these stages, but for their clamps. Neither it nor they may fold. */
    public static Node without(Node node, List<StageArray> stages) {
        return rewrite(node, stages, new HashMap<>());
    }

    private static Node rewrite(Node node, List<StageArray> stages, Map<Node, Node> done) {
        Node known = done.get(node);
        if (known != null || node.form().operands().isEmpty()) {
            return known != null ? known : node;
        }
        List<Node> operands = new ArrayList<>();
        for (Node operand : node.form().operands()) {
            operands.add(rewrite(operand, stages, done));
        }
        Node result;
        if (node.form() instanceof Form.Load load
                && load.array() instanceof StageArray stage
                && stages.contains(stage)) {
            Map<Node, Node> place = new HashMap<>();
            for (Node index : operands) {
                place.put(stage.axes().get(place.size()), index);
            }
            result = rewrite(stage.value(), stages, place);
        } else {
            result = new Node(
                    switch (node.form()) {
                        case Form.Apply apply -> new Form.Apply(apply.op(), operands);
                        case Form.Dot _ -> new Form.Dot(operands);
                        case Form.Load load -> new Form.Load(load.array(), operands, load.clampAll());
                        case Form.Select select ->
                            new Form.Select(
                                    select.test(), operands.get(0), operands.get(1), operands.get(2), operands.get(3));
                        default -> throw new AssertionError(node.form());
                    },
                    node.type());
        }
        done.put(node, result);
        return result;
    }
}
