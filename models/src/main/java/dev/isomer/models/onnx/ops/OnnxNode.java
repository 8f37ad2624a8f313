package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeAttributes;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One node with its inputs at hand. A family of operators extends it, with a method that maps each of them to ops. */
class OnnxNode extends NodeAttributes {
    static final InputRule ANY = InputRule.of(_ -> true);
    static final InputRule FLOAT = InputRule.of(type -> type.isFloat() && type != DataType.FLOAT64);
    static final InputRule ANY_FLOAT = InputRule.of(DataType::isFloat);
    static final InputRule ANY_NUMBER = InputRule.of(type -> !type.isNarrow() && type != DataType.BOOL);
    static final InputRule ANY_INTEGER = ANY_NUMBER.except(DataType::isFloat);

    /** Leaves out uint32 and uint64, which an op must know of unless it only wraps. */
    static final InputRule NUMBER = ANY_NUMBER.except(DataType::isWideUnsigned);

    static final InputRule INTEGER = NUMBER.except(DataType::isFloat);
    static final InputRule INDEX = InputRule.of(type -> type == DataType.INT32 || type == DataType.INT64);
    static final InputRule BYTE = InputRule.of(type -> type == DataType.INT8 || type == DataType.UINT8);
    static final InputRule BOOL = InputRule.of(type -> type == DataType.BOOL);
    static final InputRule LIKE_FIRST = new InputRule((type, first) -> type == first, Set.of());
    static final InputRule SIZES = INDEX.decidesShape();
    static final Dim ZERO = Dim.of(0);
    static final Dim ONE = Dim.of(1);

    /** The part of the table where one family adds its operators. */
    record Section<F extends OnnxNode>(Map<String, Operator<?>> table, Function<OnnxNode, F> family) {
        /** Adds an operator whose meaning dates from the opset {@code since}. The mapping returns its first output. One of another domain
         * is named as in {@code com.microsoft.FastGelu}. */
        Operator<F> add(String name, int since, Function<F, Tensor> mapping) {
            Operator<F> operator = new Operator<>(since, family, mapping);
            table.put(name, operator);
            return operator;
        }

        /** Adds an operator that the caller runs, between programs. */
        Operator<F> hosted(String name, int since, Function<HostNode, List<RunValue>> op) {
            Operator<F> operator = add(name, since, _ -> {
                throw unsupported("it cannot be part of a program");
            });
            operator.host = op;
            return operator;
        }

        /** Adds an operator that is one of the library's ops, on its first input. */
        Operator<F> unary(String name, int since, BiFunction<Ops, Tensor, Tensor> op) {
            return add(name, since, node -> op.apply(node.ops, node.input(0)));
        }
    }

    /** One of the library's ops on two tensors. */
    interface BinaryOp {
        Tensor apply(Ops ops, Tensor a, Tensor b);
    }

    final NodeProto proto;

    /** The version of its domain. */
    final long opset;

    /** What {@link Operator#packs} made of its constants, by name. */
    final Map<String, OnnxValue> parts;

    final List<@Nullable OnnxValue> values;
    final Map<Integer, OnnxValue> results;

    /** A graph's scope, or the context where the node is evaluated at once. */
    final Ops ops;

    OnnxNode(
            NodeProto proto,
            long opset,
            Map<String, OnnxValue> parts,
            List<@Nullable OnnxValue> values,
            Ops ops,
            Map<Integer, OnnxValue> results) {
        super(proto);
        this.proto = proto;
        this.opset = opset;
        this.parts = parts;
        this.values = values;
        this.ops = ops;
        this.results = results;
    }

    OnnxNode(OnnxNode node) {
        this(node.proto, node.opset, node.parts, node.values, node.ops, node.results);
    }

    /** Returns a node of another operator, which does a part of this one's work. */
    OnnxNode as(String op, Map<String, Object> attributes, List<@Nullable OnnxValue> inputs) {
        NodeProto other = new NodeProto(op, proto.name(), proto.inputs(), proto.outputs(), attributes);
        return new OnnxNode(other, Operators.NEWEST_OPSET, Map.of(), inputs, ops, new HashMap<>());
    }

