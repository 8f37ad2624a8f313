package dev.isomer.compiler.plan;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Gathers the candidates of each form of an algorithm, and takes the fastest that fit the budget. */
public final class Ranking {
    /** No machine addresses more. */
    private static final double MOST_BYTES = 0x1p46;

    /** The choices of the busiest stage that are offered for each block size, where several plans are asked for. */
    private static final int ALTERNATIVES = 8;

    // Bounds on Candidate.recomputation.
    private static final double SOME_RECOMPUTATION = 1.2;
    private static final double MUCH_RECOMPUTATION = 2;

    /** The plans that are tried after one that is too large to compile, before those that compute each stage whole. */
    private static final int RUNNERS_UP = 3;

    private Ranking() {}

    /** Returns what {@code compile} makes of the fastest plan that is not too large for it. */
    public static <T> T compiled(
            Settings settings,
            List<Algorithm> forms,
            Map<String, ? extends Number> extents,
            Function<Plan, T> compile) {
        Plan fastest = best(settings, forms, extents, 1).getFirst();
        try {
            return compile.apply(fastest);
        } catch (IsomerException refusal) {
            if (refusal.reason() != Reason.TOO_LONG) {
                throw refusal;
            }
            for (Plan plan : fallbacks(settings, forms, extents)) {
                try {
                    if (plan.workspaceBytes() <= settings.budget()) {
                        return compile.apply(plan);
                    }
                } catch (IsomerException next) {
                    if (next.reason() != Reason.TOO_LONG) {
                        throw next;
                    }
                }
            }
            throw refusal;
        }
    }

    private static List<Plan> fallbacks(
            Settings settings, List<Algorithm> forms, Map<String, ? extends Number> extents) {
        List<Plan> plans = new ArrayList<>(best(settings, forms, extents, 1 + RUNNERS_UP));
        if (settings.target().machine().threads() == 0) {
            plans.addAll(plainest(settings, forms, extents));
        }
        return plans;
    }

    /** Returns plans that compute each stage whole and pack nothing: one with vectors, and one without. */
    private static List<Candidate> plainest(
            Settings settings, List<Algorithm> forms, Map<String, ? extends Number> extents) {
        List<Candidate> plans = new ArrayList<>();
        Nests plain = Nests.of((Definition) forms.getFirst());
        Binding binding = Binding.of(plain.definition(), extents);
        double bytes = operandBytes(plain.definition(), binding);
        for (boolean scalar : new boolean[] {false, true}) {
            List<Blocks> phases = new ArrayList<>();
            for (List<Profile> group : new Groupings(plain.definition(), profiles(plain, binding, settings)).apart()) {
                Search search = new Search(group, settings, bytes, false);
                phases.add((scalar ? search.scalar() : search).run().getFirst());
            }
            plans.add(new Candidate(plain, binding, phases, settings, bytes));
        }
        return plans;
    }

    private static List<Profile> profiles(Nests plain, Binding binding, Settings settings) {
        return plain.nests().reversed().stream()
                .map(nest ->
                        new Profile(nest, binding, List.of(), settings.target().machine()))
                .toList();
    }

