package dev.isomer.cli;

import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.records.Processor;
import dev.isomer.tensor.records.TuningFile;
import dev.isomer.tensor.tuning.Autotuner.Verdict;
import dev.isomer.tensor.tuning.FileTuner;
import dev.isomer.tensor.tuning.Profiler;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code isomer tune}. */
@Command(
        name = "tune",
        description = "Time the best schedules of a model or an op, and record the winners.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class TuneCommand implements Runnable {
    @Mixin
    final Subject subject = new Subject();

    @Option(
            names = "--tuning",
            paramLabel = "FILE",
            description = "The file to create or add to. Default: " + TuningOptions.DEFAULT + ".")
    Path file = Path.of(TuningOptions.DEFAULT);

    @Option(
            names = "--candidates",
            paramLabel = "N",
            description = "Schedules to time for each kernel. Default: " + FileTuner.CANDIDATES + ".")
    int candidates = FileTuner.CANDIDATES;

    @Option(names = "--rounds", paramLabel = "N", description = "Timings of each. Default: " + FileTuner.ROUNDS + ".")
    int rounds = FileTuner.ROUNDS;

    @Option(names = "--no-calibration", description = "Leave the file's cost constants as they are.")
    boolean keepsCosts;

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    private final Terminal terminal;

    TuneCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        subject.check();
        Flags.within("--candidates", candidates, 2, 64);
        Flags.within("--rounds", rounds, 1, 1000);
        machine.run(this::tune);
    }

    private void tune(Context context) {
        Set<TraceEvent.Downgrade> told = new HashSet<>();
        FileTuner tuner = new FileTuner((Session) context, file, candidates, rounds, Profiler.WALL_CLOCK, skipped -> {
            if (told.add(skipped)) {
                TuningOptions.notice(terminal, skipped);
            }
        });
        Map<String, Object> result = MachineOptions.result(context);
        result.put("cpu", Processor.name());
        result.put("tuning", file.toString());
        List<Map<String, Object>> kernels = new ArrayList<>();
        List<Verdict> kept = new ArrayList<>();
        subject.forEachStep(context, terminal, (step, invocation) -> {
            // Not before the subject has loaded, so that a mistake in its name changes no file.
            // The cost constants are a CPU's, and no GPU plan reads them.
            if (!keepsCosts && !MachineOptions.onGpu(context) && !result.containsKey("costs")) {
                terminal.notice("Measuring the machine's cost constants.");
                result.put("costs", TuningFile.named(tuner.calibrate()));
            }
            terminal.notice("Timing " + step.title() + ".");
            List<Verdict> verdicts = tuner.tune(invocation);
            verdicts.forEach(verdict -> kernels.add(tree(step, verdict)));
            if (!json) {
                terminal.line(Terminal.printable(step.title()) + " (" + MachineOptions.describe(context) + ")");
            }
            for (Verdict verdict : verdicts) {
                boolean replaces = kept.removeIf(verdict::sameKernel);
                if (verdict.kept()) {
                    kept.add(verdict);
                }
                if (!json) {
                    terminal.line(line(verdict) + (replaces ? ", in place of the record above" : ""));
                }
            }
        });
        result.put("kernels", kernels);
        if (json) {
            terminal.json(result);
        } else {
            terminal.line("Wrote " + Quantities.count(kept.size(), "record") + " to "
                    + Terminal.printable(file.toString()) + ".");
        }
    }

    private static String line(Verdict verdict) {
        return String.format(
                Locale.ROOT,
                "  %-44s %9s  %-12s  %s",
                Quantities.nodes(verdict.nodes()),
                Quantities.time(verdict.plannerSeconds()),
                Quantities.count(verdict.candidates(), "schedule"),
                verdict.kept()
                        ? "recorded one that is " + Quantities.percent(verdict.speedup() - 1) + " faster"
                        : "the planner's choice stands");
    }

    private static Map<String, Object> tree(Subject.Step step, Verdict verdict) {
        Map<String, Object> tree = new LinkedHashMap<>();
        tree.put("step", step.name());
        tree.put("kernel", verdict.best().algorithm().name());
        tree.put("nodes", verdict.nodes());
        tree.put("planned_for", new TreeMap<>(verdict.extents()));
        tree.put("candidates", verdict.candidates());
        tree.put("planner_ms", verdict.plannerSeconds() * 1e3);
        tree.put("speedup", verdict.speedup());
        tree.put("recorded", verdict.kept());
        return tree;
    }
}
