package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Finds the kernels of a plan at one run's sizes, and checks their launches. Calls that differ only in their memory share that work,
 * and what the sizes before have settled is taken over.
 */
final class NodeKernels {
    /** What the calls of one {@link GraphIndex.CallShape} have in common. */
    private static final class Choice {
        KernelCache.@Nullable Request request;

        @Nullable
        CompiledKernel kernel;

        List<TraceEvent.Downgrade> downgrades = List.of();

        /** The first that was checked, and where each of its operands stands in order of name. */
        @Nullable
        Launch launch;

        int[] order = {};

        /** Whether its shapes and strides are those of the binding before. */
        boolean unchanged;
    }

    private final Session session;
    private final SizedGraph graph;
    private final @Nullable Choice[] choices;

    /** By node. Until a node's own is made, that of the binding before, if its operands have not moved since. */
    private final @Nullable Launch[] launches;

    /**
     * @param last those of the program's latest binding, if any
     * @param tensors the bytes that the workspace's tensors take of the budget
     */
    NodeKernels(
            Session session,
            SizedGraph graph,
            @Nullable NodeKernels last,
            @Nullable WorkspaceBudget budget,
            long tensors) {
        this.session = session;
        this.graph = graph;
        this.choices = new Choice[graph.index().calls().size()];
        NodeKernels like = budget == null && last != null && last.graph.index().equals(graph.index()) ? last : null;
        this.launches = new Launch[graph.count()];
        List<Choice> open = new ArrayList<>();
        for (int i = 0; i < graph.count(); i++) {
            int call = graph.entry(i).call();
            if (call >= 0 && choices[call] == null && graph.runs(i)) {
                Choice inherited = like == null ? null : inherit(like, call);
                choices[call] = inherited == null ? choose(i, open) : inherited;
            }
            if (like != null && call >= 0 && graph.runs(i) && choice(i).unchanged && graph.placedAlike(like.graph, i)) {
                launches[i] = like.launches[i];
            }
        }
        compile(open);
        if (budget != null) {
            fit(budget, tensors);
        }
        Set<TraceEvent.Downgrade> reported = new HashSet<>();
        for (Choice choice : choices) {
            if (choice != null && !choice.downgrades.isEmpty()) {
                choice.downgrades.stream().filter(reported::add).forEach(session::downgrade);
            }
        }
    }

    /** Returns what a call keeps of another binding's choice: the kernel if its sizes are of the same classes, and the launch if they are the same. */
    private @Nullable Choice inherit(NodeKernels like, int call) {
        Choice theirs = like.choices[call];
        if (theirs == null) {
            return null;
        }
        // Under the context's budget, a kernel is planned for its very extents.
        boolean exact = theirs.request != null && theirs.request.budget() < Long.MAX_VALUE;
        boolean same = true;
        for (int extent : graph.index().varying(call).extents()) {
            same &= graph.size(extent) == like.graph.size(extent);
            if (!same && (exact || !KernelCache.sameClass(graph.size(extent), like.graph.size(extent)))) {
                return null;
            }
        }
        for (int stride : graph.index().varying(call).strides()) {
            same &= graph.size(stride) == like.graph.size(stride);
        }
        Choice choice = new Choice();
        choice.request = theirs.request;
        choice.kernel = theirs.kernel;
        choice.downgrades = theirs.downgrades;
        choice.order = theirs.order;
        choice.unchanged = same;
        choice.launch = same ? theirs.launch : null;
        return choice;
    }

    /** Returns the choice for a node's call, and adds it to {@code open} if the planner is yet to give its kernel. */
    private Choice choose(int number, List<Choice> open) {
        KernelNode node = graph.entry(number).node();
        Choice choice = new Choice();
        if (node.planned()) {
            choice.request = session.request(
                    graph.call(number), node.workers(session.workers()), Long.MAX_VALUE, node.parallel());
            open.add(choice);
        } else {
            choice.kernel = session.compile(graph.call(number));
        }
        return choice;
    }

