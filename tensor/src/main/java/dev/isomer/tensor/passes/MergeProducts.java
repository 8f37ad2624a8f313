package dev.isomer.tensor.passes;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.ir.ConstantOp;
import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.ir.ViewOp;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.ops.Linear;
import dev.isomer.tensor.ops.PackedWeights;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Makes one product of those that take the same rows and neighbouring rows of the same weights, as Q, K and V do. Each result is then
 * a slice. A product that an elementwise op follows is left alone, since that op would no longer fuse with it. Biases are the
 * exception: if each product has one, they are joined too.
 */
final class MergeProducts {
    /**
     * A product, alone or with its bias.
     *
     * @param nodes the product, and then the addition
     */
    private record Product(
            List<GraphNode> nodes,
            PackedWeights weights,
            @Nullable View bias) {
        GraphNode node() {
            return nodes.getFirst();
        }

        @Nullable
        ElementType biasType() {
            return bias == null ? null : bias.type();
        }
    }

    private final IrGraph graph;
    private final Hints hints;
    private final Map<GraphValue, GraphNode> producers;
    private final Map<GraphValue, GraphNode> readers;

    /** What takes the place of each node that changes. */
    private final IdentityHashMap<GraphNode, List<GraphNode>> replaced = new IdentityHashMap<>();

    private MergeProducts(IrGraph graph, Hints hints) {
        this.graph = graph;
        this.hints = hints;
        this.producers = graph.producers();
        this.readers = graph.soleReaders();
    }

    static IrGraph run(IrGraph graph, Hints hints) {
        MergeProducts pass = new MergeProducts(graph, hints);
        List<List<Product>> groups = new ArrayList<>();
        Map<GraphValue, List<Product>> open = new HashMap<>();
        for (GraphNode node : graph.nodes()) {
            Product product = pass.product(node);
            if (node.writesState()) {
                open.clear();
            } else if (product != null) {
                List<Product> group = open.get(node.inputs().getFirst());
                if (group == null || !pass.follows(group.getLast(), product)) {
                    group = new ArrayList<>();
                    groups.add(group);
                    open.put(node.inputs().getFirst(), group);
                }
                group.add(product);
            }
        }
        groups.stream().filter(group -> group.size() > 1).forEach(pass::merge);
        return graph.with(graph.nodes().stream()
                .flatMap(node -> pass.replaced.getOrDefault(node, List.of(node)).stream())
                .toList());
    }

    private @Nullable Product product(GraphNode node) {
        if (!(node.op() instanceof Linear(PackedWeights weights))) {
            return null;
        }
        GraphNode next = elementwiseAfter(node);
        if (next == null) {
            return new Product(List.of(node), weights, null);
        }
        GraphNode source = producers.get(next.inputs().getLast());
        return next.op().equals(new Elementwise(Formula.ADD, null))
                        && source != null
                        && source.op() instanceof ConstantOp(View bias)
                        && bias.isConstant()
                        && Arrays.equals(bias.shape(), new long[] {weights.outputs()})
                        && next.resultTypes().getFirst().element() == ElementType.F32
                        && elementwiseAfter(next) == null
                ? new Product(List.of(node, next), weights, bias)
                : null;
    }

    /** Returns the elementwise op that alone reads a node's result, if there is one. */
    private @Nullable GraphNode elementwiseAfter(GraphNode node) {
        GraphNode next = readers.get(node.results().getFirst());
        return next != null && next.op() instanceof Elementwise ? next : null;
    }

    private boolean follows(Product last, Product next) {
        return last.weights().followedBy(next.weights()) != null
                && last.biasType() == next.biasType()
                && StampHints.alike(hints, last.node().name(), next.node().name());
    }

    private void merge(List<Product> group) {
        Product first = group.getFirst();
        PackedWeights weights = first.weights();
        for (Product next : group.subList(1, group.size())) {
            weights = Objects.requireNonNull(weights.followedBy(next.weights()));
        }
        List<GraphNode> nodes = new ArrayList<>();
        GraphValue all = add(
                nodes, first.node().name(), new Linear(weights), first.node().inputs());
        ElementType type = first.biasType();
        if (type != null) {
            GraphValue biases =
                    add(nodes, "constant", new ConstantOp(joinedBiases(group, type, weights.outputs())), List.of());
            all = add(
                    nodes,
                    first.nodes().getLast().name(),
                    first.nodes().getLast().op(),
                    List.of(all, biases));
        }
        long from = 0;
        for (Product product : group) {
            long to = from + product.weights().outputs();
            ViewOp slice = new ViewOp.Slice(all.rank() - 1, Size.constant(from), Size.constant(to));
            nodes.add(new GraphNode(
                    slice.name(), slice, List.of(all), product.nodes().getLast().results()));
            product.nodes().forEach(node -> replaced.put(node, List.of()));
            from = to;
        }
        replaced.put(first.node(), nodes);
    }

    private static View joinedBiases(List<Product> group, ElementType type, long length) {
        View joined = Views.lasting(Views.checked(type, length));
        long from = 0;
        for (Product product : group) {
            View bias = Objects.requireNonNull(product.bias());
            Contents.copy(bias, joined.slice(0, from, from + bias.size()));
            from += bias.size();
        }
        return joined;
    }

    private GraphValue add(List<GraphNode> nodes, String name, TensorOp op, List<GraphValue> inputs) {
        List<GraphValue> results = graph.newValues(
                op.results(inputs.stream().map(GraphValue::signature).toList()));
        nodes.add(new GraphNode(name, op, inputs, results));
        return results.getFirst();
    }
}
