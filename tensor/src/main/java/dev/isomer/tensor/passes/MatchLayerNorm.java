package dev.isomer.tensor.passes;

import static dev.isomer.tensor.passes.PatternMatcher.beside;

import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.ops.Reduce;
import dev.isomer.tensor.ops.Rowwise;
import dev.isomer.tensor.ops.UnaryFunction;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Replaces (x − mean) / √(mean((x − mean)²) + ε) × weight + bias, along the last dimension, by layer norm. */
final class MatchLayerNorm {
    private MatchLayerNorm() {}

    static IrGraph run(IrGraph graph) {
        return PatternMatcher.rewrite(
                graph, (matcher, root) -> PatternMatcher.applies(root, Formula.ADD) && replace(matcher, root));
    }

    private static boolean replace(PatternMatcher graph, GraphNode root) {
        Predicate<GraphValue> vector = value -> graph.isConstant(value) && value.rank() == 1;
        GraphValue scaled = beside(root.inputs(), vector);
        List<GraphValue> factors = graph.operands(scaled, Formula.MULTIPLY);
        GraphValue unit = beside(factors, vector);
        List<GraphValue> quotient = graph.operands(unit, Formula.DIVIDE);
        if (quotient.isEmpty()) {
            return false;
        }
        List<GraphValue> terms = graph.operands(graph.operand(quotient.get(1), UnaryFunction.SQRT), Formula.ADD);
        GraphValue variance = beside(terms, graph::isScalar);
        List<GraphValue> square = graph.operands(averaged(graph, variance), Formula.MULTIPLY);
        GraphValue x = centred(graph, quotient.get(0));
        if (x == null
                || square.isEmpty()
                || !square.get(0).equals(square.get(1))
                || !x.equals(centred(graph, square.get(0)))) {
            return false;
        }
        GraphValue weight = factors.get(1 - factors.indexOf(unit));
        GraphValue bias = root.inputs().get(1 - root.inputs().indexOf(scaled));
        if (quotient.get(1).rank() > x.rank()
                || !weight.dim(0).isEqualTo(x.dim(-1))
                || !bias.dim(0).isEqualTo(x.dim(-1))) {
            return false;
        }
        float epsilon = graph.scalar(terms.get(1 - terms.indexOf(variance)));
        graph.replace(root, new Rowwise(Rowwise.Kind.LAYER_NORM, epsilon), List.of(x, weight, bias));
        return true;
    }

    /** Returns what a value is the mean of, along the last dimension. */
    private static @Nullable GraphValue averaged(PatternMatcher graph, @Nullable GraphValue value) {
        GraphNode node = graph.producer(value);
        return node != null
                        && node.op() instanceof Reduce op
                        && op.isMeanAlong(node.inputs().getFirst().rank() - 1)
                ? node.inputs().getFirst()
                : null;
    }

    /** Returns the x of x − mean(x). */
    private static @Nullable GraphValue centred(PatternMatcher graph, GraphValue value) {
        List<GraphValue> difference = graph.operands(value, Formula.SUBTRACT);
        return !difference.isEmpty() && difference.get(0).equals(averaged(graph, difference.get(1)))
                ? difference.get(0)
                : null;
    }
}
