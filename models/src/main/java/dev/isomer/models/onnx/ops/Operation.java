package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Views;
import dev.isomer.tensor.ops.OpLibrary;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.ops.Pointwise;
import dev.isomer.tensor.ops.Shapes;
import dev.isomer.tensor.ops.Sketch;
import dev.isomer.tensor.ops.Use;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** One node with its inputs at hand: what an operator reads, builds with, and gives its further outputs to. */
public final class Operation {
    /** The most elements that are read or tabulated on the host. */
    static final int MOST_LISTED = 1 << 24;

    /** Is told of what only a run can find wrong. */
    public interface Guard {
        /** The run must fail with {@code problem} if the one integer in {@code flag} is positive. */
        void add(View flag, String problem);
    }

    private final NodeProto node;
    private final long opset;
    private final List<@Nullable Value> inputs;
    private final Vocabulary ops;
    private final Guard guard;
    private final Map<Integer, View> results = new HashMap<>();
    private final Map<Integer, DataType> types = new HashMap<>();
    private long clipped;

    public Operation(NodeProto node, long opset, List<@Nullable Value> inputs, Vocabulary ops, Guard guard) {
        this.node = node;
        this.opset = opset;
        this.inputs = new ArrayList<>(inputs);
        this.ops = ops;
        this.guard = guard;
    }

    String name() {
        return node.op();
    }

    long opset() {
        return opset;
    }

