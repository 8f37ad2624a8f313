package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.Ports;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.tensor.Context;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A file's graph with its constants folded and its weights packed. It no longer refers to the file, and depends on no shape. */
public final class ImportedGraph {
    final Ports ports;
    final Map<String, Long> opsets;
    final Subgraph main;

    /** The outputs that the file decides, of the main graph and of its subgraphs. */
    final Map<String, OnnxValue> constants;

    final Partition partition;
    private final Map<String, List<?>> keys = new HashMap<>();

    ImportedGraph(Ports ports, Map<String, Long> opsets, Map<String, OnnxValue> constants, Subgraph main) {
        this.ports = ports;
        this.opsets = opsets;
        this.constants = constants;
        this.main = main;
        findKeys();
        this.partition = new Partition(main, ports, constants.keySet());
    }

    /** Imports a file, of which nothing is unsupported. */
    public static ImportedGraph of(ModelProto file, Context context, ConstantStore store) {
        GraphImport importing = new GraphImport(file, context, store);
        Ports ports = Ports.of(file);
        return new ImportedGraph(ports, file.opsets(), importing.constantOutputs, mainOf(ports, importing.steps()));
    }

    static Subgraph mainOf(Ports ports, List<OnnxNode> steps) {
        return new Subgraph(names(ports.inputs()), names(ports.outputs()), steps, Map.of());
    }

    private static List<String> names(List<ValueInfo> ports) {
        return ports.stream().map(ValueInfo::name).toList();
    }

    public Ports ports() {
        return ports;
    }

    /** Returns whether a run is one program, with no step of the caller's. */
    public boolean isOneProgram() {
        return partition.whole != null;
    }

    public boolean uses(String op) {
        return main.allSteps().anyMatch(step -> step.proto.op().equals(op));
    }

    /** Returns the keys of an output that is a sequence of maps. It is held as a matrix, with a column for each key. */
    public List<?> keys(String output) {
        return Objects.requireNonNull(keys.get(output));
    }

    private void findKeys() {
        for (OnnxNode step : main.steps) {
            NodeProto node = step.proto;
            if (node.op().equals(Sequences.ZIP_MAP)) {
                keys.put(node.output(0), node.blaming(() -> Sequences.keys(step)));
            } else if (node.op().equals("Identity") && !node.inputs().isEmpty()) {
                keys.computeIfAbsent(node.output(0), _ -> keys.get(node.inputs().getFirst()));
            }
        }
        for (ValueInfo output : ports.outputs()) {
            if (output.kind() == ValueInfo.Kind.MAPS && !keys.containsKey(output.name())) {
                throw OnnxNode.unsupported("the output " + output + " comes from no ZipMap, which is not supported");
            }
        }
    }
}
