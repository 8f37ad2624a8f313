package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.file.Ports.SEED;

import dev.isomer.formats.onnx.GraphProto;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.ValueInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Gives each random node a key as its last input, so that it is never taken for a constant. The main graph's key is a new input, the
 * seed. A loop carries a key of its own, which each trip changes.
 */
public final class Seeding {
    private int loops;

    private Seeding() {}

    /** Returns the model with the input of the seed, if it draws anything. */
    public static ModelProto of(ModelProto file) {
        if (file.nodes().stream().noneMatch(Seeding::draws)) {
            return file;
        }
        return new ModelProto(
                file.source(),
                file.opsets(),
                new Seeding().keyed(file.nodes(), SEED.name()),
                file.initializers(),
                inserted(file.inputs(), file.inputs().size(), SEED),
                file.outputs(),
                file.strings(),
                file.unsupported());
    }

    private static boolean draws(NodeProto node) {
        return node.withNested().anyMatch(inner -> Drawing.OPS.contains(inner.op()));
    }

    private static <T> List<T> inserted(List<T> list, int position, T element) {
        OnnxNode.require(position <= list.size(), "a loop has too few inputs or outputs");
        List<T> longer = new ArrayList<>(list);
        longer.add(position, element);
        return longer;
    }

    private List<NodeProto> keyed(List<NodeProto> nodes, String key) {
        return nodes.stream().map(node -> draws(node) ? keyed(node, key) : node).toList();
    }

    private NodeProto keyed(NodeProto node, String key) {
        List<String> inputs =
                node.inputs().subList(0, node.inputs().size() - node.captures().size());
        List<String> outputs = node.outputs();
        Map<String, Object> attributes = new HashMap<>(node.attributes());
        switch (node.op()) {
            case "If" ->
                node.graphs()
                        .forEach((name, branch) -> attributes.put(
                                name,
                                new GraphProto(
                                        keyed(branch.nodes(), key),
                                        branch.initializers(),
                                        branch.inputs(),
                                        branch.outputs(),
                                        branch.declared())));
            case "Loop", "Scan" -> {
                // A Loop's carried values follow its trip count and its condition.
                int first = node.op().equals("Loop") ? 2 : 0;
                String own = SEED.name() + " " + ++loops;
                node.graphs().forEach((name, body) -> attributes.put(name, carrying(body, first, own)));
                inputs = inserted(inputs, first, key);
                outputs = inserted(outputs, 0, own + " last");
            }
            default -> {
                if (!node.graphs().isEmpty()) {
                    throw OnnxNode.unsupported("random ops are not supported inside " + node.op());
                }
                inputs = inserted(inputs, inputs.size(), key);
            }
        }
        NodeProto changed = node.between(inputs, outputs).with(attributes);
        List<String> all = new ArrayList<>(inputs);
        all.addAll(changed.captures());
        return changed.between(all, outputs);
    }

    /** Each loop steps its key by an increment of its own, so that one inside another repeats none of that one's keys. */
    private GraphProto carrying(GraphProto body, int position, String key) {
        List<NodeProto> nodes = new ArrayList<>(List.of(
                node("Constant", key + " factor", Map.of("value_int", Drawing.MULTIPLIER)),
                node("Constant", key + " increment", Map.of("value_int", 2L * loops + 1)),
                node("Mul", key + " product", Map.of(), key + " before", key + " factor"),
                node("Add", key, Map.of(), key + " product", key + " increment")));
        nodes.addAll(keyed(body.nodes(), key));
        int result = position / 2;
        Map<Integer, ValueInfo> declared = new HashMap<>();
        body.declared().forEach((place, info) -> declared.put(place < result ? place : place + 1, info));
        return new GraphProto(
                nodes,
                body.initializers(),
                inserted(body.inputs(), position, key + " before"),
                inserted(body.outputs(), result, key),
                declared);
    }

    private static NodeProto node(String op, String output, Map<String, Object> attributes, String... inputs) {
        return new NodeProto(op, "", List.of(inputs), List.of(output), attributes);
    }
}