    Vocabulary ops() {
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

    Value value(int input) {
        return Objects.requireNonNull(inputs.get(input));
    }

    /** Takes a float16 input as it was before a {@code Cast} rounded it, as ONNX Runtime does for a node that computes. */
    void skipRounding(int input) {
        Operation cast = type(input) == DataType.FLOAT16 ? value(input).origin() : null;
        if (cast != null && cast.name().startsWith("Cast")) {
            inputs.set(input, value(input).in(stored(cast.input(0), ElementType.F32), List.of()));
        }
    }

    View input(int input) {
        return value(input).tensor();
    }

    List<View> inputs() {
        List<View> given = new ArrayList<>();
        for (Value input : inputs) {
            if (input != null) {
                given.add(input.tensor());
            }
        }
        return given;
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

    /** Returns the second input as {@link Operator#packs} lays it out. */
    List<View> weights() {
        return value(1).packed().isEmpty() ? Operators.of(node).pack(this) : value(1).packed();
    }

    private <T> T attribute(String name, Class<T> kind, @Nullable T otherwise) {
        Object value = has(name) ? node.attributes().get(name) : otherwise;
        if (!kind.isInstance(value)) {
            throw View.invalid("its attribute " + name + (value == null ? " is missing" : " has the wrong type"));
        }
        return kind.cast(Objects.requireNonNull(value));
    }

    int integer(String name) {
        return narrow(attribute(name, Long.class, null));
    }

    int integer(String name, int otherwise) {
        return narrow(attribute(name, Long.class, (long) otherwise));
    }

    /** Returns the one element of an input. */
    int integer(int input) {
        return single(input).toIntArray()[0];
    }

    private int narrow(long value) {
        if (value != (int) value) {
            throw unsupported("its attribute's value " + value + " does not fit in 32 bits");
        }
        return (int) value;
    }

    boolean flag(String name, boolean otherwise) {
        return integer(name, otherwise ? 1 : 0) != 0;
    }

    float real(String name, float otherwise) {
        return attribute(name, Float.class, otherwise);
    }

    /** Returns a text attribute, which the check at load has found among those that its operator lists. */
    String choice(String name) {
        return attribute(name, String.class, Operators.of(node).usual(name));
    }

    TensorFile tensor(String name) {
        return node.attributes().get(name) instanceof TensorFile kept
                ? kept
                : TensorFile.of(attribute(name, TensorProto.class, null));
    }

    /** Returns an attribute as the node's result. A whole number is an int64 scalar. */
    View literal(String name) {
        Value value = Value.stored(
                node.attributes().get(name) instanceof Long whole
                        ? TensorFile.of(TensorProto.of(whole))
                        : tensor(name));
        clipped = value.clipped();
        return typed(value.type(), value.tensor());
    }

    int[] integers(String name, int... otherwise) {
        return has(name) ? listed(tensor(name).tensor()).toIntArray() : otherwise;
    }

    /** Returns the elements of an input, or else of the attribute that older opsets have in its place. */
    int[] integers(int input, String name, int... otherwise) {
        return has(input) ? integers(input) : integers(name, otherwise);
    }

    int[] integers(int input) {
        return listed(input(input)).toIntArray();
    }

    View single(int input) {
        if (input(input).size() != 1) {
            throw View.invalid("its input " + input + " must have one element, but is " + input(input));
        }
        return input(input).reshape();
    }

    float[] reals(int input) {
        return listed(input(input)).toFloatArray();
    }

    private View listed(View view) {
        requireListable(view.size());
        return view;
    }

    void requireListable(long count) {
        if (count > MOST_LISTED) {
            throw new IsomerException(
                    Reason.TOO_LONG, "it takes a list of " + count + " numbers, and the limit is " + MOST_LISTED);
        }
    }

    /** Returns the dimension that a number names, which counts from the end if it is negative. */
    int axis(int number, int rank) {
        if (number < -rank || number >= rank) {
            throw View.invalid("there is no axis " + number + " among " + rank);
        }
        return number < 0 ? number + rank : number;
    }

    /** Returns the dimensions that numbers name, which must differ. */
    int[] axes(int[] numbers, int rank) {
        int[] axes = new int[numbers.length];
        BitSet named = new BitSet();
        for (int i = 0; i < axes.length; i++) {
            axes[i] = axis(numbers[i], rank);
            named.set(axes[i]);
        }
        require(named.cardinality() == axes.length, "it names an axis twice");
        return axes;
    }

    void require(boolean condition, String problem) {
        if (!condition) {
            throw View.invalid(problem);
        }
    }

    IsomerException unsupported(String problem) {
        return new IsomerException(Reason.UNSUPPORTED, problem);
    }

    /** Fails the run wherever an element of {@code flags} is 1. */
    void forbid(View flags, String problem) {
        View any = Reducing.extreme(this, flags, true);
        if (any.place().traced()) {
            guard.add(any, node + ": " + problem);
        } else {
            require(any.toIntArray()[0] <= 0, problem);
        }
    }

    /** Returns int64 results, after comparing them with the same work done in floats, which do not wrap. */
    View unwrapped(View result, View shadow) {
        forbid(
                map(
                        result,
                        shadow,
                        (exact, rough) -> exact.toFloat()
                                .sub(rough)
                                .abs()
                                .lt(Expr.of(0x1p30f))
                                .eq(Expr.of(0))),
                "a result does not fit in the 32 bits that integers have");
        return result;
    }

    <T> T blamed(Supplier<T> work) {
        try {
            return work.get();
        } catch (IsomerException refusal) {
            String problem = String.valueOf(refusal.getMessage());
            throw problem.startsWith(node + ": ")
                    ? refusal
                    : new IsomerException(refusal.reason(), node + ": " + problem, refusal);
        }
    }

    int outputs() {
        return node.outputs().size();
    }

    boolean wants(int output) {
        return output < outputs() && !node.outputs().get(output).isEmpty();
    }

    /** Sets the type of the first output, where it is not that of the first input. */
    View typed(DataType type, View result) {
        types.put(0, type);
        return result;
    }

    void give(int output, DataType type, View result) {
        types.put(output, type);
        results.put(output, result);
    }

    List<@Nullable Value> finish(View first, long moved) {
        results.put(0, first);
        boolean constant = true;
        for (Value input : inputs) {
            constant &= input == null || input.constant();
        }
        long lost = clipped != 0 ? clipped : moved;
        List<@Nullable Value> values = new ArrayList<>();
        for (int i = 0; i < outputs(); i++) {
            if (!wants(i)) {
                values.add(null);
                continue;
            }
            View result = Objects.requireNonNull(results.get(i));
            DataType type = types.containsKey(i) ? types.get(i) : type(0);
            Views.checked(result.shape());
            if (has(0) && result.equals(input(0)) && type == type(0)) {
                values.add(value(0));
            } else {
                values.add(new Value(
                        stored(result, held(type, result)),
                        type,
                        constant,
                        lost,
                        result.place().traced() ? this : null,
                        List.of()));
            }
        }
        return values;
    }

    /**
     * Returns how a result is held between nodes. What a float16 node computes stays in f32, as in ONNX Runtime's CPU provider:
     * models rely on that, and a square in their norms would overflow otherwise.
     */
    private static ElementType held(DataType type, View result) {
        return switch (type) {
            case BOOL -> ElementType.I32;
            case FLOAT16 -> result.type() == ElementType.F16 ? ElementType.F16 : ElementType.F32;
            default -> StorageTypes.of(type);
        };
    }

    View stored(View x, ElementType type) {
        if (x.type() == type) {
            return x;
        }
        int[] order = Shapes.memoryOrder(x);
        return ops.convert(x.permuted(order), type).permuted(Shapes.inverse(order));
    }

    Sketch sketch() {
        return new Sketch(ops, name());
    }

    /** Submits a call that none of the library's own ops makes. */
    View submit(Call call, View... operands) {
        return ops.submit(Use.of(name(), operands).with(Use.FOREIGN, "an imported op"), call);
    }

    View map(View x, UnaryOperator<Expr> body) {
        return map(List.of(x), all -> body.apply(all.getFirst()));
    }

    View map(View a, View b, BinaryOperator<Expr> body) {
        return map(List.of(a, b), all -> body.apply(all.getFirst(), all.getLast()));
    }

    /** Applies a function to operands that {@linkplain Broadcasting broadcast} together. */
    View map(List<View> operands, Function<List<Expr>, Expr> body) {
        Pointwise.Written function = Pointwise.written(name(), operands, body);
        return Broadcasting.map(ops, name(), operands, function, function.floats());
    }

    /** Applies one of the library's formulas to floats. It needs no writing out, which each new shape would repeat. */
    View map(Formula formula, View... operands) {
        return Broadcasting.map(ops, name(), List.of(operands), formula, true);
    }

    /** Returns the elements in the same order under another shape, copying them if their strides need that. */
    View reshape(View x, long... shape) {
        View view = x.reshaped(Views.checked(shape));
        return view != null ? view : ops.convert(x, x.type()).reshape(shape);
    }

    View dense(View x) {
        return x.dense() ? x : ops.convert(x, x.type());
    }
}
