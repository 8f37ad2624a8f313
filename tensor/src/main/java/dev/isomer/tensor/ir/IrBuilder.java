package dev.isomer.tensor.ir;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Gathers the nodes of one run of a definition, or of one body within it. While a body is defined, every node goes to that. */
public final class IrBuilder {
    /** The most nodes that one graph may have. */
    public static final int MAX_NODES = 400_000;

    /** How deeply bodies may be nested. */
    public static final int MAX_DEPTH = 64;

    /** A body of a {@link RegionOp}, and the values that it uses from outside, in the order of its inputs and its states. */
    public record Body(IrGraph graph, List<GraphValue> captures) {}

    private final String graph;
    private final @Nullable IrBuilder outer;
    private final int depth;

    /** For each outer value that it uses, its own. */
    private final Map<GraphValue, GraphValue> captures = new LinkedHashMap<>();

    private final Map<String, GraphValue> inputs = new LinkedHashMap<>();
    private final Map<String, GraphValue> states = new LinkedHashMap<>();
    private final Map<String, GraphValue> outputs = new LinkedHashMap<>();
    private final List<GraphNode> nodes = new ArrayList<>();
    private final Map<View, GraphValue> constants = new HashMap<>();
    private final Map<String, Integer> counts = new HashMap<>();

    /** The states, and the views of them. */
    private final Set<GraphValue> writable = new HashSet<>();

    private boolean finished;
    private @Nullable IrBuilder inner;

    /** Of the outermost builder: the nodes of all. */
    private int size;

    public IrBuilder(String graph) {
        this(graph, null);
    }

    private IrBuilder(String graph, @Nullable IrBuilder outer) {
        this.graph = graph;
        this.outer = outer;
        this.depth = outer == null ? 0 : outer.depth + 1;
    }

    private IrBuilder outermost() {
        return outer == null ? this : outer.outermost();
    }

    /** Runs the definition of a body, which is given a value of each of these types, and returns the body's results. */
    public Body body(String name, List<TensorType> arguments, Function<List<Tensor>, List<Tensor>> definition) {
        if (inner != null) {
            return inner.body(name, arguments, definition);
        } else if (depth == MAX_DEPTH) {
            throw new IsomerException(
                    Reason.TOO_LONG, graph + " nests conditionals and loops more than " + MAX_DEPTH + " deep");
        }
        IrBuilder body = new IrBuilder(graph, this);
        List<Tensor> given = new ArrayList<>();
        arguments.forEach(type -> given.add(body.input("argument" + given.size(), type)));
        inner = body;
        try {
            for (Tensor result : definition.apply(List.copyOf(given))) {
                body.outputs.put("result" + body.outputs.size(), body.value(result));
            }
        } finally {
            inner = null;
            body.finish();
        }
        List<GraphValue> used = new ArrayList<>(body.captures.keySet());
        used.sort(Comparator.comparing(writable::contains));
        return new Body(new IrGraph(name, body.inputs, body.states, body.nodes, body.outputs), used);
    }

    public GraphValue input(String name, TensorType type) {
        GraphValue value = new GraphValue(this, type);
        inputs.put(name, value);
        return value;
    }

    public GraphValue state(String name, TensorType type) {
        GraphValue value = new GraphValue(this, type);
        states.put(name, value);
        writable.add(value);
        return value;
    }

    public void output(String name, Tensor value) {
        if (inner != null) {
            throw invalid(graph + ": the output " + name
                    + " cannot be set inside a conditional or a loop: return it from the body");
        } else if (inputs.containsKey(name) || states.containsKey(name) || outputs.put(name, value(value)) != null) {
            throw invalid(graph + " already has an input or an output named " + name);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private GraphValue value(Tensor tensor) {
        if (!finished && tensor instanceof GraphValue value && value.builder() == this) {
            return value;
        } else if (!finished && outer != null && tensor instanceof GraphValue) {
            return capture(outer, outer.value(tensor));
        } else if (finished || tensor instanceof GraphValue) {
            boolean inBody = tensor instanceof GraphValue value && value.builder().depth > 0;
            throw invalid(graph
                    + ": a scope and its tensors can be used only inside the one run of the definition that they were given to"
                    + (inBody ? ", and a body's tensors only inside that body" : ""));
        }
        View view = View.of(tensor);
        GraphValue known = constants.get(view);
        if (known == null) {
            known = add("constant", new ConstantOp(view), List.of()).getFirst();
            constants.put(view, known);
        }
        return known;
    }

    private GraphValue capture(IrBuilder from, GraphValue value) {
        String name = "outer" + captures.size();
        return captures.computeIfAbsent(
                value,
                _ -> from.writable.contains(value) ? state(name, value.signature()) : input(name, value.signature()));
    }

    /** Returns {@code path}, with a number after it if a node has had it before. */
    public String unique(String path) {
        String name = path;
        for (int count = counts.getOrDefault(path, 0); counts.containsKey(name); count++) {
            name = path + "_" + (count + 1);
            counts.put(path, count + 1);
        }
        counts.put(name, 0);
        return name;
    }

    /** Adds a node, and returns its results. A tensor that has elements becomes a constant. */
    public List<GraphValue> add(String name, TensorOp op, List<? extends Tensor> operands) {
        if (inner != null) {
            return inner.add(name, op, operands);
        }
        List<GraphValue> values = new ArrayList<>();
        List<TensorType> types = new ArrayList<>();
        for (Tensor operand : operands) {
            values.add(value(operand));
            types.add(values.getLast().signature());
        }
        for (int position : op.writes()) {
            if (!writable.contains(values.get(position))) {
                throw invalid(
                        op.name() + " writes " + values.get(position) + ", which is neither a state nor a view of one");
            }
        }
        if (outermost().size++ == MAX_NODES) {
            throw new IsomerException(Reason.TOO_LONG, graph + " has more than " + MAX_NODES + " nodes");
        }
        List<GraphValue> results = new ArrayList<>();
        for (TensorType type : op.results(types)) {
            results.add(new GraphValue(this, type.with(Shapes.checked(type.shape()))));
        }
        if (op instanceof ViewOp && !(op instanceof ViewOp.Broadcast) && writable.contains(values.getFirst())) {
            writable.addAll(results);
        }
        nodes.add(new GraphNode(name, op, values, results));
        return results;
    }

    /** Ends the definition, whether or not it succeeded. */
    public void finish() {
        finished = true;
    }

    public IrGraph build() {
        if (outputs.isEmpty() && nodes.stream().noneMatch(GraphNode::writesState)) {
            throw invalid(graph + " has no output: its definition must call output(name, tensor)");
        }
        return asBody();
    }

    /** Returns the graph even if it has no effect, as a body may. */
    public IrGraph asBody() {
        return new IrGraph(graph, inputs, states, nodes, outputs);
    }
}
