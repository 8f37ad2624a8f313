package dev.isomer.tensor.tuning;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.CostConstants.Name;
import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.exec.Session;
import java.util.Arrays;

/** Measures the rates of the cost model. It takes a few seconds, and needs the cores to itself. */
public final class Calibration {
    private static final int LAUNCHES = 20_000;

    private Calibration() {}

    /** Returns the detected constants with this machine's own rates, as the session's target and workers see them. */
    public static CostConstants measure(Session session) {
        CostConstants sizes = CostConstants.detected();
        int workers = session.workers();
        MachineLimits all = new MachineLimits(session);
        double second = sizes.get(Name.L2_BYTES);
        double total = all.readGbPerSecond() * 1e9;
        double alone = workers == 1
                ? total
                : new MachineLimits(session.withSchedule(Schedule.sequential())).readGbPerSecond() * 1e9;
        CostConstants measured = sizes.with(Name.L2_BANDWIDTH, all.cacheRate(second / 2))
                .with(Name.L3_BANDWIDTH, all.cacheRate(Math.max(2 * second, sizes.get(Name.L3_BYTES) / 4 / workers)))
                .with(Name.MEMORY_BANDWIDTH, alone)
                .with(Name.TOTAL_BANDWIDTH, total);
        // Bytecode's cycles are counted as a multiple of machine code's, which a run of bytecode cannot tell.
        if (session.target().emitsCode()) {
            measured = measured.with(
                    Name.CLOCK, all.fmaGflops() * 1e9 / (4.0 * session.target().lanes() * workers));
        }
        return workers == 1 ? measured : measured.with(Name.LAUNCH, launch(session.schedule()));
    }

    /** Returns the median time of a region in which every worker has a microsecond of work, less that microsecond. */
    private static double launch(Schedule schedule) {
        long[] nanos = new long[LAUNCHES];
        RangeBody busy = (_, _) -> {
            long start = System.nanoTime();
            while (System.nanoTime() - start < 1000) {
                Thread.onSpinWait();
            }
        };
        for (int i = 0; i < nanos.length; i++) {
            long start = System.nanoTime();
            schedule.forRange(schedule.parallelism(), 1, busy);
            nanos[i] = System.nanoTime() - start;
        }
        Arrays.sort(nanos);
        return Math.max(500, nanos[LAUNCHES / 2] - 1000) / 1e9;
    }
}
