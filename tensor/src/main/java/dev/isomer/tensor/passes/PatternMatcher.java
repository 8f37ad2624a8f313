package dev.isomer.tensor.passes;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.tensor.ir.ConstantOp;
import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.ir.ViewOp;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Looks back from a node for an op that was written out in parts, and puts the op in that node's place. Pruning then drops the parts
 * that nothing else reads. A match depends on the graph, its constants and the ranks, and never on the target or on a length.
 */
final class PatternMatcher {
    private final IrGraph graph;
    private final Map<GraphValue, GraphNode> producers;
    private final Set<String> names = new HashSet<>();
    private final List<GraphNode> nodes = new ArrayList<>();

    private PatternMatcher(IrGraph graph) {
        this.graph = graph;
        this.producers = graph.producers();
        graph.nodes().forEach(node -> names.add(node.name()));
    }

    /** Offers each node with one {@code F32} result to a rule, which returns whether it has replaced it. */
    static IrGraph rewrite(IrGraph graph, BiPredicate<PatternMatcher, GraphNode> rule) {
        PatternMatcher matcher = new PatternMatcher(graph);
        // A replacement reads its inputs later than the parts did, which it must not do across a write.
        if (graph.nodes().stream().anyMatch(GraphNode::writesState)) {
            return graph;
        }
        for (GraphNode node : graph.nodes()) {
            boolean offered =
                    node.results().size() == 1 && node.results().getFirst().type() == ElementType.F32;
            if (!offered || !rule.test(matcher, node)) {
                matcher.nodes.add(node);
            }
        }
        return graph.with(matcher.nodes);
    }

    /** Returns the node that computes a value. It looks through the rounding that follows each op of a bfloat16 graph. */
    @Nullable
    GraphNode producer(@Nullable GraphValue value) {
        GraphNode node = value == null ? null : producers.get(value);
        boolean rounds = node != null && node.op().equals(new Elementwise(Formula.CONVERT, ElementType.BF16));
        return node != null && rounds ? producers.get(node.inputs().getFirst()) : node;
    }

    static boolean applies(@Nullable GraphNode node, Pointwise function) {
        return node != null
                && node.op() instanceof Elementwise op
                && op.function().equals(function);
    }

    /** Returns the operands of the node that computes a value, if it applies this function, and else none. */
    List<GraphValue> operands(@Nullable GraphValue value, Pointwise function) {
        GraphNode node = producer(value);
        return node != null && applies(node, function) ? node.inputs() : List.of();
    }

    /** Returns the first of {@link #operands}, or null. */
    @Nullable
    GraphValue operand(@Nullable GraphValue value, Pointwise function) {
        return operands(value, function).stream().findFirst().orElse(null);
    }

    /** Returns the one of two operands whose other passes a test, or null. */
    static @Nullable GraphValue beside(List<GraphValue> pair, Predicate<GraphValue> test) {
        return pair.isEmpty()
                ? null
                : test.test(pair.get(1)) ? pair.get(0) : test.test(pair.get(0)) ? pair.get(1) : null;
    }

    private @Nullable View constant(GraphValue value) {
        GraphNode node = producers.get(value);
        return node != null && node.op() instanceof ConstantOp(View tensor) ? tensor : null;
    }

    boolean isConstant(GraphValue value) {
        return constant(value) != null;
    }

    /** Returns the one float of a constant, and NaN for any other value. */
    float scalar(GraphValue value) {
        View tensor = constant(value);
        boolean single = value.type().scalarType() == ScalarType.F32
                && value.signature().count().equals(Size.ONE);
        return single && tensor != null && tensor.isConstant() ? tensor.toFloatArray()[0] : Float.NaN;
    }

    boolean isScalar(GraphValue value) {
        return !Float.isNaN(scalar(value));
    }

    /** Adds a step of the replacement for {@code root}. */
    GraphValue add(GraphNode root, TensorOp.Single op, GraphValue... inputs) {
        List<GraphValue> results = graph.newValues(
                op.results(Arrays.stream(inputs).map(GraphValue::signature).toList()));
        nodes.add(new GraphNode(name(root, op), op, List.of(inputs), results));
        return results.getFirst();
    }

    /** Adds the op that now gives the result of {@code root}. */
    void replace(GraphNode root, TensorOp op, List<GraphValue> inputs) {
        nodes.add(new GraphNode(name(root, op), op, inputs, root.results()));
    }

    private String name(GraphNode root, TensorOp op) {
        if (op instanceof ViewOp || op instanceof ConstantOp) {
            return op.name();
        }
        String path = root.name().substring(0, root.name().lastIndexOf('/') + 1) + op.name();
        String name = path;
        for (int count = names.size(); !names.add(name); count++) {
            name = path + "_" + count;
        }
        return name;
    }
}
