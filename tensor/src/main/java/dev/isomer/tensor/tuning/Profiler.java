package dev.isomer.tensor.tuning;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.exec.BoundProgram;
import dev.isomer.tensor.exec.KernelCache;
import dev.isomer.tensor.exec.KernelCache.Request;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.passes.KernelGraph;
import dev.isomer.tensor.passes.KernelNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.function.ToLongBiFunction;
import java.util.stream.IntStream;

/**
 * Runs a program one kernel at a time, under any choice of schedules. Each kernel so meets the operands that it meets in
 * use, in the same state: weights cold, the last result warm. None of them works in place, so one can be run again.
 */
public final class Profiler {
    /** Runs a launch of a kernel, and returns the nanoseconds that it took. */
    public interface Stopwatch extends ToLongBiFunction<CompiledKernel, Runnable> {}

    public static final Stopwatch WALL_CLOCK = (_, launch) -> {
        long start = System.nanoTime();
        launch.run();
        return System.nanoTime() - start;
    };

    /** A sample spans this many nanoseconds, if so many passes reach them. */
    private static final long SAMPLE_NANOS = 10_000_000;

    private static final int MOST_PASSES = 1000;

    /** HotSpot needs about this long to compile a kernel's class. */
    private static final long JIT_NANOS = 1_000_000_000;

    /**
     * One launch.
     *
     * @param extents its own, where the request may have only their classes
     * @param before what runs since the launch before it
     */
    record Stop(String node, KernelCall call, Request request, Map<String, Long> extents, List<Runnable> before) {}

    private final Session session;
    private final Stopwatch stopwatch;
    private final List<Stop> stops = new ArrayList<>();
    private final List<Runnable> refills = new ArrayList<>();

    private Profiler(Session session, Stopwatch stopwatch) {
        this.session = session;
        this.stopwatch = stopwatch;
    }

    /** Returns the profiler of a bound program on what its inputs hold now. */
    public static Profiler of(Program.Invocation invocation, Stopwatch stopwatch) {
        BoundProgram bound = (BoundProgram) invocation;
        Profiler profiler = new Profiler(bound.session(), stopwatch);
        KernelGraph graph = bound.kernels();
        Map<String, Request> requests = bound.requests();
        for (View input : graph.inputs().values()) {
            View kept = Views.denseCopy(input);
            profiler.refills.add(() -> {
                Contents.copy(kept, input);
                bound.session().upload("an input", input);
            });
        }
        profiler.refills.add(() -> {
            if (bound.closing()) {
                throw new IsomerException(Reason.CANCELLED, "the program was closed while it was being timed");
            }
        });
        List<Runnable> before = new ArrayList<>();
        for (KernelNode node : graph.nodes()) {
            KernelCall call = node.call();
            if (call == null) {
                before.add(() -> bound.runHostStep(node));
            } else if (!node.planned()) {
                // No record replaces the user's own schedule.
                Launch launch = KernelCache.bind(bound.session().compile(call), call);
                before.add(() -> bound.session().run(launch));
            } else {
                profiler.add(node.name(), call, Objects.requireNonNull(requests.get(node.name())), before);
                before = new ArrayList<>();
            }
        }
        return profiler;
    }

    /** Returns the profiler of one call, whose operands a kernel can use where they are. */
    static Profiler of(Session session, String name, KernelCall call, Stopwatch stopwatch) {
        Profiler profiler = new Profiler(session, stopwatch);
        profiler.add(name, call, session.request(call, session.workers(), Long.MAX_VALUE, List.of()), List.of());
        return profiler;
    }

    private void add(String node, KernelCall call, Request request, List<Runnable> before) {
        stops.add(new Stop(
                node, call, request, session.kernels().extents(call.spec(), call.operands(), call.params()), before));
    }

    Session session() {
        return session;
    }

    /** Returns the launches of each distinct kernel, in order of first use. */
    Map<Request, List<Stop>> kernels() {
        Map<Request, List<Stop>> kernels = new LinkedHashMap<>();
        for (Stop stop : stops) {
            kernels.computeIfAbsent(stop.request(), _ -> new ArrayList<>()).add(stop);
        }
        return kernels;
    }

    /** Puts the inputs back, as a run may overwrite them. */
    public void refill() {
        refills.forEach(Runnable::run);
    }

    private void pass(Consumer<Stop> launch) {
        refill();
        for (Stop stop : stops) {
            stop.before().forEach(Runnable::run);
            launch.accept(stop);
        }
    }

