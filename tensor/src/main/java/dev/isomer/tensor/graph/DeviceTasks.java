package dev.isomer.tensor.graph;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.gpu.Residence;
import dev.isomer.compiler.gpu.Tenant;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.runtime.task.TaskRunner;
import dev.isomer.tensor.engine.Kernels;
import dev.isomer.tensor.engine.Place;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Call;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A stretch of nodes on a GPU. The device keeps its commands in order, so each task only gives it one kernel, and a deferred
 * task at the end completes when the device has done them all.
 */
final class DeviceTasks implements Stretch {
    private static final String GROUP = "device";

    private final String name;
    private final Session session;
    private final Tenant tenant;
    private final Set<Place> computed;
    private final BooleanSupplier closing;
    private final TaskGraph.Builder<DeviceTasks> graph;
    private @Nullable Task last;

    /** {@code computed} are the tensors that kernels write, of which the host has no current copy. */
    DeviceTasks(String name, Session session, Tenant tenant, Set<Place> computed, BooleanSupplier closing) {
        this.name = name;
        this.session = session;
        this.tenant = tenant;
        this.computed = computed;
        this.closing = closing;
        this.graph = TaskGraph.builder(name);
    }

    @Override
    public void add(GraphNode node, CompiledKernel kernel) {
        Call call = Objects.requireNonNull(node.call());
        Launch launch = Kernels.bind(kernel, call);
        Runnable check = call.recipe().check(call.operands());
        // Ids and slots are checked on the host, which has to wait for those that a kernel makes.
        Map<String, View> fetched = new HashMap<>(call.operands());
        fetched.keySet()
                .retainAll(Stream.concat(call.recipe().checked().stream(), launch.slots().stream())
                        .toList());
        fetched.values().removeIf(view -> !computed.contains(view.place()));
        if (!fetched.isEmpty()) {
            await("wait for the indices of " + node.name());
        }
        BooleanSupplier cancelled = () -> closing.getAsBoolean() || TaskGraph.stopping();
        append(graph.task(node.name(), (_, _, _) -> {
            try {
                fetched.forEach(session::download);
                check.run();
                launch.checkSlots();
                launch.enqueue(tenant, session.sink(), cancelled);
            } catch (IllegalStateException failure) {
                throw launch.explained(failure);
            }
        }));
    }

    private void await(String task) {
        Residence residence = Objects.requireNonNull(session.residence());
        append(graph.deferred(task, 1, (_, _, _) -> residence.finished()));
    }

    private void append(Task task) {
        if (grouped()) {
            task.group(GROUP);
        }
        last = last == null ? task : task.after(last);
    }

    /** A lone worker is its own group. */
    private boolean grouped() {
        return session.workers() > 1;
    }

    @Override
    public Runnable freeze() {
        if (last == null) {
            return () -> {};
        }
        await("wait for the device");
        TaskRunner.Builder<DeviceTasks> options = graph.build().runner(session.tracedSchedule());
        TaskRunner<DeviceTasks> runner = (grouped() ? options.group(GROUP, 0) : options).build();
        return () -> {
            runner.run(this);
            if (closing.getAsBoolean()) {
                throw new IsomerException(Reason.CANCELLED, name + " was closed while it ran");
            }
        };
    }
}
