package dev.isomer.formats.onnx;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Replaces each call of a model's own function by its body, and gives every value of every subgraph a name that is unique in the model.
 * What a node's subgraphs read from around them is added to its inputs, so that passes over the nodes need not look into them.
 */
final class Inliner {
    private static final int MOST_NAMES = 20 * ModelReader.MOST_PARTS;
    private static final int MOST_KEPT_OF_A_NAME = 100;

    /** A model's own function. */
    record Definition(GraphProto body, Map<String, Object> defaults) {}

    /** An attribute whose value is that of an attribute of the call. */
    record Reference(String attribute) {}

    /** An attribute of a call. If it is a graph, that reads the values of the frame in which it was written. */
    private record Argument(Object value, Frame frame) {}

    /** The new names of a graph's values, and the attributes of the call that it lies in. */
    private record Frame(@Nullable Frame outer, Map<String, String> names, Map<String, Argument> arguments) {
        @Nullable
        String find(String name) {
            return names.containsKey(name) || outer == null ? names.get(name) : outer.find(name);
        }
    }

    private final String source;
    private final Map<String, Definition> functions;
    private final Set<String> taken = new HashSet<>();
    private final Set<String> calling = new HashSet<>();
    private final List<TensorProto> initializers = new ArrayList<>();

    /** However often a function is called, its tensors are stored once. */
    private final IdentityHashMap<TensorProto, String> hoisted = new IdentityHashMap<>();

    private int nodes;
    private long names;
    private int depth;

    Inliner(String source, Map<String, Definition> functions) {
        this.source = source;
        this.functions = functions;
    }

    static IsomerException tooDeep(String source) {
        return new IsomerException(
                Reason.TOO_LONG,
                source + " has more than " + GraphProto.MOST_NESTED + " subgraphs and functions inside one another.");
    }

    /** Returns the main graph, whose values keep their names, with the initializers of all graphs. */
    GraphProto expand(GraphProto main) {
        Frame frame = new Frame(null, new HashMap<>(), Map.of());
        initializers.addAll(main.initializers());
        Stream.concat(main.initializers().stream().map(TensorProto::name), defined(main))
                .forEach(name -> frame.names.put(name, name));
        taken.addAll(frame.names.keySet());
        taken.addAll(main.outputs());
        List<NodeProto> expanded = new ArrayList<>();
        main.nodes().forEach(node -> add(node, frame, expanded));
        return new GraphProto(expanded, initializers, main.inputs(), main.outputs(), main.declared());
    }

    private static Stream<String> defined(GraphProto graph) {
        return Stream.concat(graph.inputs().stream(), graph.nodes().stream().flatMap(node -> node.outputs().stream()));
    }

    private String fresh(String name) {
        String unique = name;
        for (int n = taken.size(); !taken.add(unique); n++) {
            unique = name.substring(0, Math.min(name.length(), MOST_KEPT_OF_A_NAME)) + "#" + n;
        }
        return unique;
    }

    /** A name that nothing gives stays one that nothing gives. */
    private List<String> renamed(List<String> old, Frame frame) {
        count(old.size());
        List<String> all = new ArrayList<>();
        for (String name : old) {
            String found = name.isEmpty() ? name : frame.find(name);
            all.add(found != null ? found : frame.names.computeIfAbsent(name, this::fresh));
        }
        return all;
    }

