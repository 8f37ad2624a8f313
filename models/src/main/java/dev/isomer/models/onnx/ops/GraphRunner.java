package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.Ports;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The programs of one graph, with their workspaces. One thread at a time runs them, and any may close them. */
public final class GraphRunner implements AutoCloseable {
    private static final int MOST_PROGRAMS = 16;

    private final ImportedGraph graph;
    private final Ports ports;
    private final Context context;

    /** A part has one, unless runs differ in a rank, or belie the file's names for dimensions. The least recently used is first. */
    private final Map<TracedPart, SequencedMap<List<PartInput>, PartProgram>> programs = new HashMap<>();

    private final Set<TracedPart> noRegions = new HashSet<>();
    private final Set<TracedPart> visited = new HashSet<>();
    private @Nullable Consumer<Program.Invocation> visitor;
    private BooleanSupplier cancelled = () -> false;
    private Consumer<List<OnnxValue>> gather = _ -> {};
    private volatile boolean closed;

    public GraphRunner(ImportedGraph graph, Context context) {
        this.graph = graph;
        this.ports = graph.ports;
        this.context = context;
    }

    /** Sets what is asked before each program and each trip of a loop. */
    public void cancelWhen(BooleanSupplier condition) {
        cancelled = condition;
    }

    /**
     * Runs the graph. A value is a tensor, a list of tensors or an optional of either. Outputs that are not in {@code into} are new, in
     * the arena if there is one.
     */
    public Map<String, Object> run(Map<String, ?> given, Map<String, Tensor> into, @Nullable Arena arena) {
        Map<String, Object> inputs = ports.arguments(given, into.keySet());
        requireWanted();
        Map<String, Object> results;
        try {
            results = graph.isOneProgram() ? runWhole(inputs, into, arena) : runParts(inputs);
        } catch (IsomerException refusal) {
            // It may have been these inputs, and not a loop, that allowed no program.
            noRegions.clear();
            // To the caller it is all one whether the model was closed in a program or between two.
            throw closed && refusal.reason() == Reason.CLOSED ? wasClosed() : refusal;
        }
        // All are checked before any is written.
        into.forEach((name, target) -> results.put(name, Ports.fitted(name, results.get(name), target)));
        into.forEach((name, target) -> {
            if (results.put(name, target) instanceof Tensor y && !y.equals(target)) {
                target.copyFrom(y);
            }
        });
        if (arena != null && !graph.isOneProgram()) {
            results.replaceAll((_, y) -> y instanceof Tensor x ? copy(x, arena) : y);
        }
        return results;
    }

    private static Tensor copy(Tensor x, Arena arena) {
        Tensor copy = Tensor.zeros(arena, x.type(), x.shape());
        copy.copyFrom(x);
        return copy;
    }

    private Map<String, Object> runWhole(Map<String, Object> inputs, Map<String, Tensor> into, @Nullable Arena arena) {
        Map<String, Tensor> tensors = ports.inPlace(into);
        Program program = whole(inputs, tensors);
        return new LinkedHashMap<>(arena == null ? program.run(tensors) : program.run(tensors, arena));
    }

    /** Returns the program of a graph that is one, and adds its arguments to {@code tensors}. */
    private Program whole(Map<String, Object> given, Map<String, Tensor> tensors) {
        TracedPart part = Objects.requireNonNull(graph.partition.whole);
        Map<String, List<Dim>> dims = ports.dims(given);
        List<PartInput> inputs = new ArrayList<>();
        for (ValueInfo port : ports.inputs()) {
            OnnxValue x =
                    new OnnxValue(port.type(), (Tensor) Objects.requireNonNull(given.get(port.name())), Basis.KNOWN);
            List<Dim> shape = Objects.requireNonNull(dims.get(port.name()));
            inputs.add(PartInput.of(ports.nameOf(port), x, shape, part.shaping.contains(port.name()), tensors));
        }
        return program(part, inputs, tensors).program;
    }

    private Map<String, Object> runParts(Map<String, Object> inputs) {
        List<RunValue> arguments = ports.inputs().stream()
                .map(port -> held(port, Objects.requireNonNull(inputs.get(port.name()))))
                .toList();
        List<RunValue> values = new GraphRun(this, graph, context, ports.dims(inputs)).call(graph.main, arguments);
        Map<String, Object> results = new LinkedHashMap<>();
        ports.outputs().forEach(port -> results.put(port.name(), plain(port, values.get(results.size()))));
        return results;
    }

