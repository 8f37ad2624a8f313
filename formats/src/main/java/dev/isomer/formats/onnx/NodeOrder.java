package dev.isomer.formats.onnx;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Checks that a file's graph is whole, and puts its nodes in order. */
public final class NodeOrder {
    private NodeOrder() {}

    /** Returns the nodes that the outputs need, in an order in which they can run. */
    public static List<NodeProto> needed(ModelProto file) {
        if (file.outputs().isEmpty()) {
            throw invalid(file.source(), "it has no output");
        }
        return needed(
                file.source(),
                new GraphProto(file.nodes(), List.of(), names(file.inputs()), names(file.outputs()), Map.of()),
                file.initializers().stream().map(TensorProto::name).toList());
    }

    /** Returns the same for a graph that may also read the values {@code outer}. */
    public static List<NodeProto> needed(String source, GraphProto graph, Collection<String> outer) {
        Set<String> read = new HashSet<>(graph.outputs());
        List<NodeProto> kept = new ArrayList<>();
        for (NodeProto node : ordered(source, graph, outer).reversed()) {
            if (node.outputs().stream().anyMatch(name -> !name.isEmpty() && read.contains(name))) {
                kept.add(node);
                read.addAll(node.inputs());
            }
        }
        return kept.reversed();
    }

    private static List<String> names(List<ValueInfo> ports) {
        return ports.stream().map(ValueInfo::name).toList();
    }

    /** Returns, by name, each tensor that only one of these nodes reads, once, and that is no output. */
    public static Map<String, NodeProto> soleReaders(ModelProto file, List<NodeProto> nodes) {
        return soleReaders(names(file.outputs()), nodes);
    }

    /** Returns the same for a graph with these outputs. */
    public static Map<String, NodeProto> soleReaders(List<String> outputs, List<NodeProto> nodes) {
        Set<String> shared = new HashSet<>(outputs);
        shared.add("");
        Map<String, NodeProto> readers = new HashMap<>();
        for (NodeProto node : nodes) {
            for (String input : node.inputs()) {
                if (readers.put(input, node) != null) {
                    shared.add(input);
                }
            }
        }
        shared.forEach(readers::remove);
        return readers;
    }

    static IsomerException invalid(String source, String problem) {
        return new IsomerException(Reason.INVALID_INPUT, source + " is not a valid ONNX graph: " + problem + ".");
    }

    /** The format asks for this order, but some tools that edit graphs do not keep it. */
    private static List<NodeProto> ordered(String source, GraphProto graph, Collection<String> outer) {
        Set<String> given = new HashSet<>(Set.of(""));
        for (String input : graph.inputs()) {
            if (!given.add(input)) {
                throw invalid(source, "its inputs do not each have a name of their own");
            }
        }
        given.addAll(outer);
        Set<String> named = new HashSet<>(given);
        Map<String, List<Integer>> readers = new TreeMap<>();
        int[] missing = new int[graph.nodes().size()];
        Queue<Integer> ready = new PriorityQueue<>();
        for (int i = 0; i < missing.length; i++) {
            for (String output : graph.nodes().get(i).outputs()) {
                if (!output.isEmpty() && !named.add(output)) {
                    throw invalid(source, "two tensors are called " + output);
                }
            }
            for (String input : graph.nodes().get(i).inputs()) {
                if (!given.contains(input)) {
                    readers.computeIfAbsent(input, _ -> new ArrayList<>()).add(i);
                    missing[i]++;
                }
            }
            if (missing[i] == 0) {
                ready.add(i);
            }
        }
        for (String name : Stream.concat(readers.keySet().stream(), graph.outputs().stream())
                .toList()) {
            if (name.isEmpty() || !named.contains(name)) {
                throw invalid(source, "nothing gives the tensor \"" + name + "\"");
            }
        }
        List<NodeProto> nodes = new ArrayList<>();
        while (!ready.isEmpty()) {
            nodes.add(graph.nodes().get(ready.remove()));
            for (String output : nodes.getLast().outputs()) {
                for (int reader : readers.getOrDefault(output, List.of())) {
                    if (--missing[reader] == 0) {
                        ready.add(reader);
                    }
                }
            }
        }
        if (nodes.size() < missing.length) {
            throw invalid(source, "its nodes form a cycle");
        }
        return nodes;
    }
}
