package dev.isomer.formats.onnx;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks that a file's graph is whole, and puts its nodes in order. */
public final class NodeOrder {
    private NodeOrder() {}

    /** Returns the nodes that the outputs need, in an order in which they can run. */
    public static List<NodeProto> needed(ModelProto file) {
        return needed(file, ordered(file));
    }

    /** Returns, by name, each tensor that only one of these nodes reads, once, and that is no output. */
    public static Map<String, NodeProto> soleReaders(ModelProto file, List<NodeProto> nodes) {
        Set<String> shared = new HashSet<>(Set.of(""));
        file.outputs().forEach(output -> shared.add(output.name()));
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

    private static IsomerException invalid(ModelProto file, String problem) {
        return new IsomerException(
                Reason.INVALID_INPUT, file.source() + " is not a valid ONNX graph: " + problem + ".");
    }

    /** The format asks for this order, but some tools that edit graphs do not keep it. */
    private static List<NodeProto> ordered(ModelProto file) {
        Set<String> given = new HashSet<>(Set.of(""));
        for (ValueInfo input : file.inputs()) {
            if (!given.add(input.name())) {
                throw invalid(file, "its inputs do not each have a name of their own");
            }
        }
        file.initializers().forEach(tensor -> given.add(tensor.name()));
        Set<String> named = new HashSet<>(given);
        Map<String, List<Integer>> readers = new TreeMap<>();
        int[] missing = new int[file.nodes().size()];
        Queue<Integer> ready = new PriorityQueue<>();
        for (int i = 0; i < missing.length; i++) {
            for (String output : file.nodes().get(i).outputs()) {
                if (!output.isEmpty() && !named.add(output)) {
                    throw invalid(file, "two tensors are called " + output);
                }
            }
            for (String input : file.nodes().get(i).inputs()) {
                if (!given.contains(input)) {
                    readers.computeIfAbsent(input, _ -> new ArrayList<>()).add(i);
                    missing[i]++;
                }
            }
            if (missing[i] == 0) {
                ready.add(i);
            }
        }
        for (String name : Stream.concat(
                        readers.keySet().stream(), file.outputs().stream().map(ValueInfo::name))
                .toList()) {
            if (name.isEmpty() || !named.contains(name)) {
                throw invalid(file, "nothing gives the tensor \"" + name + "\"");
            }
        }
        List<NodeProto> nodes = new ArrayList<>();
        while (!ready.isEmpty()) {
            nodes.add(file.nodes().get(ready.remove()));
            for (String output : nodes.getLast().outputs()) {
                for (int reader : readers.getOrDefault(output, List.of())) {
                    if (--missing[reader] == 0) {
                        ready.add(reader);
                    }
                }
            }
        }
        if (nodes.size() < missing.length) {
            throw invalid(file, "its nodes form a cycle");
        }
        return nodes;
    }

    private static List<NodeProto> needed(ModelProto file, List<NodeProto> nodes) {
        if (file.outputs().isEmpty()) {
            throw invalid(file, "it has no output");
        }
        Set<String> read = file.outputs().stream().map(ValueInfo::name).collect(Collectors.toCollection(HashSet::new));
        List<NodeProto> kept = new ArrayList<>();
        for (NodeProto node : nodes.reversed()) {
            if (node.outputs().stream().anyMatch(name -> !name.isEmpty() && read.contains(name))) {
                kept.add(node);
                read.addAll(node.inputs());
            }
        }
        return kept.reversed();
    }
}