    private void count(int more) {
        names += more;
        if (nodes > ModelReader.MOST_PARTS || names > MOST_NAMES) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    source + " has more than " + ModelReader.MOST_PARTS + " nodes, or " + MOST_NAMES
                            + " inputs, outputs and attributes, once its functions are expanded.");
        }
    }

    private String hoist(TensorProto tensor) {
        return hoisted.computeIfAbsent(tensor, _ -> {
            String name = fresh(tensor.name().isEmpty() ? "constant" : tensor.name());
            initializers.add(new TensorProto(name, tensor.type(), tensor.shape(), tensor.data()));
            return name;
        });
    }

    private void add(NodeProto node, Frame frame, List<NodeProto> into) {
        nodes++;
        count(node.attributes().size());
        Map<String, Argument> arguments = new TreeMap<>();
        node.attributes().forEach((name, value) -> {
            Argument argument =
                    value instanceof Reference(String other) ? frame.arguments.get(other) : new Argument(value, frame);
            if (argument != null) {
                arguments.put(name, argument);
            }
        });
        NodeProto plain = node.between(renamed(node.inputs(), frame), renamed(node.outputs(), frame));
        Definition function = functions.get(node.op());
        if (function != null) {
            call(function, plain, arguments, into);
            return;
        }
        Map<String, Object> attributes = new HashMap<>();
        arguments.forEach((name, argument) -> attributes.put(
                name, argument.value instanceof GraphProto graph ? subgraph(graph, argument.frame) : argument.value));
        if (!calling.isEmpty() && node.op().equals("Constant") && attributes.get("value") instanceof TensorProto x) {
            into.add(identity(hoist(x), plain.output(0)));
            return;
        }
        NodeProto whole = new NodeProto(node.op(), node.name(), plain.inputs(), plain.outputs(), attributes);
        List<String> captures = whole.captures();
        count(captures.size());
        whole.inputs().addAll(captures);
        into.add(whole);
    }

    private static NodeProto identity(String input, String output) {
        return new NodeProto("Identity", "", List.of(input), List.of(output), Map.of());
    }

    private List<NodeProto> body(GraphProto graph, Frame frame) {
        if (++depth > GraphProto.MOST_NESTED) {
            throw tooDeep(source);
        }
        count(graph.initializers().size() + graph.inputs().size());
        graph.inputs().forEach(name -> frame.names.computeIfAbsent(name, this::fresh));
        graph.initializers().forEach(tensor -> frame.names.computeIfAbsent(tensor.name(), _ -> hoist(tensor)));
        defined(graph).forEach(name -> frame.names.computeIfAbsent(name, this::fresh));
        List<NodeProto> expanded = new ArrayList<>();
        graph.nodes().forEach(node -> add(node, frame, expanded));
        depth--;
        return expanded;
    }

    private GraphProto subgraph(GraphProto graph, Frame outer) {
        Frame frame = new Frame(outer, new HashMap<>(), outer.arguments);
        List<NodeProto> expanded = body(graph, frame);
        return new GraphProto(
                expanded, List.of(), renamed(graph.inputs(), frame), renamed(graph.outputs(), frame), graph.declared());
    }

    private void call(Definition function, NodeProto call, Map<String, Argument> arguments, List<NodeProto> into) {
        GraphProto body = function.body;
        if (call.inputs().size() > body.inputs().size()
                || call.outputs().size() > body.outputs().size()) {
            throw NodeOrder.invalid(source, call + " has more inputs or outputs than its function");
        } else if (!calling.add(call.op())) {
            throw NodeOrder.invalid(source, "the function " + call.op() + " calls itself");
        }
        Frame frame = new Frame(null, new HashMap<>(), arguments);
        Frame empty = new Frame(null, new HashMap<>(), Map.of());
        count(function.defaults.size());
        function.defaults.forEach((name, value) -> arguments.putIfAbsent(
                name, new Argument(value instanceof Reference ? NodeProto.OPAQUE : value, empty)));
        for (int i = 0; i < body.inputs().size(); i++) {
            frame.names.put(
                    body.inputs().get(i),
                    i < call.inputs().size() ? call.inputs().get(i) : "");
        }
        for (int i = 0; i < call.outputs().size(); i++) {
            String output = call.output(i);
            String other = output.isEmpty()
                    ? null
                    : frame.names.putIfAbsent(body.outputs().get(i), output);
            if (other != null) {
                nodes++;
                into.add(identity(other, output));
            }
        }
        into.addAll(body(body, frame));
        calling.remove(call.op());
    }
}
