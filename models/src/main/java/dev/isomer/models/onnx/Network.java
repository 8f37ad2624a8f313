package dev.isomer.models.onnx;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.Operators;
import dev.isomer.models.onnx.ops.Value;
import dev.isomer.runtime.IsomerException;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.exec.GraphDefinition;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.exec.BoundProgram;
import dev.isomer.tensor.exec.RunOutputs;
import dev.isomer.tensor.exec.Tracer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A loaded graph. It owns its weights and one workspace, so runs take turns. */
public final class Network implements AutoCloseable {
    private final String source;
    private final long opset;
    private final Session session;

    /** Null if the weights are borrowed. */
    private final @Nullable Store store;

    private final List<Import.Step> steps;
    private final Map<String, Value> constants;
    private final List<ValueInfo> inputs;
    private final List<ValueInfo> outputs;

    /** The tensors whose elements decide a shape. */
    private final Set<String> shaping = new HashSet<>();

    private final GraphProgram program;

    /** Imports a file, whose memory it needs no longer when this returns. */
    Network(ModelProto file, Session session) {
        this.source = file.source();
        this.opset = file.opset();
        this.session = session;
        List<NodeProto> nodes = Support.neededNodes(file);
        Set<String> stored = file.initializers().stream().map(TensorProto::name).collect(Collectors.toSet());
        inputs = file.inputs().stream()
                .filter(input -> !stored.contains(input.name()))
                .toList();
        Set<String> named = new HashSet<>();
        outputs = file.outputs().stream()
                .filter(output -> named.add(output.name()))
                .toList();
        Store store = new Store(
                session,
                file.initializers().stream()
                        .mapToLong(tensor ->
                                tensor.size() * StorageTypes.of(tensor.type()).bytes())
                        .sum());
        this.store = store;
        // A context that closes meanwhile must not free the store under the import.
        session.lifetime().enter();
        try {
            Import work = new Import(file, session, store);
            steps = work.steps(nodes);
            constants = work.constantOutputs();
            program = emptyProgram();
        } catch (RuntimeException | Error failure) {
            store.close();
            if (failure instanceof IsomerException refusal) {
                throw named(refusal);
            }
            throw failure;
        } finally {
            session.lifetime().exit();
        }
        for (Import.Step step : steps.reversed()) {
            NodeProto node = step.node();
            boolean shapes = node.outputs().stream().anyMatch(shaping::contains);
            for (int i = 0; i < node.inputs().size(); i++) {
                if (Operators.of(node).shapedBy(i)
                        || (shapes && Operators.of(node).reads(i))) {
                    shaping.add(node.inputs().get(i));
                }
            }
            shaping.remove("");
        }
    }

    /** Makes one with a workspace of its own, which borrows the weights of {@code owner} and runs in a view of its context. */
    public Network(Network owner, Session session) {
        this.source = owner.source;
        this.opset = owner.opset;
        this.session = session;
        this.store = null;
        this.steps = owner.steps;
        this.constants = owner.constants;
        this.inputs = owner.inputs;
        this.outputs = owner.outputs;
        shaping.addAll(owner.shaping);
        this.program = emptyProgram();
    }

    private GraphProgram emptyProgram() {
        Graph empty = Graph.builder(source).define(scope -> scope.output("nothing", Tensor.zeros(ElementType.F32, 0)));
        return new GraphProgram(session, (GraphDefinition) empty, Hints.none(), Long.MAX_VALUE);
    }

    private IsomerException named(IsomerException refusal) {
        String message = String.valueOf(refusal.getMessage());
        return new IsomerException(
                refusal.reason(), source + ": " + message + (message.endsWith(".") ? "" : "."), refusal);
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
        return steps.stream().anyMatch(step -> step.node().op().equals("DynamicQuantizeLinear"));
    }

    /** Runs the graph, and returns its outputs in order. */
    public Map<String, Tensor> run(Map<String, ? extends Tensor> given) {
        return run(given, new RunOutputs(Map.of(), null));
    }

    /** Runs the graph, and writes its outputs only if the run succeeds. */
    public Map<String, Tensor> run(Map<String, ? extends Tensor> given, RunOutputs destination) {
        return withResults(given, results -> {
            requireDeclared("output", destination.given().keySet(), outputs);
            destination.check(results);
            return destination.write(results, session.sink());
        });
    }

    /** Runs the graph, and hands {@code work} its outputs in order. They lie in the workspace, until {@code work} returns. */
    public <T> T withResults(Map<String, ? extends Tensor> given, Function<Map<String, View>, T> work) {
        return withInputs(given, instance -> {
            instance.run();
            Map<String, View> results = instance.trace().outputs();
            Evaluation.requireUnguarded(results);
            Map<String, View> named = new LinkedHashMap<>();
            outputs.forEach(output ->
                    named.put(output.name(), Objects.requireNonNull(results.get(Evaluation.outputName(output)))));
            return work.apply(named);
        });
    }

    /** Hands {@code work} the kernels for these inputs, ready to run. */
    public <T> T withInputs(Map<String, ? extends Tensor> given, Function<BoundProgram, T> work) {
        try {
            Variant variant = variant(given);
            return program.withInputs(variant.key(), variant.graph(), variant.tensors(), work);
        } catch (IsomerException refusal) {
            throw named(refusal);
        }
    }

    /** The graph for one set of shapes, and of the values that decide shapes; and the other inputs. */
    private record Variant(List<String> key, Graph graph, Map<String, Tensor> tensors) {}

    private static void requireDeclared(String kind, Set<String> names, List<ValueInfo> declared) {
        Set<String> unknown = new TreeSet<>(names);
        declared.forEach(port -> unknown.remove(port.name()));
        if (!unknown.isEmpty()) {
            throw View.invalid("there is no " + kind + " called " + String.join(" or ", unknown) + ". The " + kind
                    + "s are " + declared);
        }
    }

    private Variant variant(Map<String, ? extends Tensor> given) {
        requireDeclared("input", given.keySet(), inputs);
        List<String> key = new ArrayList<>();
        Map<String, Tensor> tensors = new HashMap<>();
        Map<String, View> known = new HashMap<>();
        Graph.Builder graph = Graph.builder(source);
        for (ValueInfo input : inputs) {
            Tensor tensor = given.get(input.name());
            if (tensor == null) {
                throw View.invalid("the input " + input + " was not given");
            } else if (tensor.type() != StorageTypes.of(input.type()) || !input.admits(tensor.shape())) {
                throw View.invalid("the input " + input + " was given as " + tensor);
            }
            key.add(tensor.toString());
            if (shaping.contains(input.name())) {
                View copy = Views.denseCopy((View) tensor);
                known.put(input.name(), copy);
                key.add(copy.digest());
            } else {
                graph.input(
                        Evaluation.inputName(input),
                        tensor.type(),
                        Arrays.stream(tensor.shape()).mapToObj(Dim::of).toArray(Dim[]::new));
                tensors.put(Evaluation.inputName(input), tensor);
            }
        }
        return new Variant(key, graph.define(scope -> trace((Tracer) scope, known)), tensors);
    }

    private void trace(Tracer scope, Map<String, View> known) {
        Evaluation evaluation = new Evaluation(scope, session, opset, constants);
        for (ValueInfo input : inputs) {
            evaluation.input(input, Objects.requireNonNullElseGet(known.get(input.name()), () ->
                    (View) scope.input(Evaluation.inputName(input))));
        }
        steps.forEach(evaluation::run);
        outputs.forEach(evaluation::output);
    }

    /** Cancels and awaits running calls. */
    @Override
    public void close() {
        program.close();
        if (store != null) {
            store.close();
        }
    }
}