    /** See {@link dev.isomer.compiler.Planner#candidates}. */
    public static List<Plan> best(
            Settings settings, List<Algorithm> forms, Map<String, ? extends Number> extents, int count) {
        if (settings.target().machine().threads() > 0) {
            return Grids.best(settings, forms, extents, count);
        }
        List<Candidate> all = gather(settings, forms, extents, count > 1);
        boolean limited = settings.budget() < Long.MAX_VALUE;
        List<Plan> chosen = new ArrayList<>();
        Set<String> seen = new HashSet<>();
        Candidate smallest = all.getFirst();
        IsomerException refusal = null;
        for (Candidate candidate : all) {
            smallest = candidate.roughWorkspace() < smallest.roughWorkspace() ? candidate : smallest;
            try {
                boolean fits = !limited
                        || (candidate.roughWorkspace() <= (double) settings.budget()
                                && candidate.workspaceBytes() <= settings.budget());
                if (fits
                        && seen.add(forms.indexOf(candidate.algorithm()) + " "
                                + candidate.loops().fingerprint())) {
                    chosen.add(candidate);
                }
            } catch (IsomerException illegal) {
                // The search does not know every rule of a schedule, so a few of its candidates break one.
                refusal = illegal;
            }
            if (chosen.size() == count) {
                break;
            }
        }
        if (chosen.isEmpty() && !limited && settings.parallel().isEmpty()) {
            // Every candidate may have packed an input that is read at several indices.
            Candidate plain = plainest(settings, forms, extents).getFirst();
            plain.loops();
            chosen.add(plain);
        } else if (chosen.isEmpty() && limited && smallest.workspaceBytes() <= settings.budget()) {
            chosen.add(smallest);
        } else if (chosen.isEmpty()) {
            throw !limited && refusal != null
                    ? refusal
                    : new IsomerException(
                            Reason.OUT_OF_MEMORY,
                            "no plan of " + smallest.algorithm().name() + " fits the workspace budget of "
                                    + settings.budget() + " bytes; " + smallest.workspaceBytes() + " would do");
        }
        if (limited) {
            Settings free = new Settings(
                    settings.target(), settings.workers(), Long.MAX_VALUE, settings.costs(), settings.parallel());
            Candidate fastest = (Candidate) best(free, forms, extents, 1).getFirst();
            if (fastest.workspaceBytes() > settings.budget()) {
                ((Candidate) chosen.getFirst()).downgradedFrom(fastest);
            } else if (count == 1) {
                return List.of(fastest);
            }
        }
        return chosen;
    }

    /** Returns each form with no steps, and then the first with its loops shared and its long folds divided, if it has any. */
    private static List<Nests> starts(Settings settings, List<Algorithm> forms, Map<String, ? extends Number> extents) {
        List<Nests> starts = new ArrayList<>();
        forms.forEach(form -> starts.add(Nests.of((Definition) form)));
        Nests first = SharedLoops.of(starts.getFirst());
        if (!first.steps().isEmpty()) {
            starts.add(first);
        }
        Nests divided = LongFolds.divided(first, Binding.of(first.definition(), extents), settings);
        if (divided.steps().size() > first.steps().size() && settings.parallel().isEmpty()) {
            starts.add(divided);
        }
        return starts;
    }

    private static List<Candidate> gather(
            Settings settings, List<Algorithm> forms, Map<String, ? extends Number> extents, boolean many) {
        List<Candidate> winners = new ArrayList<>();
        List<Candidate> others = new ArrayList<>();
        for (Nests plain : starts(settings, forms, extents)) {
            Definition form = plain.definition();
            boolean divided = !plain.steps().isEmpty();
            // One stage is quickly searched, and may do without the copies that the others make.
            boolean quick = form.stages().size() == 1 || divided;
            if (!quick && settled(winners, settings, many)) {
                continue;
            }
            Binding binding = Binding.of(plain.definition(), extents);
            double bytes = operandBytes(plain.definition(), binding);
            List<Profile> stages = profiles(plain, binding, settings);
            for (String axis : settings.parallel()) {
                if (plain.nests().stream().noneMatch(nest -> nest.prefix().isEmpty() && nest.ownAxis(axis) != null)) {
                    throw new IsomerException(
                            Reason.UNKNOWN_AXIS,
                            form.name() + " cannot be parallel over " + axis
                                    + ", which is not an axis of its last output");
                }
            }
            Groupings ways = new Groupings(plain.definition(), stages);
            double held = bytes + wholeBytes(plain.definition(), ways.apart());
            List<List<List<Profile>>> groupings = ways.all(
                    binding,
                    group -> new Search(group, settings, held, true)
                            .run()
                            .getFirst()
                            .seconds());
            for (List<List<Profile>> grouping : groupings) {
                boolean oneStage = grouping.size() == 1 && grouping.getFirst().size() == 1;
                boolean first = grouping.equals(groupings.getFirst());
                if ((!oneStage && !(divided && first) && !ways.isPipeline() && settled(winners, settings, many))
                        || (!first && !wanted(grouping, winners, settings, bytes))) {
                    continue;
                }
                if (!many
                        && settings.budget() == Long.MAX_VALUE
                        && !winners.isEmpty()
                        && oneStage
                        && new Search(grouping.getFirst(), settings, bytes, true).floor()
                                > winners.getFirst().seconds()) {
                    continue;
                }
                for (boolean packing :
                        settings.budget() < Long.MAX_VALUE ? new boolean[] {true, false} : new boolean[] {true}) {
                    List<Search> searches = new ArrayList<>();
                    List<List<Blocks>> tried = new ArrayList<>();
                    List<Blocks> phases = new ArrayList<>();
                    int busiest = 0;
                    for (List<Profile> group : grouping) {
                        searches.add(
                                new Search(group, settings, bytes + wholeBytes(plain.definition(), grouping), packing));
                        tried.add(searches.getLast().run());
                        phases.add(tried.getLast().getFirst());
                        busiest =
                                phases.getLast().seconds() > phases.get(busiest).seconds()
                                        ? phases.size() - 1
                                        : busiest;
                    }
                    winners.add(new Candidate(plain, binding, phases, settings, bytes));
                    for (Blocks phase : tried.get(busiest)) {
                        for (Blocks way :
                                many ? searches.get(busiest).price(phase.sizes(), ALTERNATIVES) : List.of(phase)) {
                            List<Blocks> changed = new ArrayList<>(phases);
                            changed.set(busiest, way);
                            others.add(new Candidate(plain, binding, changed, settings, bytes));
                        }
                    }
                }
            }
        }
        Comparator<Candidate> faster = (a, b) -> Double.compare(a.cost(), b.cost());
        winners.sort(faster);
        others.addAll(winners.subList(1, winners.size()));
        others.sort(faster);
        others.addFirst(winners.getFirst());
        return others;
    }

