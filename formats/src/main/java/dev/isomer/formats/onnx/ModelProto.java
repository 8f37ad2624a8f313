package dev.isomer.formats.onnx;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A {@code ModelProto}, with its functions inlined. No two values of its graphs have the same name.
 *
 * @param opsets the version of each domain; the default one is the empty string
 * @param strings those of its tensors and lists, each once. A tensor of strings holds their positions here
 * @param unsupported the types and features that it uses and that could not be read
 */
public record ModelProto(
        String source,
        Map<String, Long> opsets,
        List<NodeProto> nodes,
        List<TensorProto> initializers,
        List<ValueInfo> inputs,
        List<ValueInfo> outputs,
        List<String> strings,
        Set<String> unsupported) {
    private static final int MOST_NAMED = 100;

    /** Reads a model. Its tensors are valid for as long as {@code bytes} and the external files are. */
    public static ModelProto parse(MemorySegment bytes, String source, ExternalData external) {
        ProtoReader wire = new ProtoReader(bytes, source);
        String start = new String(
                bytes.asSlice(0, Math.min(bytes.byteSize(), 64)).toArray(ValueLayout.JAVA_BYTE),
                StandardCharsets.ISO_8859_1);
        if (start.startsWith("version https://git-lfs")) {
            throw wire.malformed("it is a Git LFS pointer. Run git lfs pull");
        }
        return new ModelReader(source, external).model(wire);
    }

    /** Returns the version of the default domain, or 0. */
    public long opset() {
        return opsets.getOrDefault("", 0L);
    }

    /** Returns the model with other nodes and initializers. */
    public ModelProto with(List<NodeProto> otherNodes, List<TensorProto> otherInitializers) {
        return new ModelProto(source, opsets, otherNodes, otherInitializers, inputs, outputs, strings, unsupported);
    }

    /** Returns the model with at least the first version of a domain. */
    public ModelProto importing(String domain) {
        Map<String, Long> more = new HashMap<>(opsets);
        more.merge(domain, 1L, Math::max);
        return new ModelProto(source, more, nodes, initializers, inputs, outputs, strings, unsupported);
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
        nodes.stream().flatMap(NodeProto::withNested).forEach(node -> all.addAll(refusals.apply(node)));
        if (opset() > newestOpset) {
            all.add("opset " + opset() + " (the newest known is " + newestOpset + ")");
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

    /** Returns the error for a fault in reading a mapped file. */
    public static IsomerException shrunk(String source, InternalError fault) {
        return new IsomerException(Reason.IO, source + " could not be read: it may have shrunk.", fault);
    }
}
