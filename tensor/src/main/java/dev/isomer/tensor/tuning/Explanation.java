package dev.isomer.tensor.tuning;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.tensor.exec.KernelCache;
import dev.isomer.tensor.exec.KernelCache.Request;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.records.TuningKey;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;

/**
 * One distinct kernel of a program: its schedule, why it was chosen, and how it ran. Seconds, operations and bytes are of
 * all its launches in one run.
 *
 * @param shapes how many launches have each set of extents
 * @param plannedFor the extents that stand for those
 * @param plan the cost model's view of the schedule, which it lacks for a record that is not among its candidates
 * @param runnerUp the planner's next choice or, for a tuned kernel, its first
 * @param predicted is not a number if there is no plan
 * @param workspaceBytes the most that one launch needs
 */
public record Explanation(
        String kernel,
        List<String> nodes,
        Map<Map<String, Long>, Integer> shapes,
        Map<String, Long> plannedFor,
        int workers,
        boolean tuned,
        LoopSchedule loops,
        Optional<Plan> plan,
        Optional<Plan> runnerUp,
        double predicted,
        double measured,
        double operations,
        double operandBytes,
        long workspaceBytes,
        CompiledKernel compiled) {

    /** How far down the planner's ranking a schedule is looked for. */
    private static final int RANKED = 48;

    /** Times a profiler under its context's schedules. The costliest kernel is the first. */
    public static List<Explanation> of(Profiler profiler, int rounds) {
        Session session = profiler.session();
        Profiler.Cast cast = profiler.cast(
                request -> session.kernels().planned(request, session.sink()).kernel());
        cast.warm();
        List<Map<Request, Double>> samples = new ArrayList<>();
        while (samples.size() < rounds) {
            samples.add(cast.sample());
        }
        profiler.refill();
        List<Explanation> all = new ArrayList<>();
        profiler.kernels()
                .forEach((request, stops) -> all.add(of(
                        session,
                        request,
                        stops,
                        Profiler.median(
                                rounds,
                                round -> Objects.requireNonNull(
                                        samples.get(round).get(request))))));
        all.sort(Comparator.comparingDouble(Explanation::measured).reversed());
        return all;
    }

    private static Explanation of(Session session, Request request, List<Profiler.Stop> stops, double measured) {
        KernelCache kernels = session.kernels();
        KernelCache.Planned planned = kernels.planned(request, session.sink());
        Algorithm algorithm = planned.kernel().algorithm();
        LoopSchedule loops = planned.kernel().loops();
        List<Plan> ranking = new ArrayList<>(List.of(planned.plan()));
        ranking.addAll(kernels.candidates(request, planned.tuned() ? RANKED : 3));
        Optional<Plan> plan =
                ranking.stream().filter(each -> follows(each, algorithm, loops)).findFirst();

        Map<Map<String, Long>, Integer> shapes = new LinkedHashMap<>();
        stops.forEach(stop -> shapes.merge(new TreeMap<>(stop.extents()), 1, Integer::sum));
        double predicted = 0;
        double operations = 0;
        double bytes = 0;
        long workspace = 0;
        for (var shape : shapes.entrySet()) {
            List<Plan> exact = kernels.candidates(
                    new Request(request.spec(), shape.getKey(), request.workers(), Long.MAX_VALUE, request.parallel()),
                    RANKED);
            Plan any = exact.getFirst();
            // The planner prices only schedules of its own making, so at other extents a plan's time goes with the
            // work.
            double seconds = exact.stream()
                    .filter(each -> follows(each, algorithm, loops))
                    .map(Plan::seconds)
                    .findFirst()
                    .or(() -> plan.map(stand -> stand.seconds() * work(any) / work(stand)))
                    .orElse(Double.NaN);
            predicted += seconds * shape.getValue();
            operations += any.operations() * shape.getValue();
            bytes += any.operandBytes() * shape.getValue();
            workspace = Math.max(workspace, kernels.workspaceBytes(loops, shape.getKey(), request.workers()));
        }
        return new Explanation(
                algorithm.name(),
                stops.stream().map(Profiler.Stop::node).toList(),
                shapes,
                new TreeMap<>(request.extents()),
                request.workers(),
                planned.tuned(),
                loops,
                plan,
                ranking.stream()
                        .filter(each -> !follows(each, algorithm, loops))
                        .findFirst(),
                predicted,
                measured,
                operations,
                bytes,
                workspace,
                planned.kernel());
    }

    private static double work(Plan plan) {
        return Math.max(1, plan.operations() > 0 ? plan.operations() : plan.operandBytes());
    }

    private static boolean follows(Plan plan, Algorithm algorithm, LoopSchedule loops) {
        return plan.loops().fingerprint() == loops.fingerprint()
                && TuningKey.fingerprint(plan.algorithm()) == TuningKey.fingerprint(algorithm);
    }
}
