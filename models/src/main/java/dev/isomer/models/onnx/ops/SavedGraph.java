package dev.isomer.models.onnx.ops;

import dev.isomer.formats.json.JsonText;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.GraphProto;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.StringList;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.Ports;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An {@link ImportedGraph} in a saved model: its nodes as ONNX defines them, in JSON, with their folded constants and packed weights.
 * Nothing in it depends on how a release maps nodes to ops.
 */
public final class SavedGraph {
    private static final String ENTRY = "onnx/graph.json";
    private static final String TYPE = "type";
    private static final String SHAPE = "shape";
    private static final String NAME = "name";

    private SavedGraph() {}

    /** Keeps a graph for a new file. */
    public static void keep(ImportedGraph graph, ModelStore store) {
        Ports ports = graph.ports;
        Writing writing = new Writing(store);
        Map<String, Object> outputs = new TreeMap<>();
        new TreeMap<>(graph.constants).forEach((name, value) -> outputs.put(name, writing.value(value)));
        store.put(
                ENTRY,
                JsonText.exact(object(Map.of(
                        "opsets",
                        new TreeMap<>(graph.opsets),
                        "inputs",
                        ports.inputs().stream().map(SavedGraph::port).toList(),
                        "outputs",
                        ports.outputs().stream().map(SavedGraph::port).toList(),
                        "constants",
                        outputs,
                        "strings",
                        ports.strings(),
                        "nodes",
                        graph.main.steps.stream().map(writing::node).toList()))));
        store.mark(ModelKind.ONNX);
    }

    /** Its keys are in order, so that a model always gives the same bytes. */
    private static Map<String, Object> object(Map<String, Object> members) {
        return new TreeMap<>(members);
    }

    private static Map<String, Object> port(ValueInfo port) {
        Map<String, Object> json =
                object(Map.of(NAME, port.name(), TYPE, port.type().code()));
        json.put("kind", port.kind().name());
        json.put("optional", port.optional());
        if (port.shape() != null) {
            json.put(SHAPE, port.shape());
        }
        return json;
    }

    private static final class Writing {
        private final ModelStore store;
        private int entries;

        Writing(ModelStore store) {
            this.store = store;
        }

        Map<String, Object> node(OnnxNode step) {
            Map<String, Object> constants = new LinkedHashMap<>();
            for (int i = 0; i < step.values.size(); i++) {
                if (step.has(i)) {
                    constants.put(
                            Integer.toString(i), isPacked(step, i) ? shapeOnly(step.value(i)) : value(step.value(i)));
                }
            }
            Map<String, Object> attributes = new TreeMap<>(step.proto.attributes());
            attributes.replaceAll((_, attribute) -> switch (attribute) {
                case Float number -> Map.of("float_bits", Float.floatToRawIntBits(number));
                case TensorProto tensor ->
                    value(new OnnxValue(tensor.type(), TensorFile.of(tensor).tensor(), Basis.KNOWN));
                case Subgraph graph -> subgraph(graph);
                case StringList list -> object(Map.of("strings", list.values(), "codes", list.codes()));
                default -> attribute;
            });
            Map<String, Object> parts = new TreeMap<>();
            new TreeMap<>(step.parts).forEach((name, part) -> parts.put(name, value(part)));
            return object(Map.ofEntries(
                    Map.entry("op", step.proto.op()),
                    Map.entry(NAME, step.proto.name()),
                    Map.entry("inputs", step.proto.inputs()),
                    Map.entry("outputs", step.proto.outputs()),
                    Map.entry("attributes", attributes),
                    Map.entry("parts", parts),
                    Map.entry("constants", constants)));
        }

        private Map<String, Object> subgraph(Subgraph graph) {
            Map<String, Object> declared = new TreeMap<>();
            graph.declared.forEach((position, type) -> declared.put(position.toString(), port(type)));
            List<Map<String, Object>> nodes =
                    graph.steps.stream().map(this::node).toList();
            return object(
                    Map.of("inputs", graph.inputs, "outputs", graph.outputs, "declared", declared, "nodes", nodes));
        }

