package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.models.onnx.ops.InputRule.Trait;
import dev.isomer.runtime.IsomerException;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Applies one node: to symbolic sizes where it is arithmetic on shapes, at once where its result must be known, and else in a graph. */
record Evaluation(NodeProto node, long opset, List<@Nullable OnnxValue> inputs, Context context) {
    /** Does work, and names the node in any refusal. */
    static <T> T blaming(NodeProto node, Supplier<T> work) {
        try {
            return work.get();
        } catch (IsomerException refusal) {
            String problem = String.valueOf(refusal.getMessage());
            throw problem.startsWith(node + ": ")
                    ? refusal
                    : new IsomerException(refusal.reason(), node + ": " + problem, refusal);
        }
    }

    /** Adds the node's outputs to {@code values}. Without a scope they are known, and the plan is for the sizes that they took. */
    void run(Graph.@Nullable Scope scope, Map<String, OnnxValue> values) {
        blaming(node, () -> results(scope)).forEach((position, value) -> {
            if (position < node.outputs().size()
                    && !node.outputs().get(position).isEmpty()) {
                values.put(node.outputs().get(position), value);
            }
        });
    }

    private Map<Integer, OnnxValue> results(Graph.@Nullable Scope scope) {
        Operator operator = Operators.of(node);
        OnnxNode given = new OnnxNode(node, opset, inputs, context);
        operator.checkInputs(given);
        List<Integer> read = IntStream.range(0, inputs.size())
                .filter(i -> given.has(i) && !operator.is(i, Trait.UNREAD))
                .boxed()
                .toList();
        boolean sizes = read.stream().map(given::value).allMatch(OnnxValue::isSizes);
        boolean known = read.stream().map(given::value).allMatch(OnnxValue::known);
        OnnxValue result = !sizes
                ? null
                : operator.onSizes != null
                        ? computed(given, read, operator.onSizes)
                        : known ? null : moved(given, read);
        if (result != null) {
            return Map.of(0, result);
        } else if (scope == null || (sizes && known)) {
            return apply(context, read, (_, value) -> value.fixed());
        }
        Graph.Scope ops = scope.scope(node.name().isEmpty() ? node.op() : node.name());
        // As in ONNX Runtime, a node that computes takes a float16 as it was before a Cast rounded it.
        return apply(
                ops,
                read,
                (i, value) -> value.unrounded() == null || operator.is(i, Trait.ONLY_MOVED)
                        ? value.traced(ops)
                        : new OnnxValue(value.type(), value.unrounded(), false));
    }

    private Map<Integer, OnnxValue> apply(
            Ops ops, List<Integer> read, BiFunction<Integer, OnnxValue, OnnxValue> change) {
        List<@Nullable OnnxValue> changed = new ArrayList<>(inputs);
        read.forEach(i -> changed.set(i, change.apply(i, Objects.requireNonNull(inputs.get(i)))));
        return Operators.of(node).apply(new OnnxNode(node, opset, changed, ops));
    }

    /** Applies an elementwise function to sizes. Numbers that might wrap, and shapes that truly broadcast, are left to the mapping. */
    private @Nullable OnnxValue computed(
            OnnxNode given, List<Integer> read, Function<List<Dim>, @Nullable Dim> function) {
        DataType type = Operators.of(node).type.apply(given);
        List<List<Dim>> operands =
                read.stream().map(i -> given.value(i).sizes()).toList();
        List<Tensor> tensors = read.stream().map(given::input).toList();
        Tensor whole = Collections.max(
                tensors, Comparator.comparing((Tensor x) -> x.size() != 1).thenComparingInt(Tensor::rank));
        if (!OnnxValue.holdsSizes(type)
                || !tensors.stream()
                        .allMatch(x -> x.size() == 1
                                ? x.rank() <= whole.rank()
                                : x.dims().equals(whole.dims()))) {
            return null;
        }
        List<Dim> results = new ArrayList<>();
        while (results.size() < whole.size()) {
            List<Dim> elements = operands.stream()
                    .map(sizes -> sizes.get(results.size() % sizes.size()))
                    .toList();
            Dim result = elements.stream().allMatch(Evaluation::isSmall) ? function.apply(elements) : null;
            if (result == null || !isSmall(result)) {
                return null;
            }
            results.add(type == DataType.BOOL ? Dim.of(result.isEqualTo(Dim.of(0)) ? 0 : 1) : result);
        }
        return OnnxValue.of(type, results, whole.shape());
    }

    private static boolean isSmall(Dim size) {
        return !size.isConstant() || size.value() == (int) size.value();
    }

    /** Runs an op that only moves sizes on their positions in a list, and looks up the positions that come out. */
    private @Nullable OnnxValue moved(OnnxNode given, List<Integer> read) {
        Operator operator = Operators.of(node);
        if (given.outputs() > 1
                || !read.stream()
                        .allMatch(i -> operator.is(i, Trait.ONLY_MOVED)
                                || given.value(i).known())) {
            return null;
        }
        List<Dim> sizes = new ArrayList<>();
        OnnxValue positions = Objects.requireNonNull(apply(context, read, (i, value) -> {
                    int first = sizes.size();
                    return operator.is(i, Trait.ONLY_MOVED) && sizes.addAll(value.sizes())
                            ? OnnxValue.of(
                                    value.type(),
                                    LongStream.range(first, sizes.size()).toArray(),
                                    value.tensor().shape())
                            : value;
                })
                .get(0));
        return !positions.isSizes()
                ? null
                : OnnxValue.of(
                        positions.type(),
                        Arrays.stream(positions.tensor().toIntArray())
                                .mapToObj(sizes::get)
                                .toList(),
                        positions.tensor().shape());
    }
}
