package dev.isomer.runtime.pool;

import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;

/** The caller alone. */
public final class SequentialSchedule extends StructuredSchedule implements Crew.Source {
    public static final Schedule INSTANCE = new SequentialSchedule();

    private SequentialSchedule() {
        super("sequential", 1);
    }

    @Override
    public Crew crew(String label, RangeBody loop) {
        return new StandingRegion(this, null, label, loop);
    }

    @Override
    void recruit(Region region, TraceSink sink) {
        throw new AssertionError("a region of one chunk needs no helper");
    }
}
