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
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@code ModelProto}.
 *
 * @param opset the version of the default domain, or 0
 * @param unsupported the types and features that it uses and that could not be read
 */
public record ModelProto(
        String source,
        long opset,
        List<NodeProto> nodes,
        List<TensorProto> initializers,
        List<ValueInfo> inputs,
        List<ValueInfo> outputs,
        Set<String> unsupported) {
    /** The most nodes, initializers, inputs and outputs in a graph. */
    private static final int MOST_NAMED = 100;

    private static final int MOST_PARTS = 200_000;

    private static final int GRAPH = 7;
    private static final int OPSET_IMPORT = 8;

    /** Reads a model. Its tensors are valid for as long as {@code bytes} and the external files are. */
    public static ModelProto parse(MemorySegment bytes, String source, ExternalData external) {
        ProtoReader wire = new ProtoReader(bytes, source);
        String start = new String(
                bytes.asSlice(0, Math.min(bytes.byteSize(), 64)).toArray(ValueLayout.JAVA_BYTE),
                StandardCharsets.ISO_8859_1);
        if (start.startsWith("version https://git-lfs")) {
            throw wire.malformed("it is a Git LFS pointer. Run git lfs pull");
        }
        long opset = 0;
        ProtoReader graph = null;
        while (wire.next()) {
            if (wire.field() == GRAPH) {
                graph = wire.message();
            } else if (wire.field() == OPSET_IMPORT) {
                opset = Math.max(opset, version(wire.message()));
            }
        }
        if (graph == null) {
            throw wire.malformed(bytes.byteSize() == 0 ? "it is empty" : "it holds no graph");
        }
        ModelProto model = new ModelProto(
                source,
                opset,
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new TreeSet<>());
        model.read(graph, external);
        return model;
    }

    private void read(ProtoReader graph, ExternalData external) {
        while (graph.next()) {
            switch (graph.field()) {
                case 1 -> nodes.add(NodeProto.parse(graph.message(), external, unsupported));
                case 5 -> add(initializers, TensorProto.parse(graph.message(), external, unsupported));
                case 11 -> add(inputs, ValueInfo.parse(graph.message(), unsupported));
                case 12 -> add(outputs, ValueInfo.parse(graph.message(), unsupported));
                case 15 -> unsupported.add("sparse initializers");
                default -> {}
            }
            if (nodes.size() + initializers.size() + inputs.size() + outputs.size() > MOST_PARTS) {
                throw new IsomerException(
                        Reason.TOO_LONG, source + " has more than " + MOST_PARTS + " nodes and tensors.");
            }
        }
    }

    private static <T> void add(List<T> list, @Nullable T item) {
        if (item != null) {
            list.add(item);
        }
    }

    private static long version(ProtoReader wire) {
        String domain = "";
        long version = 0;
        while (wire.next()) {
            if (wire.field() == 1) {
                domain = wire.text();
            } else if (wire.field() == 2) {
                version = wire.integer();
            }
        }
        return isDefault(domain) ? version : 0;
    }

    /** Returns the bytes of its initializers. */
    public long storedBytes() {
        return initializers.stream()
                .mapToLong(tensor -> tensor.data().byteSize())
                .sum();
    }

    /**
     * Refuses a file that uses anything that is not supported, and names all of it.
     *
     * @param refusals names what is not supported of a node
     */
    public void requireSupported(int newestOpset, Function<NodeProto, List<String>> refusals) {
        Set<String> all = new TreeSet<>(unsupported);
        nodes.forEach(node -> all.addAll(refusals.apply(node)));
        if (opset > newestOpset) {
            all.add("opset " + opset + " (the newest known is " + newestOpset + ")");
        }
        if (trains()) {
            all.add("Dropout in training mode");
        }
        if (!all.isEmpty()) {
            String named = all.stream().limit(MOST_NAMED).collect(Collectors.joining(", "));
            String more = all.size() > MOST_NAMED ? " and " + (all.size() - MOST_NAMED) + " more." : ".";
            throw new IsomerException(Reason.UNSUPPORTED, source + " uses what is not supported: " + named + more);
        }
    }

    /** Returns whether its constants make a dropout drop anything. Where inputs decide that, only a run can find it. */
    private boolean trains() {
        Map<String, TensorProto> stored = new HashMap<>();
        initializers.forEach(tensor -> stored.put(tensor.name(), tensor));
        for (NodeProto node : nodes) {
            if (node.op().equals("Constant") && node.attributes().get("value") instanceof TensorProto tensor) {
                node.outputs().forEach(name -> stored.put(name, tensor));
            }
        }
        Predicate<String> set =
                name -> Stream.ofNullable(stored.get(name)).anyMatch(one -> one.size() == 1 && !one.isZero());
        return nodes.stream()
                .filter(node -> node.op().equals("Dropout") && node.inputs().size() == 3)
                .map(NodeProto::inputs)
                .anyMatch(given -> set.test(given.get(2)) && (given.get(1).isEmpty() || set.test(given.get(1))));
    }

    static boolean isDefault(String domain) {
        return domain.isEmpty() || domain.equals("ai.onnx");
    }

    /** Returns the error for a fault in reading a mapped file. */
    public static IsomerException shrunk(String source, InternalError fault) {
        return new IsomerException(Reason.IO, source + " could not be read: it may have shrunk.", fault);
    }
}