    /** Runs every schedule of each kernel on the first operands of each shape, and refuses results that differ. */
    void requireSameBits(Function<Request, List<CompiledKernel>> schedules) {
        Set<List<Object>> checked = new HashSet<>();
        pass(stop -> {
            for (String name : stop.call().spec().checked()) {
                session.download(
                        name, Objects.requireNonNull(stop.call().operands().get(name)));
            }
            stop.call().spec().check(stop.call().operands()).run();
            List<CompiledKernel> kernels = schedules.apply(stop.request());
            if (kernels.size() == 1 || !checked.add(List.of(stop.request(), stop.extents()))) {
                session.run(KernelCache.bind(kernels.getFirst(), stop.call()));
                return;
            }
            List<String> expected = digests(kernels.getFirst(), stop.call());
            for (CompiledKernel kernel : kernels.subList(1, kernels.size())) {
                List<String> found = digests(kernel, stop.call());
                if (!found.equals(expected)) {
                    throw new IsomerException(
                            Reason.BODY_FAILED,
                            "two schedules of " + stop.node() + " gave the digests " + expected + " and " + found
                                    + ", so nothing is recorded. This is a fault in Isomer. The second is "
                                    + kernel.loops().steps());
                }
            }
        });
    }

    private List<String> digests(CompiledKernel kernel, KernelCall call) {
        List<View> outputs = new ArrayList<>();
        for (var stage : kernel.algorithm().outputs()) {
            View output = Objects.requireNonNull(call.operands().get(stage.name()));
            outputs.add(output);
            // Otherwise a kernel that wrote nothing would pass on the last one's result. A scatter keeps the rest.
            if (((StageArray) stage).scatter() == null) {
                View poison = (View) Tensor.zeros(output.type(), output.shape());
                poison.segment().fill((byte) 0x7b);
                // What lies between its elements goes up with them.
                session.download(stage.name(), output);
                Contents.copy(poison, output);
                session.upload(stage.name(), output);
            }
        }
        session.run(KernelCache.bind(kernel, call));
        outputs.forEach(output -> session.download("an output", output));
        return outputs.stream().map(View::digest).toList();
    }

    /** Binds every launch to the kernel that {@code choice} gives it, and warms those up. */
    Cast cast(Function<Request, CompiledKernel> choice) {
        Cast cast = new Cast(choice);
        var _ = cast.sample(session.target().name().startsWith("jvm") ? JIT_NANOS : 0);
        return cast;
    }

    /** One schedule for each kernel. */
    final class Cast {
        private final List<CompiledKernel> kernels = new ArrayList<>();
        private final List<Runnable> launches = new ArrayList<>();

        private Cast(Function<Request, CompiledKernel> choice) {
            for (Stop stop : stops) {
                kernels.add(choice.apply(stop.request()));
                Launch launch = KernelCache.bind(kernels.getLast(), stop.call());
                launches.add(() -> session.run(launch));
            }
        }

        /** Runs until HotSpot has compiled what launches the kernels, and has left the cores to the workers. */
        void warm() {
            var _ = sample(JIT_NANOS / 2);
        }

        /** Returns the seconds that each kernel's launches take together in one pass. */
        Map<Request, Double> sample() {
            return sample(SAMPLE_NANOS);
        }

        private Map<Request, Double> sample(long leastNanos) {
            long[] nanos = new long[stops.size()];
            long total = 0;
            int passes = 0;
            do {
                refill();
                for (int i = 0; i < nanos.length; i++) {
                    stops.get(i).before().forEach(Runnable::run);
                    long took = Math.max(1, stopwatch.applyAsLong(kernels.get(i), launches.get(i)));
                    nanos[i] += took;
                    total += took;
                }
            } while (++passes < MOST_PASSES && total < leastNanos);
            Map<Request, Double> seconds = new HashMap<>();
            for (int i = 0; i < nanos.length; i++) {
                seconds.merge(stops.get(i).request(), (double) nanos[i] / 1e9 / passes, Double::sum);
            }
            return seconds;
        }
    }

    /** Returns the median, over rounds, of a figure. */
    static double median(int rounds, IntToDoubleFunction figure) {
        double[] values =
                IntStream.range(0, rounds).mapToDouble(figure).sorted().toArray();
        return (values[(rounds - 1) / 2] + values[rounds / 2]) / 2;
    }
}
