package dev.isomer.runtime;

/** The caller alone. */
final class SequentialSchedule extends StructuredSchedule {
    static final Schedule INSTANCE = new SequentialSchedule();

    private SequentialSchedule() {
        super("sequential", 1);
    }

    @Override
    void recruit(Region region, TraceSink sink) {
        throw new AssertionError("a region of one chunk needs no helper");
    }
}
