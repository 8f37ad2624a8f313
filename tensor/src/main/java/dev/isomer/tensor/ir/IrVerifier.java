package dev.isomer.tensor.ir;

import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.sizes.Shapes;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Checks that a graph is well formed. A failure is a fault in a pass. */
public final class IrVerifier {
    private IrVerifier() {}

    /** Checks that each value is defined once and before its uses, has the type that its op gives, and is written only if it is a state. */
    public static void check(IrGraph graph, String pass) {
        Set<GraphValue> defined = new HashSet<>(graph.inputs().values());
        Set<GraphValue> writable = new HashSet<>(graph.states().values());
        defined.addAll(writable);
        for (GraphNode node : graph.nodes()) {
            require(
                    defined.containsAll(node.inputs()),
                    graph,
                    pass,
                    node.name() + " reads a value that is not yet defined");
            List<TensorType> types = node.op().results(node.inputTypes());
            boolean typed = types.size() == node.results().size();
            for (int i = 0; typed && i < types.size(); i++) {
                TensorType own = node.results().get(i).signature();
                typed = own.element() == types.get(i).element()
                        && Shapes.equal(own.shape(), types.get(i).shape());
            }
            require(typed, graph, pass, node.name() + " has results of other types than its op gives");
            for (int position : node.op().writes()) {
                require(
                        writable.contains(node.inputs().get(position)),
                        graph,
                        pass,
                        node.name() + " writes what is no state");
            }
            if (node.op() instanceof RegionOp op) {
                checkBodies(graph, pass, node, op);
            }
            for (GraphValue result : node.results()) {
                require(defined.add(result), graph, pass, node.name() + " defines a value twice");
            }
            if (node.op() instanceof ViewOp && writable.contains(node.inputs().getFirst())) {
                writable.addAll(node.results());
            }
        }
        require(defined.containsAll(graph.outputs().values()), graph, pass, "an output is not defined");
    }

    private static void checkBodies(IrGraph graph, String pass, GraphNode node, RegionOp op) {
        for (int i = 0; i < op.bodies().size(); i++) {
            IrGraph body = op.bodies().get(i);
            List<TensorType> captured = RegionOp.parameters(body).stream()
                    .skip(op.arguments())
                    .map(GraphValue::signature)
                    .toList();
            require(
                    captured.equals(op.captures(i, node.inputTypes())),
                    graph,
                    pass,
                    body.name() + " is given other types than it takes");
            check(body, pass);
        }
    }

    private static void require(boolean condition, IrGraph graph, String pass, String fault) {
        if (!condition) {
            throw new AssertionError("after " + pass + ", " + fault + ":\n" + graph);
        }
    }
}
