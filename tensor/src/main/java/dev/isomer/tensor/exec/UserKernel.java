package dev.isomer.tensor.exec;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Kernel}. */
public final class UserKernel implements Kernel {
    /** What a kernel is planned for before its first call, where only a call can tell an extent. */
    private static final long LARGE_EXTENT = 768;

    private record Given(Algorithm algorithm) implements KernelSpec {}

    private record Version(LoopSchedule loops, Executable code) {}

    private final CompiledKernel compiled;
    private final @Nullable KernelSpec planned;
    private final KernelCache origin;

    /** What the last call to finish ran. */
    private volatile Version last;

    UserKernel(CompiledKernel compiled, @Nullable KernelSpec planned, KernelCache origin) {
        this.origin = origin;
        this.compiled = compiled;
        this.planned = planned;
        this.last = new Version(compiled.loops(), compiled.executable());
    }

    /** Returns its code; for a kernel that is planned, the code for large extents. */
    public CompiledKernel compiled() {
        return compiled;
    }

    /** Returns the spec by which each call finds the plan for its sizes, or null if the user chose the schedule. */
    public @Nullable KernelSpec planned() {
        return planned;
    }

    /** Returns what the context that compiled it has chosen for it so far. */
    public SavedSchedules schedules() {
        return origin.schedules(planned == null ? Set.of() : Set.of(planned));
    }

    /** Notes what a call has run. */
    public void ran(CompiledKernel kernel, Executable code) {
        if (!last.code().equals(code)) {
            last = new Version(kernel.loops(), code);
        }
    }

    /** Compiles an algorithm under the planner's schedule for large extents. */
    static UserKernel plan(Session session, Algorithm algorithm, long budget) {
        KernelSpec spec = new Given(algorithm);
        Map<String, Long> extents = new HashMap<>();
        for (ParamNode param : ((Definition) algorithm).params()) {
            extents.put(param.name(), LARGE_EXTENT);
        }
        // With many axes, all of them large would be more than any machine holds.
        extents.replaceAll((_, large) -> extents.size() > 3 ? 8 : large);
        return new UserKernel(
                session.planned(withinBudget(session, spec, extents, budget)).kernel(), spec, session.kernels());
    }

    /** Calls may be far smaller than the extents that stand for them, so those shrink before the budget refuses a kernel. */
    private static KernelCache.Request withinBudget(
            Session session, KernelSpec spec, Map<String, Long> large, long budget) {
        KernelCache.Request request = new KernelCache.Request(spec, large, session.workers(), budget, List.of());
        if (budget == Long.MAX_VALUE || session.kernels().fitting(request).isPresent()) {
            return request;
        }
        Map<String, Long> smaller = new HashMap<>(large);
        smaller.replaceAll((_, extent) -> Math.max(1, extent / 4));
        return smaller.equals(large) ? request : withinBudget(session, spec, smaller, budget);
    }

    @Override
    public Algorithm algorithm() {
        return compiled.algorithm();
    }

    @Override
    public LoopSchedule loops() {
        return last.loops();
    }

    @Override
    public byte[] code() {
        return last.code().code();
    }

    /** Returns the tensors of a call, with new ones for the outputs that are not given. */
    public Map<String, View> operands(Map<String, Tensor> tensors, Map<String, ? extends Number> params) {
        Map<String, View> views = new HashMap<>();
        Map<String, long[]> shapes = new HashMap<>();
        tensors.forEach((name, tensor) -> {
            views.put(name, View.of(tensor));
            shapes.put(name, tensor.shape());
        });
        Map<String, long[]> outputShapes = compiled.outputShapes(shapes, params);
        for (var output : algorithm().outputs()) {
            views.computeIfAbsent(
                    output.name(),
                    name -> Views.scratch(
                            Views.checked(output.type(), Objects.requireNonNull(outputShapes.get(name)))));
        }
        return views;
    }

    /** Returns a call of a kernel that is planned. */
    public KernelCall call(Map<String, View> operands, Map<String, ? extends Number> params) {
        View result = Objects.requireNonNull(
                operands.get(algorithm().outputs().getLast().name()));
        return KernelCall.of(Objects.requireNonNull(planned), operands, Map.copyOf(params), result);
    }

    @Override
    public String toString() {
        return "kernel " + algorithm().name() + "\n" + loops();
    }
}
