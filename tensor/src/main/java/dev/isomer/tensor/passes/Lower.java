package dev.isomer.tensor.passes;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.RegionOp;
import dev.isomer.tensor.ir.ViewOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.JavaCall;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Turns each node into kernel calls on views of buffers. A view becomes strides, and costs nothing unless it must be copied. */
final class Lower implements Site {
    private final Map<GraphValue, View> views = new HashMap<>();
    private final List<KernelNode> nodes = new ArrayList<>();
    private final Map<Object, KernelCall> shared = new HashMap<>();
    private final Set<String> names = new HashSet<>();

    /** Those of the node at hand. */
    private final List<KernelCall> calls = new ArrayList<>();

    /** The orders that each value is read in. The empty one is its own. */
    private final Map<GraphValue, Set<List<Integer>>> orders = new HashMap<>();

    /** The outputs, and the values that elementwise ops turn into them. */
    private final Set<GraphValue> delivered = new HashSet<>();

    private Set<List<Integer>> wanted = Set.of();
    private Optional<String> current = Optional.empty();
    private boolean delivers;

    private Lower() {}

    private void survey(IrGraph graph) {
        delivered.addAll(graph.outputs().values());
        for (GraphNode node : graph.nodes().reversed()) {
            if (node.op() instanceof Elementwise && delivered.containsAll(node.results())) {
                delivered.addAll(node.inputs());
            }
        }
        for (GraphNode node : graph.nodes()) {
            List<Integer> order = node.op() instanceof ViewOp.Permute permute ? permute.order() : List.of();
            node.inputs()
                    .forEach(input ->
                            orders.computeIfAbsent(input, _ -> new HashSet<>()).add(order));
            if (!(node.op() instanceof ViewOp)) {
                names.add(node.name());
            }
            if (node.op() instanceof RegionOp op) {
                op.bodies().forEach(this::survey);
            }
        }
    }

    static KernelGraph run(IrGraph graph) {
        Lower lower = new Lower();
        lower.survey(graph);
        Map<String, View> inputs = lower.declare(graph.inputs(), TensorBuffer.Origin.WORKSPACE);
        Map<String, View> states = lower.declare(graph.states(), TensorBuffer.Origin.STATE);
        graph.nodes().forEach(lower::add);
        Map<String, View> outputs = new LinkedHashMap<>();
        graph.outputs().forEach((name, value) -> outputs.put(name, lower.output(name, value)));
        return new KernelGraph(inputs, states, lower.nodes, outputs);
    }

    private Map<String, View> declare(Map<String, GraphValue> values, TensorBuffer.Origin origin) {
        Map<String, View> declared = new LinkedHashMap<>();
        values.forEach((name, value) -> {
            declared.put(name, Views.dense(new TensorBuffer(value.signature().bytes(), origin), value.signature()));
            views.put(value, declared.get(name));
        });
        return declared;
    }

    private void add(GraphNode node) {
        List<View> inputs = new ArrayList<>();
        node.inputs().forEach(value -> inputs.add(Objects.requireNonNull(views.get(value))));
        List<View> results =
                node.op() instanceof RegionOp op ? LowerRegion.run(this, node, op, inputs) : lower(node, inputs);
        for (int i = 0; i < results.size(); i++) {
            views.put(node.results().get(i), results.get(i));
        }
    }

    private List<View> lower(GraphNode node, List<View> inputs) {
        for (int position : node.op().writes()) {
            if (inputs.get(position).buffer().origin() != TensorBuffer.Origin.STATE) {
                throw invalid(node.name() + " writes " + inputs.get(position)
                        + ", which a reshape has copied from its state");
            }
            shared.clear();
        }
        if (node.op() instanceof JavaCall) {
            // Java code may index the memory itself, so it must not see the layouts that lowering chooses.
            inputs.replaceAll(input -> input.buffer().inWorkspace() ? dense(input) : input);
            flush(node.name(), false);
        }
        wanted = node.results().size() == 1 ? orders.getOrDefault(node.results().getFirst(), Set.of()) : Set.of();
        delivers = delivered.containsAll(node.results());
        current = Optional.of(node.name());
        List<View> results = node.op().lower(this, inputs, node.resultTypes());
        if (node.op() instanceof JavaCall call) {
            nodes.add(new KernelNode(
                    node.name(),
                    List.of(),
                    null,
                    new HostStep.RunJava(call.body()),
                    inputs,
                    results,
                    Optional.empty()));
        }
        flush(node.name(), !(node.op() instanceof ViewOp));
        return results;
    }

    /** Lowers a body in line, on views of its inputs and states, and returns those of its outputs. */
    List<View> inline(IrGraph body, List<View> given) {
        List<GraphValue> parameters = RegionOp.parameters(body);
        for (int i = 0; i < parameters.size(); i++) {
            views.put(parameters.get(i), given.get(i));
        }
        body.nodes().forEach(this::add);
        return body.outputs().values().stream()
                .map(value -> Objects.requireNonNull(views.get(value)))
                .toList();
    }

    /** Adds the calls so far, and then a marker. What has been computed on one side of it may not have been on the other. */
    void mark(String region, HostStep marker, List<View> reads, List<View> writes) {

        boolean begins = marker == HostStep.Marker.IF || marker instanceof HostStep.BeginLoop;
        String name = begins ? region : unused(region + "/" + marker.toString().toLowerCase(Locale.ROOT), 0);
        flush(name, false);
        shared.clear();
        nodes.add(new KernelNode(name, List.of(), null, marker, reads, writes, Optional.empty()));
    }

    /** Takes a name that no node has: {@code first}, or that with a number above {@code from}. */
    private String unused(String first, int from) {
        String name = first;
        for (int count = 1; !names.add(name); count++) {
            name = first + "_" + (from + count);
        }
        return name;
    }

    /** The host copies an output out, which it does quickly only along rows. */
    private View output(String name, GraphValue value) {
        View view = Objects.requireNonNull(views.get(value));
        boolean rows = view.rank() == 0
                || view.dense()
                || view.step(-1).isTrivial()
                || view.dim(-1).isTrivial();
        View output = rows ? view : copy(view);
        flush(name, false);
        return output;
    }

    /** Makes nodes of the calls. The last has the name itself if that is {@code unique}, and the others are named after it. */
    private void flush(String name, boolean unique) {
        for (int i = 0; i < calls.size(); i++) {
            String path = unique && i == calls.size() - 1
                    ? name
                    : unused(name + "/" + calls.get(i).spec().label(), unique ? 0 : nodes.size());
            nodes.add(KernelNode.of(path, List.of(), calls.get(i)));
        }
        calls.clear();
    }

    @Override
    public View result(TensorType type, boolean anyStrides) {
        return Views.dense(new TensorBuffer(type.bytes(), TensorBuffer.Origin.WORKSPACE), type);
    }

    @Override
    public Site intermediates() {
        return this;
    }

    @Override
    public View submit(KernelCall call) {
        calls.add(call);
        return call.result();
    }

    @Override
    public View copy(View x) {
        return Elementwise.copy(this, x);
    }

    @Override
    public Optional<String> node() {
        return current;
    }

    @Override
    public boolean choosesLayouts() {
        return true;
    }

    @Override
    public boolean readsInOrder(Integer... order) {
        return wanted.equals(Set.of(List.of(order)));
    }

    @Override
    public boolean deliversResult() {
        return delivers;
    }

    @Override
    public KernelCall once(Object key, Supplier<KernelCall> work) {
        KernelCall call = shared.get(key);
        if (call == null) {
            call = work.get();
            shared.put(key, call);
        }
        return call;
    }
}
