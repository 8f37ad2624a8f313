package dev.isomer.bench.planner;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.exec.KernelCache;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.kernel.KernelCall;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;

/** Times the schedules of one shape against each other. */
final class Contest {
    /** The model's favourites. As many again are spread over the rest of its list, in case it misjudges a whole kind. */
    private static final int LEADERS = 14;

    private static final int LEAST = 24;
    private static final int FINALISTS = 3;
    private static final int PLANNINGS = 31;

    /** A schedule, and the least of its times. Others on the machine only ever add to a time. */
    static final class Entry {
        final LoopSchedule loops;
        final double estimate;
        final Map<String, Double> terms;
        final Launch launch;
        double seconds = Double.POSITIVE_INFINITY;

        Entry(LoopSchedule loops, double estimate, Map<String, Double> terms, Launch launch) {
            this.terms = terms;
            this.loops = loops;
            this.estimate = estimate;
            this.launch = launch;
        }
    }

    /** What a context runs. It plans for classes of extents. */
    final Entry untuned;
    /** The plan for the exact extents, whose estimate is comparable to a time. */
    final Entry exact;

    final List<Entry> entries = new ArrayList<>();
    double planningSeconds = Double.POSITIVE_INFINITY;

    private final List<Entry> finalists = new ArrayList<>();
    private final Session session;
    private final KernelCall call;
    private final KernelCache.Request request;
    private final Set<String> digests = new HashSet<>();

    Contest(Session session, BenchCase shape) {
        this.session = session;
        this.call = shape.call().apply(session);
        KernelCache.Request classes = session.request(call, session.workers(), Long.MAX_VALUE, List.of());
        request = new KernelCache.Request(
                call.spec(),
                session.kernels().extents(call.spec(), call.operands(), call.params()),
                session.workers(),
                Long.MAX_VALUE,
                List.of());
        untuned = enter(session.kernels().candidates(classes, 1).getFirst());
        exact = enter(session.kernels().candidates(request, 1).getFirst());
        List<Plan> plans = session.kernels().candidates(request, 10 * LEADERS);
        for (int i = 0; i < plans.size(); i += i < LEADERS ? 1 : Math.max(1, (plans.size() - LEADERS) / LEADERS)) {
            enter(plans.get(i));
        }
        // Where the model offers few, add its plans for a larger machine and for other sizes.
        KernelCache.Request larger = new KernelCache.Request(
                call.spec(), request.extents(), 16 * session.workers(), Long.MAX_VALUE, List.of());
        Map<String, Long> longer = new HashMap<>(request.extents());
        longer.replaceAll((_, extent) -> Math.max(extent, 1 << 14));
        for (KernelCache.Request other : List.of(
                larger,
                classes,
                new KernelCache.Request(call.spec(), longer, session.workers(), Long.MAX_VALUE, List.of()))) {
            for (Plan plan : tried() < LEAST ? session.kernels().candidates(other, 10 * LEADERS) : List.<Plan>of()) {
                if (tried() < LEAST
                        && entries.stream()
                                .noneMatch(entry -> entry.loops.fingerprint()
                                        == plan.loops().fingerprint())) {
                    enter(plan.algorithm(), plan.loops(), Double.NaN, Map.of());
                }
            }
        }
        Algorithm algorithm = session.kernels().forms(call.spec()).getFirst();
        for (UnaryOperator<LoopSchedule> lesson : shape.byHand()) {
            enter(algorithm, lesson.apply(LoopSchedule.of(algorithm)), Double.NaN, Map.of());
        }
        plan();
        if (digests.size() != 1) {
            throw new AssertionError("the schedules of " + shape.name() + " disagree: " + digests);
        }
    }

    /** Returns the number of different schedules. */
    long tried() {
        return entries.stream()
                .map(entry -> entry.loops.fingerprint())
                .distinct()
                .count();
    }

    /** Takes the median time of planning. */
    private void plan() {
        double[] plannings = new double[PLANNINGS];
        for (int i = 0; i < PLANNINGS; i++) {
            long start = System.nanoTime();
            var _ = session.kernels().candidates(request, 1).getFirst().loops();
            plannings[i] = (System.nanoTime() - start) / 1e9;
        }
        Arrays.sort(plannings);
        planningSeconds = Math.min(planningSeconds, plannings[PLANNINGS / 2]);
    }

    /** Waits until the process is idle. HotSpot's compilers would take a core from the workers. */
    private static void awaitHotSpot() {
        Duration before;
        do {
            before = processorTime();
            LockSupport.parkNanos(40_000_000);
        } while (processorTime().minus(before).toMillis() > 10);
    }

    private static Duration processorTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO);
    }

    private Entry enter(Plan plan) {
        return enter(plan.algorithm(), plan.loops(), plan.seconds(), plan.terms());
    }

    private Entry enter(Algorithm algorithm, LoopSchedule loops, double estimate, Map<String, Double> terms) {
        CompiledKernel kernel = session.kernels().compile(algorithm, loops, TraceSink.none());
        List<Operand> operands = new ArrayList<>();
        for (String name : kernel.operandNames()) {
            operands.add(Objects.requireNonNull(call.operands().get(name)).operand());
        }
        Entry entry = new Entry(loops, estimate, terms, kernel.bind(operands, call.params()));
        call.result().segment().fill((byte) 0);
        entry.launch.run(session.schedule(), TraceSink.none());
        digests.add(call.result().digest());
        entries.add(entry);
        return entry;
    }

    /** Chooses the finalists. They are timed afresh, so that none wins by one lucky run among many. */
    void run() {
        plan();
        awaitHotSpot();
        time(entries, 2);
        finalists.addAll(entries);
        finalists.sort(Comparator.comparingDouble(entry -> entry.seconds));
        finalists.subList(FINALISTS, finalists.size()).clear();
        finalists.removeAll(List.of(untuned, exact));
        finalists.addAll(List.of(untuned, exact));
        finalists.forEach(entry -> entry.seconds = Double.POSITIVE_INFINITY);
    }

    /** Times the finalists. A machine that others share can be slow for seconds on end, so call it at several times. */
    void again() {
        time(finalists, 2);
    }

    /** Returns the least time of a finalist. */
    double best() {
        return finalists.stream().mapToDouble(entry -> entry.seconds).min().orElseThrow();
    }

    private void time(List<Entry> field, int rounds) {
        for (int round = 0; round < rounds; round++) {
            for (Entry entry : field) {
                long end = System.nanoTime() + 6_000_000;
                long start;
                do {
                    start = System.nanoTime();
                    entry.launch.run(session.schedule(), TraceSink.none());
                    entry.seconds = Math.min(entry.seconds, (System.nanoTime() - start) / 1e9);
                } while (System.nanoTime() - end < 0);
            }
        }
    }
}
