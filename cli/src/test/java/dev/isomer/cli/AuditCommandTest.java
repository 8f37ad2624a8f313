package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.json.Json;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceFile;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.runtime.task.Task;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.runtime.task.TaskRunner;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditCommandTest {
    @TempDir
    Path folder;

    private Path file() {
        return folder.resolve("trace.json");
    }

    /** Records a run that finishes, and one that fails in its second task. */
    @BeforeEach
    void record() {
        TaskGraph.Builder<Boolean> builder = TaskGraph.builder("pair");
        Task first = builder.blocks("fill \"é\"", 3, (_, _, _) -> {});
        builder.task("sum", (fail, _, _) -> {
                    if (fail) {
                        throw new IOException("disk");
                    }
                })
                .after(first);
        try (TraceFile trace = TraceFile.create(file())) {
            TaskRunner<Boolean> runner =
                    builder.build().runner(Schedule.hardware().withSink(trace)).build();
            runner.run(false);
            assertThatThrownBy(() -> runner.run(true)).hasMessageContaining("disk");
        }
    }

    private Outcome edited(String from, String to) throws IOException {
        return Outcome.of(
                "audit",
                Files.writeString(
                        folder.resolve("edited.json"), Files.readString(file()).replace(from, to)));
    }

    @Test
    void wholeAndPartialRunsPassWithTheirCriticalPaths() {
        JsonObject result = Outcome.of("audit", file(), "--json").json();
        assertThat(result.bool("passed")).isTrue();
        List<JsonObject> runs = result.objects("runs");
        assertThat(runs).extracting(run -> run.bool("partial")).containsExactly(false, true);
        assertThat(runs.getFirst().strings("critical_path")).containsExactly("fill \"é\"", "sum");
        assertThat(Outcome.of("audit", file()).out())
                .contains("partial run: The task \"sum\" failed", "idle", "2 of 2 runs passed");
    }

    @Test
    void everyArrowStartsInItsProducerAndEndsInItsConsumer() {
        List<JsonObject> events = Json.readObject(file()).objects("traceEvents");
        List<JsonObject> ends = events.stream()
                .filter(event -> event.string("cat").equals("dependency"))
                .toList();
        assertThat(ends)
                .extracting(end -> end.string("ph") + end.integer("id"))
                .containsExactly("s1", "f1", "s2", "f2");
        for (JsonObject end : ends) {
            String task = end.string("ph").equals("s") ? "fill \"é\"" : "sum";
            assertThat(events)
                    .anyMatch(slice -> slice.string("name").equals(task)
                            && slice.integer("tid") == end.integer("tid")
                            && slice.number("ts") <= end.number("ts")
                            && end.number("ts") <= slice.number("ts") + slice.number("dur") + 0.001);
        }
    }

    @Test
    void aBrokenRuleExitsWithOne() throws IOException {
        Outcome outcome = edited("\"edges\":\"0 1\"", "\"edges\":\"1 0\"");
        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.out()).contains("FAILED", "started before \"sum\" had finished");
        assertThat(outcome.err()).hasLineCount(1);
    }

    @Test
    void whatCannotBeAuditedIsRefusedWithTheCause() throws IOException {
        edited("\"version\":1", "\"version\":2").isRefusedWith("version 2");
        edited("\"index\":0", "\"index\":1").isRefusedWith("gap");
        edited("\"length\":", "\"length\":1").isRefusedWith("gap");
        edited("\"edges\":\"0 1\"", "\"edges\":\"0 7\"").isRefusedWith("malformed", "edges");
        edited("\"cat\":\"graph\"", "\"cat\":\"other\"").isRefusedWith("no run of a task graph");
        edited("traceEvents", "events").isRefusedWith("not a trace");
        edited("\n]}", "").isRefusedWith("cut short");
        Outcome.of("audit", folder.resolve("absent.json")).isRefusedWith("absent.json");
    }

    @Test
    void aTraceSavedByAnEditorAuditsTheSame() throws IOException {
        String text = "\uFEFF" + Files.readString(file()).replace("\n", "\r\n");
        for (var charset : List.of(StandardCharsets.UTF_8, StandardCharsets.UTF_16LE)) {
            Path saved = Files.writeString(folder.resolve("saved.json"), text, charset);
            assertThat(Outcome.of("audit", saved)).isEqualTo(Outcome.of("audit", file()));
        }
    }
}
