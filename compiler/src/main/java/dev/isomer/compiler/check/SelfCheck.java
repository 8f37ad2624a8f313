package dev.isomer.compiler.check;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.runtime.IsomerException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Runs small kernels on a back end, and compares their bits with the interpreter's. */
public final class SelfCheck {
    /** More than a whole vector, and no multiple of any. */
    private static final int EXTENT = 19;

    /** Less than any vector, and several register tiles. */
    private static final List<Integer> FURTHER_EXTENTS = List.of(3, 150);

    /**
     * What the full check found.
     *
     * @param kernels how many it ran
     * @param differences one line for each kernel whose result was wrong, or that failed to run
     */
    public record Findings(int kernels, List<String> differences) {}

    private SelfCheck() {}

    /** Runs the few kernels that cover every primitive, and returns the first difference. */
    public static Optional<String> quick(Backend backend) {
        return Stream.concat(primitives(backend).map(PrimitiveProbes::together), KernelProbes.all(EXTENT))
                .flatMap(probe -> difference(backend, probe, true).stream())
                .findFirst();
    }

    /** Runs each primitive by itself, and the other kernels at more sizes, both as planned and as plain loops. */
    public static Findings full(Backend backend) {
        List<Probe> probes = Stream.concat(
                        primitives(backend).flatMap(width -> Stream.concat(Stream.of(width.together()), width.each())),
                        Stream.concat(Stream.of(EXTENT), FURTHER_EXTENTS.stream())
                                .flatMap(KernelProbes::all))
                .toList();
        List<String> differences = new ArrayList<>();
        for (Probe probe : probes) {
            difference(backend, probe, true).ifPresent(differences::add);
            difference(backend, probe, false).ifPresent(line -> differences.add("with no schedule, " + line));
        }
        return new Findings(2 * probes.size(), differences);
    }

    private static Stream<PrimitiveProbes> primitives(Backend backend) {
        boolean doubles = !(backend instanceof GpuBackend gpu) || gpu.device().hasDoubles();
        return Stream.of(false, true).filter(wide -> !wide || doubles).map(PrimitiveProbes::new);
    }

    private static Optional<String> difference(Backend backend, Probe probe, boolean planned) {
        Algorithm algorithm = probe.algorithm();
        try {
            return probe.difference(
                    backend,
                    planned ? Planner.of(backend).plan(algorithm, Map.of()).loops() : LoopSchedule.of(algorithm));
        } catch (IsomerException failure) {
            return Optional.of(probe.subject() + ": " + failure.getMessage());
        }
    }
}
