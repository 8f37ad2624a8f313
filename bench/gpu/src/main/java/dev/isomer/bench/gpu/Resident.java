package dev.isomer.bench.gpu;

import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.exec.BoundProgram;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.memory.View;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Isomer's side: a program whose operands stay on the device. */
final class Resident {
    private Resident() {}

    /** Hands {@code timer} a call that launches the problem's kernels and waits for them, and returns the last one's result. */
    static Tensor run(GpuBackend gpu, Problem problem, Map<String, Tensor> operands, Consumer<Runnable> timer) {
        CopyCount copies = new CopyCount();
        try (Context context = Context.builder().target(gpu).sink(copies).build()) {
            GraphProgram program = (GraphProgram) context.compile(problem.graph(context, operands));
            return program.withInputs(Problem.inputs(operands), bound -> {
                View result = bound.output(Problem.RESULT);
                bound.run();
                // So that only the calls below can give the right digest.
                result.segment().fill((byte) -1);
                bound.session().upload(Problem.RESULT, result);
                requireNoCopy(bound, copies);
                timer.accept(bound::runNodes);
                bound.session().download(Problem.RESULT, result);
                return Tensor.copyOf(result);
            });
        }
    }

    private static void requireNoCopy(BoundProgram bound, CopyCount copies) {
        copies.bytes.set(0);
        bound.runNodes();
        copies.listening = false;
        if (copies.bytes.get() != 0) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "a call copies " + copies.bytes + " bytes to or from the host, so it is not timed");
        }
    }

    private static final class CopyCount implements TraceSink {
        private final AtomicLong bytes = new AtomicLong();
        private volatile boolean listening = true;

        @Override
        public boolean enabled() {
            return listening;
        }

        @Override
        public void accept(TraceEvent event) {
            if (event instanceof TraceEvent.Copy copy) {
                bytes.addAndGet(copy.bytes());
            }
        }
    }
}