        private static boolean isPacked(OnnxNode step, int input) {
            return step.isPacked() && Operators.of(step.proto).packedInputs.contains(input);
        }

        private static Map<String, Object> shapeOnly(OnnxValue value) {
            List<Long> shape = Arrays.stream(value.tensor().shape()).boxed().toList();
            return object(Map.of(TYPE, value.type().code(), SHAPE, shape));
        }

        Map<String, Object> value(OnnxValue value) {
            String entry = "onnx/" + entries++;
            Weights packed = value.packed();
            Map<String, Object> json = object(Map.of(TYPE, value.type().code(), "entry", entry));
            if (packed == null) {
                store.keep(entry, (writer, name) -> writer.put(name, value.tensor()));
            } else {
                store.keep(entry, (writer, name) -> writer.put(name, packed));
                json.putAll(shapeOnly(value));
            }
            return json;
        }
    }

    /** Reads the graph of a saved model, and checks it as that of an ONNX file is. */
    public static ImportedGraph read(ModelStore store, Context context) {
        JsonObject json = store.json(ENTRY);
        Map<String, Long> opsets = new HashMap<>();
        if (json.has("opset")) {
            opsets.put("", (long) json.integer("opset"));
        } else {
            JsonObject listed = json.object("opsets");
            listed.keys().forEach(domain -> opsets.put(domain, (long) listed.integer(domain)));
        }
        Reading reading = new Reading(store, context, opsets, 0);
        Map<String, OnnxValue> constants = new HashMap<>();
        JsonObject outputs = json.object("constants");
        outputs.keys().forEach(name -> constants.put(name, reading.value(outputs.object(name))));
        List<OnnxNode> steps = reading.nodes(json);
        ModelProto file = new ModelProto(
                store.name(),
                opsets,
                new Subgraph(List.of(), List.of(), steps, Map.of())
                        .allSteps()
                        .map(step -> step.proto)
                        .toList(),
                List.of(),
                json.objects("inputs").stream().map(SavedGraph::port).toList(),
                json.objects("outputs").stream().map(SavedGraph::port).toList(),
                json.has("strings") ? json.strings("strings") : List.of(),
                Set.of());
        file.requireSupported(Operators.NEWEST_OPSET, node -> Operators.refusals(node, opsets));
        Ports ports = Ports.of(file);
        Subgraph main = ImportedGraph.mainOf(ports, steps);
        if (main.outputs.isEmpty()
                || !isInOrder(main, new HashSet<>(constants.keySet()), new HashSet<>(constants.keySet()))) {
            throw store.damaged("its nodes are out of order");
        }
        return ports.naming(() -> new ImportedGraph(ports, opsets, constants, main));
    }

    /** Returns whether each value is given once in the model, and before it is read. */
    private static boolean isInOrder(Subgraph graph, Set<String> visible, Set<String> named) {
        List<String> own = new ArrayList<>();
        Predicate<String> gives = name -> named.add(name) && visible.add(name) && own.add(name);
        boolean ordered = graph.inputs.stream().allMatch(gives);
        for (OnnxNode step : graph.steps) {
            ordered = ordered
                    && visible.containsAll(Subgraph.reads(step))
                    && Subgraph.of(step.proto).stream().allMatch(inner -> isInOrder(inner, visible, named))
                    && step.proto.outputs().stream()
                            .filter(name -> !name.isEmpty())
                            .allMatch(gives);
        }
        ordered &= visible.containsAll(graph.outputs);
        own.forEach(visible::remove);
        return ordered;
    }

    private static ValueInfo port(JsonObject json) {
        String name = json.has("kind") ? json.string("kind") : ValueInfo.Kind.TENSOR.name();
        ValueInfo.Kind kind = Stream.of(ValueInfo.Kind.values())
                .filter(each -> each.name().equals(name))
                .findFirst()
                .orElseThrow(() -> json.invalid("kind", "is not known"));
        boolean optional = json.has("optional") && json.get("optional") instanceof Boolean flag && flag;
        return new ValueInfo(
                json.string(NAME), type(json), json.has(SHAPE) ? json.strings(SHAPE) : null, kind, optional);
    }

