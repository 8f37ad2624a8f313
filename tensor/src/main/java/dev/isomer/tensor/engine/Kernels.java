package dev.isomer.tensor.engine;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.CompiledKernel;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.ops.Recipe;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the kernel for a call: from the class of its sizes to a plan, and from the plan's schedule to code. A hit takes
 * no lock. Classes that get the same schedule share one kernel.
 */
public final class Kernels {
    /** Each class of an extent ends at one of these, and is planned for the size beside it. */
    private static final long[][] CLASSES = {
        {1, 1}, {3, 3}, {12, 8}, {96, 64}, {384, 192}, {1536, 768}, {8192, 2048}, {Long.MAX_VALUE, 16384}
    };

    /** What a kernel depends on besides its target. */
    public record Request(Recipe recipe, Map<String, Long> extents, int workers, long budget, List<String> parallel) {}

    /** A plan, with its code. */
    public record Planned(Plan plan, CompiledKernel kernel) {}

    private final Backend backend;
    private final CostConstants costs;
    private final OnceCache<List<Algorithm>> forms = new OnceCache<>();
    private final OnceCache<Planned> plans = new OnceCache<>();
    private final OnceCache<CompiledKernel> code = new OnceCache<>();

    Kernels(Backend backend, CostConstants costs) {
        this.backend = backend;
        this.costs = costs;
    }

    /** Returns a recipe's algorithms. They are built once, as kernels are found by them. */
    public List<Algorithm> forms(Recipe recipe) {
        return forms.get(recipe, recipe::forms);
    }

    /** Returns the dynamic extents and the integer parameters of a call, by name. */
    public Map<String, Long> extents(Recipe recipe, Map<String, View> operands, Map<String, ? extends Number> params) {
        Map<String, Long> extents = new HashMap<>();
        Definition definition = (Definition) forms(recipe).getFirst();
        for (Array array : definition.operands()) {
            View view = operands.get(array.name());
            for (int d = 0;
                    view != null && d < Math.min(view.rank(), array.shape().size());
                    d++) {
                if (array.shape().get(d).extent() instanceof ParamNode param && param.inferred()) {
                    extents.merge(param.name(), view.shape(d), Math::max);
                }
            }
        }
        for (ParamNode param : definition.params()) {
            Number value = param.isFloat() || param.inferred() ? null : params.get(param.name());
            if (value != null) {
                extents.putIfAbsent(param.name(), (long) value.intValue());
            }
        }
        return extents;
    }

    /** Returns the sizes that stand for these in a plan. */
    public static Map<String, Long> classes(Map<String, Long> extents) {
        Map<String, Long> classes = new HashMap<>(extents);
        for (Map.Entry<String, Long> entry : classes.entrySet()) {
            int size = 0;
            while (entry.getValue() > CLASSES[size][0]) {
                size++;
            }
            entry.setValue(CLASSES[size][1]);
        }
        return classes;
    }

    Planner planner(int workers, long budget, List<String> parallel) {
        return Planner.of(backend)
                .withCosts(costs)
                .withWorkers(workers)
                .withBudget(budget)
                .withParallel(parallel);
    }

    /** Returns the best few plans for a request, the best first. */
    public List<Plan> candidates(Request request, int count) {
        return planner(request.workers(), request.budget(), request.parallel())
                .candidates(forms(request.recipe()), request.extents(), count);
    }

    /** Returns the kernel for a request, which has exact extents if it has a budget, and else their {@link #classes}. */
    Planned planned(Request request, TraceSink sink) {
        return plans.get(request, () -> {
            Plan plan = candidates(request, 1).getFirst();
            if (sink.enabled()) {
                plan.downgrade().ifPresent(sink::accept);
            }
            return new Planned(plan, compile(plan.algorithm(), plan.loops(), sink));
        });
    }

    /** Returns an algorithm's code under a schedule. */
    public CompiledKernel compile(Algorithm algorithm, LoopSchedule loops, TraceSink sink) {
        // A kernel names the very inputs and stages that it was built from, so equal text is not enough for a hit.
        return code.get(
                List.of(algorithm, loops.snapshot()), () -> new CompiledKernel(algorithm, loops, backend, sink));
    }

    void clear() {
        forms.clear();
        plans.clear();
        code.clear();
    }
}
