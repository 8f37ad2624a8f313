package dev.isomer.tensor.exec;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.lang.Node;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.lifetime.Lifetime;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.FoldConstants;
import dev.isomer.tensor.passes.Passes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Program}. */
public final class GraphProgram implements Program {
    private static final int KEPT_BINDINGS = 16;
    private static final int MOST_BINDINGS = 128;
    private static final int KEPT_PLANS = 16;
    private static final int KEPT_SIZES = 1024;

    /** A small graph keeps more, while they have no more nodes than this in all: to bind it may take longer than to run it. */
    private static final int KEPT_NODES = 8192;

    /** What a binding depends on besides the states. */
    private record Run(Map<String, Long> sizes, List<String> parameters, boolean inPlace) {
        // Every run looks one up, with cold caches, and a record's own methods go through many method handles.
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Run that
                    && inPlace == that.inPlace
                    && sizes.equals(that.sizes)
                    && parameters.equals(that.parameters);
        }

        @Override
        public int hashCode() {
            return sizes.hashCode() + parameters.hashCode();
        }
    }

    private final Session session;
    private final GraphDefinition graph;
    private final Set<String> inputs = new LinkedHashSet<>();
    private final Hints hints;
    private final FoldConstants constants;
    private final Workspace workspace;
    private final @Nullable WorkspaceBudget budget;
    private final Lifetime lifetime = new Lifetime("the program");
    private final ReentrantLock turn = new ReentrantLock();

    /** The plan for the bounds, or for the first run. */
    private volatile @Nullable GraphPlan first;

    private @Nullable MemoryPlan atBounds;

    /** The least recently used first. These and the states are guarded by {@link #turn}, as the workspace is. */
    private final LinkedHashMap<Run, BoundProgram> bindings = new LinkedHashMap<>();

    private final List<GraphPlan> plans = new ArrayList<>();
    private final StateTensors states;

    /** The sizes that it has been planned for, so that saving covers them after their plans are gone. */
    private final SequencedSet<Map<String, Long>> planned = new LinkedHashSet<>();

    /** The saved files whose memory its kernels read. */
    private final List<MemoryPool.Slab> files = new ArrayList<>();

    private final long budgetBytes;

    /** Plans the graph at its bounds, if it has them. Without a budget, kernels are compiled only as sizes that need them turn up. */
    GraphProgram(Session session, GraphDefinition graph, Hints hints, long budgetBytes) {
        this.session = session;
        this.graph = graph;
        graph.inputs().forEach(input -> inputs.add(input.name()));
        this.hints = hints;
        this.budgetBytes = budgetBytes;
        this.states = new StateTensors(session);
        this.constants = new FoldConstants(session.host()::run, this::readsInPlace, session.sink());
        this.budget = budgetBytes == Long.MAX_VALUE ? null : new WorkspaceBudget(session, graph.name(), budgetBytes);
        // Only a run brings the memory that a kernel on a state is checked against.
        boolean fitsNow = budget != null
                && graph.bounded()
                && graph.inputs().stream().noneMatch(input -> input.role() == GraphDefinition.Role.STATE);
        if (graph.bounded()) {
            SizedGraph largest = new SizedGraph(plan(graph.bounds(), Map.of()).index(), graph.bounds(), Map.of());
            atBounds = MemoryPlan.of(largest, null);
            if (budget != null && fitsNow) {
                budget.requireRoomForTensors(largest, atBounds);
            }
        }
        this.workspace = new Workspace(
                session, atBounds == null || (budget != null && !fitsNow) ? 0 : atBounds.bytes(), budget != null);
        try {
            if (fitsNow) {
                var _ = bind(graph.bounds(), Map.of(), false);
            }
        } catch (RuntimeException refusal) {
            workspace.close();
            throw refusal;
        }
    }

    private boolean readsInPlace(MemorySegment constant) {
        MemoryPool.Slab file = session.mapping(constant);
        if (file != null && !files.contains(file)) {
            files.add(file);
        }
        return file != null;
    }

    /** Throws if a file that a run has just read is no longer what was loaded. */
    void requireFilesUnchanged() {
        for (int i = 0; i < files.size(); i++) {
            files.get(i).requireUnchanged();
        }
    }

    private GraphPlan plan(Map<String, Long> sizes, Map<String, View> parameters) {
        List<String> key = GraphPlan.key(parameters);
        for (int i = plans.size() - 1; i >= 0; i--) {
            if (plans.get(i).serves(sizes, key)) {
                plans.add(plans.remove(i));
                return plans.getLast();
            }
        }
        try {
            GraphPlan plan = GraphPlan.of(graph, sizes, parameters, hints, constants, session.sink());
            if (first == null) {
                reportHints(plan.result());
                first = plan;
            }
            plans.add(plan);
            if (parameters.isEmpty() && planned.add(plan.guards().gatheredFor()) && planned.size() > KEPT_SIZES) {
                planned.removeFirst();
            }
            return plan;
        } finally {
            trimPlans();
        }
    }

    /** Keeps the first plan, those that were bound last and those of the bindings, with their folded constants. */
    private void trimPlans() {
        Set<GraphIndex> needed = new HashSet<>();
        Stream.ofNullable(first).forEach(plan -> needed.add(plan.index()));
        bindings.values().forEach(bound -> needed.add(bound.graph().index()));
        plans.subList(0, Math.max(0, plans.size() - KEPT_PLANS)).removeIf(plan -> !needed.contains(plan.index()));
        Set<Object> used = new HashSet<>();
        plans.forEach(plan -> used.addAll(plan.result().constants()));
        constants.retain(used);
    }

    private void reportHints(Passes.Result result) {
        for (String diagnostic : result.diagnostics()) {
            session.downgrade("a hint", "the planner's choice", diagnostic);
        }
        for (Hints.Hint hint : hints.list()) {
            boolean taken = result.kernels().nodes().stream()
                    .anyMatch(node -> node.hint().equals(Optional.of(hint)));
            if (taken && hint.parallelism().orElse(1) > session.workers()) {
                session.downgrade(
                        hint.toString(),
                        session.workers() + " workers",
                        session.schedule().name() + " has no more");
            }
        }
    }

    /** @param inPlace whether the binding is for {@link #run}, and may use the caller's tensors where they lie */
    private BoundProgram bind(Map<String, Long> sizes, Map<String, Tensor> tensors, boolean inPlace) {
        Map<String, View> parameters = graph.given(GraphDefinition.Role.PARAMETER, tensors);
        Map<String, View> given = graph.given(GraphDefinition.Role.STATE, tensors);
        states.accept(given, this::forget);
        Run run = new Run(sizes, GraphPlan.key(parameters), inPlace);
        BoundProgram bound = bindings.get(run);
        if (bound == null) {
            GraphPlan plan = plan(sizes, parameters);
            bound = bind(
                    new SizedGraph(plan.index(), sizes, states.written(given)), inPlace ? plan.inPlace() : List.of());
        }
        bindings.putLast(run, bound);
        return bound;
    }

    private BoundProgram bind(SizedGraph kernels, List<InPlaceTensors.Candidate> inPlace) {
        // Sizes with no bound tend to grow a little at a time.
        boolean ample = atBounds == null && budget == null && session.memoryLimit() == Long.MAX_VALUE;
        MemoryPlan memory = ample ? MemoryPlan.ample(kernels) : MemoryPlan.of(kernels, atBounds);
        // A definition can make larger tensors of smaller inputs. Under a budget, they must not keep the kernels' room.
        long needed = Math.max(memory.bytes(), atBounds == null ? 0 : atBounds.bytes());
        long held = workspace.tensors().byteSize();
        if (needed > held || (budget != null && needed < held)) {
            if (budget != null) {
                budget.requireRoomForTensors(kernels, memory);
            }
            forget();
            workspace.resize(ample ? Math.max(needed, held + held / 2) : needed);
        }
        kernels.place(memory, workspace.tensors());
        BoundProgram last = bindings.isEmpty() ? null : bindings.lastEntry().getValue();
        BoundProgram bound = new BoundProgram(this, kernels, inPlace, last, session, workspace, budget);
        int nodes = Math.max(KEPT_NODES / MOST_BINDINGS, kernels.count());
        while (bindings.size() >= Math.max(KEPT_BINDINGS, KEPT_NODES / nodes)) {
            bindings.pollFirstEntry().getValue().retire();
        }
        workspace
                .launcher()
                .retain(() -> Stream.concat(bindings.values().stream(), Stream.of(bound))
                        .map(BoundProgram::graph)
                        .toList());
        return bound;
    }

    private void forget() {
        bindings.values().forEach(BoundProgram::retire);
        bindings.clear();
    }

    /** Returns what a file needs to make this program again. */
    public ProgramImage image() {
        return inTurn(() -> {
            TraceSearch search = new TraceSearch(session, graph);
            graph.saved().forEach(trace -> search.require(trace.sizes(), trace.parameters()));
            planned.forEach(sizes -> search.require(sizes, Map.of()));
            Set<KernelSpec> specs = new HashSet<>();
            for (GraphPlan plan : plans) {
                search.require(plan.guards().gatheredFor(), plan.copies());
                plan.index().calls().forEach(call -> specs.add(call.spec()));
            }
            return new ProgramImage(
                    graph.with(null, search.complete()),
                    hints,
                    budgetBytes,
                    session.kernels().schedules(specs));
        });
    }

    StateTensors states() {
        return states;
    }

    String name() {
        return graph.name();
    }

    /** Returns whether it or its context is being closed. */
    boolean closing() {
        return lifetime.closed() || session.lifetime().closed();
    }

    @Override
    public BoundProgram prepare(Map<String, ? extends Number> sizes, Map<String, Tensor> tensors) {
        Map<String, Long> all = graph.sizes(tensors, sizes);
        return inTurn(() -> bind(all, tensors, false));
    }

    @Override
    public BoundProgram prepare(Map<String, Tensor> tensors) {
        return withInputs(tensors, bound -> bound);
    }

    @Override
    public Map<String, Tensor> run(Map<String, Tensor> tensors) {
        return runIn(null, tensors);
    }

    @Override
    public Map<String, Tensor> run(Map<String, Tensor> tensors, Arena arena) {
        return runIn(Objects.requireNonNull(arena, "arena"), tensors);
    }

    private Map<String, Tensor> runIn(@Nullable Arena arena, Map<String, Tensor> tensors) {
        Map<String, Long> sizes = graph.sizes(tensors, null);
        // A kernel that is launched alone takes its scratch from outside the workspace.
        boolean inPlace = budget == null && session.device().sharesMemory();
        return inTurn(() -> named(tensors, bind(sizes, tensors, inPlace)).run(tensors, arena));
    }

    /** Takes the program's turn, and hands {@code work} the binding for these tensors with its inputs filled. */
    public <T> T withInputs(Map<String, Tensor> tensors, Function<BoundProgram, T> work) {
        Map<String, Long> sizes = graph.sizes(tensors, null);
        return inTurn(() -> {
            BoundProgram bound = named(tensors, bind(sizes, tensors, false));
            bound.fill(tensors, Set.of());
            return work.apply(bound);
        });
    }

    private <T> T inTurn(Supplier<T> work) {
        enter();
        try {
            return work.get();
        } finally {
            exit();
        }
    }

    /** Takes the program's turn, and keeps it and its context open until {@link #exit}. */
    void enter() {
        lifetime.enter();
        try {
            awaitTurn();
            try {
                session.lifetime().enter();
            } catch (RuntimeException closed) {
                turn.unlock();
                throw closed;
            }
        } catch (RuntimeException refusal) {
            lifetime.exit();
            throw refusal;
        }
    }

    void exit() {
        session.lifetime().exit();
        turn.unlock();
        lifetime.exit();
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

    /** Returns the binding, or refuses a tensor whose name it does not have. */
    private BoundProgram named(Map<String, Tensor> tensors, BoundProgram bound) {
        Set<String> outputs = bound.graph().index().graph().outputs().keySet();
        for (String name : tensors.keySet()) {
            if (!outputs.contains(name) && !inputs.contains(name)) {
                throw invalid(graph.name() + " has no input or output named " + name + "; it has " + inputs + " and "
                        + outputs);
            }
        }
        return bound;
    }

    @Override
    public List<Node> nodes() {
        GraphPlan plan = first;
        return plan == null ? List.of() : List.copyOf(plan.result().kernels().nodes());
    }

    @Override
    public String listing() {
        GraphPlan plan = first;
        return plan == null ? "" : plan.result().graph().toString();
    }

    @Override
    public List<String> diagnostics() {
        GraphPlan plan = first;
        return plan == null ? List.of() : List.copyOf(plan.result().diagnostics());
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
            forget();
            plans.clear();
            constants.retain(Set.of());
            states.close();
            workspace.close();
        });
    }

    @Override
    public String toString() {
        return "program " + graph.name();
    }
}
