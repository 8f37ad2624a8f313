package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.tensor.engine.View;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;

/** The table of the operators that are supported. */
public final class Operators {
    /** The newest opset whose changes have been followed. */
    public static final int NEWEST_OPSET = 29;

    private static final Operators TABLE = new Operators();

    private final Map<String, Operator> byName = new TreeMap<>();

    private Operators() {
        Arithmetic.define(this);
        Logic.define(this);
        Activations.define(this);
        Sources.define(this);
        Reshaping.define(this);
        Slicing.define(this);
        Gathering.define(this);
        Reducing.define(this);
        Ordering.define(this);
        Normalizing.define(this);
        Products.define(this);
        Convolving.define(this);
        Pooling.define(this);
        Resizing.define(this);
        Attending.define(this);
        Quantizing.define(this);
    }

    Operator add(String name, int since, String signature, Function<Operation, View> body) {
        Operator operator = new Operator(name, since, signature, body);
        byName.put(name, operator);
        return operator;
    }

    /** Returns them by name, in order. */
    public static Map<String, Operator> all() {
        return Collections.unmodifiableMap(TABLE.byName);
    }

    /** Returns the operator of a node that has been checked. */
    public static Operator of(NodeProto node) {
        return Objects.requireNonNull(TABLE.byName.get(node.op()));
    }
}
