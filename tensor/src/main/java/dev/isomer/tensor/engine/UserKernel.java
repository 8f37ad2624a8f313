package dev.isomer.tensor.engine;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Recipe;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link Kernel}.
 *
 * @param compiled its code; for one that is planned, the code for large extents
 * @param planned the recipe by which each call finds the plan for its sizes, or null if the user chose the schedule
 */
public record UserKernel(CompiledKernel compiled, @Nullable Recipe planned) implements Kernel {
    @Override
    public Algorithm algorithm() {
        return compiled.algorithm();
    }

    @Override
    public LoopSchedule loops() {
        return compiled.loops();
    }

    @Override
    public byte[] code() {
        return compiled.code();
    }

    /** Returns a call of a kernel that is planned. */
    public Call call(Map<String, View> operands, Map<String, ? extends Number> params) {
        View last = Objects.requireNonNull(
                operands.get(algorithm().outputs().getLast().name()));
        return new Call(Objects.requireNonNull(planned), operands, Map.copyOf(params), last);
    }

    @Override
    public String toString() {
        return "kernel " + algorithm().name() + "\n" + loops();
    }
}
