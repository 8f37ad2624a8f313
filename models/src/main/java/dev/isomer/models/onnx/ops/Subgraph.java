package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** An imported graph: the main one, or a branch or a loop's body, which is an attribute of its node. */
final class Subgraph {
    final List<String> inputs;
    final List<String> outputs;

    /** The nodes that are left to run, in order, with those of their inputs that the file decides. */
    final List<OnnxNode> steps;

    /** The outputs whose types the file gives, by position. */
    final Map<Integer, ValueInfo> declared;

    /** What it reads of the graphs around it, and those of its outputs that are constants. */
    final Set<String> captures = new LinkedHashSet<>();

    Subgraph(List<String> inputs, List<String> outputs, List<OnnxNode> steps, Map<Integer, ValueInfo> declared) {
        this.inputs = inputs;
        this.outputs = outputs;
        this.steps = steps;
        this.declared = declared;
        steps.forEach(step -> captures.addAll(reads(step)));
        captures.addAll(outputs);
        steps.forEach(step -> step.proto.outputs().forEach(captures::remove));
        inputs.forEach(captures::remove);
    }

    /** Returns a node's subgraphs, in the order of their attributes' names. */
    static List<Subgraph> of(NodeProto node) {
        return new TreeMap<>(node.attributes())
                .values().stream()
                        .filter(Subgraph.class::isInstance)
                        .map(Subgraph.class::cast)
                        .toList();
    }

    static Subgraph of(NodeProto node, String attribute) {
        if (node.attributes().get(attribute) instanceof Subgraph graph) {
            return graph;
        }
        throw new IsomerException(Reason.INVALID_INPUT, "its attribute " + attribute + " is missing, or is no graph");
    }

    /** Returns the names of the values that a step or its subgraphs read, but for its constants. */
    static Set<String> reads(OnnxNode step) {
        Set<String> names = new LinkedHashSet<>();
        for (int i = 0; i < step.values.size(); i++) {
            if (!step.has(i)) {
                names.add(step.proto.inputs().get(i));
            }
        }
        of(step.proto).forEach(graph -> names.addAll(graph.captures));
        names.remove("");
        return names;
    }

    /** Returns its steps and those of their subgraphs. */
    Stream<OnnxNode> allSteps() {
        return steps.stream()
                .flatMap(step ->
                        Stream.concat(Stream.of(step), of(step.proto).stream().flatMap(Subgraph::allSteps)));
    }
}
