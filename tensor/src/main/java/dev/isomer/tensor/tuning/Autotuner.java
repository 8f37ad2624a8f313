package dev.isomer.tensor.tuning;

import dev.isomer.compiler.Plan;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.exec.KernelCache;
import dev.isomer.tensor.exec.KernelCache.Request;
import dev.isomer.tensor.records.TuningKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Finds, for each kernel of a profiler, whether a schedule beats the planner's choice.
 *
 * <p>A machine's speed drifts, so schedules take turns in rounds and are compared within each round. The best of several
 * noisy figures flatters its owner, so the leader then meets the planner's choice in a final, and only that counts.
 */
public final class Autotuner {
    /** How much faster than the planner's choice a winner must be. */
    private static final double LEAD = 1.02;

    /** How one kernel's contest ended. Times are of all its launches in one run. */
    public static final class Verdict {
        final TuningKey key;
        private final List<String> nodes;
        private final List<CompiledKernel> entrants;
        private int leader;
        private double plannerSeconds;
        private double speedup = 1;

        private Verdict(TuningKey key, List<String> nodes, List<CompiledKernel> entrants) {
            this.key = key;
            this.nodes = nodes;
            this.entrants = entrants;
        }

        /** Returns whether two verdicts are on one kernel, so that the later replaces the earlier in a file. */
        public boolean sameKernel(Verdict other) {
            return key.equals(other.key);
        }

        /** Returns the nodes that run the kernel. */
        public List<String> nodes() {
            return nodes;
        }

        /** Returns the extents that it was planned for. */
        public Map<String, Long> extents() {
            return key.extents();
        }

        /** Returns how many schedules were timed. */
        public int candidates() {
            return entrants.size();
        }

        /** Returns the schedule that led the heats. */
        public CompiledKernel best() {
            return entrants.get(leader);
        }

        public double plannerSeconds() {
            return plannerSeconds;
        }

        /** Returns how many times as fast as the planner's choice the leader was in the final. */
        public double speedup() {
            return speedup;
        }

        /** Returns whether the leader earns a record. */
        public boolean kept() {
            return speedup >= LEAD;
        }
    }

    private final Profiler profiler;
    private final int rounds;
    private final Map<Request, Verdict> verdicts = new LinkedHashMap<>();

    private Autotuner(Profiler profiler, int rounds) {
        this.profiler = profiler;
        this.rounds = rounds;
    }

    /** Holds the contest among the planner's best {@code candidates}, and any record that {@code kernels} follows. */
    static List<Verdict> hold(Profiler profiler, KernelCache kernels, int candidates, int rounds) {
        Autotuner contest = new Autotuner(profiler, rounds);
        profiler.kernels()
                .forEach((request, stops) -> contest.verdicts.put(
                        request,
                        new Verdict(
                                kernels.key(request),
                                stops.stream().map(Profiler.Stop::node).toList(),
                                entrants(kernels, request, candidates))));
        profiler.requireSameBits(request -> contest.verdict(request).entrants);
        contest.heats();
        if (contest.verdicts.values().stream().anyMatch(verdict -> verdict.leader > 0)) {
            contest.finals();
        }
        return List.copyOf(contest.verdicts.values());
    }

    /** The planner's choice is the first. A wider search may rank another above it, so it is asked for by itself. */
    private static List<CompiledKernel> entrants(KernelCache kernels, Request request, int count) {
        KernelCache.Planned planned = kernels.planned(request, TraceSink.none());
        List<Plan> plans = new ArrayList<>(List.of(planned.plan()));
        plans.addAll(kernels.candidates(request, count));
        List<CompiledKernel> entrants = new ArrayList<>();
        for (Plan plan : plans) {
            // One schedule has one kernel in the cache.
            CompiledKernel kernel = kernels.compile(plan.algorithm(), plan.loops(), TraceSink.none());
            if (entrants.size() < count && !entrants.contains(kernel)) {
                entrants.add(kernel);
            }
        }
        if (!entrants.contains(planned.kernel())) {
            entrants.add(planned.kernel());
        }
        return entrants;
    }

    private Verdict verdict(Request request) {
        return Objects.requireNonNull(verdicts.get(request));
    }

    private void heats() {
        int most =
                verdicts.values().stream().mapToInt(Verdict::candidates).max().orElse(0);
        List<Profiler.Cast> casts = new ArrayList<>();
        for (int i = 0; i < most; i++) {
            int rank = i;
            casts.add(profiler.cast(request ->
                    verdict(request).entrants.get(rank % verdict(request).candidates())));
        }
        time(casts).forEach((request, seconds) -> {
            Verdict verdict = verdict(request);
            verdict.plannerSeconds = Profiler.median(rounds, round -> seconds[0][round]);
            for (int rank = 1; rank < verdict.candidates(); rank++) {
                verdict.leader = speedup(seconds, rank) > speedup(seconds, verdict.leader) ? rank : verdict.leader;
            }
        });
    }

    private void finals() {
        List<Profiler.Cast> casts = List.of(
                profiler.cast(request -> verdict(request).entrants.getFirst()),
                profiler.cast(request -> verdict(request).best()));
        time(casts).forEach((request, seconds) -> {
            Verdict verdict = verdict(request);
            verdict.plannerSeconds = Profiler.median(rounds, round -> seconds[0][round]);
            verdict.speedup = verdict.leader == 0 ? 1 : speedup(seconds, 1);
        });
    }

    /** Returns each kernel's seconds by cast and round. Each round starts with another cast. */
    private Map<Request, double[][]> time(List<Profiler.Cast> casts) {
        Map<Request, double[][]> times = new HashMap<>();
        for (int round = 0; round < rounds; round++) {
            for (int turn = 0; turn < casts.size(); turn++) {
                int cast = (round + turn) % casts.size();
                for (var sample : casts.get(cast).sample().entrySet()) {
                    times.computeIfAbsent(sample.getKey(), _ -> new double[casts.size()][rounds])[cast][round] =
                            sample.getValue();
                }
            }
        }
        return times;
    }

    private double speedup(double[][] seconds, int cast) {
        return Profiler.median(rounds, round -> seconds[0][round] / seconds[cast][round]);
    }
}
