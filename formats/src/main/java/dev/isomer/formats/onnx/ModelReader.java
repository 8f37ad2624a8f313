package dev.isomer.formats.onnx;

import dev.isomer.formats.file.StoredShapes;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the messages of one model, within the limits on their number and nesting. */
final class ModelReader {
    /** The most nodes, initializers, inputs, outputs and functions in all of a model's graphs. */
    static final int MOST_PARTS = 200_000;

    private static final int MOST_NAMES = 10_000;
    private static final int MOST_NUMBERS = 1 << 24;
    private static final int MOST_STRINGS = 1 << 20;

    private final String source;
    private final ExternalData external;
    private final Set<String> unsupported = new TreeSet<>();
    private final Map<String, Integer> strings = new LinkedHashMap<>();
    private final Map<String, Long> opsets = new TreeMap<>();
    private final Map<String, Inliner.Definition> functions = new HashMap<>();
    private int parts;
    private int depth;

    ModelReader(String source, ExternalData external) {
        this.source = source;
        this.external = external;
    }

    ModelProto model(ProtoReader wire) {
        ProtoReader main = null;
        Map<String, Long> imports = new HashMap<>();
        while (wire.next()) {
            switch (wire.field()) {
                case 7 -> main = wire.message();
                case 8 -> opset(wire.message(), imports);
                case 25 -> function(wire.message());
                default -> {}
            }
        }
        if (main == null) {
            throw wire.malformed(wire.size() == 0 ? "it is empty" : "it holds no graph");
        }
        // The format has an op mean the same in a function's opset as in the model's.
        opsets.putAll(imports);
        GraphProto graph = new Inliner(source, functions).expand(graph(main));
        return new ModelProto(
                source,
                opsets,
                graph.nodes(),
                graph.initializers(),
                ports(main.again(), 11),
                ports(main.again(), 12),
                List.copyOf(strings.keySet()),
                unsupported);
    }

