package dev.isomer.tensor.engine;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Use;

/** Runs each op at once, and interprets the small ones: arithmetic on a shape is not worth a kernel of its own. */
public final class Immediate extends Vocabulary {
    private static final long MOST_INTERPRETED = 1024;

    private final Session session;

    public Immediate(Session session) {
        this.session = session.host();
    }

    @Override
    public View result(ElementType type, long[] shape, boolean anyStrides) {
        return session.result(type, shape, anyStrides);
    }

    @Override
    public View submit(Use use, Call call) {
        for (View operand : call.operands().values()) {
            if (operand.size() > MOST_INTERPRETED) {
                return session.submit(use, call);
            }
        }
        call.recipe().check(call.operands()).run();
        if (call.result().size() > 0) {
            CompiledKernel kernel = session.kernels().interpreted(call.recipe());
            Staging.with(
                    session,
                    kernel,
                    call.operands(),
                    staged -> kernel.bind(staged.stream().map(View::operand).toList(), call.params())
                            .run(Schedule.sequential(), TraceSink.none()));
        }
        return call.result();
    }
}
