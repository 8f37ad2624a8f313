package dev.isomer.runtime.pool;

import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/** Borrows helpers from an application's executor. They never spin: the threads have other work to do. */
public final class ExecutorSchedule extends StructuredSchedule implements Nestable {
    private final Executor executor;

    /** How many regions may lie around one that gets helpers. */
    private final int around;

    public ExecutorSchedule(Executor executor, int parallelism) {
        this("executor(" + parallelism + ")", executor, parallelism, 0);
    }

    private ExecutorSchedule(String name, Executor executor, int parallelism, int around) {
        super(name, parallelism);
        this.executor = Objects.requireNonNull(executor, "executor");
        this.around = around;
    }

    @Override
    public Schedule nestedHere(String name) {
        return new ExecutorSchedule(
                name, executor, parallelism(), Nesting.current().regions());
    }

    @Override
    boolean recruitsAt(Nesting nesting) {
        return nesting.regions() <= around;
    }

    @Override
    void recruit(Region region, TraceSink sink) {
        Offer offer = new Offer(region);
        for (int workers = 1; workers < region.tasks(); workers++) {
            try {
                executor.execute(offer);
            } catch (RejectedExecutionException rejection) {
                downgrade(sink, workers, "the executor rejected a task (" + rejection + ")");
                return;
            }
            if (offer.ranOnCaller) {
                downgrade(sink, workers, "the executor ran a task on the calling thread");
                return;
            }
        }
    }

    /** The task that helps with a region. It does nothing if it starts after the chunks are gone. */
    private static final class Offer implements Runnable {
        private final Region region;

        /** Written and read by the caller only. */
        private boolean ranOnCaller;

        Offer(Region region) {
            this.region = region;
        }

        @Override
        public void run() {
            if (region.onCaller()) {
                ranOnCaller = true;
                return;
            }
            Nesting nesting = Nesting.current();
            nesting.enter();
            try {
                region.help();
            } finally {
                nesting.leave();
            }
        }
    }
}
