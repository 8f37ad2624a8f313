package dev.isomer.tensor.passes;

import static dev.isomer.tensor.passes.PatternMatcher.applies;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.ConstantOp;
import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.ViewOp;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.Condition;
import dev.isomer.tensor.ops.DenseAttention;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.ops.MatrixProduct;
import dev.isomer.tensor.ops.Rowwise;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Replaces softmax(q kᵀ × scale + masks) v, in four dimensions, by attention, which stores no scores. */
final class MatchAttention {
    /** A score that is replaced by a number below this is as good as one that has it added. */
    private static final float MASKING = -1e30f;

    /** The most masks and factors between a product and its softmax. */
    private static final int MOST_STEPS = 4;

    /** The scores, as far as they have been traced back: {@code product × scale + masks}. A mask is made only for a whole match. */
    private record Scores(GraphNode product, float scale, List<Supplier<GraphValue>> masks) {
        Scores masked(Supplier<GraphValue> mask) {
            return new Scores(
                    product,
                    scale,
                    Stream.concat(masks.stream(), Stream.of(mask)).toList());
        }
    }

    private final PatternMatcher graph;
    private final GraphNode root;

    private MatchAttention(PatternMatcher graph, GraphNode root) {
        this.graph = graph;
        this.root = root;
    }

    static IrGraph run(IrGraph graph) {
        return PatternMatcher.rewrite(
                graph, (matcher, root) -> isProduct(root) && new MatchAttention(matcher, root).replace());
    }

    private static boolean isProduct(GraphNode node) {
        return node.op() instanceof MatrixProduct && node.inputs().stream().allMatch(input -> input.rank() == 4);
    }

    private boolean replace() {
        GraphValue weights = withoutCleaning(root.inputs().get(0));
        GraphNode softmax = graph.producer(weights);
        Scores scores = softmax != null && softmax.op() instanceof Rowwise op && op.kind() == Rowwise.Kind.SOFTMAX
                ? scores(softmax.inputs().getFirst(), MOST_STEPS)
                : null;
        if (scores == null) {
            return false;
        }
        GraphValue q = scores.product().inputs().get(0);
        GraphValue k = graph.add(
                root,
                new ViewOp.Permute(List.of(0, 1, 3, 2)),
                scores.product().inputs().get(1));
        GraphValue v = root.inputs().get(1);
        List<GraphValue> inputs = new ArrayList<>(
                List.of(forEachHead(q, weights.dim(2)), forEachHead(k, weights.dim(3)), forEachHead(v, v.dim(2))));
        scores.masks().stream()
                .map(Supplier::get)
                .reduce((a, b) -> graph.add(root, new Elementwise(Formula.ADD, null), a, b))
                .ifPresent(inputs::add);
        graph.replace(
                root, new DenseAttention(scores.scale(), false, !scores.masks().isEmpty(), false, false), inputs);
        return true;
    }

    private GraphValue forEachHead(GraphValue x, Size rows) {
        GraphValue y = root.results().getFirst();
        return graph.add(root, new ViewOp.Broadcast(List.of(y.dim(0), y.dim(1), rows, x.dim(3))), x);
    }

    /** PyTorch replaces the NaNs of a row that sees no key by zeros, which is what attention gives. */
    private GraphValue withoutCleaning(GraphValue weights) {
        List<GraphValue> choice = graph.operands(weights, Formula.WHERE);
        boolean cleans = !choice.isEmpty()
                && graph.scalar(choice.get(1)) == 0
                && choice.get(2).equals(graph.operand(choice.get(0), Condition.IS_NAN));
        return cleans ? choice.get(2) : weights;
    }

    private @Nullable Scores scores(GraphValue value, int steps) {
        GraphNode step = graph.producer(value);
        if (step == null || steps < 0 || value.rank() != 4) {
            return null;
        }
        List<GraphValue> in = step.inputs();
        if (applies(step, Formula.MULTIPLY) || applies(step, Formula.DIVIDE)) {
            boolean multiplies = applies(step, Formula.MULTIPLY);
            int side = multiplies && graph.isScalar(in.get(0)) ? 1 : 0;
            float factor = graph.scalar(in.get(1 - side));
            Scores inner = Float.isNaN(factor) ? null : scores(in.get(side), steps - 1);
            return inner == null || !inner.masks().isEmpty()
                    ? null
                    : new Scores(
                            inner.product(), multiplies ? inner.scale() * factor : inner.scale() / factor, List.of());
        } else if (applies(step, Formula.ADD)) {
            Scores left = scores(in.get(0), steps - 1);
            Scores inner = left != null ? left : scores(in.get(1), steps - 1);
            return inner == null ? null : inner.masked(() -> in.get(left != null ? 1 : 0));
        } else if (applies(step, Formula.WHERE)) {
            Scores inner = graph.scalar(in.get(1)) < MASKING ? scores(in.get(2), steps - 1) : null;
            return inner == null || !inner.masks().isEmpty()
                    ? null
                    : inner.masked(
                            () -> graph.add(root, new Elementwise(Formula.WHERE, null), in.get(0), in.get(1), zero()));
        }
        return isProduct(step) ? new Scores(step, 1, List.of()) : null;
    }

    private GraphValue zero() {
        return graph.add(root, new ConstantOp(View.of(Tensor.zeros(ElementType.F32))));
    }
}
