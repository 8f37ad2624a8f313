package dev.isomer.tensor.graph;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.Place;
import dev.isomer.tensor.engine.UserKernel;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Views;
import dev.isomer.tensor.engine.Vocabulary;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Use;
import dev.isomer.tensor.ops.UserAlgorithm;
import dev.isomer.tensor.quantized.Rounding;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs a graph's definition for one set of sizes, keeping each op as a node. The results have no memory yet. */
public final class Tracer extends Vocabulary implements Graph.Scope {
    /** The most nodes that one graph may have. */
    private static final int MAX_NODES = 200_000;

    /** What the scopes of one trace share. */
    private static final class Shared {
        final Trace trace = new Trace(new LinkedHashMap<>(), new ArrayList<>(), new LinkedHashMap<>());
        final Map<String, Integer> counts = new HashMap<>();
        final Set<Place> places = new HashSet<>();
        final Map<List<Object>, Call> roundings = new HashMap<>();
        boolean finished;
    }

    private final String graph;
    private final Shared shared;
    private final String prefix;

    private Tracer(String graph, Shared shared, String prefix) {
        this.graph = graph;
        this.shared = shared;
        this.prefix = prefix;
    }

    /** Runs the definition. A symbolic dimension that {@code sizes} leaves out takes its bound. */
    public static Trace trace(GraphDefinition graph, Map<String, Long> sizes) {
        Shared shared = new Shared();
        Tracer root = new Tracer(graph.name(), shared, "");
        for (GraphDefinition.Declared input : graph.inputs()) {
            shared.trace.inputs().put(input.name(), root.result(input.type(), input.at(sizes), false));
        }
        try {
            graph.body().accept(root);
        } finally {
            shared.finished = true;
        }
        if (shared.trace.outputs().isEmpty()) {
            throw invalid(graph.name() + " has no output: its definition must call output(name, tensor)");
        }
        return shared.trace;
    }

    @Override
    public View result(ElementType type, long[] shape, boolean anyStrides) {
        Place place = new Place(Views.size(Views.checked(shape)) * type.bytes());
        shared.places.add(place);
        return Views.dense(place, type, shape);
    }

    private View own(View view) {
        if (shared.finished || (view.place().traced() && !shared.places.contains(view.place()))) {
            throw invalid(
                    graph
                            + ": a scope and its tensors can be used only inside the one run of the definition that they were given to");
        }
        return view;
    }

    private String name(String op) {
        String name = prefix + op;
        for (int count = shared.counts.getOrDefault(prefix + op, 0); shared.counts.containsKey(name); count++) {
            name = prefix + op + "_" + (count + 1);
            shared.counts.put(prefix + op, count + 1);
        }
        shared.counts.put(name, 0);
        return name;
    }

    private void add(GraphNode node) {
        node.reads().forEach(this::own);
        if (shared.trace.nodes().size() == MAX_NODES) {
            throw new IsomerException(Reason.TOO_LONG, graph + " has more than " + MAX_NODES + " nodes");
        }
        shared.trace.nodes().add(node);
    }

    @Override
    public View submit(Use use, Call call) {
        add(GraphNode.of(name(use.op()), List.of(), use, call));
        return call.result();
    }

    /** Products of one tensor share its rounding. */
    @Override
    protected Call rounded(View x, Rounding rounding) {
        return shared.roundings.computeIfAbsent(List.of(x, rounding), _ -> super.rounded(x, rounding));
    }

    @Override
    public Tensor input(String name) {
        View input = shared.trace.inputs().get(name);
        if (input == null) {
            throw invalid(graph + " has no input named " + name + "; its inputs are "
                    + shared.trace.inputs().keySet());
        }
        return input;
    }

    @Override
    public void output(String name, Tensor value) {
        if (shared.trace.inputs().containsKey(name) || shared.trace.outputs().put(name, own((View) value)) != null) {
            throw invalid(graph + " already has an input or an output named " + name);
        }
    }

    @Override
    public Tracer scope(String name) {
        if (name.isEmpty()) {
            throw invalid(graph + ": a scope needs a name");
        }
        return new Tracer(graph, shared, prefix + name + "/");
    }

    @Override
    public Map<String, Tensor> apply(
            Algorithm algorithm, Map<String, Tensor> inputs, Map<String, ? extends Number> params) {
        return apply(algorithm, null, inputs, params);
    }

    @Override
    public Map<String, Tensor> apply(Kernel kernel, Map<String, Tensor> inputs, Map<String, ? extends Number> params) {
        boolean planned = ((UserKernel) kernel).planned() != null;
        return apply(kernel.algorithm(), planned ? null : kernel.loops(), inputs, params);
    }

    private Map<String, Tensor> apply(
            Algorithm algorithm,
            @Nullable LoopSchedule loops,
            Map<String, Tensor> inputs,
            Map<String, ? extends Number> params) {
        Call call = UserAlgorithm.call(this, algorithm, loops, inputs, params);
        List<View> reads = new ArrayList<>();
        algorithm
                .inputs()
                .forEach(input ->
                        reads.add(Objects.requireNonNull(call.operands().get(input.name()))));
        submit(new Use(algorithm.name(), reads, Map.of(Use.FOREIGN, "an algorithm")), call);
        Map<String, Tensor> outputs = new LinkedHashMap<>();
        call.recipe()
                .outputs()
                .forEach(name ->
                        outputs.put(name, Objects.requireNonNull(call.operands().get(name))));
        return outputs;
    }

    @Override
    public Tensor apply(String op, Graph.JavaOp body, List<Tensor> inputs, ElementType type, long... shape) {
        List<View> reads = new ArrayList<>();
        inputs.forEach(input -> reads.add((View) input));
        View result = result(type, shape.clone(), false);
        Use use = new Use(op, reads, Map.of(Use.FOREIGN, "Java code"));
        add(new GraphNode(name(op), List.of(), use, null, body, reads, List.of(result), Optional.empty()));
        return result;
    }
}
