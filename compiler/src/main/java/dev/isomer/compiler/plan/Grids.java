package dev.isomer.compiler.plan;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * The planner for GPUs. Either each stage is a kernel of its own, or the blocks of the output compute the other stages for
 * their own rows. The rates that rank these are nominal ones for a large GPU, and are not calibrated.
 */
final class Grids {
    private static final double LAUNCH_SECONDS = 4e-6;
    private static final double PEAK_OPERATIONS = 5e13;
    private static final double BANDWIDTH = 2e12;

    /** What one thread does in a second while it waits for each load in turn. */
    private static final double THREAD_OPERATIONS = 4e8;

    private final Settings settings;
    private final Nests plain;
    private final Binding binding;
    private final double operandBytes;

    /** From the last output backwards. */
    private final List<Profile> stages = new ArrayList<>();

    private Grids(Settings settings, Definition definition, Map<String, ? extends Number> extents) {
        this.settings = settings;
        plain = SharedLoops.of(Nests.of(definition));
        binding = Binding.of(definition, extents);
        operandBytes = Ranking.operandBytes(definition, binding);
        plain.nests()
                .reversed()
                .forEach(nest -> stages.add(
                        new Profile(nest, binding, List.of(), settings.target().machine())));
    }

    /** See {@link dev.isomer.compiler.Planner#candidates}. */
    static List<Plan> best(Settings settings, List<Algorithm> forms, Map<String, ? extends Number> extents, int count) {
        List<GridPlan> all = new ArrayList<>();
        forms.forEach(form -> all.addAll(new Grids(settings, (Definition) form, extents).plans()));
        all.sort(Comparator.comparingDouble(GridPlan::seconds));
        List<Plan> chosen = new ArrayList<>();
        GridPlan skipped = null;
        long least = Long.MAX_VALUE;
        IsomerException refusal = null;
        for (GridPlan plan : all) {
            try {
                if (plan.isPossible()
                        && settings.budget() < Long.MAX_VALUE
                        && plan.workspaceBytes() > settings.budget()) {
                    skipped = skipped == null ? plan : skipped;
                    least = Math.min(least, plan.workspaceBytes());
                } else if (plan.isPossible()) {
                    chosen.add(plan.inPlaceOf(chosen.isEmpty() ? skipped : null));
                }
            } catch (IsomerException illegal) {
                refusal = illegal;
            }
            if (chosen.size() == count) {
                break;
            }
        }
        if (chosen.isEmpty()) {
            throw skipped == null && refusal != null
                    ? refusal
                    : new IsomerException(
                            Reason.OUT_OF_MEMORY,
                            "no plan of " + forms.getFirst().name() + " fits the workspace budget of "
                                    + settings.budget() + " bytes; " + least + " would do");
        }
        return chosen;
    }

    private static double operations(Profile stage) {
        return Math.max(1, Profile.operations(stage.body)) * stage.outputs(stage.extents);
    }

    /** Returns the time of so many operations, on the threads of so many blocks of a tile. */
    private static double seconds(double operations, ThreadTile tile, double blocks) {
        // A thread that loads for each of its multiply-adds is held up by the loads.
        double reuse = 2.0 * tile.rows() * tile.columns() / (tile.rows() + tile.columns());
        double share = tile.staged() ? Math.min(0.7, reuse / 10) : reuse / 20;
        return operations / Math.min(PEAK_OPERATIONS * share, blocks * tile.threads() * THREAD_OPERATIONS * reuse);
    }

    private static double seconds(ThreadTile tile) {
        double covered = tile.blocks()
                * tile.threads()
                * tile.rows()
                * tile.columns()
                / tile.stage().outputs(tile.stage().extents);
        return LAUNCH_SECONDS
                + seconds(operations(tile.stage()) * covered, tile, tile.blocks())
                + tile.stage().bytes() / BANDWIDTH;
    }

    private List<GridPlan> plans() {
        List<GridPlan> plans = new ArrayList<>(fused());
        // Stages larger than the operands, such as attention's scores for many queries, are never held whole.
        if (!plans.isEmpty() && stages.stream().anyMatch(stage -> stage.bytes() > 2 * operandBytes)) {
            return plans;
        }
        List<Profile> roots =
                stages.stream().filter(stage -> stage.nest.host() == null).toList();
        Profile busiest = Collections.max(roots, Comparator.comparingDouble(Grids::operations));
        for (ThreadTile choice : ThreadTile.all(busiest, settings.target().machine())) {
            List<ThreadTile> tiles = roots.stream()
                    .map(stage -> stage.equals(busiest)
                            ? choice
                            : ThreadTile.all(stage, settings.target().machine()).stream()
                                    .filter(tile -> !tile.staged())
                                    .min(Comparator.comparingDouble(Grids::seconds))
                                    .orElseThrow())
                    .toList();
            plans.add(plan(tiles, tiles.stream().mapToDouble(Grids::seconds).sum(), () -> {
                Nests loops = plain;
                for (ThreadTile tile : tiles) {
                    loops = GridSteps.of(
                            loops,
                            tile,
                            IntStream.range(0, tile.stage().own)
                                    .filter(tile.stage()::divisible)
                                    .boxed()
                                    .toList(),
                            stages.stream()
                                    .filter(guest -> guest.nest.host() != null
                                            && Objects.equals(guest.recurrence, tile.stage().recurrence))
                                    .toList());
                }
                return loops;
            }));
        }
        return plans;
    }

    /** Returns the plan whose blocks run over the axes that every stage has, if there are any. */
    private List<GridPlan> fused() {
        Profile root = stages.getFirst();
        List<Integer> shared = IntStream.range(0, root.own)
                .boxed()
                .filter(axis -> stages.stream()
                        .allMatch(stage -> stage.nest.stage().axes().contains(root.axes.get(axis))))
                .toList();
        if (stages.size() == 1
                || stages.stream().skip(1).anyMatch(stage -> stage.placed())
                || root.recurrence != null
                || root.nest.stage().sweep() != null
                || shared.isEmpty()) {
            return List.of();
        }
        int across = ThreadTile.across(root);
        int sharing = ThreadTile.sharing(root, across);
        int down = shared.contains(sharing)
                ? sharing
                : shared.reversed().stream()
                        .filter(axis -> axis != across && root.extents[axis] > 1)
                        .findFirst()
                        .orElse(-1);
        ThreadTile tile = ThreadTile.hosting(root, down, settings.target().machine());
        double blocks = shared.stream()
                .mapToDouble(axis -> Math.ceil(root.extents[axis] / tile.size(axis)))
                .reduce(1, (a, b) -> a * b);
        double seconds = LAUNCH_SECONDS
                + seconds(stages.stream().mapToDouble(Grids::operations).sum(), tile, blocks);
        return List.of(plan(
                List.of(tile), seconds, () -> GridSteps.of(plain, tile, shared, stages.subList(1, stages.size()))));
    }

    private GridPlan plan(List<ThreadTile> tiles, double seconds, Supplier<Nests> steps) {
        double operations = stages.stream()
                .mapToDouble(stage -> Profile.operations(stage.body) * stage.outputs(stage.extents))
                .sum();
        Map<String, Double> terms = new LinkedHashMap<>();
        terms.put(Term.MULTIPLY_ADDS.label, seconds - tiles.size() * LAUNCH_SECONDS);
        terms.put(Term.MEMORY.label, operandBytes / BANDWIDTH);
        terms.put(Term.LAUNCH.label, tiles.size() * LAUNCH_SECONDS);
        return new GridPlan(plain.definition(), binding, settings, tiles, steps, terms, operations, operandBytes);
    }
}
