package dev.isomer.tensor.graph;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.gpu.Tenant;
import dev.isomer.compiler.lang.Node;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.Lifetime;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.View;
import java.lang.foreign.Arena;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Program}. */
public final class GraphProgram implements Program {
    private static final int KEPT_INSTANCES = 16;
    private static final int MOST_INSTANCES = 128;

    /** A small graph keeps more, while they have no more nodes than this in all: to plan it may take longer than to run it. */
    private static final int KEPT_NODES = 8192;

    private final Session session;
    private final GraphDefinition graph;
    private final Hints hints;
    private final Constants constants;
    private final Passes.Planned largest;
    private final Workspace workspace;
    private final @Nullable Budget budget;
    private final Lifetime lifetime = new Lifetime("the program");
    private final ReentrantLock turn = new ReentrantLock();

    /** The least recently used first. Guarded by {@link #turn}, as the workspace is. */
    private final LinkedHashMap<Object, Instance> instances = new LinkedHashMap<>();

    /** Plans the graph at its bounds. Without a budget, kernels are compiled only as sizes that need them turn up. */
    public GraphProgram(Session session, GraphDefinition graph, Hints hints, long budgetBytes) {
        this.session = session;
        this.graph = graph;
        this.hints = hints;
        this.constants = new Constants(session);
        this.largest = Passes.run(graph, graph.bounds(), hints, constants, null);
        for (String diagnostic : largest.diagnostics()) {
            session.downgrade("a hint", "the planner's choice", diagnostic);
        }
        for (Hints.Hint hint : hints.list()) {
            boolean taken = largest.trace().nodes().stream()
                    .anyMatch(node -> node.hint().equals(Optional.of(hint)));
            if (taken && hint.parallelism().orElse(1) > session.workers()) {
                session.downgrade(
                        hint.toString(),
                        session.workers() + " workers",
                        session.schedule().name() + " has no more");
            }
        }
        this.budget = budgetBytes == Long.MAX_VALUE ? null : new Budget(session, graph.name(), budgetBytes);
        if (budget != null) {
            budget.requireRoomForTensors(largest);
        }
        this.workspace = new Workspace(session, largest.memory().bytes(), budget != null);
        if (budget != null) {
            try {
                instance(graph.bounds());
            } catch (RuntimeException refusal) {
                workspace.close();
                throw refusal;
            }
        }
    }

    /** Returns the instance for these sizes. The caller must be the program's only user until it is done with it. */
    public Instance instance(Map<String, Long> sizes) {
        return instance(sizes, graph, sizes);
    }

    private Instance instance(Object key, GraphDefinition definition, Map<String, Long> sizes) {
        Instance instance = instances.remove(key);
        if (instance == null) {
            Passes.Planned planned = Passes.run(definition, sizes, hints, constants, largest.memory());
            // A definition can make larger tensors of smaller inputs. Under a budget, they must not keep the kernels'
            // room.
            long needed = Math.max(planned.memory().bytes(), largest.memory().bytes());
            long held = workspace.tensors().byteSize();
            if (needed > held || (budget != null && needed < held)) {
                if (budget != null) {
                    budget.requireRoomForTensors(planned);
                }
                instances.clear();
                workspace.resize(needed);
            }
            instance = new Instance(graph.name(), planned, session, workspace, budget, lifetime);
            int nodes = Math.max(
                    KEPT_NODES / MOST_INSTANCES, planned.trace().nodes().size());
            while (instances.size() >= Math.max(KEPT_INSTANCES, KEPT_NODES / nodes)) {
                instances.pollFirstEntry();
            }
            Set<Object> used = new HashSet<>(largest.constants());
            used.addAll(planned.constants());
            instances.values().forEach(other -> used.addAll(other.constants()));
            constants.retain(used);
            Tenant tenant = workspace.tenant();
            if (tenant != null) {
                tenant.retain(Stream.concat(instances.values().stream(), Stream.of(instance))
                        .flatMap(Instance::borrowed)
                        .toList());
            }
        }
        instances.put(key, instance);
        return instance;
    }

    /** Drops the instances, after memory that the definition refers to has moved. */
    public void forget() {
        instances.clear();
    }

    @Override
    public Map<String, Tensor> run(Map<String, Tensor> tensors) {
        return run(new Outputs(tensors, null));
    }

    @Override
    public Map<String, Tensor> run(Map<String, Tensor> tensors, Arena arena) {
        return run(new Outputs(tensors, Objects.requireNonNull(arena, "arena")));
    }

    private Map<String, Tensor> run(Outputs outputs) {
        return withInputs(outputs.given(), instance -> {
            outputs.check(instance.trace().outputs());
            instance.run();
            return outputs.write(instance.trace().outputs(), session.sink());
        });
    }

    /** Takes the program's turn, and hands {@code work} the instance for these tensors with its inputs filled. */
    public <T> T withInputs(Map<String, Tensor> tensors, Function<Instance, T> work) {
        Map<String, Long> sizes = graph.sizes(tensors);
        return withInputs(() -> instance(sizes), tensors, work);
    }

    /** Does so for another graph, which has no symbolic dimensions. Graphs that come with equal keys must do the same. */
    public <T> T withInputs(Object key, Graph variant, Map<String, Tensor> tensors, Function<Instance, T> work) {
        return withInputs(() -> instance(key, (GraphDefinition) variant, Map.of()), tensors, work);
    }

    private <T> T withInputs(Supplier<Instance> source, Map<String, Tensor> tensors, Function<Instance, T> work) {
        lifetime.enter();
        try {
            awaitTurn();
            try {
                session.lifetime().enter();
                try {
                    Instance instance = source.get();
                    fill(instance.trace(), tensors);
                    return work.apply(instance);
                } finally {
                    session.lifetime().exit();
                }
            } finally {
                turn.unlock();
            }
        } finally {
            lifetime.exit();
        }
    }

    @SuppressWarnings("LockNotBeforeTry") // The caller unlocks.
    private void awaitTurn() {
        if (turn.isHeldByCurrentThread()) {
            throw invalid(graph.name() + " cannot be run from inside one of its own ops");
        }
        try {
            turn.lockInterruptibly();
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            throw new IsomerException(Reason.CANCELLED, "interrupted while waiting to run " + graph.name(), interrupt);
        }
    }

    private void fill(Trace trace, Map<String, Tensor> tensors) {
        for (String name : tensors.keySet()) {
            if (!trace.outputs().containsKey(name) && !trace.inputs().containsKey(name)) {
                throw invalid(graph.name() + " has no input or output named " + name + "; it has "
                        + trace.inputs().keySet() + " and " + trace.outputs().keySet());
            }
        }
        trace.inputs()
                .forEach((name, view) ->
                        Outputs.copy(name, (View) Objects.requireNonNull(tensors.get(name)), view, session.sink()));
    }

    @Override
    public List<Node> nodes() {
        return List.copyOf(largest.trace().nodes());
    }

    @Override
    public List<String> diagnostics() {
        return List.copyOf(largest.diagnostics());
    }

    @Override
    public long workspaceBytes() {
        turn.lock();
        try {
            return workspace.bytes();
        } finally {
            turn.unlock();
        }
    }

    @Override
    public void close() {
        lifetime.close(() -> {
            instances.clear();
            constants.retain(Set.of());
            workspace.close();
        });
    }

    @Override
    public String toString() {
        return "program " + graph.name();
    }
}
