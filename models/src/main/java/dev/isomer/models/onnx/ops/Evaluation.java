package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.models.onnx.ops.InputRule.Trait;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Applies a node: to symbolic sizes where it is arithmetic on shapes, at once where its result must be known, and else in a graph. */
final class Evaluation extends OnnxNode {
    private final Operator<?> operator;

    /** The positions of the inputs whose elements matter. */
    private final List<Integer> read;

    Evaluation(
            NodeProto node,
            long opset,
            Map<String, OnnxValue> parts,
            List<@Nullable OnnxValue> inputs,
            Context context) {
        super(node, opset, parts, inputs, context, new HashMap<>());
        operator = Operators.of(node);
        IntStream given = IntStream.range(0, values.size()).filter(this::has);
        read = given.filter(i -> !operator.is(i, Trait.UNREAD)).boxed().toList();
    }

    /** Adds the node's outputs to {@code named}. Without a scope they are known, and the plan is for the sizes that they took. */
    void run(Graph.@Nullable Scope scope, Map<String, OnnxValue> named) {
        proto.blaming(() -> evaluate(scope)).forEach((position, value) -> named.put(proto.output(position), value));
        named.remove("");
    }

    private Map<Integer, OnnxValue> evaluate(Graph.@Nullable Scope scope) {
        operator.checkInputs(this);
        if (operator.alwaysRuns && scope != null) {
            return traced(scope);
        }
        boolean sizes = read.stream().allMatch(i -> value(i).isSizes());
        boolean known = read.stream().allMatch(i -> value(i).known());
        OnnxValue result = sizes && !read.isEmpty() ? computed() : null;
        result = result == null && sizes && !known ? moved() : result;
        if (result != null) {
            return Map.of(0, result);
        } else if (scope == null || (sizes && known)) {
            return apply(ops, i -> value(i).fixed());
        }
        return traced(scope);
    }

    private Map<Integer, OnnxValue> traced(Graph.Scope scope) {
        Graph.Scope own = scope.scope(proto.name().isEmpty() ? proto.op() : proto.name());
        // As in ONNX Runtime, a node that computes takes a float16 as it was before a Cast rounded it.
        return apply(own, i -> {
            if (operator.is(i, Trait.DECIDES_SHAPE) && !operator.is(i, Trait.COUNTS) && !value(i).isSizes()) {
                return value(i).fixed();
            }
            Tensor unrounded = operator.is(i, Trait.ONLY_MOVED) ? null : value(i).unrounded();
            return unrounded == null ? value(i).traced(own) : new OnnxValue(type(i), unrounded, value(i).basis());
        });
    }

    private Map<Integer, OnnxValue> apply(Ops on, IntFunction<OnnxValue> inputs) {
        List<@Nullable OnnxValue> changed = new ArrayList<>(values);
        read.forEach(i -> changed.set(i, inputs.apply(i)));
        return operator.apply(new OnnxNode(proto, opset, parts, changed, on, new HashMap<>()));
    }

    /** Applies an elementwise function to sizes. Numbers that might wrap, and shapes that truly broadcast, are left to the mapping. */
    private @Nullable OnnxValue computed() {
        List<List<Dim>> operands = read.stream().map(i -> value(i).sizes()).toList();
        List<Tensor> tensors = read.stream().map(this::input).toList();
        Tensor whole = Collections.max(tensors, Comparator.comparingLong(x -> 2L * x.rank() + (x.size() == 1 ? 0 : 1)));
        DataType type = operator.type(this);
        boolean alike = tensors.stream().allMatch(x -> x.size() == 1 || x.dims().equals(whole.dims()));
        List<Dim> sizes = new ArrayList<>();
        while (alike && sizes.size() < whole.size()) {
            List<Dim> elements = new ArrayList<>();
            operands.forEach(operand -> elements.add(operand.get(sizes.size() % operand.size())));
            Dim size = elements.stream().allMatch(Evaluation::isSmall) ? operator.onSizes(elements) : null;
            if (size == null || !isSmall(size) || !(OnnxValue.SIZE_TYPES.contains(type) || isWhole(type, size))) {
                return null;
            }
            sizes.add(type != DataType.BOOL ? size : size.isEqualTo(ZERO) ? ZERO : ONE);
        }
        return sizes.isEmpty() ? null : OnnxValue.of(type, sizes, whole.shape());
    }

    /** A length that is cast to float32 stays symbolic, as exporters make a {@code Range} of floats from it. */
    private static boolean isWhole(DataType type, Dim size) {
        return type == DataType.FLOAT32
                && !size.isConstant()
                && size.isAtMost(Dim.of(OnnxValue.MOST_WHOLE))
                && ZERO.minus(size).isAtMost(Dim.of(OnnxValue.MOST_WHOLE));
    }

    private static boolean isSmall(Dim size) {
        return !size.isConstant() || size.value() == (int) size.value();
    }

    /** Runs an op that only moves sizes on their positions in a list, and looks up the positions that come out. */
    private @Nullable OnnxValue moved() {
        boolean moves = read.stream().allMatch(i -> value(i).known() || operator.is(i, Trait.ONLY_MOVED));
        if (!moves || operator.type(this) != type(0)) {
            return null;
        }
        List<Dim> sizes = new ArrayList<>();
        IntFunction<OnnxValue> numbered = i -> {
            int first = sizes.size();
            boolean added = operator.is(i, Trait.ONLY_MOVED) && sizes.addAll(value(i).sizes());
            return added ? OnnxValue.of(type(i), LongStream.range(first, sizes.size()), input(i).shape()) : value(i);
        };
        OnnxValue positions = Objects.requireNonNull(apply(ops, numbered).get(0));
        if (!positions.isSizes()) {
            return null;
        }
        List<Dim> found = positions.numbers().mapToObj(i -> sizes.get((int) i)).toList();
        return OnnxValue.of(type(0), found, positions.tensor().shape());
    }
}