    /** Returns whether an input is a matrix of floats that can be packed. */
    boolean isMatrix(int input) {
        return input(input).rank() == 2
                && input(input).size() > 0
                && FLOAT.admits().test(type(input), type(input));
    }

    boolean has(int input) {
        return input < values.size() && values.get(input) != null;
    }

    OnnxValue value(int input) {
        return Objects.requireNonNull(values.get(input));
    }

    /** Returns whether its constants have been packed into parts. */
    boolean isPacked() {
        return !parts.isEmpty();
    }

    /** Returns a tensor that was made at load. */
    Tensor part(String name) {
        require(parts.containsKey(name), "its part " + name + " is missing");
        return Objects.requireNonNull(parts.get(name)).tensor();
    }

    /** Returns weights that were packed at load. */
    Weights weights(String name) {
        Weights packed = parts.containsKey(name) ? parts.get(name).packed() : null;
        require(packed != null, "its part " + name + " is missing");
        return Objects.requireNonNull(packed);
    }

    DataType type(int input) {
        return value(input).type();
    }

    Tensor input(int input) {
        return value(input).tensor();
    }

    List<Tensor> inputs() {
        IntStream given = IntStream.range(0, values.size()).filter(this::has);
        return given.mapToObj(this::input).toList();
    }

    /** Returns an input that must have one element, as a scalar. */
    Tensor single(int input) {
        Tensor x = input(input);
        require(span(x, 0, x.rank()).isEqualTo(ONE), "its input " + input + " must have one element, but is " + x);
        return x.reshape();
    }

    /** Returns the integers of an input that decides a shape, or else of the attribute that older opsets have in its place. */
    List<Dim> dims(int input, String name) {
        OnnxValue list = has(input) ? value(input) : has(name) ? attribute(name) : null;
        return list == null ? List.of() : list.dims();
    }

    /** Returns {@link #dims} as numbers, which specialises the plan on any that is symbolic. */
    int[] integers(int input, String name, int... otherwise) {
        return has(input) ? value(input).listed().toIntArray() : integers(name, otherwise);
    }

    /** Returns an attribute that is a number, a list or a tensor. */
    OnnxValue attribute(String name) {
        return OnnxValue.of(tensor(name));
    }

    /** Returns a text attribute that {@link Operator#choice} declares. */
    String choice(String name) {
        Operator<?> operator = Operators.of(proto);
        return text(name, Objects.requireNonNull(operator.attributes.get(name)).getFirst());
    }

    /** Returns the dimension of the first input that the attribute {@code axis} names. */
    int axis(int otherwise) {
        return dimension(integer("axis", otherwise), input(0).rank());
    }

    /** Returns the dimensions of the first input that numbers name, which must differ. */
    int[] axes(int[] numbers) {
        int[] axes =
                IntStream.of(numbers).map(n -> dimension(n, input(0).rank())).toArray();
        require(IntStream.of(axes).distinct().count() == axes.length, "it names an axis twice");
        return axes;
    }

    /** Returns the dimensions of the first input from one on. */
    int[] from(int first) {
        return IntStream.range(first, input(0).rank()).toArray();
    }

    static void require(boolean condition, String problem) {
        if (!condition) {
            throw new IsomerException(Reason.INVALID_INPUT, problem);
        }
    }

    static IsomerException unsupported(String problem) {
        return new IsomerException(Reason.UNSUPPORTED, problem);
    }

    static Tensor scalar(float value) {
        return Tensor.copyOf(new float[] {value});
    }

    /** Returns a scalar of the floats in which the first input is computed with. */
    Tensor literal(double value) {
        return has(0) && type(0) == DataType.FLOAT64 ? Tensor.copyOf(new double[] {value}) : scalar((float) value);
    }

    /** Turns uint32 or uint64, if the first input is, into signed integers that are in the same order, and those back. */
    Tensor ordered(Tensor x) {
        return type(0).isWideUnsigned() ? map(x, Unsigned::ordered) : x;
    }

    Tensor map(Tensor x, UnaryOperator<Expr> body) {
        return map(List.of(x), all -> body.apply(all.getFirst()));
    }

    Tensor map(Tensor a, Tensor b, BinaryOperator<Expr> body) {
        return map(List.of(a, b), all -> body.apply(all.getFirst(), all.getLast()));
    }