    /** Further forms and groupings give more parallelism, copy less or need less memory, so they are tried only if that is wanted. */
    private static boolean settled(List<Candidate> winners, Settings settings, boolean many) {
        if (winners.isEmpty() || many || settings.budget() < Long.MAX_VALUE) {
            return false;
        }
        Candidate first = winners.getFirst();
        double slack = 10 * settings.costs().get(CostConstants.Name.LAUNCH);
        boolean repeats =
                winners.size() == 1 && first.terms().getOrDefault(Term.PACKING.label, 0.0) > first.work() / 20;
        // Waiting much longer than one pass over the operands takes means reading them in a bad order.
        double waits = 0;
        for (Term term : List.of(Term.WEIGHT_REORDER, Term.L3, Term.MEMORY)) {
            waits += first.terms().getOrDefault(term.label, 0.0);
        }
        boolean far = first.operandBytes() > settings.costs().get(CostConstants.Name.L3_BYTES);
        double pass = first.operandBytes()
                / settings.costs().get(far ? CostConstants.Name.MEMORY_BANDWIDTH : CostConstants.Name.L3_BANDWIDTH);
        boolean stalls = waits > first.work() / 4 && waits > 1.5 * pass;
        return !repeats
                && !stalls
                && first.recomputation() < SOME_RECOMPUTATION
                && first.seconds() <= 1.25 * first.work() / settings.workers() + slack;
    }

    /**
     * Returns whether a grouping is worth a search, now that these have won theirs. A hint asks for one phase, and a stage
     * far larger than the operands, such as attention's scores, is held whole only to save computing it again and again.
     */
    private static boolean wanted(
            List<List<Profile>> grouping, List<Candidate> winners, Settings settings, double operandBytes) {
        boolean small = true;
        for (List<Profile> group : grouping.subList(1, grouping.size())) {
            Profile root = group.getFirst();
            small &= root.bytes() <= 2 * operandBytes || root.hottest == null;
        }
        return grouping.size() == 1
                || (settings.parallel().isEmpty()
                        && (small || winners.stream().allMatch(winner -> winner.recomputation() > MUCH_RECOMPUTATION)));
    }

    private static double wholeBytes(Definition definition, List<List<Profile>> grouping) {
        double bytes = 0;
        for (List<Profile> group : grouping) {
            Profile root = group.getFirst();
            bytes += definition.isOutput(root.nest.stage()) ? 0 : root.bytes();
        }
        return bytes;
    }

    static double operandBytes(Definition definition, Binding binding) {
        double total = 0;
        for (Array operand : definition.operands()) {
            double bytes = operand.type().bytes();
            for (int d = 0; d < operand.shape().size(); d++) {
                boolean repeats =
                        !operand.strides().isEmpty() && operand.strides().get(d) == 0;
                bytes *= repeats ? 1 : (double) binding.extent(operand.shape().get(d));
            }
            if (bytes > MOST_BYTES) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        definition.name() + ": with these extents, " + operand + " is past what memory can address");
            }
            total += bytes;
        }
        return total;
    }
}
