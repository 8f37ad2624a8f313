package dev.isomer.tensor.graph;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.gpu.Residence;
import dev.isomer.compiler.gpu.Tenant;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.engine.Kernels;
import dev.isomer.tensor.engine.Lifetime;
import dev.isomer.tensor.engine.Place;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.View;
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

/** A graph at one set of sizes: every kernel compiled, checked and bound to its memory. A run only does the work. */
public final class Instance {
    private final Trace trace;
    private final Set<Object> constants;
    private final Session session;
    private final BooleanSupplier closing;
    private final Map<String, Kernels.Request> requests = new LinkedHashMap<>();
    private final List<Runnable> stretches = new ArrayList<>();

    Instance(
            String name,
            Passes.Planned planned,
            Session session,
            Workspace workspace,
            @Nullable Budget budget,
            Lifetime program) {
        this.trace = planned.trace();
        this.constants = planned.constants();
        this.session = session;
        this.closing = () -> program.closed() || session.lifetime().closed();
        planned.memory().assign(trace, workspace.tensors());
        compileAll();
        if (budget != null) {
            budget.fit(trace, workspace.tensors().byteSize(), requests);
        }
        Map<Kernels.Request, CompiledKernel> kernels = new HashMap<>();
        Supplier<Stretch> next = () -> new Tasks(name, session, workspace, closing);
        Tenant tenant = workspace.tenant();
        if (tenant != null) {
            Set<Place> computed = trace.nodes().stream()
                    .filter(node -> node.call() != null)
                    .flatMap(node -> node.writes().stream())
                    .map(View::place)
                    .collect(Collectors.toSet());
            next = () -> new DeviceTasks(name, session, tenant, computed, closing);
        }
        Stretch tasks = next.get();
        for (GraphNode node : trace.nodes()) {
            if (node.planned()) {
                Kernels.Request request = Objects.requireNonNull(requests.get(node.name()));
                CompiledKernel kernel = kernels.get(request);
                if (kernel == null) {
                    // The budget has reported a kernel that it changed.
                    boolean changed = budget != null && !request.equals(node.request(session, Long.MAX_VALUE));
                    kernel = (changed ? session.kernels().planned(request, session.sink()) : session.planned(request))
                            .kernel();
                    kernels.put(request, kernel);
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
        for (GraphNode node : trace.nodes()) {
            if (node.planned()) {
                requests.put(node.name(), node.request(session, Long.MAX_VALUE));
            }
        }
        Queue<Kernels.Request> waiting = new ConcurrentLinkedQueue<>(new LinkedHashSet<>(requests.values()));
        session.schedule().forRange("compile", waiting.size(), 1, (_, _, stopping) -> {
            for (var request = waiting.poll(); request != null && !stopping.getAsBoolean(); request = waiting.poll()) {
                session.kernels().prepare(request, session.sink());
            }
        });
    }

    /** Returns, by the name of each node that is a planned kernel, what decided that kernel. */
    public Map<String, Kernels.Request> requests() {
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
    public void runJava(GraphNode node) {
        if (closing.getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "the program was closed before " + node.name() + " ran");
        }
        for (View input : node.reads()) {
            session.download(node.name(), input);
        }
        View result = node.writes().getFirst();
        Residence residence = session.residence();
        if (residence == null) {
            runBody(node);
        } else {
            residence.lend(result.segment(), () -> runBody(node));
            session.upload(node.name(), result);
        }
    }

    private void runBody(GraphNode node) {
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
    public Trace trace() {
        return trace;
    }

    /** Returns the memory outside the workspace that its nodes read. */
    Stream<MemorySegment> borrowed() {
        return trace.nodes().stream()
                .flatMap(node -> node.reads().stream())
                .filter(view -> !view.place().traced())
                .map(View::segment);
    }

    Set<Object> constants() {
        return constants;
    }

    /** Runs every node on what the inputs hold now, inside a call that has entered the context's lifetime. */
    public void run() {
        if (session.residence() == null) {
            runNodes();
        } else {
            trace.inputs().forEach(session::upload);
            runNodes();
            trace.outputs().forEach(session::download);
        }
    }

    /** Runs every node and waits for it. On a GPU, the inputs are not sent again and the outputs are not fetched. */
    public void runNodes() {
        for (int i = 0; i < stretches.size(); i++) {
            stretches.get(i).run();
        }
    }
}
