package dev.isomer.tensor.exec;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrBuilder;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.RegionOp;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.AlgorithmOp;
import dev.isomer.tensor.ops.JavaCall;
import dev.isomer.tensor.ops.OpLibrary;
import dev.isomer.tensor.ops.StateUpdate;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs a graph's definition on symbolic tensors, keeping each op as a node. */
public final class Tracer extends OpLibrary implements Graph.Scope {
    private final String graph;
    private final IrBuilder builder;
    private final Map<String, Tensor> given;
    private final String prefix;

    private Tracer(String graph, IrBuilder builder, Map<String, Tensor> given, String prefix) {
        this.graph = graph;
        this.builder = builder;
        this.given = given;
        this.prefix = prefix;
    }

    /**
     * Runs the definition, while {@link Guards} gather.
     *
     * @param parameters the tensor of each of the graph's parameters
     */
    static IrGraph trace(GraphDefinition graph, Consumer<Graph.Scope> body, Map<String, View> parameters) {
        IrBuilder builder = new IrBuilder(graph.name());
        Map<String, Tensor> given = new LinkedHashMap<>();
        for (GraphDefinition.Declared input : graph.inputs()) {
            Shapes.checked(input.type().shape());
            given.put(
                    input.name(),
                    switch (input.role()) {
                        case INPUT -> builder.input(input.name(), input.type());
                        case STATE -> builder.state(input.name(), input.type());
                        case PARAMETER -> Objects.requireNonNull(parameters.get(input.name()));
                    });
        }
        try {
            body.accept(new Tracer(graph.name(), builder, given, ""));
        } finally {
            builder.finish();
        }
        return builder.build();
    }

    @Override
    public List<GraphValue> apply(TensorOp op, List<? extends Tensor> inputs) {
        return builder.add(builder.unique(prefix + op.name()), op, inputs);
    }

    @Override
    public Tensor input(String name) {
        Tensor input = given.get(name);
        if (input == null) {
            throw invalid(graph + " has no input named " + name + "; its inputs are " + given.keySet());
        }
        return input;
    }

    @Override
    public void output(String name, Tensor value) {
        builder.output(name, value);
    }

    @Override
    public void update(Tensor state, Tensor value) {
        var _ = apply(new StateUpdate(), List.of(state, value));
    }

    @Override
    public List<Tensor> conditional(
            Tensor predicate, Function<Graph.Scope, List<Tensor>> then, Function<Graph.Scope, List<Tensor>> otherwise) {
        String name = builder.unique(prefix + "conditional");
        List<Tensor> inputs = new ArrayList<>(List.of(predicate));
        List<IrGraph> bodies = List.of(
                body(name + "/then", List.of(), inputs, (scope, _) -> then.apply(scope)),
                body(name + "/otherwise", List.of(), inputs, (scope, _) -> otherwise.apply(scope)));
        return List.copyOf(builder.add(name, new RegionOp.Conditional(bodies), inputs));
    }

    @Override
    public List<Tensor> loop(Dim trips, List<Tensor> initial, Graph.Trip<List<Tensor>> body) {
        return addLoop((Size) trips, List.of(), initial, null, body);
    }

    @Override
    public List<Tensor> loop(Tensor trips, List<Tensor> initial, Graph.Trip<List<Tensor>> body) {
        return addLoop(null, List.of(trips), initial, null, body);
    }

    @Override
    public List<Tensor> loop(
            Dim trips, List<Tensor> initial, Graph.Trip<Tensor> condition, Graph.Trip<List<Tensor>> body) {
        return addLoop((Size) trips, List.of(), initial, condition, body);
    }

    @Override
    public List<Tensor> loop(
            Tensor trips, List<Tensor> initial, Graph.Trip<Tensor> condition, Graph.Trip<List<Tensor>> body) {
        return addLoop(null, List.of(trips), initial, condition, body);
    }

    /** @param count the trip count, unless there are {@code trips} */
    private List<Tensor> addLoop(
            @Nullable Size trips,
            List<Tensor> count,
            List<Tensor> initial,
            Graph.@Nullable Trip<Tensor> condition,
            Graph.Trip<List<Tensor>> body) {
        String name = builder.unique(prefix + "loop");
        List<TensorType> arguments = new ArrayList<>(List.of(RegionOp.ForLoop.INDEX));
        initial.forEach(value -> arguments.add(TensorType.of(value.type(), Shapes.of(value.dims()))));
        List<Tensor> inputs = new ArrayList<>(initial);
        inputs.addAll(count);
        List<IrGraph> bodies = new ArrayList<>();
        if (condition != null) {
            bodies.add(body(
                    name + "/condition", arguments, inputs, (scope, values) -> List.of(scope.trip(condition, values))));
        }
        bodies.add(body(name + "/body", arguments, inputs, (scope, values) -> scope.trip(body, values)));
        return List.copyOf(builder.add(name, new RegionOp.ForLoop(trips, initial.size(), bodies), inputs));
    }

    private <T> T trip(Graph.Trip<T> trip, List<Tensor> arguments) {
        return trip.define(this, arguments.getFirst(), arguments.subList(1, arguments.size()));
    }

    /** Traces a body, and adds the outer values that it uses to its node's {@code inputs}. */
    private IrGraph body(
            String name,
            List<TensorType> arguments,
            List<Tensor> inputs,
            BiFunction<Tracer, List<Tensor>, List<Tensor>> definition) {
        Tracer scope = new Tracer(graph, builder, given, name + "/");
        IrBuilder.Body body = builder.body(name, arguments, values -> definition.apply(scope, values));
        inputs.addAll(body.captures());
        return body.graph();
    }

    @Override
    public Tracer scope(String name) {
        if (name.isEmpty()) {
            throw invalid(graph + ": a scope needs a name");
        }
        return new Tracer(graph, builder, given, prefix + name + "/");
    }

    @Override
    public Map<String, Tensor> apply(
            Algorithm algorithm, Map<String, Tensor> inputs, Map<String, ? extends Number> params) {
        return apply(new AlgorithmOp(algorithm, null, Map.copyOf(params)), inputs);
    }

    @Override
    public Map<String, Tensor> apply(Kernel kernel, Map<String, Tensor> inputs, Map<String, ? extends Number> params) {
        boolean planned = ((UserKernel) kernel).planned() != null;
        return apply(new AlgorithmOp(kernel.algorithm(), planned ? null : kernel.loops(), Map.copyOf(params)), inputs);
    }

    private Map<String, Tensor> apply(AlgorithmOp op, Map<String, Tensor> inputs) {
        Map<String, Tensor> outputs = new LinkedHashMap<>();
        for (Tensor result : apply(op, op.inputs(inputs))) {
            outputs.put(op.algorithm().outputs().get(outputs.size()).name(), result);
        }
        return outputs;
    }

    @Override
    public Tensor apply(String op, Graph.JavaOp body, List<Tensor> inputs, ElementType type, long... shape) {
        return apply(new JavaCall(op, body, Views.checked(type, shape)), inputs).getFirst();
    }
}
