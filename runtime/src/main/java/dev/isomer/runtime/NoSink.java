package dev.isomer.runtime;

/** The sink that wants nothing. */
enum NoSink implements TraceSink {
    INSTANCE;

    @Override
    public void accept(TraceEvent event) {}

    @Override
    public boolean enabled() {
        return false;
    }
}
