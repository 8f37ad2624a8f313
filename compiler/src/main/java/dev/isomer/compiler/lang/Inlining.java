package dev.isomer.compiler.lang;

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
        return stage.type() == stage.type().scalarType().elementType()
                && loads * stage.nodes().size() <= MOST_NODES;
    }

    /** Returns {@code node} with no load of these stages, but for their clamps. Neither it nor they may fold. */
    public static Node without(Node node, List<StageArray> stages) {
        return new Substitution(Map.of(), each -> {
                    if (!(each.form() instanceof Form.Load load
                            && load.array() instanceof StageArray stage
                            && stages.contains(stage))) {
                        return each;
                    }
                    return at(stage, without(stage.value(), stages), load.operands());
                })
                .of(node);
    }

    /** Returns an expression of a stage's axes at one index. */
    public static Node at(StageArray stage, Node value, List<Node> index) {
        Map<Node, Node> place = new HashMap<>();
        for (Node own : index) {
            place.put(stage.axes().get(place.size()), own);
        }
        return new Substitution(place).of(value);
    }
}
