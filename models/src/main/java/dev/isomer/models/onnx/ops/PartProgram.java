package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/** The program of a part, for one kind of inputs. */
final class PartProgram {
    /** Says that a loop's shapes do not allow a loop of the IR, so that the caller must make its trips. */
    static final class NoRegion extends RuntimeException {
        private static final long serialVersionUID = 1;

        NoRegion(IsomerException cause) {
            super(cause);
        }
    }

    final Program program;
    private final Map<String, DataType> types = new HashMap<>();

    /** For each output, the extents that have been one constant in all plans. The others are -1. */
    private final Map<String, long[]> extents = new HashMap<>();

    PartProgram(
            ImportedGraph graph,
            TracedPart part,
            List<PartInput> inputs,
            Context context,
            Consumer<List<OnnxValue>> eachTrip) {
        Graph.Builder builder = Graph.builder(graph.ports.source());
        inputs.forEach(input -> input.declare(builder));
        boolean loop = !part.steps.isEmpty() && Flow.repeats(part.steps.getFirst());
        program = context.compile(builder.rewritePatterns().define(scope -> {
            Tracing tracing = new Tracing(part, graph.constants, new HashMap<>(), context, eachTrip);
            for (int i = 0; i < inputs.size(); i++) {
                tracing.named().put(part.inputs.get(i), inputs.get(i).in(scope, context));
            }
            try {
                tracing.apply(part.steps, scope);
            } catch (IsomerException refusal) {
                throw loop && refusal.reason() != Reason.CANCELLED ? new NoRegion(refusal) : refusal;
            }
            if (part.equals(graph.partition.whole)) {
                graph.ports
                        .outputs()
                        .forEach(port -> scope.output(
                                port.name(), tracing.get(port.name()).stored(scope, port)));
            } else {
                part.outputs.forEach(name -> output(scope, name, tracing.get(name)));
            }
        }));
    }

    private void output(Graph.Scope scope, String name, OnnxValue value) {
        DataType type = types.computeIfAbsent(name, _ -> value.type());
        OnnxNode.require(
                type == value.type(), name + " is " + type + " in one branch, and " + value.type() + " in another");
        Tensor y = value.traced(scope).tensor();
        long[] constant = y.dims().stream()
                .mapToLong(dim -> dim.isConstant() ? dim.value() : -1)
                .toArray();
        long[] before = extents.getOrDefault(name, constant);
        Arrays.setAll(constant, d -> before.length == constant.length && before[d] == constant[d] ? before[d] : -1);
        extents.put(name, constant);
        scope.output(name, y);
    }

    OnnxValue result(String name, Tensor y) {
        return new OnnxValue(Objects.requireNonNull(types.get(name)), y, Basis.KNOWN);
    }

    /** Returns the extents of an output that later programs can take as constants, and -1 for the others. */
    long[] constantExtents(String name) {
        return Objects.requireNonNull(extents.get(name));
    }
}
