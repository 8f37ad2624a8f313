package dev.isomer.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FlightRecorderTest {
    private final TraceSink sink = TraceSink.flightRecorder();

    @TempDir
    Path folder;

    private record Greeting(String to) implements TraceEvent {}

    private List<RecordedEvent> recorded(Runnable work) throws IOException {
        Path file = folder.resolve("recording.jfr");
        try (Recording recording = new Recording()) {
            recording.start();
            work.run();
            recording.dump(file);
        }
        return RecordingFile.readAllEvents(file);
    }

    private static List<RecordedEvent> named(String name, List<RecordedEvent> events) {
        return events.stream()
                .filter(event -> event.getEventType().getName().equals("dev.isomer." + name))
                .toList();
    }

    private static void assertHas(List<RecordedEvent> events, String name, String fields, Object... values) {
        assertThat(named(name, events)).hasSize(1);
        RecordedEvent event = named(name, events).getFirst();
        assertThat(List.of(fields.split(" ", -1)))
                .map(field -> event.<Object>getValue(field))
                .containsExactly(values);
    }

    @Test
    void everyKindOfEventIsRecordedWithItsFields() throws IOException {
        List<RecordedEvent> events = recorded(() -> {
            sink.accept(new TraceEvent.Region("label", "hardware", 11, 2, 0, 101, "w"));
            sink.accept(new TraceEvent.Chunk("label", 6, 11, 0, 102, "w"));
            sink.accept(new TraceEvent.KernelRun("k", "avx2", 8, 0, 103, "w"));
            sink.accept(new TraceEvent.Compilation("k", "avx2", 900, 0, 104));
            sink.accept(new TraceEvent.Copy("x", 64, "on the heap", 0, 105, "w"));
            sink.accept(new TraceEvent.Planning("g", "rows = 7", 0, 106));
            sink.accept(new TraceEvent.Downgrade("a", "b", "c"));
            sink.accept(new Greeting("you"));
        });
        assertHas(events, "Region", "label schedule elements tasks elapsed", "label", "hardware", 11L, 2, 101L);
        assertHas(events, "Chunk", "label start end elapsed", "label", 6L, 11L, 102L);
        assertHas(events, "KernelRun", "kernel target blocks elapsed", "k", "avx2", 8L, 103L);
        assertHas(events, "Compilation", "kernel target codeBytes elapsed", "k", "avx2", 900, 104L);
        assertHas(events, "Copy", "operand bytes reason elapsed", "x", 64L, "on the heap", 105L);
        assertHas(events, "Planning", "graph fixed elapsed", "g", "rows = 7", 106L);
        assertHas(events, "Downgrade", "requested effective reason", "a", "b", "c");
        assertHas(events, "Other", "kind text", Greeting.class.getName(), "Greeting[to=you]");
        assertThat(named("Region", events).getFirst().getDuration("elapsed")).isEqualTo(Duration.ofNanos(101));
    }

    @Test
    void chunksAreRecordedOnTheirWorkersAndOnlyWhileARecordingRuns() throws IOException {
        assertThat(sink.enabled()).isFalse();
        Rendezvous both = new Rendezvous(2);
        try (Schedule.Dedicated schedule = Schedule.dedicated(2)) {
            Schedule traced = schedule.withSink(sink);
            assertThat(named("Chunk", recorded(() -> traced.forEach(2, index -> both.meet()))))
                    .extracting(event -> event.getThread().getJavaName())
                    .hasSize(2)
                    .doesNotHaveDuplicates();
        }
        assertThat(sink.enabled()).isFalse();
    }
}
