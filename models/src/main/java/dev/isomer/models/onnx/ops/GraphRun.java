package dev.isomer.models.onnx.ops;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One run of a graph that is several parts: the values that pass between them. */
final class GraphRun {
    private final GraphRunner runner;
    private final ImportedGraph graph;
    private final Context context;
    private final Map<String, RunValue> values = new HashMap<>();

    /** The dimensions of the model's inputs. */
    private final Map<String, List<Dim>> declared;

    private final Map<String, long[]> constantExtents = new HashMap<>();

    GraphRun(GraphRunner runner, ImportedGraph graph, Context context, Map<String, List<Dim>> declared) {
        this.runner = runner;
        this.graph = graph;
        this.context = context;
        this.declared = declared;
    }

    /** Runs the main graph or a subgraph, and returns its outputs. */
    List<RunValue> call(Subgraph subgraph, List<RunValue> arguments) {
        runner.requireWanted();
        bind(subgraph.inputs, arguments);
        for (Partition.Part part : graph.partition.of(subgraph)) {
            OnnxNode hosted = part.hosted();
            if (hosted == null) {
                runProgram(Objects.requireNonNull(part.traced()));
            } else {
                runStep(hosted, part.traced());
            }
            part.dropped().forEach(values::remove);
            runner.requireWanted();
        }
        return subgraph.outputs.stream().map(this::get).toList();
    }

    private void bind(List<String> names, List<RunValue> results) {
        for (int i = 0; i < names.size(); i++) {
            values.put(names.get(i), results.get(i));
        }
    }

    private RunValue get(String name) {
        RunValue value = values.getOrDefault(name, graph.constants.get(name));
        if (value == null) {
            throw new IsomerException(Reason.INVALID_INPUT, "nothing gives the value \"" + name + "\"");
        }
        return value;
    }

    private void runStep(OnnxNode step, @Nullable TracedPart region) {
        List<@Nullable RunValue> given = new ArrayList<>();
        for (String name : step.proto.inputs()) {
            given.add(step.has(given.size()) ? step.value(given.size()) : name.isEmpty() ? null : get(name));
        }
        // An Identity is a step of the caller's where its input is no tensor.
        Function<HostNode, List<RunValue>> op =
                Objects.requireNonNullElse(Operators.of(step.proto).host, node -> List.of(node.value(0)));
        List<RunValue> results =
                step.proto.blaming(() -> op.apply(new HostNode(step.proto, given, region, this, context)));
        bind(step.proto.outputs().stream().limit(results.size()).toList(), results);
    }

    /**
     * Runs a loop as one program, and returns the values that it carries, or null if its shapes do not allow that.
     *
     * @param gather takes the scan outputs of each trip
     */
    @Nullable
    List<RunValue> runRegion(TracedPart loop, Consumer<List<OnnxValue>> gather) {
        return runner.tryRegion(loop, gather, () -> runProgram(loop))
                ? loop.outputs.stream().map(this::get).toList()
                : null;
    }

    private void runProgram(TracedPart part) {
        Map<String, Tensor> tensors = new HashMap<>();
        List<PartInput> inputs = new ArrayList<>();
        for (String name : part.inputs) {
            OnnxValue x = get(name).asTensor(name);
            inputs.add(PartInput.of(name, x, dims(name, x.tensor()), part.shaping.contains(name), tensors));
        }
        PartProgram compiled = runner.program(part, inputs, tensors);
        compiled.program.run(tensors).forEach((name, y) -> {
            values.put(name, compiled.result(name, y));
            constantExtents.put(name, compiled.constantExtents(name));
        });
    }

    private List<Dim> dims(String name, Tensor x) {
        List<Dim> given = declared.get(name);
        if (given != null) {
            return given;
        }
        long[] constant = constantExtents.getOrDefault(name, new long[0]);
        List<Dim> dims = new ArrayList<>();
        for (int d = 0; d < x.rank(); d++) {
            dims.add(d < constant.length && constant[d] == x.shape(d) ? x.dim(d) : Dim.named(name + "@" + d));
        }
        return dims;
    }
}
