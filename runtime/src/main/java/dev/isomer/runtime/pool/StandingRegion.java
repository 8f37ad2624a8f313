package dev.isomer.runtime.pool;

import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** One region with a chunk for each worker, which is run again and again so that nothing is allocated. */
final class StandingRegion implements Crew {
    private final StructuredSchedule schedule;
    private final @Nullable Pool pool;
    private final RangeBody loop;
    private final Region region;
    private boolean reserved;

    StandingRegion(StructuredSchedule schedule, @Nullable Pool pool, String label, RangeBody loop) {
        this.schedule = schedule;
        this.pool = schedule.parallelism() == 1 ? null : pool;
        this.loop = loop;
        region = new Region(label, schedule.parallelism(), schedule.parallelism(), loop);
    }

    @Override
    public boolean dedicated() {
        return schedule instanceof Schedule.Dedicated;
    }

    @Override
    public boolean maySpin() {
        return pool != null && !pool.crowded();
    }

    @Override
    public boolean reserve(long nanos) throws InterruptedException, TimeoutException {
        reserved = pool != null && Nesting.depth()[0] == 0 && pool.reserve(nanos);
        return reserved || pool == null;
    }

    @Override
    public void release() {
        if (reserved && pool != null) {
            reserved = false;
            pool.unreserve();
        }
    }

    @Override
    public void run(TraceSink sink) {
        int[] depth = Nesting.depth();
        boolean shared = pool != null && depth[0] == 0;
        region.renew(loop);
        depth[0]++;
        try {
            if (reserved && pool != null) {
                pool.summon(region);
            } else if (shared) {
                schedule.recruitOrFail(region, sink);
            }
            region.open();
            region.lead();
        } finally {
            depth[0]--;
            if (shared) {
                schedule.dismiss(region);
            }
        }
        region.throwIfFailed();
    }
}
