package dev.isomer.tensor.passes;

import static dev.isomer.tensor.passes.PatternMatcher.beside;

import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.ops.UnaryFunction;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Replaces the product of x, ½ and 1 + erf(x / √2), in any order, by GELU. */
final class MatchGelu {
    private MatchGelu() {}

    static IrGraph run(IrGraph graph) {
        return PatternMatcher.rewrite(graph, MatchGelu::replace);
    }

    private static boolean replace(PatternMatcher graph, GraphNode root) {
        for (int side = 0; side < 2 && PatternMatcher.applies(root, Formula.MULTIPLY); side++) {
            List<GraphValue> factors =
                    new ArrayList<>(graph.operands(root.inputs().get(side), Formula.MULTIPLY));
            factors.add(root.inputs().get(1 - side));
            for (GraphValue factor : factors) {
                GraphValue x = gated(graph, factor);
                if (x != null
                        && factors.contains(x)
                        && factors.stream().anyMatch(half -> graph.scalar(half) == 0.5f)
                        && factors.stream().allMatch(any -> any.rank() <= x.rank())) {
                    graph.replace(root, new Elementwise(Formula.GELU, null), List.of(x));
                    return true;
                }
            }
        }
        return false;
    }

    /** Returns the x of 1 + erf(x / √2). */
    private static @Nullable GraphValue gated(PatternMatcher graph, GraphValue gate) {
        GraphValue erf = beside(graph.operands(gate, Formula.ADD), one -> graph.scalar(one) == 1);
        GraphValue scaled = graph.operand(erf, UnaryFunction.ERF);
        List<GraphValue> quotient = graph.operands(scaled, Formula.DIVIDE);
        return !quotient.isEmpty() && near(graph.scalar(quotient.get(1)), Math.sqrt(2))
                ? quotient.get(0)
                : beside(graph.operands(scaled, Formula.MULTIPLY), root -> near(graph.scalar(root), Math.sqrt(0.5)));
    }

    private static boolean near(float value, double number) {
        return Math.abs(value / number - 1) < 1e-6;
    }
}
