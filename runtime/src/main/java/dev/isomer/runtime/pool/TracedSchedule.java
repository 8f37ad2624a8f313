package dev.isomer.runtime.pool;

import dev.isomer.runtime.RangeBody;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A view that times the regions and chunks of any schedule from the outside. */
public record TracedSchedule(Schedule schedule, TraceSink sink) implements Schedule, Crew.Source {
    public TracedSchedule {
        Objects.requireNonNull(sink, "sink");
    }

    @Override
    public void forRange(String label, long n, long grain, RangeBody body) {
        if (!sink.enabled()) {
            schedule.forRange(label, n, grain, body);
            return;
        }
        TimedChunks timed = new TimedChunks(label, body, sink, new AtomicInteger());
        long began = System.nanoTime();
        Report report = () -> sink.accept(new TraceEvent.Region(
                label, name(), n, timed.tasks().get(), began, System.nanoTime() - began, TraceEvent.currentWorker()));
        try (report) {
            if (schedule instanceof StructuredSchedule structured) {
                structured.run(label, n, grain, timed, sink);
            } else {
                schedule.forRange(label, n, grain, timed);
            }
        }
    }

    private record TimedChunks(String label, RangeBody body, TraceSink sink, AtomicInteger tasks)
            implements RangeBody, StopListener {
        @Override
        public void run(long start, long end) throws Exception {
            tasks.incrementAndGet();
            long began = System.nanoTime();
            Report report = () -> sink.accept(new TraceEvent.Chunk(
                    label, start, end, began, System.nanoTime() - began, TraceEvent.currentWorker()));
            try (report) {
                body.run(start, end);
            }
        }

        @Override
        public void stop() {
            if (body instanceof StopListener listener) {
                listener.stop();
            }
        }
    }

    /** A resource rather than a finally block, so that a sink's failure cannot hide the work's. */
    private interface Report extends AutoCloseable {
        @Override
        void close();
    }

    @Override
    public @Nullable Crew crew(String label, RangeBody loop) {
        return schedule instanceof Crew.Source source ? source.crew(label, loop) : null;
    }

    @Override
    public Schedule withSink(TraceSink replacement) {
        return new TracedSchedule(schedule, replacement);
    }

    @Override
    public String name() {
        return schedule.name();
    }

    @Override
    public int parallelism() {
        return schedule.parallelism();
    }

    @Override
    public int tasksFor(long n, long grain) {
        return schedule.tasksFor(n, grain);
    }

    @Override
    public long chunkFor(long n, long grain) {
        return schedule.chunkFor(n, grain);
    }

    @Override
    public String toString() {
        return name();
    }
}
