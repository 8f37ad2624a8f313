package dev.isomer.tensor.exec;

import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Part;
import dev.isomer.runtime.task.TaskBody;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.runtime.task.TaskRunner;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.passes.KernelNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Binds a stretch of nodes to their kernels, as a task graph whose edges follow from the memory that each one touches. */
final class CpuTasks implements KernelQueue {
    /** A kernel stays inside its operands whatever they hold, so one member checks their elements as the others start. */
    private record Body(@Nullable Runnable check, Launch launch, Part part) {}

    private final String name;
    private final int workers;
    private final CpuLauncher launcher;
    private final SizedGraph nodes;
    private final BooleanSupplier cancelled;
    private final List<Body> bodies = new ArrayList<>();
    private final List<Part> shared = new ArrayList<>();

    /** Null once it is frozen. */
    private @Nullable TaskOrder order = new TaskOrder();

    CpuTasks(String name, int workers, CpuLauncher launcher, SizedGraph nodes, BooleanSupplier closing) {
        this.name = name;
        this.workers = workers;
        this.launcher = launcher;
        this.nodes = nodes;
        this.cancelled = () -> closing.getAsBoolean() || TaskGraph.stopping();
        launcher.frames().startSet();
    }

    @Override
    public void add(int number, Launch launch) {
        TaskOrder tasks = Objects.requireNonNull(order);
        GraphIndex.Entry entry = nodes.entry(number);
        KernelNode node = entry.node();
        boolean insists =
                node.hint().isPresent() && node.hint().get().parallelism().isPresent();
        List<Part> parts = launch.parts(node.workers(workers), insists, launcher.reserve(launch), launcher.frames());
        for (int i = 0; i < parts.size(); i++) {
            Part part = parts.get(i);
            bodies.add(new Body(i == 0 ? check(number, entry) : null, launch, part));
            if (part.members() > 1) {
                shared.add(part);
            }
            tasks.add(node.name(), part.stage(), i, parts.size(), part.members(), launcher.excludesOthers(launch));
            touch(tasks, entry.reads(), false);
            touch(tasks, entry.writes(), true);
        }
    }

    private Runnable check(int number, GraphIndex.Entry entry) {
        if (!entry.checks()) {
            return () -> {};
        }
        KernelCall call = nodes.call(number);
        return call.spec().check(call.operands());
    }

    private void touch(TaskOrder tasks, List<GraphIndex.Use> uses, boolean writes) {
        for (int i = 0; i < uses.size(); i++) {
            GraphIndex.Use use = uses.get(i);
            // Nothing writes a constant.
            long span = nodes.index().isConstant(use.buffer())
                    ? 0
                    : nodes.layout(use).span();
            if (span > 0) {
                tasks.touch(nodes.address(use), span, writes);
            }
        }
    }

    /** Returns the body of a task, which finds its work in the state of each run. */
    static TaskBody<CpuTasks> body(int task) {
        return (tasks, worker, block) -> tasks.run(tasks.bodies.get(task), worker, block);
    }

    private void run(Body body, int worker, int block) {
        try {
            if (body.check() != null && block == 0) {
                body.check().run();
                body.launch().checkSlots();
            }
            if (body.part().members() == 1) {
                body.part().reset();
            }
            body.part().run(block, worker, cancelled);
        } catch (IllegalStateException failure) {
            throw body.launch().explained(failure);
        } catch (InternalError fault) {
            throw body.launch().unreadable(fault);
        }
    }

    @Override
    public Runnable freeze() {
        TaskRunner<CpuTasks> runner = launcher.runner(name, Objects.requireNonNull(order));
        order = null;
        return () -> {
            // These plain writes come before the run's start, which publishes them to the workers.
            for (int i = 0; i < shared.size(); i++) {
                shared.get(i).reset();
            }
            runner.run(this);
        };
    }
}
