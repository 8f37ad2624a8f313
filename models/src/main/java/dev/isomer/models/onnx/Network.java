package dev.isomer.models.onnx;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.ConstantStore;
import dev.isomer.models.onnx.ops.ImportedGraph;
import dev.isomer.models.onnx.ops.Operators;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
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
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A loaded graph. It owns its weights and a program, whose runs take turns. */
public final class Network implements AutoCloseable {
    private final String source;
    private final Context context;

    /** Null if the weights are borrowed. */
    private final @Nullable ConstantStore store;

    private final ImportedGraph graph;
    private final List<ValueInfo> inputs;
    private final List<ValueInfo> outputs;

    /** By the inputs' dimensions. There is one, unless runs differ in a rank, or belie the file's names for dimensions. */
    private final Map<List<List<Dim>>, Program> programs = new HashMap<>();

    private boolean closed;

    /** Imports a file, whose memory it needs no longer when this returns. */
    public Network(ModelProto file, Context context) {
        this.source = file.source();
        this.context = context;
        Operators.requireSupported(file);
        Set<String> stored = file.initializers().stream().map(TensorProto::name).collect(Collectors.toSet());
        inputs = file.inputs().stream()
                .filter(input -> !stored.contains(input.name()))
                .toList();
        Set<String> named = new HashSet<>();
        outputs = file.outputs().stream()
                .filter(output -> named.add(output.name()))
                .toList();
        ConstantStore own = new ConstantStore(
                context,
                file.initializers().stream()
                        .mapToLong(tensor -> tensor.data().byteSize())
                        .sum());
        AtomicReference<ImportedGraph> imported = new AtomicReference<>();
        try {
            context.keepOpen(() -> imported.set(naming(() -> new ImportedGraph(file, context, own))));
        } catch (RuntimeException | Error failure) {
            own.close();
            throw failure;
        }
        store = own;
        graph = Objects.requireNonNull(imported.get());
    }

    /** Makes one with a workspace of its own, which borrows the weights of {@code owner} and runs in a view of its context. */
    public Network(Network owner, Context view) {
        this.source = owner.source;
        this.context = view;
        this.store = null;
        this.graph = owner.graph;
        this.inputs = owner.inputs;
        this.outputs = owner.outputs;
    }

    /** Does work, and names the file in any refusal. */
    private <T> T naming(Supplier<T> work) {
        try {
            return work.get();
        } catch (IsomerException refusal) {
            String message = String.valueOf(refusal.getMessage());
            throw message.startsWith(source)
                    ? refusal
                    : new IsomerException(
                            refusal.reason(), source + ": " + message + (message.endsWith(".") ? "" : "."), refusal);
        }
    }

    /** Returns the inputs that a run must be given. One that has an initializer is a constant. */
    public List<ValueInfo> inputs() {
        return inputs;
    }

    public List<ValueInfo> outputs() {
        return outputs;
    }

    /** Returns whether the graph quantizes with a scale that it takes from the whole batch. */
    public boolean dependsOnBatch() {
        return graph.uses("DynamicQuantizeLinear");
    }

    /** Runs the graph, and returns its outputs in order. Those that are not in {@code into} are new, in the arena if there is one. */
    public Map<String, Tensor> run(Map<String, Tensor> given, Map<String, Tensor> into, @Nullable Arena arena) {
        return naming(() -> {
            requireDeclared("output", into.keySet(), outputs);
            Map<String, Tensor> tensors = arguments(given);
            tensors.putAll(into);
            List<String> narrow = outputs.stream().filter(output -> isNarrow(output, into.get(output.name()))).map(ValueInfo::name).toList();
            narrow.forEach(tensors::remove);
            Map<String, Tensor> results = new LinkedHashMap<>(arena == null ? program(given).run(tensors) : program(given).run(tensors, arena));
            narrow.forEach(name -> results.computeIfPresent(name, (_, y) -> context.into(Objects.requireNonNull(into.get(name))).convert(Tensor.wrap(y.toIntArray(), y.shape()), ElementType.I32)));
            return results;
        });
    }

