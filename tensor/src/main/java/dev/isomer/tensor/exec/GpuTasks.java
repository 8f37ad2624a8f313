package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.Launch;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.runtime.task.TaskRunner;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.KernelNode;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A stretch of nodes on a GPU. The device keeps its commands in order, so each task only gives it one kernel, and a deferred
 * task at the end completes when the device has done them all.
 */
final class GpuTasks implements KernelQueue {
    private static final String GROUP = "device";

    private final String name;
    private final Session session;
    private final GpuLauncher launcher;
    private final SizedGraph nodes;
    private final BooleanSupplier closing;
    private final TaskGraph.Builder<GpuTasks> graph;
    private @Nullable Task last;

    GpuTasks(String name, GpuLauncher launcher, SizedGraph nodes, BooleanSupplier closing) {
        this.name = name;
        this.session = launcher.session();
        this.launcher = launcher;
        this.nodes = nodes;
        this.closing = closing;
        this.graph = TaskGraph.builder(name);
    }

    /** Returns whether the host's copy of a view is current, as that of a constant or an input is. */
    private boolean onHost(View view) {
        return view.buffer().origin() == TensorBuffer.Origin.FIXED
                || nodes.index().graph().inputs().values().stream()
                        .anyMatch(input -> nodes.view(input).buffer().equals(view.buffer()));
    }

    @Override
    public void add(int number, Launch launch) {
        KernelNode node = nodes.entry(number).node();
        KernelCall call = nodes.call(number);
        Runnable check = call.spec().check(call.operands());
        // Ids and slots are checked on the host, which has to wait for those that a kernel makes.
        Map<String, View> fetched = new HashMap<>(call.operands());
        fetched.keySet()
                .retainAll(Stream.concat(call.spec().checked().stream(), launch.slots().stream())
                        .toList());
        fetched.values().removeIf(this::onHost);
        if (!fetched.isEmpty()) {
            await("wait for the indices of " + node.name());
        }
        BooleanSupplier cancelled = () -> closing.getAsBoolean() || TaskGraph.stopping();
        append(graph.task(node.name(), (_, _, _) -> {
            try {
                fetched.forEach(session::download);
                check.run();
                launch.checkSlots();
                launch.enqueue(launcher.memory(), session.sink(), cancelled);
            } catch (IllegalStateException failure) {
                throw launch.explained(failure);
            }
        }));
    }

    private void await(String task) {

        append(graph.deferred(task, 1, (_, _, _) -> launcher.context().finished()));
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

        await("wait for the device");
        TaskRunner.Builder<GpuTasks> options = graph.build().runner(session.tracedSchedule());
        TaskRunner<GpuTasks> runner = (grouped() ? options.group(GROUP, 0) : options).build();
        return () -> {
            runner.run(this);
            if (closing.getAsBoolean()) {
                throw new IsomerException(Reason.CANCELLED, name + " was closed while it ran");
            }
        };
    }
}