    private RunValue held(ValueInfo port, Object given) {
        return switch (given) {
            case Optional<?> optional -> optional.isEmpty() ? RunValue.Absent.NOTHING : held(port, optional.get());
            case List<?> list -> TensorSequence.of(list.stream().map(x -> (OnnxValue) held(port, x)), context);
            default -> OnnxValue.given(context, port.type(), (Tensor) given);
        };
    }

    private Object plain(ValueInfo port, RunValue value) {
        String what = "the output " + port.name();
        if (port.optional() && value instanceof RunValue.Absent) {
            return Optional.empty();
        }
        Object result = port.kind() == ValueInfo.Kind.SEQUENCE
                ? value.asSequence(what).stream().map(x -> own(port, x)).toList()
                : own(port, value.asTensor(what));
        return port.optional() ? Optional.of(result) : result;
    }

    /** A value may be a view of an input or of the weights, and an output outlives those. */
    private Tensor own(ValueInfo port, OnnxValue value) {
        return StorageTypes.copyOnHeap(value.stored(context, port));
    }

    /** Runs the graph, and hands {@code work} one output, which may lie in the workspace. */
    public <T> T withOutput(Map<String, Tensor> given, String output, Function<Tensor, T> work) {
        if (!graph.isOneProgram()) {
            return work.apply(Ports.tensor(output, run(given, Map.of(), null).get(output)));
        }
        Program.Invocation invocation = prepare(given);
        invocation.run();
        return work.apply(invocation.output(output));
    }

    private Program.Invocation prepare(Map<String, ?> given) {
        Map<String, Tensor> tensors = new HashMap<>();
        return whole(ports.arguments(given, Set.of()), tensors).prepare(tensors);
    }

    /** Hands {@code each} every program of a run on these inputs, prepared. Where there are several, it makes the run. */
    public void visit(Map<String, ?> given, Consumer<Program.Invocation> each) {
        if (graph.isOneProgram()) {
            each.accept(prepare(given));
            return;
        }
        visitor = each;
        try {
            var _ = run(given, Map.of(), null);
        } finally {
            visitor = null;
            visited.clear();
        }
    }

    /** Returns the program that is about to be run on these tensors. */
    PartProgram program(TracedPart part, List<PartInput> inputs, Map<String, Tensor> tensors) {
        PartProgram compiled = kept(part, inputs);
        if (compiled == null) {
            compiled = new PartProgram(graph, part, inputs, context, this::endTrip);
            keep(part, inputs, compiled);
        }
        if (visitor != null && visited.add(part)) {
            visitor.accept(compiled.program.prepare(tensors));
        }
        return compiled;
    }

    private synchronized @Nullable PartProgram kept(TracedPart part, List<PartInput> inputs) {
        return of(part).get(inputs);
    }

    private SequencedMap<List<PartInput>, PartProgram> of(TracedPart part) {
        return programs.computeIfAbsent(part, _ -> new LinkedHashMap<>(2, 0.75f, true));
    }

    private synchronized void keep(TracedPart part, List<PartInput> inputs, PartProgram compiled) {
        if (closed) {
            compiled.program.close();
            throw wasClosed();
        } else if (of(part).size() == MOST_PROGRAMS) {
            of(part).pollFirstEntry().getValue().program.close();
        }
        of(part).put(inputs, compiled);
    }

    /** Runs the program of a loop. Returns false, then and from then on, if the loop's shapes do not allow one. */
    boolean tryRegion(TracedPart loop, Consumer<List<OnnxValue>> scanOutputs, Runnable run) {
        if (noRegions.contains(loop)) {
            return false;
        }
        gather = scanOutputs;
        try {
            run.run();
            return true;
        } catch (PartProgram.NoRegion _) {
            noRegions.add(loop);
            return false;
        } finally {
            gather = _ -> {};
        }
    }

    private void endTrip(List<OnnxValue> scanOutputs) {
        requireWanted();
        gather.accept(scanOutputs);
    }

    void requireWanted() {
        if (Thread.currentThread().isInterrupted() || cancelled.getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "the run was cancelled or interrupted");
        } else if (closed) {
            throw wasClosed();
        }
    }

    private static IsomerException wasClosed() {
        return new IsomerException(Reason.CANCELLED, "the model was closed during the run");
    }

    /** Cancels a run, awaits the program that it is in, and frees the workspaces. */
    @Override
    public void close() {
        List<PartProgram> all = new ArrayList<>();
        synchronized (this) {
            closed = true;
            programs.values().forEach(ofPart -> all.addAll(ofPart.values()));
        }
        all.forEach(compiled -> compiled.program.close());
    }
}