    /** Gives each its kernel. Those that do not exist yet are planned and compiled on all workers. */
    private void compile(List<Choice> open) {
        Set<KernelCache.Request> missing = new LinkedHashSet<>();
        for (Choice choice : open) {
            if (!session.kernels().has(Objects.requireNonNull(choice.request))) {
                missing.add(choice.request);
            }
        }
        if (!missing.isEmpty()) {
            Queue<KernelCache.Request> waiting = new ConcurrentLinkedQueue<>(missing);
            session.schedule().forRange("compile", missing.size(), 1, (_, _, stopping) -> {
                for (var request = waiting.poll();
                        request != null && !stopping.getAsBoolean();
                        request = waiting.poll()) {
                    session.kernels().prepare(request, session.sink());
                }
            });
        }
        for (Choice choice : open) {
            KernelCache.Planned planned =
                    session.kernels().planned(Objects.requireNonNull(choice.request), session.sink());
            choice.kernel = planned.kernel();
            choice.downgrades = planned.downgrades();
        }
    }

    private void fit(WorkspaceBudget budget, long tensors) {
        Map<String, KernelCache.Request> requests = requests();
        budget.fit(graph.kernels(), tensors, requests);
        for (int i = 0; i < graph.count(); i++) {
            KernelCache.Request fitting = requests.get(graph.entry(i).node().name());
            if (fitting != null && !fitting.equals(choice(i).request)) {
                // The budget has reported a kernel that it changed.
                choice(i).downgrades = List.of();
                choice(i).request = fitting;
                choice(i).kernel =
                        session.kernels().planned(fitting, session.sink()).kernel();
            }
        }
    }

    private Choice choice(int node) {
        return Objects.requireNonNull(choices[graph.entry(node).call()]);
    }

    /** Returns, by the name of each node that is a planned kernel, what decided that kernel. */
    Map<String, KernelCache.Request> requests() {
        Map<String, KernelCache.Request> requests = new LinkedHashMap<>();
        for (int i = 0; i < graph.count(); i++) {
            KernelNode node = graph.entry(i).node();
            if (graph.runs(i) && node.planned()) {
                requests.put(node.name(), Objects.requireNonNull(choice(i).request));
            }
        }
        return requests;
    }

    /** Returns the checked launch of a node that is a kernel. */
    Launch launch(int node) {
        Launch launch = launches[node];
        if (launch == null) {
            launch = bind(node);
            launches[node] = launch;
        }
        return launch;
    }

    private Launch bind(int node) {
        GraphIndex.Entry entry = graph.entry(node);
        Choice choice = choice(node);
        Launch first = choice.launch;
        if (first == null) {
            return firstLaunch(entry, choice);
        }
        MemorySegment[] memory = new MemorySegment[choice.order.length];
        for (int i = 0; i < memory.length; i++) {
            memory[i] = graph.segment(entry.operands().get(choice.order[i]));
        }
        return first.at(memory);
    }

    private Launch firstLaunch(GraphIndex.Entry entry, Choice choice) {
        CompiledKernel kernel = Objects.requireNonNull(choice.kernel);
        GraphIndex.CallShape shape = graph.index().calls().get(entry.call());
        if (choice.order.length == 0) {
            choice.order = kernel.operandNames().stream()
                    .mapToInt(shape.operands()::indexOf)
                    .toArray();
        }
        List<Operand> operands = new ArrayList<>(choice.order.length);
        for (int position : choice.order) {
            GraphIndex.Use use = entry.operands().get(position);
            operands.add(graph.layout(use).at(graph.segment(use)));
        }
        Map<String, Number> params = shape.sizes().isEmpty() ? shape.params() : new HashMap<>(shape.params());
        shape.sizes().forEach((name, size) -> params.put(name, graph.value(size)));
        Launch launch = kernel.bind(operands, params);
        choice.launch = launch;
        return launch;
    }
}
