package dev.isomer.models.onnx;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.Operation;
import dev.isomer.models.onnx.ops.Operator;
import dev.isomer.models.onnx.ops.Operators;
import dev.isomer.models.onnx.ops.Value;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.Immediate;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.OpLibrary;
import dev.isomer.tensor.exec.Tracer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One pass over a graph's nodes for one set of inputs. A node whose inputs are known runs at once, and any other is traced. */
final class Evaluation {
    /** For nodes that run at once, and so check their own results. */
    static final Operation.Guard UNTRACED = (_, problem) -> {
        throw new AssertionError(problem);
    };

    /** Starts the name of an output that is a guard's flag. A number and the guard's message follow. */
    private static final String GUARD = "guard ";

    /** The most integers in an operand that may be a shape. */
    private static final int MOST_COMPARED = 8;

    private final Tracer scope;
    private final Immediate now;
    private final long opset;
    private final Map<String, Value> values;

    /** The results of arithmetic on shapes, which a model's layers all repeat. */
    private final Map<List<Object>, List<@Nullable Value>> worked = new HashMap<>();

    private int guards;

    Evaluation(Tracer scope, Session session, long opset, Map<String, Value> constants) {
        this.scope = scope;
        this.now = new Immediate(session);
        this.opset = opset;
        this.values = new HashMap<>(constants);
    }

    static void name(NodeProto node, List<@Nullable Value> results, Map<String, Value> into) {
        for (int i = 0; i < results.size(); i++) {
            Value value = results.get(i);
            if (value != null) {
                into.put(node.outputs().get(i), value);
            }
        }
    }

    /** Returns the name that the program has for an input. A graph's output may share its name with an input. */
    static String inputName(ValueInfo input) {
        return "input " + input.name();
    }

    static String outputName(ValueInfo output) {
        return "output " + output.name();
    }

    /** Refuses a run in which a guard was hit. */
    static void requireUnguarded(Map<String, View> results) {
        results.forEach((name, flag) -> {
            if (name.startsWith(GUARD) && flag.toIntArray()[0] > 0) {
                throw View.invalid(name.substring(name.indexOf(' ', GUARD.length()) + 1));
            }
        });
    }

    private OpLibrary opsFor(View x) {
        return x.buffer().traced() ? scope : now;
    }

    void input(ValueInfo input, View tensor) {
        View held =
                input.type() == DataType.BOOL ? opsFor(tensor).minimum(tensor, Tensor.copyOf(new int[] {1})) : tensor;
        values.put(input.name(), Value.given(held, input.type()));
    }

    void run(Import.Step step) {
        NodeProto node = step.node();
        Operator operator = Operators.of(node);
        List<@Nullable Value> inputs = new ArrayList<>();
        boolean known = true;
        for (int i = 0; i < node.inputs().size(); i++) {
            Value constant = step.constants().get(i);
            Value input = constant != null ? constant : values.get(node.inputs().get(i));
            known &= input == null || input.known() || !operator.reads(i);
            inputs.add(input);
        }
        OpLibrary ops = known ? now : node.name().isEmpty() ? scope : scope.scope(node.name());
        Operation operation = new Operation(
                node, opset, inputs, ops, (flag, problem) -> scope.output(GUARD + guards++ + " " + problem, flag));
        List<Object> key = known ? key(node, inputs) : null;
        name(
                node,
                key == null ? operator.apply(operation) : worked.computeIfAbsent(key, _ -> operator.apply(operation)),
                values);
    }

    /** Returns all that decides the one result of a node on a few known integers, and null for any other node. */
    private static @Nullable List<Object> key(NodeProto node, List<@Nullable Value> inputs) {
        if (node.outputs().size() != 1 || node.outputs().getFirst().isEmpty()) {
            return null;
        }
        List<Object> key = new ArrayList<>(List.of(node.op(), node.attributes()));
        for (Value input : inputs) {
            if (input == null
                    || !input.known()
                    || !input.packed().isEmpty()
                    || input.tensor().type() != ElementType.I32
                    || input.tensor().size() > MOST_COMPARED) {
                return null;
            }
            key.add(List.of(
                    input.type(),
                    input.constant(),
                    input.clipped(),
                    LongBuffer.wrap(input.tensor().shape()),
                    IntBuffer.wrap(input.tensor().toIntArray())));
        }
        return key;
    }

    void output(ValueInfo output) {
        Value value = Objects.requireNonNull(values.get(output.name()));
        value.requireExact();
        if (value.type() != output.type()) {
            throw View.invalid("the output " + output + " comes out as " + value.type());
        }
        View y = value.tensor();
        scope.output(
                outputName(output),
                y.dense() && y.type() == StorageTypes.of(output.type())
                        ? y
                        : opsFor(y).convert(y, StorageTypes.of(output.type())));
    }
}
