package dev.isomer.runtime;

import java.util.List;
import java.util.stream.Stream;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.EventType;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;

/**
 * Commits events to JDK Flight Recorder. The only class that touches {@code jdk.jfr}, which may be absent.
 *
 * <p>Flight Recorder reads its own clock and cannot be given an earlier start. So an event is an instant at the end of
 * the work, and its field {@code elapsed} says how long that took.
 */
final class FlightRecorderSink implements TraceSink {
    static final TraceSink INSTANCE = new FlightRecorderSink();

    private FlightRecorderSink() {}

    @Override
    public void accept(TraceEvent event) {
        Event recorded = switch (event) {
            case TraceEvent.Region e -> new Region(e);
            case TraceEvent.Chunk e -> new Chunk(e);
            case TraceEvent.KernelRun e -> new KernelRun(e);
            case TraceEvent.Compilation e -> new Compilation(e);
            case TraceEvent.Planning e -> new Planning(e);
            case TraceEvent.Copy e -> new Copy(e);
            case TraceEvent.Downgrade e -> new Downgrade(e);
            default -> new Other(event);
        };
        recorded.commit();
    }

    @Override
    public boolean enabled() {
        // Looking up the types would start the recorder, which takes a large part of a second.
        return FlightRecorder.isInitialized() && Types.anyEnabled();
    }

    private static final class Types {
        private static final List<EventType> ALL = Stream.of(
                        Region.class,
                        Chunk.class,
                        KernelRun.class,
                        Compilation.class,
                        Planning.class,
                        Copy.class,
                        Downgrade.class,
                        Other.class)
                .map(EventType::getEventType)
                .toList();

        static boolean anyEnabled() {
            for (EventType type : ALL) {
                if (type.isEnabled()) {
                    return true;
                }
            }
            return false;
        }
    }

    @Category("Isomer")
    @StackTrace(false)
    abstract static class Timed extends Event {
        @Timespan
        final long elapsed;

        Timed(long nanos) {
            elapsed = nanos;
        }
    }

    @Name("dev.isomer.Region")
    @Label("Region")
    @Description("One call of forRange")
    static final class Region extends Timed {
        final String label;
        final String schedule;
        final long elements;
        final int tasks;

        Region(TraceEvent.Region event) {
            super(event.durationNanos());
            label = event.label();
            schedule = event.schedule();
            elements = event.elements();
            tasks = event.tasks();
        }
    }

    @Name("dev.isomer.Chunk")
    @Label("Chunk")
    @Description("The part of a region that one worker ran")
    static final class Chunk extends Timed {
        final String label;
        final long start;
        final long end;

        Chunk(TraceEvent.Chunk event) {
            super(event.durationNanos());
            label = event.label();
            start = event.start();
            end = event.end();
        }
    }

    @Name("dev.isomer.KernelRun")
    @Label("Kernel Run")
    @Description("One launch of a kernel")
    static final class KernelRun extends Timed {
        final String kernel;
        final String target;
        final long blocks;

        KernelRun(TraceEvent.KernelRun event) {
            super(event.durationNanos());
            kernel = event.kernel();
            target = event.target();
            blocks = event.blocks();
        }
    }

    @Name("dev.isomer.Compilation")
    @Label("Compilation")
    @Description("A kernel compiled for a target")
    static final class Compilation extends Timed {
        final String kernel;
        final String target;

        @DataAmount
        final int codeBytes;

        Compilation(TraceEvent.Compilation event) {
            super(event.durationNanos());
            kernel = event.kernel();
            target = event.target();
            codeBytes = event.codeBytes();
        }
    }

    @Name("dev.isomer.Planning")
    @Label("Planning")
    @Description("A graph traced and planned")
    static final class Planning extends Timed {
        final String graph;
        final String fixed;

        Planning(TraceEvent.Planning event) {
            super(event.durationNanos());
            graph = event.graph();
            fixed = event.fixed();
        }
    }

    @Name("dev.isomer.Copy")
    @Label("Copy")
    @Description("An operand copied before a kernel ran")
    static final class Copy extends Timed {
        final String operand;

        @DataAmount
        final long bytes;

        final String reason;

        Copy(TraceEvent.Copy event) {
            super(event.durationNanos());
            operand = event.operand();
            bytes = event.bytes();
            reason = event.reason();
        }
    }

    @Name("dev.isomer.Downgrade")
    @Label("Downgrade")
    @Description("Something asked for and not delivered")
    @Category("Isomer")
    static final class Downgrade extends Event {
        final String requested;
        final String effective;
        final String reason;

        Downgrade(TraceEvent.Downgrade event) {
            requested = event.requested();
            effective = event.effective();
            reason = event.reason();
        }
    }

    @Name("dev.isomer.Other")
    @Label("Other")
    @Description("An event of a kind that has no type of its own")
    @Category("Isomer")
    @StackTrace(false)
    static final class Other extends Event {
        final String kind;
        final String text;

        Other(TraceEvent event) {
            kind = event.getClass().getName();
            text = event.toString();
        }
    }
}
