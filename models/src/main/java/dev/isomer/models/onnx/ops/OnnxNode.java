package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One node with its inputs at hand: what a mapping reads, builds with, and gives its further outputs to. */
final class OnnxNode {
    /** The most elements that are read on the host. */
    private static final int MOST_LISTED = 1 << 24;

    /** Exporters write 2⁶³ − 1 for "to the end". This means the same, and leaves room for arithmetic. */
    private static final long FAR = 1L << 61;

    private final NodeProto node;
    private final long opset;
    private final List<@Nullable OnnxValue> inputs;
    private final Ops ops;
    private final Map<Integer, OnnxValue> results = new HashMap<>();

    OnnxNode(NodeProto node, long opset, List<@Nullable OnnxValue> inputs, Ops ops) {
        this.node = node;
        this.opset = opset;
        this.inputs = inputs;
        this.ops = ops;
    }

    long opset() {
        return opset;
    }

    /** Returns a graph's scope, or the context where the node is evaluated at once. */
    Ops ops() {
        return ops;
    }

    int count() {
        return inputs.size();
    }

    boolean has(int input) {
        return input < inputs.size() && inputs.get(input) != null;
    }

    boolean has(String attribute) {
        return node.attributes().containsKey(attribute);
    }

    OnnxValue value(int input) {
        return Objects.requireNonNull(inputs.get(input));
    }

    Tensor input(int input) {
        return value(input).tensor();
    }

    List<Tensor> inputs() {
        return IntStream.range(0, count())
                .filter(this::has)
                .mapToObj(this::input)
                .toList();
    }

    /** Returns an input that must have one element, as a scalar. */
    Tensor single(int input) {
        boolean single = input(input).dims().stream().allMatch(Dim.of(1)::isEqualTo);
        require(single, "its input " + input + " must have one element, but is " + input(input));
        return input(input).reshape();
    }

    /** Returns what {@link Operator#packs} made of the second input, or null. */
    @Nullable
    Object packed() {
        return value(1).packed();
    }

    DataType type(int input) {
        return value(input).type();
    }

    /** Returns the type that an attribute names. */
    DataType type(String name) {
        DataType type = DataType.of(integer(name));
        if (type == null) {
            throw unsupported("its " + name + " names the type " + DataType.nameOf(integer(name)));
        }
        return type;
    }

    <T> T attribute(String name, Class<T> kind, @Nullable T otherwise) {
        Object value = has(name) ? node.attributes().get(name) : otherwise;
        require(
                kind.isInstance(value),
                "its attribute " + name + (value == null ? " is missing" : " has the wrong type"));
        return kind.cast(Objects.requireNonNull(value));
    }

    int integer(String name) {
        long value = attribute(name, Long.class, null);
        if (value != (int) value) {
            throw unsupported("its attribute's value " + value + " does not fit in 32 bits");
        }
        return (int) value;
    }

    int integer(String name, int otherwise) {
        return has(name) ? integer(name) : otherwise;
    }

    boolean flag(String name, boolean otherwise) {
        return has(name) ? integer(name) != 0 : otherwise;
    }

    float real(String name, float otherwise) {
        return attribute(name, Float.class, otherwise);
    }

    /** Returns a text attribute that {@link Operator#choice} declares. */
    String choice(String name) {
        return attribute(name, String.class, Operators.of(node).usual(name));
    }

    /** Returns an attribute that is a tensor or a list. */
    OnnxValue value(String name) {
        return OnnxValue.of(attribute(name, TensorProto.class, null));
    }

