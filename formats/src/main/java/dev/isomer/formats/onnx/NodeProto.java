package dev.isomer.formats.onnx;

import dev.isomer.runtime.IsomerException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@code NodeProto}. An empty name stands for an input or an output that is left out.
 *
 * @param op its type, after its domain and a dot unless that is the default one
 * @param inputs its own, and then its {@link #captures}
 * @param attributes each a Long, a Float, a String, a {@link TensorProto}, which is also how lists of numbers are kept, a {@link
 *     StringList}, a {@link GraphProto} or {@link #OPAQUE}
 */
public record NodeProto(
        String op, String name, List<String> inputs, List<String> outputs, Map<String, Object> attributes) {
    /** An attribute that is not read, such as a type. */
    public static final Object OPAQUE = false;

    /** Returns the domain of its op, which is empty for the default one. */
    public String domain() {
        return op.substring(0, Math.max(0, op.lastIndexOf('.')));
    }

    /** Returns its subgraphs, by the names of their attributes and in that order. */
    public Map<String, GraphProto> graphs() {
        Map<String, GraphProto> graphs = new TreeMap<>();
        attributes.forEach((attribute, value) -> {
            if (value instanceof GraphProto graph) {
                graphs.put(attribute, graph);
            }
        });
        return graphs;
    }

    /** Returns the values around it that its subgraphs read. */
    public List<String> captures() {
        return graphs().values().stream()
                .flatMap(graph -> graph.captures().stream())
                .distinct()
                .toList();
    }

    /** Returns it and the nodes of its subgraphs, at any depth. */
    public Stream<NodeProto> withNested() {
        return Stream.concat(
                Stream.of(this),
                graphs().values().stream()
                        .flatMap(graph -> graph.nodes().stream())
                        .flatMap(NodeProto::withNested));
    }

    /** Returns the node with other attributes. */
    public NodeProto with(Map<String, Object> otherAttributes) {
        return new NodeProto(op, name, inputs, outputs, otherAttributes);
    }

    /** Returns the node with a copy of each tensor among its attributes, so that it outlives the file. */
    public NodeProto detached() {
        Map<String, Object> copies = new HashMap<>(attributes);
        copies.replaceAll((_, value) -> value instanceof TensorProto tensor ? tensor.copy() : value);
        return with(copies);
    }

    /** Returns the name of an output, which is empty if the node leaves it out. */
    public String output(int position) {
        return position < outputs.size() ? outputs.get(position) : "";
    }

    /** Returns whether the node has this input. */
    public boolean takes(int position) {
        return position < inputs.size() && !inputs.get(position).isEmpty();
    }

    /** Returns whether the node has this output. */
    public boolean wants(int position) {
        return !output(position).isEmpty();
    }

    /**
     * Names what the node uses beyond what a reader knows.
     *
     * @param known each attribute, with the values that it may have if those are limited
     */
    public List<String> beyond(Map<String, List<String>> known, int mostOutputs) {
        List<String> unknown = new ArrayList<>();
        attributes.forEach((attribute, value) -> {
            List<String> choices = known.get(attribute);
            if (choices == null) {
                unknown.add(op + " with the attribute " + attribute);
            } else if (!choices.isEmpty() && !choices.contains(value.toString())) {
                unknown.add(op + " with " + attribute + " = " + "%.40s".formatted(value));
            } else if (List.of("to", "output_dtype").contains(attribute)
                    && value instanceof Long code
                    && code != 0
                    && (DataType.of(code) == null || code == DataType.STRING.code())) {
                unknown.add("the type " + DataType.nameOf(code));
            }
        });
        if (outputs.stream().skip(mostOutputs).anyMatch(output -> !output.isEmpty())) {
            unknown.add(op + " with more than " + (mostOutputs == 1 ? "one output" : mostOutputs + " outputs"));
        }
        return unknown;
    }

    /** Does work, and names the node in any refusal. */
    public <T extends @Nullable Object> T blaming(Supplier<T> work) {
        try {
            return work.get();
        } catch (IsomerException refusal) {
            String problem = String.valueOf(refusal.getMessage());
            throw problem.startsWith(this + ": ")
                    ? refusal
                    : new IsomerException(refusal.reason(), this + ": " + problem, refusal);
        }
    }

    /** Returns the node with other inputs and outputs. */
    public NodeProto between(List<String> otherInputs, List<String> otherOutputs) {
        return new NodeProto(op, name, otherInputs, otherOutputs, attributes);
    }

    @Override
    public String toString() {
        return "the " + op + " node " + (!name.isEmpty() ? name : "that gives " + String.join(", ", outputs));
    }
}
