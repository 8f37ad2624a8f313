package dev.isomer.formats.onnx;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A {@code NodeProto}. An empty name stands for an input or an output that is left out.
 *
 * @param op its type, after its domain and a dot unless that is the default one
 * @param attributes each a Long, a Float, a String, a {@link TensorProto}, which is also how lists are kept, or {@link
 *     #OPAQUE}
 */
public record NodeProto(
        String op, String name, List<String> inputs, List<String> outputs, Map<String, Object> attributes) {
    /** An attribute that is not read, such as a subgraph. */
    public static final Object OPAQUE = false;

    private static final int MOST_NUMBERS = 1 << 20;
    private static final int MOST_NAMES = 10_000;

    static NodeProto parse(ProtoReader wire, ExternalData external, Set<String> unsupported) {
        List<String> inputs = new ArrayList<>();
        List<String> outputs = new ArrayList<>();
        Map<String, Object> attributes = new HashMap<>();
        String name = "";
        String op = "";
        String domain = "";
        while (wire.next()) {
            switch (wire.field()) {
                case 1 -> inputs.add(wire.text());
                case 2 -> outputs.add(wire.text());
                case 3 -> name = wire.text();
                case 4 -> op = wire.text();
                case 5 -> attribute(wire.message(), external, unsupported, attributes);
                case 7 -> domain = wire.text();
                default -> {}
            }
            if (inputs.size() + outputs.size() + attributes.size() > MOST_NAMES) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        wire.source() + " has a node with more than " + MOST_NAMES
                                + " inputs, outputs and attributes.");
            }
        }
        return new NodeProto(ModelProto.isDefault(domain) ? op : domain + "." + op, name, inputs, outputs, attributes);
    }

    private static void attribute(
            ProtoReader wire, ExternalData external, Set<String> unsupported, Map<String, Object> into) {
        String name = "";
        long kind = 0;
        Object value = null;
        List<Long> numbers = new ArrayList<>();
        while (wire.next()) {
            switch (wire.field()) {
                case 1 -> name = wire.text();
                case 2 -> value = Float.intBitsToFloat(wire.bits());
                case 3 -> value = wire.integer();
                case 4 -> value = new String(wire.bytes().toArray(ValueLayout.JAVA_BYTE), StandardCharsets.UTF_8);
                case 5 -> value = TensorProto.parse(wire.message(), external, unsupported);
                case 7, 8 -> wire.numbers(wire.field() == 7, numbers, MOST_NUMBERS);
                case 20 -> kind = wire.integer();
                default -> {}
            }
        }
        if (value == null) {
            // Some writers leave out a field that has its default value.
            value = kind == 1
                    ? (Object) 0f
                    : kind == 2
                            ? (Object) 0L
                            : kind == 3 ? "" : kind == 6 || kind == 7 ? list(numbers, kind == 6) : OPAQUE;
        }
        into.put(name, value);
    }

    private static TensorProto list(List<Long> numbers, boolean floats) {
        MemorySegment data = floats
                ? MemorySegment.ofArray(
                        numbers.stream().mapToInt(Long::intValue).toArray())
                : MemorySegment.ofArray(
                        numbers.stream().mapToLong(Long::longValue).toArray());
        return new TensorProto("", floats ? DataType.FLOAT32 : DataType.INT64, List.of((long) numbers.size()), data);
    }

    /** Returns the node with a copy of each tensor among its attributes, so that it outlives the file. */
    public NodeProto detached() {
        Map<String, Object> copies = new HashMap<>(attributes);
        copies.replaceAll((_, value) -> value instanceof TensorProto tensor ? tensor.copy() : value);
        return new NodeProto(op, name, inputs, outputs, copies);
    }

    /** Returns the name of an output, which is empty if the node leaves it out. */
    public String output(int position) {
        return position < outputs.size() ? outputs.get(position) : "";
    }

    /** Returns whether the node has this output. */
    public boolean wants(int position) {
        return !output(position).isEmpty();
    }

    /**
     * Names what the node uses beyond what a reader knows.
     *
     * @param known each attribute, with the values that it may have if those are limited
     */
    public List<String> beyond(Map<String, List<String>> known, int mostOutputs) {
        List<String> unknown = new ArrayList<>();
        attributes.forEach((attribute, value) -> {
            List<String> choices = known.get(attribute);
            if (choices == null) {
                unknown.add(op + " with the attribute " + attribute);
            } else if (!choices.isEmpty() && !choices.contains(value.toString())) {
                unknown.add(op + " with " + attribute + " = " + "%.40s".formatted(value));
            } else if (List.of("to", "output_dtype").contains(attribute)
                    && value instanceof Long code
                    && code != 0
                    && DataType.of(code) == null) {
                unknown.add("the type " + DataType.nameOf(code));
            }
        });
        if (outputs.stream().skip(mostOutputs).anyMatch(output -> !output.isEmpty())) {
            unknown.add(op + " with more than " + (mostOutputs == 1 ? "one output" : mostOutputs + " outputs"));
        }
        return unknown;
    }

    /** Does work, and names the node in any refusal. */
    public <T extends @Nullable Object> T blaming(Supplier<T> work) {
        try {
            return work.get();
        } catch (IsomerException refusal) {
            String problem = String.valueOf(refusal.getMessage());
            throw problem.startsWith(this + ": ")
                    ? refusal
                    : new IsomerException(refusal.reason(), this + ": " + problem, refusal);
        }
    }

    /** Returns the node with other inputs and outputs. */
    public NodeProto between(List<String> otherInputs, List<String> otherOutputs) {
        return new NodeProto(op, name, otherInputs, otherOutputs, attributes);
    }

    @Override
    public String toString() {
        return "the " + op + " node " + (!name.isEmpty() ? name : "that gives " + String.join(", ", outputs));
    }
}
