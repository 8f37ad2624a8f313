package dev.isomer.tensor.exec;

import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.compiler.launch.Launch;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** Finds the kernels of a plan at one run's sizes, and checks their launches. Calls that differ only in their memory share that work. */
final class NodeKernels {
    /** What the calls of one {@link GraphIndex.CallShape} have in common. */
    private static final class Choice {
        final KernelCall call;
        KernelCache.@Nullable Request request;
        @Nullable CompiledKernel kernel;

        /** The first that was checked, and where each of its operands stands in order of name. */
        @Nullable Launch launch;

        int[] order = {};

        Choice(KernelCall call) {
            this.call = call;
        }
    }

    private final Session session;
    private final SizedGraph graph;
    private final @Nullable Choice[] choices;

    /** @param tensors the bytes that the workspace's tensors take of the budget */
    NodeKernels(Session session, SizedGraph graph, @Nullable WorkspaceBudget budget, long tensors) {
        this.session = session;
        this.graph = graph;
        this.choices = new Choice[graph.index().calls().size()];
        List<Choice> planned = new ArrayList<>();
        for (int i = 0; i < graph.count(); i++) {
            GraphIndex.Entry entry = graph.entry(i);
            if (entry.call() < 0 || choices[entry.call()] != null || !graph.runs(i)) {
                continue;
            }
            KernelNode node = entry.node();
            Choice choice = new Choice(graph.call(i));
            choices[entry.call()] = choice;
            if (node.planned()) {
                choice.request = session.request(choice.call, node.workers(session.workers()), Long.MAX_VALUE, node.parallel());
                planned.add(choice);
            } else {
                choice.kernel = session.compile(choice.call);
            }
        }
        List<KernelCache.Planned> fastest = compile(planned);
        if (budget != null) {
            fit(budget, tensors);
        }
        Set<TraceEvent.Downgrade> downgrades = new LinkedHashSet<>();
        for (int i = 0; i < planned.size(); i++) {
            // The budget has chosen some kernels, and has reported those.
            if (planned.get(i).kernel == null) {
                planned.get(i).kernel = fastest.get(i).kernel();
                downgrades.addAll(fastest.get(i).downgrades());
            }
        }
        downgrades.forEach(session::downgrade);
    }

    /** Returns the kernels for their requests. Those that do not exist yet are planned and compiled on all workers. */
    private List<KernelCache.Planned> compile(List<Choice> planned) {
        List<KernelCache.Planned> kernels = new ArrayList<>();
        for (Choice choice : planned) {
            KernelCache.Planned known = session.kernels().known(Objects.requireNonNull(choice.request));
            if (known == null) {
                return compileMissing(planned.stream().map(each -> Objects.requireNonNull(each.request)).toList());
            }
            kernels.add(known);
        }
        return kernels;
    }

    private List<KernelCache.Planned> compileMissing(List<KernelCache.Request> requests) {
        Queue<KernelCache.Request> waiting = new ConcurrentLinkedQueue<>(new LinkedHashSet<>(requests));
        session.schedule().forRange("compile", waiting.size(), 1, (_, _, stopping) -> {
            for (var request = waiting.poll(); request != null && !stopping.getAsBoolean(); request = waiting.poll()) {
                session.kernels().prepare(request, session.sink());
            }
        });
        return requests.stream().map(request -> session.kernels().planned(request, session.sink())).toList();
    }

    private void fit(WorkspaceBudget budget, long tensors) {
        Map<String, KernelCache.Request> requests = requests();
        budget.fit(graph.kernels(), tensors, requests);
        for (int i = 0; i < graph.count(); i++) {
            KernelCache.Request fitting = requests.get(graph.entry(i).node().name());
            if (fitting != null && !fitting.equals(choice(i).request)) {
                choice(i).request = fitting;
                choice(i).kernel = session.kernels().planned(fitting, session.sink()).kernel();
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
        List<String> names = graph.index().calls().get(entry.call()).operands();
        List<Operand> operands = new ArrayList<>();
        choice.order = new int[kernel.operandNames().size()];
        for (int i = 0; i < choice.order.length; i++) {
            choice.order[i] = names.indexOf(kernel.operandNames().get(i));
            GraphIndex.Use use = entry.operands().get(choice.order[i]);
            operands.add(graph.layout(use).at(graph.segment(use)));
        }
        Launch launch = kernel.bind(operands, choice.call.params());
        choice.launch = launch;
        return launch;
    }
}
