package dev.isomer.models.onnx;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.OnnxFiles;
import dev.isomer.models.onnx.file.PlainValues;
import dev.isomer.models.onnx.file.Ports;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.DynamicProducts;
import dev.isomer.models.onnx.ops.GraphRunner;
import dev.isomer.models.onnx.ops.ImportedGraph;
import dev.isomer.models.onnx.ops.Operators;
import dev.isomer.models.onnx.ops.QdqPairs;
import dev.isomer.models.onnx.ops.SavedGraph;
import dev.isomer.models.onnx.ops.Seeding;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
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
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A loaded graph. It owns its weights, and the programs and workspaces of the threads that run it. */
public final class Network implements AutoCloseable {

    private final Ports ports;
    private final ImportedGraph graph;
    private final Context context;
    private final Runnable freeWeights;
    private final RunnerPool runners;
    private final PlainValues strings;
    private final long seed;

    private Network(ImportedGraph graph, Context context, Runnable freeWeights) {
        this(graph, context, freeWeights, new RunnerPool(() -> new GraphRunner(graph, context)), 0);
    }

    private Network(ImportedGraph graph, Context context, Runnable freeWeights, RunnerPool runners, long seed) {
        this.ports = graph.ports().withoutSeed();
        this.graph = graph;
        this.context = context;
        this.freeWeights = freeWeights;
        this.runners = runners;
        this.seed = seed;
        this.strings = new PlainValues(ports.strings());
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
            ModelProto rewritten = QdqPairs.fuse(int8 ? DynamicProducts.undo(file) : file);
            return new Network(ImportedGraph.of(Seeding.of(rewritten), context, store), context, store::close);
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

    /** Plans the kernels of a run in which every open extent is 1. A graph that refuses those, or is several programs, is saved without schedules. */
    private void planSmallestRun() {
        if (!graph.isOneProgram()) {
            return;
        }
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
            visit(zeros, _ -> {});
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
            SavedGraph.keep(network.graph, store);
        }
        return network;
    }

    private static Network read(ModelStore store, Context context) {
        try {
            return new Network(SavedGraph.read(store, context), context, store::free);
        } catch (RuntimeException | Error failure) {
            store.free();
            throw failure;
        }
    }

    /** Returns one with a workspace of its own, which borrows these weights and runs in a view of this context. */
    public Network in(Context view) {
        return new Network(graph, view, () -> {});
    }

    /** Returns one that shares everything with this, but for the seed of its random ops. */
    public Network withSeed(long other) {
        return new Network(graph, context, freeWeights, runners, other);
    }

    /** Returns the inputs with the seed, if the graph takes one. */
    private <T> Map<String, T> seeded(Map<String, T> given, Function<Tensor, T> asInput) {
        if (ports.inputs().size() == graph.ports().inputs().size()) {
            return given;
        }
        Map<String, T> inputs = new HashMap<>(given);
        inputs.put(Ports.SEED.name(), asInput.apply(Tensor.wrap(new long[] {seed}, 1, 1)));
        return inputs;
    }

    public Ports ports() {
        return ports;
    }

    /** Returns whether the graph quantizes with a scale that it takes from the whole batch. */
    public boolean dependsOnBatch() {
        return Stream.of(
                        "DynamicQuantizeLinear",
                        "com.microsoft.DynamicQuantizeLSTM",
                        "com.microsoft.DynamicQuantizeMatMul")
                .anyMatch(graph::uses);
    }

    private <T> T use(BooleanSupplier cancelled, Function<GraphRunner, T> work) {
        return ports.naming(() -> runners.use(cancelled, work));
    }

    /** Runs the graph, and returns its outputs in order. Those that are not in {@code into} are new, in the arena if there is one. */
    public Map<String, Tensor> run(
            Map<String, Tensor> given, Map<String, Tensor> into, @Nullable Arena arena, BooleanSupplier cancelled) {
        return use(cancelled, runner -> {
            ports.outputs().stream().filter(ValueInfo::isContainer).forEach(port -> Ports.tensor(port.name(), null));
            Map<String, Tensor> results = new LinkedHashMap<>();
            runner.run(seeded(given, x -> x), into, arena).forEach((name, y) -> results.put(name, (Tensor) y));
            return results;
        });
    }

    /** Runs the graph on values of any kind, as {@code OnnxModel.evaluate} describes them. */
    public Map<String, Object> evaluate(Map<String, ?> given, BooleanSupplier cancelled) {
        return use(cancelled, runner -> {
            PlainValues plain = strings.fresh();
            Map<String, Object> results = runner.run(seeded(encoded(given, plain), x -> x), Map.of(), null);
            for (ValueInfo port : ports.outputs()) {
                if (port.kind() == ValueInfo.Kind.MAPS && results.get(port.name()) instanceof Tensor rows) {
                    results.put(port.name(), PlainValues.maps(rows, graph.keys(port.name())));
                } else if (port.type() == DataType.STRING && results.get(port.name()) instanceof Tensor codes) {
                    results.put(port.name(), plain.decode(codes));
                }
            }
            return results;
        });
    }

    private Map<String, Object> encoded(Map<String, ?> given, PlainValues plain) {
        Map<String, Object> inputs = new HashMap<>(given);
        for (ValueInfo port : ports.inputs()) {
            if (port.type() == DataType.STRING) {
                inputs.computeIfPresent(
                        port.name(), (_, texts) -> texts instanceof Tensor ? texts : plain.encode(port, texts));
            }
        }
        return inputs;
    }

    /** Runs the graph, and hands {@code work} one output, which it must not keep. */
    public <T> T withOutput(Map<String, Tensor> given, String output, Function<Tensor, T> work) {
        return use(() -> false, runner -> runner.withOutput(seeded(given, x -> x), output, work));
    }

    /** Hands {@code visitor} each program of a run on these inputs, prepared. */
    public void visit(Map<String, ?> given, Consumer<Program.Invocation> visitor) {
        var _ = use(() -> false, runner -> {
            runner.visit(seeded(encoded(given, strings.fresh()), x -> x), visitor);
            return runner;
        });
    }

    /** Cancels and awaits running calls. */
    @Override
    public void close() {
        runners.close();
        freeWeights.run();
    }
}
