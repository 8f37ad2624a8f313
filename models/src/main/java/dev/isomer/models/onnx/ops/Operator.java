package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.models.onnx.ops.InputRule.Trait;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One row of the table: what a node of this type may hold, and how it maps to {@link dev.isomer.tensor.Ops}. */
public final class Operator {
    private final int since;
    private final Function<OnnxNode, Tensor> mapping;
    private final Map<String, List<String>> attributes = new HashMap<>();
    private List<InputRule> inputs = List.of();
    private int outputs = 1;
    Function<OnnxNode, DataType> type = node -> node.type(0);
    BiFunction<OnnxNode, ConstantStore, @Nullable Object> packer = (_, _) -> null;

    @Nullable
    Function<List<Dim>, @Nullable Dim> onSizes;

    Operator(int since, Function<OnnxNode, Tensor> mapping) {
        this.since = since;
        this.mapping = mapping;
    }

    Operator takes(InputRule... rules) {
        inputs = List.of(rules);
        return this;
    }

    /** Names the attributes that it knows. Any other might change the meaning, and is refused at load. */
    Operator attributes(String... names) {
        List.of(names).forEach(name -> attributes.put(name, List.of()));
        return this;
    }

    /** Adds an attribute that may have only these values, of which the first is the default. */
    Operator choice(String name, String... values) {
        attributes.put(name, List.of(values));
        return this;
    }

    Operator outputs(int most) {
        outputs = most;
        return this;
    }

    /** Sets the type of the first output, where it is not that of the first input. */
    Operator gives(Function<OnnxNode, DataType> firstOutput) {
        type = firstOutput;
        return this;
    }

    /** Sets what makes {@link OnnxNode#packed} of a constant second input, at load. It returns null to leave that as it is. */
    Operator packs(BiFunction<OnnxNode, ConstantStore, @Nullable Object> weights) {
        packer = weights;
        return this;
    }

    /** Sets what it makes of one element of each input, where all are sizes. It returns null to leave them to the mapping. */
    Operator onSizes(Function<List<Dim>, @Nullable Dim> function) {
        onSizes = function;
        return this;
    }

    String usual(String attribute) {
        return Objects.requireNonNull(attributes.get(attribute)).getFirst();
    }

    /** Returns the oldest opset in which it has the meaning that is implemented. */
    public int since() {
        return since;
    }

    private @Nullable InputRule rule(int input) {
        boolean repeats = !inputs.isEmpty() && inputs.getLast().traits().contains(Trait.REPEATED);
        return input < inputs.size() ? inputs.get(input) : repeats ? inputs.getLast() : null;
    }

    boolean is(int input, Trait trait) {
        InputRule rule = rule(input);
        return rule != null && rule.traits().contains(trait);
    }

    /** Adds what is not supported of a node to {@code refusals}. */
    void check(NodeProto node, long opset, Set<String> refusals) {
        if (opset < since) {
            refusals.add(node.op() + " before opset " + since);
            return;
        }
        node.attributes().forEach((attribute, value) -> {
            List<String> choices = attributes.get(attribute);
            if (choices == null) {
                refusals.add(node.op() + " with the attribute " + attribute);
            } else if (!choices.isEmpty() && !choices.contains(value.toString())) {
                refusals.add(node.op() + " with " + attribute + " = " + "%.40s".formatted(value));
            } else if (List.of("to", "output_dtype").contains(attribute)
                    && value instanceof Long code
                    && code != 0
                    && DataType.of(code) == null) {
                refusals.add("the type " + DataType.nameOf(code));
            }
        });
        if (node.outputs().stream().skip(outputs).anyMatch(name -> !name.isEmpty())) {
            refusals.add(node.op() + " with more than " + (outputs == 1 ? "one output" : outputs + " outputs"));
        }
    }

    /** Refuses inputs that are missing, too many, or of the wrong type. */
    void checkInputs(OnnxNode node) {
        for (int i = 0; i < Math.max(node.count(), inputs.size()); i++) {
            InputRule rule = rule(i);
            if (!node.has(i)) {
                boolean ended = is(i, Trait.REPEATED) && i == node.count();
                node.require(rule == null || is(i, Trait.OPTIONAL) || ended, "its input " + i + " is missing");
            } else if (rule == null) {
                throw node.invalid("it has too many inputs");
            } else if (!rule.admits().test(node.type(i), node.type(0))) {
                boolean alike = i > 0 && rule.admits().equals(InputRule.LIKE_FIRST.admits());
                throw node.unsupported(
                        "its input " + i + " cannot be " + node.type(i) + (alike ? " beside " + node.type(0) : ""));
            }
        }
    }

    /** Maps a node whose inputs have been checked, and returns its outputs by position. */
    Map<Integer, OnnxValue> apply(OnnxNode node) {
        return node.finish(mapping.apply(node), type);
    }
}