    private static DataType type(JsonObject json) {
        DataType type = DataType.of(json.integer(TYPE));
        if (type == null) {
            throw json.unsupported(TYPE, "is " + DataType.nameOf(json.integer(TYPE)) + ", which is not supported");
        }
        return type;
    }

    private record Reading(ModelStore store, Context context, Map<String, Long> opsets, int depth) {
        List<OnnxNode> nodes(JsonObject graph) {
            return graph.objects("nodes").stream().map(this::node).toList();
        }

        private Subgraph subgraph(JsonObject json) {
            if (depth == GraphProto.MOST_NESTED) {
                throw store.damaged("its subgraphs are nested too deeply");
            }
            List<String> outputs = json.strings("outputs");
            JsonObject listed = json.object("declared");
            Map<Integer, ValueInfo> declared = new HashMap<>();
            IntStream.range(0, outputs.size())
                    .filter(i -> listed.has(Integer.toString(i)))
                    .forEach(i -> declared.put(i, port(listed.object(Integer.toString(i)))));
            List<OnnxNode> steps = new Reading(store, context, opsets, depth + 1).nodes(json);
            return new Subgraph(json.strings("inputs"), outputs, steps, declared);
        }

        private OnnxNode node(JsonObject json) {
            Map<String, Object> attributes = new HashMap<>();
            JsonObject listed = json.object("attributes");
            listed.keys().forEach(name -> attributes.put(name, attribute(listed, name)));
            NodeProto proto = new NodeProto(
                    json.string("op"), json.string(NAME), json.strings("inputs"), json.strings("outputs"), attributes);
            JsonObject constants = json.object("constants");
            List<@Nullable OnnxValue> values = new ArrayList<>();
            for (int i = 0; i < proto.inputs().size(); i++) {
                String position = Integer.toString(i);
                values.add(constants.has(position) ? value(constants.object(position)) : null);
            }
            Map<String, OnnxValue> parts = new HashMap<>();
            if (json.has("parts")) {
                JsonObject packed = json.object("parts");
                packed.keys().forEach(name -> parts.put(name, value(packed.object(name))));
            }
            return new OnnxNode(proto, opsets.getOrDefault(proto.domain(), 0L), parts, values, context, Map.of());
        }

        private Object attribute(JsonObject attributes, String name) {
            Object plain = attributes.get(name);
            if (plain instanceof Long || plain instanceof String || plain instanceof Boolean) {
                return plain;
            }
            JsonObject json = attributes.object(name);
            if (json.has("float_bits")) {
                return Float.intBitsToFloat(json.integer("float_bits"));
            }
            if (json.has("nodes")) {
                return subgraph(json);
            } else if (json.has("strings")) {
                return new StringList(
                        json.strings("strings"),
                        json.longs("codes").stream().map(Long::intValue).toList());
            }
            OnnxValue value = value(json);
            Tensor x = value.tensor();
            long bytes = x.size() * value.type().bytes();
            if (bytes != x.segment().byteSize()) {
                throw json.invalid("entry", "is no dense tensor");
            }
            MemorySegment data = TensorProto.allocate(bytes);
            Tensor.wrap(data, x.type(), x.shape()).copyFrom(x);
            return new TensorProto(
                    "", value.type(), Arrays.stream(x.shape()).boxed().toList(), data);
        }

        OnnxValue value(JsonObject json) {
            DataType type = type(json);
            if (!json.has(SHAPE)) {
                return new OnnxValue(type, store.contents(context).tensor(json.string("entry")), Basis.KNOWN);
            }
            long[] shape = json.longs(SHAPE).stream().mapToLong(Long::longValue).toArray();
            Weights packed = json.has("entry") ? store.contents(context).weights(json.string("entry")) : null;
            return OnnxValue.shapeOnly(type, packed, shape);
        }
    }
}
