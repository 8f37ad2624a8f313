package dev.isomer.models.onnx;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.OnnxFiles;
import dev.isomer.models.onnx.file.Ports;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.DynamicProducts;
import dev.isomer.models.onnx.ops.ImportedGraph;
import dev.isomer.models.onnx.ops.Operators;
import dev.isomer.models.onnx.ops.SavedGraph;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.Tensor;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A loaded graph. It owns its weights and a program, whose runs take turns. */
public final class Network implements AutoCloseable {

    private final Ports ports;
    private final ImportedGraph graph;
    private final Context context;
    private final Runnable freeWeights;

    /** By the inputs' dimensions. There is one, unless runs differ in a rank, or belie the file's names for dimensions. */
    private final Map<List<List<Dim>>, Program> programs = new HashMap<>();

    private boolean closed;

    private Network(Ports ports, ImportedGraph graph, Context context, Runnable freeWeights) {

        this.ports = ports;
        this.graph = graph;
        this.context = context;
        this.freeWeights = freeWeights;
    }

    /** Imports a file, whose memory it needs no longer when this returns. */
    private static Network load(ModelProto file, Context context) {
        return load(file, context, false);
    }

    /** Imports a file. With {@code int8}, its products with constant matrices are rounded, each row of activations by itself. */
    public static Network load(ModelProto file, Context context, boolean int8) {
        file.requireSupported(Operators.NEWEST_OPSET, node -> Operators.refusals(node, file.opsets()));
        Function<ConstantStore, Network> load = store -> {
            if (int8) {
                store.quantize();
            }
            ImportedGraph graph = new ImportedGraph(int8 ? DynamicProducts.undo(file) : file, context, store);
            return new Network(Ports.of(file), graph, context, store::close);
        };
        return Ports.of(file).naming(() -> ConstantStore.fill(context, file.storedBytes() / (int8 ? 2 : 1), load));
    }

    /** Loads a saved model, or else the file that {@link OnnxFiles#choose} takes. */
    public static Network load(ModelFiles files, Context context) {
        try (ModelStore store = ModelStore.open(files, ModelKind.ONNX, false)) {
            return load(files, store, context);
        }
    }

    /** Loads an ONNX file or a saved model from a stream, which errors call {@code source}. */
    public static Network load(InputStream stream, String source, Context context) {
        return OnnxFiles.read(stream, source, file -> load(file, context), bytes -> {
            try (ModelStore store = ModelStore.open(bytes, Path.of(source), ModelKind.ONNX)) {
                return read(store, context);
            }
        });
    }

    /** Loads a model, saves it in {@code out}, and frees it. */
    public static void compile(ModelFiles files, Context context, Path out) {
        SavedFile.requireWritable(out);
        try (ModelStore store = ModelStore.open(files, ModelKind.ONNX, true);
                Network network = load(files, store, context)) {
            network.planSmallestRun();
            store.keepSchedules(context);
            store.write(out);
        }
    }

    /** Plans the kernels of a run in which every open extent is 1. A graph that refuses those is saved without their schedules. */
    private void planSmallestRun() {
        Map<String, Tensor> zeros = new HashMap<>();
        try {
            for (ValueInfo input : ports.inputs()) {
                long[] shape = Objects.requireNonNullElse(input.shape(), List.<String>of()).stream()
                        .mapToLong(extent -> extent.matches("[0-9]{1,18}") ? Long.parseLong(extent) : 1)
                        .toArray();
                zeros.put(
                        input.name(),
                        Tensor.zeros(StorageTypes.of(input.type())).broadcastTo(shape));
            }
            var _ = withInputs(zeros, run -> run);
        } catch (IsomerException refusal) {
            if (refusal.reason() == Reason.CANCELLED) {
                throw refusal;
            }
            if (context.sink().enabled()) {
                context.sink()
                        .accept(new TraceEvent.Downgrade(
                                "saved schedules", "none", String.valueOf(refusal.getMessage())));
            }
        }
    }

    private static Network load(ModelFiles files, ModelStore store, Context context) {
        return load(store, context, () -> OnnxFiles.read(files, file -> load(file, context)));
    }

    /** Returns the graph of the store's saved model, or else the one that {@code importing} gives. */
    public static Network load(ModelStore store, Context context, Supplier<Network> importing) {
        Network network = store.isSaved() ? read(store, context) : importing.get();
        if (store.isSaving()) {
            new SavedGraph(network.ports, network.graph).keep(store);
        }
        return network;
    }

    private static Network read(ModelStore store, Context context) {
        try {
            SavedGraph saved = SavedGraph.read(store, context);
            return new Network(saved.ports(), saved.graph(), context, store::free);
        } catch (RuntimeException | Error failure) {
            store.free();
            throw failure;
        }
    }

    /** Returns one with a workspace of its own, which borrows these weights and runs in a view of this context. */
    public Network in(Context view) {
        return new Network(ports, graph, view, () -> {});
    }

    public Ports ports() {
        return ports;
    }

    /** Returns whether the graph quantizes with a scale that it takes from the whole batch. */
    public boolean dependsOnBatch() {
        return graph.uses("DynamicQuantizeLinear") || graph.uses("com.microsoft.DynamicQuantizeLSTM");
    }

    /** Runs the graph, and returns its outputs in order. Those that are not in {@code into} are new, in the arena if there is one. */
    public Map<String, Tensor> run(Map<String, Tensor> given, Map<String, Tensor> into, @Nullable Arena arena) {
        return ports.naming(() -> {
            Map<String, Tensor> tensors = ports.arguments(given, into);
            Program program = program(given);
            var results = new LinkedHashMap<>(arena == null ? program.run(tensors) : program.run(tensors, arena));
            results.replaceAll((name, y) -> Ports.narrowed(context, y, into.getOrDefault(name, y)));
            return results;
        });
    }

    /** Prepares a run on these inputs, and hands it to {@code work}. No other thread may use the network meanwhile. */
    public <T> T withInputs(Map<String, Tensor> given, Function<Program.Invocation, T> work) {
        return ports.naming(() -> {
            Map<String, Tensor> tensors = ports.arguments(given, Map.of());
            return work.apply(program(given).prepare(tensors));
        });
    }

    private synchronized Program program(Map<String, Tensor> given) {
        if (closed) {
            throw new IsomerException(Reason.CLOSED, "the model has been closed");
        }
        return programs.computeIfAbsent(ports.dims(given), this::compile);
    }

    private Program compile(List<List<Dim>> shapes) {
        Graph.Builder builder = Graph.builder(ports.source()).rewritePatterns();
        for (int i = 0; i < shapes.size(); i++) {
            ValueInfo input = ports.inputs().get(i);
            String name = ports.nameOf(input);
            ElementType type = StorageTypes.of(input.type());
            Dim[] dims = shapes.get(i).toArray(Dim[]::new);
            builder = graph.isParameter(input) ? builder.parameter(name, type, dims) : builder.input(name, type, dims);
        }
        return context.compile(builder.define(scope -> graph.trace(scope, ports)));
    }

    /** Cancels and awaits running calls. */
    @Override
    public synchronized void close() {
        closed = true;
        programs.values().forEach(Program::close);
        freeWeights.run();
    }
}
