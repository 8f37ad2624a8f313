package dev.isomer.tensor.exec;

import dev.isomer.compiler.gpu.DeviceMemory;
import dev.isomer.compiler.gpu.ProgramMemory;
import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.KernelGraph;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A plan at one set of sizes: every kernel compiled, checked and bound to its memory. A run only does the work. */
public final class BoundProgram implements Program.Invocation {
    private final GraphProgram program;
    private final GraphPlan plan;
    private final KernelGraph graph;
    private final Session session;
    private final BooleanSupplier closing;
    private final Map<String, KernelCache.Request> requests = new LinkedHashMap<>();
    private final List<Runnable> stretches = new ArrayList<>();

    /** Whether its memory or its constants may have gone. Guarded by the program's turn. */
    private boolean retired;

    /** @param graph has no symbolic size, and has its memory */
    BoundProgram(
            GraphProgram program,
            GraphPlan plan,
            KernelGraph graph,
            Session session,
            Workspace workspace,
            @Nullable WorkspaceBudget budget) {
        this.program = program;
        this.plan = plan;
        this.graph = graph;
        this.session = session;
        this.closing = program::closing;
        String name = program.name();
        compileAll();
        if (budget != null) {
            budget.fit(graph, workspace.tensors().byteSize(), requests);
        }
        Map<KernelCache.Request, CompiledKernel> compiled = new HashMap<>();
        Supplier<KernelQueue> next = () -> new CpuTasks(name, session, workspace, closing);
        ProgramMemory tenant = workspace.tenant();
        if (tenant != null) {
            Set<TensorBuffer> computed = graph.nodes().stream()
                    .filter(node -> node.call() != null)
                    .flatMap(node -> node.writes().stream())
                    .map(View::buffer)
                    .collect(Collectors.toSet());
            next = () -> new DeviceTasks(name, session, tenant, computed, closing);
        }
        KernelQueue tasks = next.get();
        for (KernelNode node : graph.nodes()) {
            if (node.planned()) {
                KernelCache.Request request = Objects.requireNonNull(requests.get(node.name()));
                CompiledKernel kernel = compiled.get(request);
                if (kernel == null) {
                    // The budget has reported a kernel that it changed.
                    boolean changed = budget != null && !request.equals(session.request(node, Long.MAX_VALUE));
                    kernel = (changed ? session.kernels().planned(request, session.sink()) : session.planned(request))
                            .kernel();
                    compiled.put(request, kernel);
                }
                tasks.add(node, kernel);
            } else if (node.call() != null) {
                tasks.add(node, session.compile(node.call()));
            } else {
                // Inside a task, its regions would run on one worker.
                stretches.add(tasks.freeze());
                stretches.add(() -> runJava(node));
                tasks = next.get();
            }
        }
        stretches.add(tasks.freeze());
    }

    /** Plans and compiles the nodes' kernels, on all workers. */
    private void compileAll() {
        for (KernelNode node : graph.nodes()) {
            if (node.planned()) {
                requests.put(node.name(), session.request(node, Long.MAX_VALUE));
            }
        }
        Queue<KernelCache.Request> waiting = new ConcurrentLinkedQueue<>(new LinkedHashSet<>(requests.values()));
        session.schedule().forRange("compile", waiting.size(), 1, (_, _, stopping) -> {
            for (var request = waiting.poll(); request != null && !stopping.getAsBoolean(); request = waiting.poll()) {
                session.kernels().prepare(request, session.sink());
            }
        });
    }

    /** Returns, by the name of each node that is a planned kernel, what decided that kernel. */
    public Map<String, KernelCache.Request> requests() {
        return requests;
    }

    /** Returns the context that it runs in. */
    public Session session() {
        return session;
    }

    /** Returns whether its program or its context is being closed. */
    public boolean closing() {
        return closing.getAsBoolean();
    }

    /** Runs one node that is an op in Java. */
    public void runJava(KernelNode node) {
        if (closing.getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "the program was closed before " + node.name() + " ran");
        }
        for (View input : node.reads()) {
            session.download(node.name(), input);
        }
        View result = node.writes().getFirst();
        DeviceMemory residence = session.residence();
        if (residence == null) {
            runBody(node);
        } else {
            residence.lend(result.segment(), () -> runBody(node));
            session.upload(node.name(), result);
        }
    }

    private void runBody(KernelNode node) {
        Graph.JavaOp code = Objects.requireNonNull(node.code());
        try {
            code.run(
                    session.tracedSchedule(),
                    List.copyOf(node.reads()),
                    node.writes().getFirst());
        } catch (RuntimeException unchecked) {
            throw unchecked;
        } catch (Exception checked) {
            if (checked instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            throw new IsomerException(Reason.BODY_FAILED, "the op " + node.name() + " failed: " + checked, checked);
        }
    }

    /** Returns the inputs and outputs, in the workspace, and the nodes. A run may overwrite the inputs. */
    public KernelGraph kernels() {
        return graph;
    }

    /** Returns the memory outside the workspace that its nodes read. */
    Stream<MemorySegment> borrowed() {
        return graph.nodes().stream()
                .flatMap(node -> node.reads().stream())
                .filter(view -> !view.buffer().inWorkspace())
                .map(View::segment);
    }

    GraphPlan plan() {
        return plan;
    }

    void retire() {
        retired = true;
    }

    @Override
    public View input(String name) {
        return named("input", graph.inputs(), name);
    }

    @Override
    public View output(String name) {
        return named("output", graph.outputs(), name);
    }

    private View named(String kind, Map<String, View> tensors, String name) {
        View tensor = tensors.get(name);
        if (tensor == null) {
            throw View.invalid(program.name() + " has no " + kind + " named " + name + "; it has " + tensors.keySet());
        }
        return tensor;
    }

    @Override
    public void run() {
        program.enter();
        try {
            if (retired) {
                throw View.invalid(program.name()
                        + " has been prepared or run for other tensors since this invocation: prepare it again");
            }
            runInTurn();
        } finally {
            program.exit();
        }
    }

    /** Runs every node on what the inputs hold now. The caller has the program's turn. */
    void runInTurn() {
        if (session.residence() == null) {
            runNodes();
        } else {
            graph.inputs().forEach(session::upload);
            runNodes();
            graph.outputs().forEach(session::download);
        }
    }

    /** Runs every node and waits for it. On a GPU, the inputs are not sent again and the outputs are not fetched. */
    public void runNodes() {
        for (int i = 0; i < stretches.size(); i++) {
            stretches.get(i).run();
        }
    }
}
