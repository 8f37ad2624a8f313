package dev.isomer.tensor.graph;

import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.compiler.launch.Launch;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.launch.Part;
import dev.isomer.tensor.engine.Session;
import dev.isomer.tensor.ops.Call;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;

/** Binds a stretch of nodes to their kernels, and runs their phases in turn. */
final class Tasks {
    private final String name;
    private final Session session;
    private final Workspace workspace;
    private final BooleanSupplier closing;
    private final List<Runnable> steps = new ArrayList<>();
    private final Arena arena = Arena.ofAuto();

    Tasks(String name, Session session, Workspace workspace, BooleanSupplier closing) {
        this.name = name;
        this.session = session;
        this.workspace = workspace;
        this.closing = closing;
    }

    void add(GraphNode node) {
        Call call = Objects.requireNonNull(node.call());
        CompiledKernel kernel = session.compile(call.recipe());
        List<Operand> operands = new ArrayList<>();
        for (String operand : kernel.operandNames()) {
            operands.add(Objects.requireNonNull(call.operands().get(operand)).operand());
        }
        Launch launch = kernel.bind(operands, call.params());
        workspace.reserve(launch.launchBytes(), launch.workerBytes());
        steps.add(() -> {
            call.recipe().check(call.operands());
            launch.checkSlots();
        });
        int asked = node.hint().isPresent() ? node.hint().get().parallelism().orElse(0) : 0;
        int workers = asked == 0 ? session.workers() : Math.min(asked, session.workers());
        for (Part part : launch.parts(workers, asked > 0, workspace.scratch(), arena)) {
            steps.add(() -> {
                part.reset();
                session.tracedSchedule()
                        .forEach(name, part.members(), 1, member -> part.run((int) member, (int) member, closing));
            });
        }
    }

    Runnable freeze() {
        return () -> steps.forEach(Runnable::run);
    }
}
