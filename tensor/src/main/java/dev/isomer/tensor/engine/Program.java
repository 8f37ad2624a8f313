package dev.isomer.tensor.engine;

import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.compiler.launch.Launch;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.tensor.ops.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Recorded calls, compiled and checked once, with their workspace. One thread at a time may run it. */
public final class Program implements AutoCloseable {
    private record Step(Runnable check, Launch launch) {}

    private final Session session;
    private final Holdings.Slab workspace;
    private final List<Step> steps = new ArrayList<>();

    Program(Session session, List<Call> calls, Holdings.Slab workspace) {
        this.session = session;
        this.workspace = workspace;
        for (Call call : calls) {
            CompiledKernel kernel = session.compile(call.recipe());
            List<Operand> operands = new ArrayList<>();
            for (String name : kernel.operandNames()) {
                operands.add(Objects.requireNonNull(call.operands().get(name)).operand());
            }
            steps.add(new Step(call.check(), kernel.bind(operands, call.params())));
        }
    }

    /** Runs every call in turn, on what the operands hold now. */
    public void run() {
        session.lifetime().enter();
        try {
            for (Step step : steps) {
                step.check().run();
                session.run(step.launch());
            }
        } finally {
            session.lifetime().exit();
        }
    }

    @Override
    public void close() {
        workspace.close();
    }
}
