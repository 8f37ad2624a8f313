package dev.isomer.tensor.graph;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.engine.Kernels;
import dev.isomer.tensor.engine.Lifetime;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Call;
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
import java.util.function.BooleanSupplier;

/** A graph at one set of sizes: every kernel compiled, checked and bound to its memory. A run only does the work. */
public final class Instance {
    private final Trace trace;
    private final Set<Object> constants;
    private final Session session;
    private final Map<String, Kernels.Request> requests = new LinkedHashMap<>();
    private final List<Runnable> stretches = new ArrayList<>();

    Instance(String name, Passes.Planned planned, Session session, Workspace workspace, Lifetime program) {
        this.trace = planned.trace();
        this.constants = planned.constants();
        this.session = session;
        planned.memory().assign(workspace.tensors());
        // A tensor with no elements has no node to write it, and needs no memory.
        for (GraphNode node : trace.nodes()) {
            node.reads().forEach(Instance::placeIfEmpty);
        }
        trace.outputs().values().forEach(Instance::placeIfEmpty);
        compileAll(Long.MAX_VALUE);
        BooleanSupplier closing = () -> program.closed() || session.lifetime().closed();
        Tasks tasks = new Tasks(name, session, workspace, closing);
        for (GraphNode node : trace.nodes()) {
            Graph.JavaOp code = node.code();
            if (code == null) {
                tasks.add(
                        node,
                        session.planned(Objects.requireNonNull(requests.get(node.name())))
                                .kernel());
            } else {
                // Inside a task, its regions would run on one worker.
                stretches.add(tasks.freeze());
                stretches.add(() -> run(node, code, closing));
                tasks = new Tasks(name, session, workspace, closing);
            }
        }
        stretches.add(tasks.freeze());
    }

    private static void placeIfEmpty(View view) {
        if (view.place().traced() && view.size() == 0 && !view.place().assigned()) {
            view.place().assign(MemorySegment.NULL);
        }
    }

    /** Plans and compiles the nodes' kernels, on all workers. */
    private void compileAll(long budget) {
        for (GraphNode node : trace.nodes()) {
            Call call = node.call();
            if (call != null) {
                requests.put(
                        node.name(), session.request(call, node.workers(session.workers()), budget, node.parallel()));
            }
        }
        Queue<Kernels.Request> waiting = new ConcurrentLinkedQueue<>(new LinkedHashSet<>(requests.values()));
        session.schedule().forRange("compile", waiting.size(), 1, (_, _) -> {
            for (Kernels.Request request = waiting.poll(); request != null; request = waiting.poll()) {
                session.planned(request);
            }
        });
    }

    /** Returns, by the name of each node that is a kernel, what decided that kernel. */
    public Map<String, Kernels.Request> requests() {
        return requests;
    }

    private void run(GraphNode node, Graph.JavaOp code, BooleanSupplier closing) {
        if (closing.getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "the program was closed before " + node.name() + " ran");
        }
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

    Set<Object> constants() {
        return constants;
    }

    /** Runs every node on what the inputs hold now, inside a call that has entered the context's lifetime. */
    public void run() {
        for (int i = 0; i < stretches.size(); i++) {
            stretches.get(i).run();
        }
    }
}
