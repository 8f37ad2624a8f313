package dev.isomer.runtime.pool;

import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;

/** A schedule whose helpers are the threads of a {@link Pool}. */
public class PooledSchedule extends StructuredSchedule implements Crew.Source {
    final Pool pool;

    private PooledSchedule(String name, int parallelism) {
        super(name, parallelism);
        pool = Pool.start(parallelism - 1, !(this instanceof Schedule.Dedicated));
    }

    @Override
    public final Crew crew(String label, RangeBody loop) {
        return new StandingRegion(this, pool, label, loop);
    }

    @Override
    final void recruit(Region region, TraceSink sink) {
        if (!pool.offer(region)) {
            downgrade(sink, 1, "the schedule is closed");
        }
    }

    @Override
    final void dismiss(Region region) {
        pool.release(region);
    }

    /** Holds the shared schedule, so that its threads start at its first use. */
    public static final class Hardware {
        public static final Schedule INSTANCE =
                new PooledSchedule("hardware", Math.min(Runtime.getRuntime().availableProcessors(), MAX_PARALLELISM));

        private Hardware() {}
    }

    /** The only kind that can be closed. */
    public static final class Owned extends PooledSchedule implements Schedule.Dedicated {
        public Owned(int parallelism) {
            super("dedicated(" + parallelism + ")", parallelism);
        }

        @Override
        public void close() {
            pool.close();
        }
    }
}
