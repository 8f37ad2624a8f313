package dev.isomer.runtime;

import dev.isomer.runtime.crew.Crew;

/** The caller alone. */
final class SequentialSchedule extends StructuredSchedule implements Crew.Source {
    static final Schedule INSTANCE = new SequentialSchedule();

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