    Tensor map(List<Tensor> operands, Function<List<Expr>, Expr> body) {
        return ops.map(proto.op().substring(proto.op().lastIndexOf('.') + 1), operands, body);
    }

    /** Applies an op of the library, or to f64, which that does not take, a formula. */
    Tensor byWidth(Tensor x, BiFunction<Ops, Tensor, Tensor> op, UnaryOperator<Expr> formula) {
        return x.type() == ElementType.F64 ? map(x, formula) : op.apply(ops, x);
    }

    /** Joins all the inputs by an op, from the left. */
    Tensor fold(BinaryOp op) {
        return inputs().stream().reduce((a, b) -> op.apply(ops, a, b)).orElseThrow();
    }

    /** Joins them by an op that compares, which is given them {@link #ordered}. */
    Tensor foldOrdered(BinaryOp op) {
        return inputs().stream()
                .map(this::ordered)
                .reduce((a, b) -> op.apply(ops, a, b))
                .orElseThrow();
    }

    Tensor convert(Tensor x, ElementType type) {
        return x.type() == type ? x : ops.convert(x, type);
    }

    /** Returns a tensor in the type that a load of it gives, which has at least 32 bits. */
    Tensor widened(Tensor x) {
        return convert(x, x.type().scalarType().elementType());
    }

    /** Runs an algorithm or adds it to the graph, and returns its outputs in order. */
    List<Tensor> applied(Algorithm algorithm, Map<String, Tensor> inputs) {
        Map<String, Tensor> outputs = ops instanceof Context context
                ? context.run(context.compile(algorithm), inputs)
                : ((Graph.Scope) ops).apply(algorithm, inputs, Map.of());
        return algorithm.outputs().stream()
                .map(output -> Objects.requireNonNull(outputs.get(output.name())))
                .toList();
    }

    /** Reshapes, with a copy where a constant's strides need one. */
    Tensor reshape(Tensor x, List<Dim> shape) {
        return reshape(ops, x, shape);
    }

    static Tensor reshape(Ops ops, Tensor x, List<Dim> shape) {
        try {
            return x.reshape(shape);
        } catch (IsomerException needsCopy) {
            return ops.convert(x, x.type()).reshape(shape);
        }
    }

    /** Returns the product of the extents from one dimension up to another. */
    static Dim span(Tensor x, int from, int to) {
        return x.dims().subList(from, to).stream().reduce(ONE, Dim::times);
    }

    /** Returns the dimensions before {@code axis} as rows, and the others as columns. */
    Tensor matrix(Tensor x, int axis) {
        return reshape(x, List.of(span(x, 0, axis), span(x, axis, x.rank())));
    }

    Tensor flat(Tensor x) {
        return reshape(x, List.of(span(x, 0, x.rank())));
    }

    /** Returns sizes as a vector of the type that indices have. */
    static Tensor ints(Ops ops, List<Dim> sizes) {
        return ops.convert(ops.vectorOf(sizes), ElementType.I32);
    }

    /** Returns a vector as one that broadcasts along {@code axis} of {@code x}, whose extent it must have. */
    Tensor along(Tensor vector, Tensor x, int axis) {
        boolean fits = span(vector, 0, vector.rank()).isEqualTo(x.dim(axis));
        require(fits, vector + " does not fit axis " + axis + " of " + x);
        List<Dim> shape = new ArrayList<>(Collections.nCopies(x.rank(), ONE));
        shape.set(axis, x.dim(axis));
        return reshape(vector, shape);
    }

    /** Returns a result as it is held between nodes. */
    OnnxValue held(DataType type, Tensor y) {
        boolean same = has(0) && type == type(0) && y.equals(input(0));
        boolean varies = values.stream().anyMatch(x -> x != null && x.basis() == Basis.ELEMENTS);
        Basis basis = ops instanceof Context ? Basis.KNOWN : varies ? Basis.ELEMENTS : Basis.SHAPES;
        return same ? value(0) : new OnnxValue(type, convert(y, StorageTypes.held(type, y)), basis);
    }

    void give(int output, DataType type, Tensor result) {
        results.put(output, held(type, result));
    }

    /** Makes a value the first output as it is, and returns its tensor. */
    Tensor give(OnnxValue value) {
        results.put(0, value);
        return value.tensor();
    }
}
