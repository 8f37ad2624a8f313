package dev.isomer.compiler;

import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.plan.Ranking;
import dev.isomer.compiler.plan.Settings;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;
import java.util.Map;

/**
 * Chooses loop schedules by a cost model that looks only at an algorithm's structure. A plan depends on nothing but the
 * arguments and these settings. Immutable: each setter returns a copy.
 */
public final class Planner {
    private final Settings settings;

    private Planner(Settings settings) {
        this.settings = settings;
    }

    /** Returns a planner for one worker, with no budget and {@link CostConstants#detected}. The target need not run here. */
    public static Planner of(Target target) {
        if (!(target instanceof Backend backend)) {
            throw new IsomerException(Reason.INVALID_INPUT, target.name() + " is not one of Isomer's targets");
        }
        return new Planner(new Settings(backend, 1, Long.MAX_VALUE, CostConstants.detected(), List.of()));
    }

    /** Plans for so many workers. */
    public Planner withWorkers(int workers) {
        Nodes.require(workers >= 1, "a plan needs at least one worker, not " + workers);
        return new Planner(
                new Settings(settings.target(), workers, settings.budget(), settings.costs(), settings.parallel()));
    }

    /** Limits {@link Plan#workspaceBytes}. */
    public Planner withWorkspaceBudget(long bytes) {
        Nodes.require(bytes >= 0, "the workspace budget " + bytes + " is negative");
        return new Planner(
                new Settings(settings.target(), settings.workers(), bytes, settings.costs(), settings.parallel()));
    }

    /** Plans for another machine, or for this one as it was calibrated. */
    public Planner withCosts(CostConstants costs) {
        return new Planner(
                new Settings(settings.target(), settings.workers(), settings.budget(), costs, settings.parallel()));
    }

    /** Divides the work over these axes of the last output, and over no others. */
    public Planner withParallel(List<String> axes) {
        return new Planner(new Settings(
                settings.target(), settings.workers(), settings.budget(), settings.costs(), List.copyOf(axes)));
    }

    /**
     * Returns the fastest plan that fits the budget and is not too large to compile, or refuses with the bytes that one would need.
     *
     * @param extents by name, every dynamic axis's extent, and every integer parameter that an extent depends on
     */
    public Plan plan(Algorithm algorithm, Map<String, ? extends Number> extents) {
        return Ranking.compiled(settings, List.of(algorithm), extents, plan -> {
            Lowering.lower((Nests) plan.loops(), settings.target().machine());
            return plan;
        });
    }

    /**
     * Returns up to {@code count} different plans that fit the budget, the fastest first.
     *
     * @param forms algorithms that give the same bits from the same operands, and differ only in their stages; the likeliest first
     */
    public List<Plan> candidates(List<Algorithm> forms, Map<String, ? extends Number> extents, int count) {
        Nodes.require(!forms.isEmpty() && count >= 1, "planning needs an algorithm, and a count of at least 1");
        return Ranking.best(settings, forms, extents, count);
    }
}
