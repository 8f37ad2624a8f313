package dev.isomer.tensor.ir;

import dev.isomer.tensor.memory.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * A graph. Each value is defined once, before it is used. A state is the exception to immutability: a node may write it, and the
 * nodes after that one read what it wrote, through any view.
 */
public record IrGraph(
        String name,
        Map<String, GraphValue> inputs,
        Map<String, GraphValue> states,
        List<GraphNode> nodes,
        Map<String, GraphValue> outputs) {
    /** Returns the graph with other nodes. One that replaces others defines the same values that later nodes read. */
    public IrGraph with(List<GraphNode> changed) {
        return new IrGraph(name, inputs, states, changed, outputs);
    }

    /** Returns the graph with a pass applied to each body of its own nodes. */
    public IrGraph withBodies(UnaryOperator<IrGraph> pass) {
        List<GraphNode> changed = new ArrayList<>(nodes);
        changed.replaceAll(node -> node.op() instanceof RegionOp op
                ? new GraphNode(
                        node.name(), op.with(op.bodies().stream().map(pass).toList()), node.inputs(), node.results())
                : node);
        return with(changed);
    }

    /** Returns new values for the results that a pass gives an op. */
    public List<GraphValue> newValues(List<TensorType> types) {
        IrBuilder finished = new IrBuilder(name);
        finished.finish();
        return types.stream().map(type -> new GraphValue(finished, type)).toList();
    }

    /** Returns the node that defines each value, but for the inputs and the states. */
    public Map<GraphValue, GraphNode> producers() {
        Map<GraphValue, GraphNode> producers = new HashMap<>();
        for (GraphNode node : nodes) {
            node.results().forEach(result -> producers.put(result, node));
        }
        return producers;
    }

    /** Returns the node that reads each value that is read once, and is no output. */
    public Map<GraphValue, GraphNode> soleReaders() {
        Map<GraphValue, GraphNode> readers = new HashMap<>();
        Set<GraphValue> shared = new HashSet<>(outputs.values());
        for (GraphNode node : nodes) {
            for (GraphValue input : node.inputs()) {
                if (readers.put(input, node) != null) {
                    shared.add(input);
                }
            }
        }
        readers.keySet().removeAll(shared);
        return readers;
    }

    /** Returns one line for each input, state, node and output. Bodies follow their node, indented. */
    @Override
    public String toString() {
        StringBuilder text = new StringBuilder("graph ").append(name).append('\n');
        print(text, "  ", new HashMap<>());
        return text.toString();
    }

    private void print(StringBuilder text, String indent, Map<GraphValue, String> names) {
        Function<GraphValue, String> define = value -> {
            names.put(value, "%" + names.size());
            return names.get(value) + ": " + value.signature().formula();
        };
        inputs.forEach((input, value) -> text.append(indent + define.apply(value) + " = input " + input + "\n"));
        states.forEach((state, value) -> text.append(indent + define.apply(value) + " = state " + state + "\n"));
        for (GraphNode node : nodes) {
            String operands = node.inputs().stream().map(names::get).collect(Collectors.joining(", "));
            String results = node.results().stream().map(define).collect(Collectors.joining(", "));
            String attributes = node.op().attributes();
            text.append(indent + (results.isEmpty() ? "" : results + " = ")
                    + node.op().name() + "(" + operands + ")"
                    + (attributes.isEmpty() ? "" : " " + attributes)
                    + (node.name().equals(node.op().name()) ? "" : "  # " + node.name()) + "\n");
            for (IrGraph body : node.op() instanceof RegionOp op ? op.bodies() : List.<IrGraph>of()) {
                text.append(indent + "  body " + body.name() + "\n");
                body.print(text, indent + "    ", names);
            }
        }
        outputs.forEach((output, value) -> text.append(indent + "output " + output + " = " + names.get(value) + "\n"));
    }
}
