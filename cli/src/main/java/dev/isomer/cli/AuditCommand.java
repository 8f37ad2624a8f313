package dev.isomer.cli;

import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.runtime.task.Audit;
import dev.isomer.runtime.task.Recording;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer audit}. */
@Command(
        name = "audit",
        description = "Check that the task graphs in a --trace file ran in order, and show where the time went.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class AuditCommand implements Runnable {
    private static final int PATH_SHOWN = 8;

    @Parameters(index = "0", paramLabel = "TRACE", description = "A file that --trace wrote.")
    Path file = Path.of("");

    @Option(names = "--json", description = "Print one JSON object, with the whole critical path of each run.")
    boolean json;

    private final Terminal terminal;
    private final List<Map<String, Object>> runs = new ArrayList<>();
    private final List<String> lines = new ArrayList<>();
    private int failed;

    AuditCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if (!Json.forEachElement(file, "traceEvents", this::visit)) {
            throw Flags.invalid(file + " is not a trace: it has no array \"traceEvents\".");
        }
        if (runs.isEmpty()) {
            throw Flags.invalid(file + " holds no run of a task graph, so there is nothing to audit.");
        }
        if (json) {
            terminal.json(new TreeMap<>(Map.of("passed", failed == 0, "runs", runs)));
        } else {
            // Names come from the file, and must not steer the terminal.
            lines.forEach(line -> terminal.line(line.replaceAll("\\p{Cc}", " ")));
            terminal.line((runs.size() - failed) + " of " + runs.size() + " runs passed.");
        }
        if (failed > 0) {
            throw new CheckFailed(failed + " of the " + runs.size() + " runs in " + file + " failed the audit.");
        }
    }

    private void visit(@Nullable Object entry) {
        if (!(entry instanceof Map<?, ?> fields) || !"graph".equals(fields.get("cat"))) {
            return;
        }
        JsonObject args = JsonObject.of(entry, file.toString()).object("args");
        if (args.integer("index") != runs.size()) {
            throw Flags.invalid(file + " has a gap: recording " + runs.size() + " is missing or out of place.");
        }
        JsonObject stored = args.object("recording");
        try {
            Recording recording = Recording.fromMap(stored.asMap());
            add(recording, recording.audit());
        } catch (IsomerException e) {
            throw Flags.invalid(file + ": " + e.getMessage());
        }
    }

    private void add(Recording recording, Audit audit) {
        failed += audit.passed() ? 0 : 1;
        Map<String, Object> run = new LinkedHashMap<>();
        run.put("graph", recording.graph());
        run.put("run", recording.run());
        run.put("partial", recording.failure().isPresent());
        recording.failure().ifPresent(failure -> run.put("failure", failure));
        run.put("violations", audit.violations());
        run.put("executions", audit.executions());
        run.put("ms", recording.durationNanos() / 1e6);
        run.put("idle_share", audit.idleShare());
        run.put("critical_path_ms", audit.criticalPathNanos() / 1e6);
        run.put("critical_path", audit.criticalPath());
        runs.add(run);
        lines.add(String.format(
                Locale.ROOT,
                "%s: %s, %d executions in %.3f ms, %.1f%% idle",
                recording,
                audit.passed() ? "passed" : "FAILED",
                audit.executions(),
                recording.durationNanos() / 1e6,
                100 * audit.idleShare()));
        recording.failure().ifPresent(failure -> lines.add("  partial run: " + failure));
        audit.violations().forEach(violation -> lines.add("  " + violation));
        List<String> path = audit.criticalPath();
        String names = path.size() <= PATH_SHOWN
                ? String.join(" > ", path)
                : String.join(" > ", path.subList(0, PATH_SHOWN - 1)) + " > ... > " + path.getLast();
        lines.add(String.format(
                Locale.ROOT,
                "  critical path, %d tasks, %.3f ms: %s",
                path.size(),
                audit.criticalPathNanos() / 1e6,
                names));
    }
}
