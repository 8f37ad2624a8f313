package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.models.onnx.ops.OnnxNode.Rows;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** The table of the operators that are supported. */
public final class Operators {
    /** The newest opset whose changes have been followed. */
    public static final int NEWEST_OPSET = 29;

    private static final Operators TABLE = new Operators();

    private final Map<String, Operator<?>> byName = new TreeMap<>();

    private Operators() {
        Arithmetic.define(new Rows<>(byName, Arithmetic::new));
        Logic.define(new Rows<>(byName, Logic::new));
        Activations.define(new Rows<>(byName, Activations::new));
        Reshaping.define(new Rows<>(byName, Reshaping::new));
        Sources.define(new Rows<>(byName, Sources::new));
        Slicing.define(new Rows<>(byName, Slicing::new));
        Gathering.define(new Rows<>(byName, Gathering::new));
        Reducing.define(new Rows<>(byName, Reducing::new));
        Normalizing.define(new Rows<>(byName, Normalizing::new));
        Attending.define(new Rows<>(byName, Attending::new));
        Products.define(new Rows<>(byName, Products::new));
        Windowing.define(new Rows<>(byName, Windowing::new));
        Resizing.define(new Rows<>(byName, Resizing::new));
        Quantizing.define(new Rows<>(byName, Quantizing::new));
    }

    /** Returns them by name, in order. */
    public static Map<String, Operator<?>> all() {
        return Collections.unmodifiableMap(TABLE.byName);
    }

    /** Returns the operator of a node that is supported. */
    static Operator<?> of(NodeProto node) {
        return Objects.requireNonNull(TABLE.byName.get(node.op()));
    }

    /** Names what is not supported of a node. */
    public static List<String> refusals(NodeProto node, long opset) {
        Operator<?> known = all().get(node.op());
        if (known == null || opset < known.since()) {
            return List.of(node.op() + (known == null ? "" : " before opset " + known.since()));
        }
        return node.beyond(known.attributes, known.outputs);
    }
}
