package dev.isomer.models.onnx;

import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.models.onnx.ops.Operator;
import dev.isomer.models.onnx.ops.Operators;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.memory.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks, before any work, that a graph is whole and that all of it is supported. */
final class Support {
    private static final int MOST_NAMED = 100;

    private Support() {}

    /** Returns the nodes that the outputs need, in an order in which they can run. */
    static List<NodeProto> neededNodes(ModelProto file) {
        Set<String> refusals = new TreeSet<>(file.unsupported());
        if (file.opset() > Operators.NEWEST_OPSET) {
            refusals.add("opset " + file.opset() + " (the newest known is " + Operators.NEWEST_OPSET + ")");
        }
        for (NodeProto node : file.nodes()) {
            Operator operator = Operators.all().get(node.op());
            if (operator == null) {
                refusals.add(node.op());
            } else {
                operator.check(node, file.opset(), refusals);
            }
        }
        if (trains(file)) {
            refusals.add("Dropout in training mode");
        }
        if (!refusals.isEmpty()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    file.source() + " uses what is not supported: "
                            + refusals.stream().limit(MOST_NAMED).collect(Collectors.joining(", "))
                            + (refusals.size() > MOST_NAMED
                                    ? " and " + (refusals.size() - MOST_NAMED) + " more."
                                    : "."));
        }
        return needed(file, ordered(file));
    }

    /** Returns whether the file's constants make a dropout drop anything. Where inputs decide that, the run finds it. */
    private static boolean trains(ModelProto file) {
        Map<String, TensorProto> stored = new HashMap<>();
        file.initializers().forEach(tensor -> stored.put(tensor.name(), tensor));
        for (NodeProto node : file.nodes()) {
            if (node.op().equals("Constant") && node.attributes().get("value") instanceof TensorProto tensor) {
                node.outputs().forEach(name -> stored.put(name, tensor));
            }
        }
        Predicate<String> set = name -> {
            TensorProto proto = stored.get(name);
            if (proto == null || proto.size() != 1) {
                return false;
            }
            View value = TensorFile.of(proto).tensor();
            return value.type().isFloat() ? value.toFloatArray()[0] != 0 : value.toIntArray()[0] != 0;
        };
        return file.nodes().stream()
                .filter(node -> node.op().equals("Dropout") && node.inputs().size() == 3)
                .map(NodeProto::inputs)
                .anyMatch(inputs -> set.test(inputs.get(2)) && (inputs.get(1).isEmpty() || set.test(inputs.get(1))));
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