    /** Prepares a run on these inputs, and hands it to {@code work}. No other thread may use the network meanwhile. */
    public <T> T withInputs(Map<String, Tensor> given, Function<Program.Invocation, T> work) {
        return naming(() -> {
            Map<String, Tensor> tensors = arguments(given);
            return work.apply(program(given).prepare(tensors));
        });
    }

    private static void requireDeclared(String kind, Set<String> names, List<ValueInfo> declared) {
        Set<String> unknown = new TreeSet<>(names);
        declared.forEach(port -> unknown.remove(port.name()));
        if (!unknown.isEmpty()) {
            String problem = "there is no " + kind + " called " + String.join(" or ", unknown);
            throw new IsomerException(Reason.INVALID_INPUT, problem + ". The " + kind + "s are " + declared);
        }
    }

    /** Returns the name that the program has for an input, which in a file may be an output too. */
    private String nameOf(ValueInfo input) {
        return outputs.stream().anyMatch(output -> output.name().equals(input.name()))
                ? "input " + input.name()
                : input.name();
    }

    /** Returns whether a tensor gives an int64 in 32 bits, as token ids usually come. */
    private static boolean isNarrow(ValueInfo port, @Nullable Tensor tensor) {
        return tensor != null && port.type() == DataType.INT64 && tensor.type() == ElementType.I32;
    }

    /** Checks the inputs, and returns them as the program takes them. */
    private Map<String, Tensor> arguments(Map<String, Tensor> given) {
        requireDeclared("input", given.keySet(), inputs);
        Map<String, Tensor> tensors = new HashMap<>();
        for (ValueInfo input : inputs) {
            Tensor tensor = given.get(input.name());
            boolean narrow = isNarrow(input, tensor);
            if (tensor == null
                    || !(narrow || tensor.type() == StorageTypes.of(input.type()))
                    || !input.admits(tensor.shape())) {
                String problem = tensor == null ? " was not given" : " was given as " + tensor;
                throw new IsomerException(Reason.INVALID_INPUT, "the input " + input + problem);
            }
            tensors.put(nameOf(input), narrow ? Tensor.wrap(tensor.toLongArray(), tensor.shape()) : tensor);
        }
        return tensors;
    }

    private synchronized Program program(Map<String, Tensor> given) {
        if (closed) {
            throw new IsomerException(Reason.CLOSED, "the model has been closed");
        }
        Map<String, Long> sizes = new HashMap<>();
        return programs.computeIfAbsent(
                inputs.stream()
                        .map(input -> dims(input, Objects.requireNonNull(given.get(input.name())), sizes))
                        .toList(),
                this::compile);
    }

    /** Returns an input's dimensions. Files often give one name to extents that differ, and those become two. */
    private static List<Dim> dims(ValueInfo input, Tensor tensor, Map<String, Long> sizes) {
        List<Dim> dims = new ArrayList<>();
        for (long extent : tensor.shape()) {
            String declared =
                    input.shape() == null ? ValueInfo.UNKNOWN : input.shape().get(dims.size());
            String name = declared.equals(ValueInfo.UNKNOWN) ? input.name() + "." + dims.size() : declared;
            while (sizes.computeIfAbsent(name, _ -> extent) != extent) {
                name += "'";
            }
            dims.add(declared.equals(Long.toString(extent)) ? Dim.of(extent) : Dim.named(name));
        }
        return dims;
    }

    private Program compile(List<List<Dim>> shapes) {
        Graph.Builder builder = Graph.builder(source).rewritePatterns();
        for (int i = 0; i < inputs.size(); i++) {
            ValueInfo input = inputs.get(i);
            ElementType type = StorageTypes.of(input.type());
            Dim[] shape = shapes.get(i).toArray(Dim[]::new);
            builder = graph.isParameter(input)
                    ? builder.parameter(nameOf(input), type, shape)
                    : builder.input(nameOf(input), type, shape);
        }
        return context.compile(builder.define(scope -> {
            Map<ValueInfo, Tensor> tensors = new LinkedHashMap<>();
            inputs.forEach(input -> tensors.put(input, scope.input(nameOf(input))));
            graph.trace(scope, tensors, outputs);
        }));
    }

    /** Cancels and awaits running calls. */
    @Override
    public synchronized void close() {
        closed = true;
        programs.values().forEach(Program::close);
        if (store != null) {
            store.close();
        }
    }
}
