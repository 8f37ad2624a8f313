package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;

/** The table of the operators that are supported. */
public final class Operators {
    /** The newest opset whose changes have been followed. */
    private static final int NEWEST_OPSET = 29;

    private static final Operators TABLE = new Operators();

    private final Map<String, Operator<?>> byName = new TreeMap<>();

    /** Where one family adds its operators. */
    record Rows<F extends OnnxNode>(Operators table, Function<OnnxNode, F> family) {
        /** Adds an operator whose meaning dates from the opset {@code since}. The mapping returns its first output. */
        Operator<F> add(String name, int since, Function<F, Tensor> mapping) {
            Operator<F> operator = new Operator<>(since, family, mapping);
            table.byName.put(name, operator);
            return operator;
        }

        /** Adds an operator that is one of the library's ops, on its first input. */
        Operator<F> unary(String name, int since, BiFunction<Ops, Tensor, Tensor> op) {
            return add(name, since, node -> op.apply(node.ops, node.input(0)));
        }
    }

    private Operators() {
        Arithmetic.define(new Rows<>(this, Arithmetic::new));
        Logic.define(new Rows<>(this, Logic::new));
        Activations.define(new Rows<>(this, Activations::new));
        Reshaping.define(new Rows<>(this, Reshaping::new));
        Sources.define(new Rows<>(this, Sources::new));
        Slicing.define(new Rows<>(this, Slicing::new));
        Gathering.define(new Rows<>(this, Gathering::new));
        Reducing.define(new Rows<>(this, Reducing::new));
        Normalizing.define(new Rows<>(this, Normalizing::new));
        Attending.define(new Rows<>(this, Attending::new));
        Products.define(new Rows<>(this, Products::new));
        Windowing.define(new Rows<>(this, Windowing::new));
        Resizing.define(new Rows<>(this, Resizing::new));
        Quantizing.define(new Rows<>(this, Quantizing::new));
    }

    /** Returns them by name, in order. */
    public static Map<String, Operator<?>> all() {
        return Collections.unmodifiableMap(TABLE.byName);
    }

    /** Returns the operator of a node that is supported. */
    static Operator<?> of(NodeProto node) {
        return Objects.requireNonNull(TABLE.byName.get(node.op()));
    }

    /** Refuses a file that uses anything that is not supported, and names all of it. */
    public static void requireSupported(ModelProto file) {
        file.requireSupported(
                NEWEST_OPSET,
                node -> all().containsKey(node.op()) ? of(node).refusals(node, file.opset()) : List.of(node.op()));
    }
}