    ValueProto value(ProtoReader file, boolean optional, boolean sequence) {
        ProtoReader held = optional ? ValueInfo.field(file, sequence ? 5 : 3) : file;
        List<TensorProto> tensors = new ArrayList<>();
        if (held != null && !sequence) {
            Stream.ofNullable(tensor(held)).forEach(tensors::add);
        }
        for (ProtoReader wire = held; wire != null && sequence && wire.next(); ) {
            if (wire.field() == 3) {
                count();
                Stream.ofNullable(tensor(wire.message())).forEach(tensors::add);
            } else if (wire.field() > 3) {
                throw wire.malformed("it holds no sequence of tensors");
            }
        }
        if (!unsupported.isEmpty()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    source + " holds " + String.join(", ", unsupported) + ", which is not supported.");
        }
        return new ValueProto(held == null ? null : tensors, List.copyOf(strings.keySet()));
    }

    private void count() {
        if (++parts > MOST_PARTS) {
            throw new IsomerException(Reason.TOO_LONG, source + " has more than " + MOST_PARTS + " nodes and tensors.");
        }
    }

    private void opset(ProtoReader wire, Map<String, Long> into) {
        String domain = "";
        long version = 0;
        while (wire.next()) {
            if (wire.field() == 1) {
                domain = wire.text();
            } else if (wire.field() == 2) {
                version = wire.integer();
            }
        }
        if (!into.containsKey(domain)) {
            count();
        }
        into.merge(isDefault(domain) ? "" : domain, version, Math::max);
    }

    private static boolean isDefault(String domain) {
        return domain.isEmpty() || domain.equals("ai.onnx");
    }

    private static String qualified(String domain, String name, String overload) {
        return (isDefault(domain) ? name : domain + "." + name) + (overload.isEmpty() ? "" : ":" + overload);
    }

    private List<ValueInfo> ports(ProtoReader graph, int field) {
        List<ValueInfo> ports = new ArrayList<>();
        while (graph.next()) {
            if (graph.field() == field) {
                Stream.ofNullable(ValueInfo.parse(graph.message(), unsupported)).forEach(ports::add);
            }
        }
        if (field == 11 && ports.stream().anyMatch(port -> port.kind() == ValueInfo.Kind.MAPS)) {
            unsupported.add("the type map for an input");
        }
        return ports;
    }

    private GraphProto graph(ProtoReader wire) {
        if (depth++ > GraphProto.MOST_NESTED) {
            throw Inliner.tooDeep(source);
        }
        GraphProto graph = new GraphProto(
                new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new HashMap<>());
        count();
        while (wire.next()) {
            switch (wire.field()) {
                case 1 -> graph.nodes().add(node(wire.message()));
                case 5 -> {
                    count();
                    Stream.ofNullable(tensor(wire.message())).forEach(graph.initializers()::add);
                }
                case 11 -> graph.inputs().add(name(wire.message()));
                case 12 -> {
                    ProtoReader output = wire.message();
                    Stream.ofNullable(ValueInfo.parse(output, new TreeSet<>()))
                            .forEach(
                                    type -> graph.declared().put(graph.outputs().size(), type));
                    graph.outputs().add(name(output.again()));
                }
                case 15 -> unsupported.add("sparse initializers");
                default -> {}
            }
        }
        depth--;
        return graph;
    }

    private String name(ProtoReader valueInfo) {
        count();
        String name = "";
        while (valueInfo.next()) {
            name = valueInfo.field() == 1 ? valueInfo.text() : name;
        }
        return name;
    }

    private void function(ProtoReader wire) {
        count();
        GraphProto body = new GraphProto(new ArrayList<>(), List.of(), new ArrayList<>(), new ArrayList<>(), Map.of());
        Map<String, Object> defaults = new HashMap<>();
        String name = "";
        String domain = "";
        String overload = "";
        while (wire.next()) {
            switch (wire.field()) {
                case 1 -> name = wire.text();
                case 4 -> body.inputs().add(wire.text());
                case 5 -> body.outputs().add(wire.text());
                case 7 -> body.nodes().add(node(wire.message()));
                case 9 -> opset(wire.message(), opsets);
                case 10 -> domain = wire.text();
                case 11 -> attribute(wire.message(), defaults);
                case 13 -> overload = wire.text();
                default -> {}
            }
            requireFew(body.inputs().size() + body.outputs().size() + defaults.size());
        }
        String op = qualified(domain, name, overload);
        if (functions.put(op, new Inliner.Definition(body, defaults)) != null) {
            throw wire.malformed("it defines the function " + op + " twice");
        }
    }

    private void requireFew(int names) {
        if (names > MOST_NAMES) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    source + " has a node with more than " + MOST_NAMES + " inputs, outputs and attributes.");
        }
    }

    private NodeProto node(ProtoReader wire) {
        count();
        List<String> inputs = new ArrayList<>();
        List<String> outputs = new ArrayList<>();
        Map<String, Object> attributes = new HashMap<>();
        String name = "";
        String op = "";
        String domain = "";
        String overload = "";
        while (wire.next()) {
            switch (wire.field()) {
                case 1 -> inputs.add(wire.text());
                case 2 -> outputs.add(wire.text());
                case 3 -> name = wire.text();
                case 4 -> op = wire.text();
                case 5 -> attribute(wire.message(), attributes);
                case 7 -> domain = wire.text();
                case 8 -> overload = wire.text();
                default -> {}
            }
            requireFew(inputs.size() + outputs.size() + attributes.size());
        }
        return new NodeProto(qualified(domain, op, overload), name, inputs, outputs, attributes);
    }

    private void attribute(ProtoReader wire, Map<String, Object> into) {
        String name = "";
        String reference = "";
        long kind = 0;
        Object value = null;
        while (wire.next()) {
            switch (wire.field()) {
                case 1 -> name = wire.text();
                case 2 -> value = Float.intBitsToFloat(wire.bits());
                case 3 -> value = wire.integer();
                case 4 -> value = new String(wire.bytes().toArray(ValueLayout.JAVA_BYTE), StandardCharsets.UTF_8);
                case 5 -> value = tensor(wire.message());
                case 6 -> value = graph(wire.message());
                case 20 -> kind = wire.integer();
                case 21 -> reference = wire.text();
                default -> {}
            }
        }
        if (value instanceof String text && name.endsWith("_string")) {
            // Such as default_string, which an op puts into tensors.
            value = new StringList(List.of(text), List.of(code(text)));
        }
        if (!reference.isEmpty()) {
            value = new Inliner.Reference(reference);
        } else if (value == null) {
            // Some writers leave out a field that has its default value.
            value = switch ((int) kind) {
                case 1 -> 0f;
                case 2 -> 0L;
                case 3 -> "";
                case 6, 7 -> numbers(wire, kind == 6);
                case 8 -> strings(wire.again(), 9);
                default -> NodeProto.OPAQUE;
            };
        }
        into.put(name, value);
    }

    private @Nullable TensorProto tensor(ProtoReader wire) {
        List<Long> dims = new ArrayList<>();
        String name = "";
        long type = 0;
        while (wire.next()) {
            switch (wire.field()) {
                case 1 -> wire.numbers(false, dims, 64);
                case 2 -> type = wire.integer();
                case 8 -> name = wire.text();
                default -> {}
            }
        }
        if (type != DataType.STRING.code()) {
            return TensorProto.parse(wire.again(), external, unsupported);
        }
        TensorProto list = strings(wire.again(), 6).tensor();
        if (list.size() != StoredShapes.count(dims, source + ", tensor \"" + name + "\"")) {
            throw wire.malformed("the tensor \"" + name + "\", string" + dims + ", has " + list.size() + " strings");
        }
        return new TensorProto(name, DataType.STRING, dims, list.data());
    }

    /** Counts the numbers first, as a forest's lists are long. */
    private TensorProto numbers(ProtoReader attribute, boolean floats) {
        long[] count = {0};
        for (ProtoReader wire = attribute.again(); wire.next(); ) {
            if (wire.field() == (floats ? 7 : 8)) {
                wire.numbers(floats, _ -> count[0]++);
            }
        }
        if (count[0] > MOST_NUMBERS) {
            throw new IsomerException(
                    Reason.TOO_LONG, source + " has a list of more than " + MOST_NUMBERS + " numbers in an attribute.");
        }
        MemorySegment data = TensorProto.allocate(count[0] * (floats ? Float.BYTES : Long.BYTES));
        long[] filled = {0};
        for (ProtoReader wire = attribute.again(); wire.next(); ) {
            if (floats && wire.field() == 7) {
                wire.numbers(true, bits -> data.setAtIndex(ValueLayout.JAVA_INT, filled[0]++, (int) bits));
            } else if (!floats && wire.field() == 8) {
                wire.numbers(false, number -> data.setAtIndex(ValueLayout.JAVA_LONG, filled[0]++, number));
            }
        }
        return new TensorProto("", floats ? DataType.FLOAT32 : DataType.INT64, List.of(count[0]), data);
    }

    private Integer code(String text) {
        return strings.computeIfAbsent(text, _ -> strings.size());
    }

    /** Equal strings are one object, as a forest names one of a few comparisons for each of its nodes. */
    private StringList strings(ProtoReader wire, int field) {
        Map<String, String> distinct = new HashMap<>();
        List<String> values = new ArrayList<>();
        List<Integer> codes = new ArrayList<>();
        while (wire.next()) {
            if (wire.field() == field) {
                String text = wire.text();
                values.add(Objects.requireNonNullElse(distinct.putIfAbsent(text, text), text));
                codes.add(code(text));
            }
            if (values.size() > MOST_NUMBERS || strings.size() > MOST_STRINGS) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        source + " has more than " + MOST_STRINGS + " different strings, or a list of more than "
                                + MOST_NUMBERS + ".");
            }
        }
        return new StringList(values, codes);
    }
}