    private OnnxValue listed(OnnxValue value) {
        if (value.tensor().size() > MOST_LISTED) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "it takes a list of " + value.tensor().size() + " numbers, and the limit is " + MOST_LISTED);
        }
        return value;
    }

    /** Returns the integers of an input that decides a shape, or else of the attribute that older opsets have in its place. */
    List<Dim> dims(int input, String name) {
        return has(input) || has(name) ? dims(has(input) ? value(input) : value(name)) : List.of();
    }

    /** Returns the integers of an input that decides a shape. They may be negative, or symbolic. */
    List<Dim> dims(int input) {
        return dims(value(input));
    }

    private List<Dim> dims(OnnxValue value) {
        return listed(value).sizes().stream()
                .map(size -> size.isConstant() ? OnnxValue.size(Math.clamp(size.value(), -FAR, FAR)) : size)
                .toList();
    }

    /** Returns {@link #dims(int, String)} as numbers, which specialises the plan on any that is symbolic. */
    int[] integers(int input, String name, int... otherwise) {
        return has(input) ? integers(input) : integers(name, otherwise);
    }

    int[] integers(int input) {
        return listed(value(input)).fixed().tensor().toIntArray();
    }

    int[] integers(String name, int... otherwise) {
        return has(name) ? listed(value(name)).tensor().toIntArray() : otherwise;
    }

    /** Returns the one element of an input that decides a shape. */
    int integer(int input) {
        var _ = single(input);
        return integers(input)[0];
    }

    float[] reals(int input) {
        return listed(value(input)).tensor().toFloatArray();
    }

    /** Returns the dimension that a number names, which counts from the end if it is negative. */
    int axis(int number, int rank) {
        require(number >= -rank && number < rank, "there is no axis " + number + " among " + rank);
        return number < 0 ? number + rank : number;
    }

    /** Returns the dimensions that numbers name, which must differ. */
    int[] axes(int[] numbers, int rank) {
        int[] axes = Arrays.stream(numbers).map(number -> axis(number, rank)).toArray();
        require(Arrays.stream(axes).distinct().count() == axes.length, "it names an axis twice");
        return axes;
    }

    void require(boolean condition, String problem) {
        if (!condition) {
            throw invalid(problem);
        }
    }

    IsomerException invalid(String problem) {
        return new IsomerException(Reason.INVALID_INPUT, problem);
    }

    IsomerException unsupported(String problem) {
        return new IsomerException(Reason.UNSUPPORTED, problem);
    }

    /** Returns {@code x}, and fails a run in which {@code holds} is 0 for any of its elements. */
    Tensor checked(Tensor x, UnaryOperator<Expr> holds, String problem) {
        return ops.checked(x, map(x, holds), node + ": " + problem);
    }

    Tensor map(Tensor x, UnaryOperator<Expr> body) {
        return map(List.of(x), all -> body.apply(all.getFirst()));
    }

    Tensor map(Tensor a, Tensor b, BinaryOperator<Expr> body) {
        return map(List.of(a, b), all -> body.apply(all.getFirst(), all.getLast()));
    }

    Tensor map(List<Tensor> operands, Function<List<Expr>, Expr> body) {
        return ops.map(node.op(), operands, body);
    }

    /** Converts, unless {@code x} has the type already. */
    Tensor convert(Tensor x, ElementType type) {
        return x.type() == type ? x : ops.convert(x, type);
    }

    /** Reshapes, with a copy where a constant's strides need one. */
    Tensor reshape(Tensor x, List<Dim> shape) {
        try {
            return x.reshape(shape);
        } catch (IsomerException needsCopy) {
            return ops.convert(x, x.type()).reshape(shape);
        }
    }

    int outputs() {
        return node.outputs().size();
    }

    boolean wants(int output) {
        return output < outputs() && !node.outputs().get(output).isEmpty();
    }

    /**
     * Sets an output. What a float16 node computes stays in f32, as in ONNX Runtime's CPU provider: models rely on that, and a
     * square in their norms would overflow otherwise.
     */
    void give(int output, DataType type, Tensor result) {
        ElementType held = switch (type) {
            case BOOL -> ElementType.I32;
            case FLOAT16 -> result.type() == ElementType.F16 ? ElementType.F16 : ElementType.F32;
            default -> StorageTypes.of(type);
        };
        boolean same = has(0) && type == type(0) && result.equals(input(0));
        give(output, same ? value(0) : new OnnxValue(type, convert(result, held), ops instanceof Context));
    }

    /** Sets an output to a value as it is, and returns its tensor. */
    Tensor give(int output, OnnxValue value) {
        results.put(output, value);
        return value.tensor();
    }

    Map<Integer, OnnxValue> finish(Tensor first, Function<OnnxNode, DataType> type) {
        if (!results.containsKey(0)) {
            give(0, type.apply(this), first);
        }
        return results;
    }
}
