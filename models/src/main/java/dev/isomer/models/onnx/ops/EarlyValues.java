package dev.isomer.models.onnx.ops;

import dev.isomer.models.onnx.ops.InputRule.Trait;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The values that follow from shapes and from the inputs that decide a shape, in a graph that has only plain ops. Wherever they are
 * computed, they have the bits of their ops one by one. All other values have the bits of one program.
 */
final class EarlyValues {
    /** Each pattern that is rewritten has one of these, which is early if any of its nodes is. */
    private static final Set<String> PATTERN_KEYS = Set.of("Erf", "Sqrt", "MatMul");

    /** The values whose elements reach an input that decides a shape. */
    final Set<String> shaping = new HashSet<>();

    private final Set<String> early = new HashSet<>();
    private final boolean plain;

    EarlyValues(Subgraph main) {
        plain = main.steps.stream()
                .map(step -> Operators.of(step.proto))
                .noneMatch(op -> op.host != null || op.alwaysRuns);
        List<OnnxNode> steps = plain ? main.steps : List.of();
        for (OnnxNode step : steps.reversed()) {
            boolean shapes = step.proto.outputs().stream().anyMatch(shaping::contains);
            shaping.addAll(read(step, !shapes).toList());
        }
        early.addAll(shaping);
        for (OnnxNode step : steps) {
            if (read(step, false).allMatch(early::contains)) {
                early.addAll(step.proto.outputs());
            }
        }
        early.remove("");
    }

    /** Returns the inputs whose elements matter, but for constants. */
    private static Stream<String> read(OnnxNode step, boolean onlyForShapes) {
        Operator<?> operator = Operators.of(step.proto);
        return IntStream.range(0, step.proto.inputs().size())
                .filter(i -> !step.has(i) && !operator.is(i, Trait.UNREAD))
                .filter(i -> !onlyForShapes || operator.is(i, Trait.DECIDES_SHAPE))
                .mapToObj(step.proto.inputs()::get)
                .filter(name -> !name.isEmpty());
    }

    private boolean isEarly(OnnxNode step) {
        return step.proto.outputs().stream().anyMatch(early::contains);
    }

    /** Returns whether a cut after these steps might change a bit, as it does inside a pattern. */
    boolean forbidsCutAfter(List<OnnxNode> steps) {
        return plain && !steps.stream().allMatch(this::isEarly);
    }

    /** Returns a step's first output such that no rewrite sees what gave it, if it is early and one might. */
    OnnxValue sealed(OnnxNode step, OnnxValue value, Graph.Scope scope) {
        Tensor x = value.tensor();
        // A pattern takes its factors and weights only from the file's own constants.
        boolean factor = value.known() && (x.rank() <= 1 || x.size() == 1);
        boolean seen = factor || PATTERN_KEYS.contains(step.proto.op());
        if (!seen || !value.type().isFloat() || !isEarly(step)) {
            return value;
        }
        return new OnnxValue(
                value.type(),
                scope.convert(scope.map("keep", List.of(x), List::getFirst), x.type()),
                value.known() ? Basis.SHAPES : value.basis());
    }
}
