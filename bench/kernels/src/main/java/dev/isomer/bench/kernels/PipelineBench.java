package dev.isomer.bench.kernels;

import dev.isomer.compiler.Target;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.DoubleStream;

/**
 * Isomer's side of {@code bench/run pipelines}: {@code NAME THREADS [TARGET]}. It times calls back to back, as the Halide peer
 * does. Between turns of plain Java the workers would sleep, and a woken thread can share its waker's processor for
 * longer than a call takes.
 */
public final class PipelineBench {
    private static final long WARM_UP_NANOS = 500_000_000;
    private static final long MEASURED_NANOS = 1_500_000_000;

    private PipelineBench() {}

    public static void main(String[] args) {
        KernelCase pipeline = Objects.requireNonNull(KernelBench.cases(true).get(args[0]), "there is no such pipeline")
                .get();
        Target target = args.length > 2 ? Target.named(args[2]) : Target.best();
        try (Schedule.Dedicated pool = Schedule.dedicated(Integer.parseInt(args[1]));
                Context context =
                        Context.builder().schedule(pool).target(target).build()) {
            Runnable call = pipeline.checkedCall(context);
            medianMillis(call, WARM_UP_NANOS);
            double millis = medianMillis(call, MEASURED_NANOS);
            double squares = Arrays.stream(KernelCase.values(pipeline.expected()))
                    .map(pixel -> pixel * pixel)
                    .sum();
            System.out.println("{\"median_ms\": " + millis + ", \"squares\": " + squares + "}");
        }
    }

    private static double medianMillis(Runnable call, long nanos) {
        DoubleStream.Builder times = DoubleStream.builder();
        long end = System.nanoTime() + nanos;
        for (long start = System.nanoTime(); start < end; start = System.nanoTime()) {
            call.run();
            times.add((System.nanoTime() - start) / 1e6);
        }
        double[] sorted = times.build().sorted().toArray();
        return sorted[sorted.length / 2];
    }
}
