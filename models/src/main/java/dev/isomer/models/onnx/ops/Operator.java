package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.tensor.engine.View;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One row of the table.
 *
 * <p>A signature has a word for each input. Its first letter gives the types: {@code f} floats, {@code w} whole numbers,
 * {@code n} either, {@code i} int32 or int64, {@code q} bytes, {@code b} bool, {@code a} any, and {@code =} that of the
 * first input. Then {@code ?} makes it optional, {@code *} repeats it, {@code !} says that its elements decide a shape,
 * {@code #} that its elements are not read, {@code >} that they only move, and {@code ~} that they may be clipped.
 */
public final class Operator {
    private final String name;
    private final int since;
    private final List<String> signature;
    private final Function<Operation, View> body;
    private final Map<String, List<String>> attributes = new HashMap<>();
    private int outputs = 1;
    private @Nullable Function<Operation, List<View>> packer;

    Operator(String name, int since, String signature, Function<Operation, View> body) {
        this.name = name;
        this.since = since;
        this.signature = words(signature);
        this.body = body;
    }

    private static List<String> words(String text) {
        return text.isEmpty() ? List.of() : List.of(text.split(" ", -1));
    }

    /**
     * Names the attributes that it knows. Any other might change the meaning, and is refused. So is any value that is not
     * listed, where one is written as {@code name=default|other}.
     */
    Operator with(String names) {
        for (String word : words(names)) {
            List<String> parts = List.of(word.split("[=|]", -1));
            attributes.put(parts.getFirst(), parts.subList(1, parts.size()));
        }
        return this;
    }

    /** Returns the default of an attribute whose values are listed. */
    String usual(String attribute) {
        return Objects.requireNonNull(attributes.get(attribute)).getFirst();
    }

    Operator outputs(int most) {
        outputs = most;
        return this;
    }

    /** Sets what lays out its second input, which is done once if that is a constant. */
    Operator packs(Function<Operation, List<View>> weights) {
        packer = weights;
        return this;
    }

    /** Returns the oldest opset in which it has the meaning that is implemented. */
    public int since() {
        return since;
    }

    private String word(int input) {
        return input < signature.size()
                ? signature.get(input)
                : !signature.isEmpty() && signature.getLast().contains("*") ? signature.getLast() : "";
    }

    /** Returns whether the elements of an input must be known before the program is built. */
    public boolean shapedBy(int input) {
        return word(input).contains("!");
    }

    /** Returns whether it reads the elements of an input, and not just its shape or type. */
    public boolean reads(int input) {
        return !word(input).contains("#");
    }

    /** Adds what is not supported of a node to {@code refusals}. */
    public void check(NodeProto node, long opset, Set<String> refusals) {
        if (opset < since) {
            refusals.add(name + " before opset " + since);
            return;
        }
        node.attributes().forEach((attribute, value) -> {
            List<String> choices = attributes.get(attribute);
            if (choices == null) {
                refusals.add(name + " with the attribute " + attribute);
            } else if (!choices.isEmpty() && !choices.contains(value.toString())) {
                refusals.add(name + " with " + attribute + " = " + "%.40s".formatted(value));
            } else if (List.of("to", "output_dtype").contains(attribute)
                    && value instanceof Long code
                    && code != 0
                    && DataType.of(code) == null) {
                refusals.add("the type " + DataType.nameOf(code));
            }
        });
        for (int i = outputs; i < node.outputs().size(); i++) {
            if (!node.outputs().get(i).isEmpty()) {
                refusals.add(name + " with more than " + (outputs == 1 ? "one output" : outputs + " outputs"));
            }
        }
    }

    /** Returns the weights of a node as it will take them, or nothing if it takes them as they are. */
    public List<View> pack(Operation op) {
        Function<Operation, List<View>> weights = packer;
        return weights == null ? List.of() : op.blamed(() -> weights.apply(op));
    }

    /** Returns a node's outputs. One that the node leaves out may be null. */
    public List<@Nullable Value> apply(Operation op) {
        return op.blamed(() -> {
            long clipped = 0;
            for (int i = 0; i < Math.max(op.count(), signature.size()); i++) {
                String word = word(i);
                if (!op.has(i)) {
                    op.require(
                            word.isEmpty() || word.contains("?") || (word.contains("*") && i == op.count()),
                            "its input " + i + " is missing");
                    continue;
                }
                op.require(!word.isEmpty(), "it has too many inputs");
                Value input = op.value(i);
                if (!admits(word.charAt(0), input.type(), op)) {
                    throw op.unsupported("its input " + i + " cannot be " + input.type()
                            + (word.startsWith("=") ? " beside " + op.type(0) : ""));
                } else if (word.contains(">")) {
                    clipped = input.clipped() == 0 ? clipped : input.clipped();
                } else if (!word.contains("~") && reads(i)) {
                    input.requireExact();
                    op.skipRounding(i);
                }
            }
            return op.finish(body.apply(op), clipped);
        });
    }

    private static boolean admits(char kind, DataType type, Operation op) {
        return switch (kind) {
            case 'f' -> type.isFloat();
            case 'w' -> !type.isFloat() && type != DataType.BOOL;
            case 'n' -> type != DataType.BOOL;
            case 'i' -> type == DataType.INT32 || type == DataType.INT64;
            case 'q' -> type == DataType.INT8 || type == DataType.UINT8;
            case 'b' -> type == DataType.BOOL;
            case '=' -> type == op.type(0);
            default -> true;
        };
    }
}
