package dev.isomer.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.trace.TraceLanes;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceFileTest {
    @TempDir
    Path folder;

    private record Greeting(String to) implements TraceEvent {}

    /** Returns the lines of a trace, with single quotes for double and with no process id. */
    private List<String> trace(Consumer<TraceFile> work) throws IOException {
        Path path = folder.resolve("trace.json");
        try (TraceFile file = TraceFile.create(path)) {
            work.accept(file);
        }
        return Files.readString(path)
                .replace('"', '\'')
                .replace("'pid':" + ProcessHandle.current().pid() + ",", "")
                .lines()
                .toList();
    }

    private static List<String> having(String text, List<String> lines) {
        return lines.stream().filter(line -> line.contains(text)).toList();
    }

    @Test
    void planningIsASliceThatNamesTheFixedSizes() throws IOException {
        List<String> lines = trace(file -> file.accept(new TraceEvent.Planning("step", "rows = 7", 2_000, 1_000)));
        assertThat(String.join("\n", lines))
                .contains("{'ph':'X','cat':'planning','name':'plan step','ts':2.000,'dur':1.000,")
                .contains("'args':{'fixed':'rows = 7'}");
    }

    @Test
    void workIsACompleteEventInMicrosecondsInALaneNamedForItsWorker() throws IOException {
        List<String> lines = trace(file -> {
            file.accept(new TraceEvent.Chunk("scale", 0, 6, 1_002, 30, "a"));
            file.accept(new TraceEvent.Region("scale", "hardware", 11, 2, 1_000, 4_500_000, "a"));
            file.accept(new TraceEvent.KernelRun("matmul", "avx2", 8, 7, 0, "b"));
            file.accept(new TraceEvent.Copy("x", 64, "on the heap", 2_000, 1_000, "a"));
        });
        assertThat(String.join("\n", lines)).isEqualTo("""
                {'displayTimeUnit':'ns','traceEvents':[
                {'ph':'M','cat':'__metadata','name':'process_name','ts':0.000,'tid':0,'args':{'name':'isomer'}},
                {'ph':'M','cat':'__metadata','name':'thread_name','ts':0.000,'tid':2147483647,'args':{'name':'a'}},
                {'ph':'X','cat':'chunk','name':'scale','ts':1.002,'dur':0.030,'tid':2147483647,\
                'args':{'start':0,'end':6}},
                {'ph':'X','cat':'region','name':'scale','ts':1.000,'dur':4500.000,'tid':2147483647,\
                'args':{'schedule':'hardware','elements':11,'tasks':2}},
                {'ph':'M','cat':'__metadata','name':'thread_name','ts':0.000,'tid':2147483646,'args':{'name':'b'}},
                {'ph':'X','cat':'kernel','name':'matmul','ts':0.007,'dur':0.000,'tid':2147483646,\
                'args':{'target':'avx2','blocks':8}},
                {'ph':'X','cat':'copy','name':'copy x','ts':2.000,'dur':1.000,'tid':2147483647,\
                'args':{'bytes':64,'reason':'on the heap'}}
                ]}""");
    }

    @Test
    void aDowngradeAndAUsersEventAreInstantsOnTheThreadThatSentThem() throws IOException {
        List<String> lines = trace(file -> {
            file.accept(new TraceEvent.Downgrade("a", "b", "c"));
            file.accept(new Greeting("you"));
        });
        String lane = "'s':'t','tid':" + Thread.currentThread().threadId();
        assertThat(having("'ph':'i'", lines))
                .satisfiesExactly(
                        line -> assertThat(line).contains(lane, "{'requested':'a','effective':'b','reason':'c'}"),
                        line -> assertThat(line).contains(lane, "{'text':'Greeting[to=you]'}"));
    }

    @Test
    void usersTextStaysText() throws IOException {
        String text = "\"}\\\n\0é" + (char) 0xD800;
        List<String> lines = trace(file -> file.accept(new TraceEvent.Region(text, text, 1, 1, 0, 0, text)));
        String escaped = "'\\'}\\\\\\u000a\\u0000\\u00e9\\ud800'";
        assertThat(having("thread_name", lines)).singleElement().asString().contains("'name':" + escaped);
        assertThat(having("region", lines))
                .singleElement()
                .asString()
                .contains("'name':" + escaped, "'schedule':" + escaped);
    }

    @Test
    void threadsOfOneNameWriteWholeEventsInLanesOfTheirOwn() throws IOException {
        List<String> lines = trace(file -> {
            try (ExecutorService threads = Executors.newThreadPerTaskExecutor(
                    Thread.ofPlatform().name("twin").factory())) {
                for (int i = 0; i < 8; i++) {
                    threads.execute(() -> {
                        for (int region = 0; region < 500; region++) {
                            Schedule.sequential().withSink(file).forEach(1, index -> {});
                        }
                    });
                }
            }
        });
        assertThat(having("'twin'", lines)).hasSize(8).doesNotHaveDuplicates();
        assertThat(having("'ph':'X'", lines)).hasSize(8000).allMatch(line -> line.matches("\\{[^{}]*\\{[^{}]*}},?"));
    }

    @Test
    void eventsReachTheFileBeforeItIsClosedAndOldLanesAreForgotten() throws IOException {
        List<String> lines = trace(file -> {
            file.accept(new Greeting("first"));
            for (int i = 0; i < TraceLanes.REMEMBERED; i++) {
                file.accept(new TraceEvent.Chunk("op", 0, 1, 0, 0, "passing-" + i));
            }
            file.accept(new Greeting("last"));
            assertThat(folder.resolve("trace.json").toFile()).size().isGreaterThan(1 << 20);
        });
        assertThat(having("'name':'" + TraceEvent.currentWorker() + "'", lines)).hasSize(2);
    }

    @Test
    void anInterruptedThreadDoesNotEndTheTrace() throws IOException {
        List<String> lines = trace(file -> {
            Thread.currentThread().interrupt();
            file.accept(new Greeting("x".repeat(1 << 17)));
            assertThat(Thread.interrupted()).isTrue();
            file.accept(new Greeting("y"));
        });
        assertThat(having("Greeting", lines)).hasSize(2);
    }

    @Test
    void workGoesOnUntracedAfterClosing() throws IOException {
        List<String> lines = trace(file -> {
            Schedule.sequential().withSink(file).forEach(1, index -> file.close());
            assertThat(file.enabled()).isFalse();
        });
        assertThat(lines).hasSize(3).endsWith("]}");
    }

    @Test
    void aTraceReplacesAnEarlierTraceButNoOtherFile() throws IOException {
        trace(file -> file.accept(new Greeting("first")));
        assertThat(having("first", trace(_ -> {}))).isEmpty();
        Path settings = Files.writeString(folder.resolve("settings.json"), "{\"port\": 80}");
        assertThatThrownBy(() -> TraceFile.create(settings)).hasMessageContaining("is not a trace");
        assertThat(settings).hasContent("{\"port\": 80}");
    }

    @Test
    void aFileThatCannotBeMadeIsNamed() {
        Path path = folder.resolve("absent/trace.json");
        assertThatThrownBy(() -> TraceFile.create(path))
                .isInstanceOf(IsomerException.class)
                .hasMessageStartingWith("Cannot write the trace " + path + " (");
    }

    @Test
    void aFailedWriteIsThrownOnceFromTheWorkAndAgainFromClose() {
        TraceFile file = onAFullDisk();
        Greeting large = new Greeting("x".repeat(1 << 17));
        assertFullDisk(() -> file.accept(large));
        assertThat(file.enabled()).isFalse();
        file.accept(large);
        assertFullDisk(file::close);
        file.close();
    }

    @Test
    void aFailureOfTheLastWriteIsThrownFromClose() {
        assertFullDisk(onAFullDisk()::close);
    }

    private static TraceFile onAFullDisk() {
        return new TraceFile("t.json", new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                throw new IOException("No space left on device");
            }
        });
    }

    private static void assertFullDisk(Runnable work) {
        assertThatThrownBy(work::run)
                .hasMessage("Cannot write the trace t.json (No space left on device).")
                .isInstanceOfSatisfying(
                        IsomerException.class, e -> assertThat(e.reason()).isEqualTo(Reason.IO));
    }
}
