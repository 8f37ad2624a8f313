package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** The table of the operators that are supported. */
public final class Operators {
    /** The newest opset whose changes have been followed. */
    private static final int NEWEST_OPSET = 29;

    private static final int MOST_NAMED = 100;
    private static final Operators TABLE = new Operators();

    private final Map<String, Operator> byName = new TreeMap<>();

    private Operators() {
        Arithmetic.define(this);
        Logic.define(this);
        Activations.define(this);

        Sources.define(this);
        Reshaping.define(this);

        Normalizing.define(this);
        Slicing.define(this);
        Gathering.define(this);
        Reducing.define(this);
        Ordering.define(this);
        Products.define(this);
        Quantizing.define(this);
        Windowing.define(this);
        Resizing.define(this);
        Attending.define(this);
    }

    /** Adds an operator whose meaning dates from the opset {@code since}. The mapping returns its first output. */
    Operator add(String name, int since, Function<OnnxNode, Tensor> mapping) {
        Operator operator = new Operator(since, mapping);
        byName.put(name, operator);
        return operator;
    }

    /** Returns them by name, in order. */
    public static Map<String, Operator> all() {
        return Collections.unmodifiableMap(TABLE.byName);
    }

    /** Returns the operator of a node that is supported. */
    static Operator of(NodeProto node) {
        return Objects.requireNonNull(TABLE.byName.get(node.op()));
    }

    /** Refuses a file that uses anything that is not supported, and names all of it. */
    public static void requireSupported(ModelProto file) {
        Set<String> refusals = new TreeSet<>(file.unsupported());
        if (file.opset() > NEWEST_OPSET) {
            refusals.add("opset " + file.opset() + " (the newest known is " + NEWEST_OPSET + ")");
        }
        for (NodeProto node : file.nodes()) {
            if (TABLE.byName.containsKey(node.op())) {
                of(node).check(node, file.opset(), refusals);
            } else {
                refusals.add(node.op());
            }
        }
        if (trains(file)) {
            refusals.add("Dropout in training mode");
        }
        if (!refusals.isEmpty()) {
            String named = refusals.stream().limit(MOST_NAMED).collect(Collectors.joining(", "));
            String more = refusals.size() > MOST_NAMED ? " and " + (refusals.size() - MOST_NAMED) + " more." : ".";
            throw new IsomerException(
                    Reason.UNSUPPORTED, file.source() + " uses what is not supported: " + named + more);
        }
    }

    /** Returns whether the file's constants make a dropout drop anything. Where inputs decide that, the run finds it. */
    private static boolean trains(ModelProto file) {
        Map<String, TensorProto> stored = new HashMap<>();
        file.initializers().forEach(tensor -> stored.put(tensor.name(), tensor));
        for (NodeProto node : file.nodes()) {
            if (node.op().equals("Constant") && node.attributes().get("value") instanceof TensorProto tensor) {
                node.outputs().forEach(name -> stored.put(name, tensor));
            }
        }
        Predicate<String> set = name -> stored.get(name) instanceof TensorProto one
                && one.size() == 1
                && OnnxValue.of(one).number() != 0;
        return file.nodes().stream()
                .filter(node -> node.op().equals("Dropout") && node.inputs().size() == 3)
                .map(NodeProto::inputs)
                .anyMatch(inputs -> set.test(inputs.get(2)) && (inputs.get(1).isEmpty() || set.test(inputs.get(1))));
    }
}
