package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.json.Json;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceFlagTest {
    @TempDir
    Path folder;

    private Path file() {
        return folder.resolve("trace.json");
    }

    /** Reads the trace's slices, and asserts the format's rule that those in one lane nest. */
    private List<JsonObject> slices() {
        List<JsonObject> events = Json.readObject(file()).objects("traceEvents");
        Map<Integer, Deque<Long>> openUntil = new HashMap<>();
        for (JsonObject name : having("name", "thread_name", events)) {
            openUntil.put(name.integer("tid"), new ArrayDeque<>(List.of(Long.MAX_VALUE)));
        }
        List<JsonObject> slices = having("ph", "X", events).stream()
                .sorted(Comparator.comparingDouble((JsonObject slice) -> slice.number("ts"))
                        .thenComparingDouble(slice -> -slice.number("dur")))
                .toList();
        for (JsonObject slice : slices) {
            assertThat(openUntil).containsKey(slice.integer("tid"));
            Deque<Long> lane = openUntil.get(slice.integer("tid"));
            long start = Math.round(slice.number("ts") * 1000);
            long end = start + Math.round(slice.number("dur") * 1000);
            while (lane.getLast() <= start) {
                lane.removeLast();
            }
            assertThat(end).isBetween(start, lane.getLast());
            lane.addLast(end);
        }
        return slices;
    }

    private static List<JsonObject> having(String key, String value, List<JsonObject> events) {
        return events.stream().filter(event -> event.string(key).equals(value)).toList();
    }

    @Test
    void runIsTracedAndItsBitsAreUnchanged() {
        TinyModel.write(folder);
        JsonObject plain =
                Outcome.of("run", folder, "hi", "--tokens", 3, "--json").json();
        JsonObject traced = Outcome.of("run", folder, "hi", "--tokens", 3, "--json", "--trace", file())
                .json();
        assertThat(traced.string("digest")).isEqualTo(plain.string("digest"));
        assertThat(slices()).extracting(slice -> slice.string("cat")).contains("compilation", "kernel");
    }

    @Test
    void benchTracesEveryChunkOfEveryRegion() {
        Outcome.of(
                        "bench",
                        "--op",
                        "matmul",
                        "--shape",
                        "256,512,256",
                        "--repeat",
                        1,
                        "--threads",
                        3,
                        "--json",
                        "--trace",
                        file())
                .json();
        List<JsonObject> slices = slices();
        int tasks = having("cat", "region", slices).stream()
                .mapToInt(region -> region.object("args").integer("tasks"))
                .sum();
        assertThat(having("cat", "chunk", slices)).isNotEmpty().hasSize(tasks);
    }

    @Test
    void demoTracesAllThreeSchedulesAndStillReportsItsRegions() {
        JsonObject result =
                Outcome.of("demo", "--threads", 3, "--json", "--trace", file()).json();
        assertThat(result.objects("runs")).allMatch(run -> !run.list("regions").isEmpty());
        List<JsonObject> slices = slices();
        assertThat(having("cat", "compilation", slices)).isNotEmpty();
        assertThat(having("cat", "region", slices))
                .extracting(region -> region.object("args").string("schedule"))
                .containsOnly("dedicated(3)", "sequential", "dedicated(2)");
    }

    @Test
    void aCommandThatFailsLeavesAWholeTrace() {
        TinyModel.write(folder);
        Outcome.of("run", folder, "x".repeat(1500), "--raw", "--trace", file()).isRefusedWith("1500 tokens");
        assertThat(having("cat", "compilation", slices())).isNotEmpty();
    }
}
