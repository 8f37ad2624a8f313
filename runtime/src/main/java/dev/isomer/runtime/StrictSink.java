package dev.isomer.runtime;

import java.util.Objects;

/** Turns a downgrade into an error, once the wrapped sink has heard of it. */
record StrictSink(TraceSink sink) implements TraceSink {
    StrictSink {
        Objects.requireNonNull(sink, "sink");
    }

    @Override
    public void accept(TraceEvent event) {
        if (sink.enabled()) {
            sink.accept(event);
        }
        if (event instanceof TraceEvent.Downgrade(String requested, String effective, String reason)) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "Strict mode refuses the downgrade from " + requested + " to " + effective + ": " + reason + ".");
        }
    }

    @Override
    public boolean enabled() {
        return true;
    }
}
