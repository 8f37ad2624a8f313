package dev.isomer.cli;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say where kernels run, and who hears of it. None changes a bit of a result. */
final class MachineOptions {
    private static final int MOST_THREADS = 4096;

    @Option(names = "--threads", paramLabel = "N", description = "Workers. Default: one for each processor.")
    @Nullable
    Integer threads;

    @Option(
            names = "--target",
            paramLabel = "NAME",
            description = "A target that 'isomer doctor' lists. Default: the first.")
    @Nullable
    String target;

    @Option(
            names = "--trace",
            paramLabel = "F.json",
            converter = OutputFile.StreamedTrace.class,
            description = "Write a trace for Perfetto, with a lane for each worker.")
    @Nullable
    OutputFile traceFile;

    /** Runs {@code work} in a context with these settings, and then frees it and its threads. */
    void run(Consumer<Context> work) {
        run(Context.builder(), work);
    }

    /** Does so with a builder that has other settings already. */
    void run(Context.Builder builder, Consumer<Context> work) {
        if (target != null) {
            builder.target(Target.named(target));
        }
        try (Schedule.Dedicated own = threads == null
                        ? null
                        : Schedule.dedicated(Flags.within("--threads", threads, 1, MOST_THREADS));
                TraceOutput trace = traceFile == null ? null : new TraceOutput(traceFile)) {
            Schedule schedule = own == null ? Schedule.hardware() : own;
            // On the schedule, because a context's own sink would win over one that a command attaches.
            builder.schedule(trace == null ? schedule : schedule.withSink(trace));
            try (Context context = builder.build()) {
                work.accept(context);
            }
            // A command that succeeds with no event still has a trace.
            if (trace != null) {
                trace.start();
            }
        }
    }

    /** Returns a JSON result that starts with where it was computed. */
    static Map<String, Object> result(Context context) {
        Map<String, Object> result = new LinkedHashMap<>();
        result.put("target", context.target().name());
        result.put("threads", context.schedule().parallelism());
        return result;
    }

    static boolean onGpu(Context context) {
        return context.target() instanceof GpuBackend;
    }

    static void requireCpu(Context context, String why) {
        if (onGpu(context)) {
            throw Flags.invalid(why + ", so it cannot be used with --target "
                    + context.target().name() + ".");
        }
    }

    static String describe(Context context) {
        int threads = context.schedule().parallelism();
        return context.target().name() + ", " + threads + (threads == 1 ? " thread" : " threads");
    }
}
