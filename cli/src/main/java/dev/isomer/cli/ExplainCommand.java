package dev.isomer.cli;

import dev.isomer.runtime.task.Recording;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.records.Processor;
import dev.isomer.tensor.tuning.Explanation;
import dev.isomer.tensor.tuning.MachineLimits;
import dev.isomer.tensor.tuning.Profiler;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code isomer explain}. */
@Command(
        name = "explain",
        description = "Show each kernel's loops, why they were chosen, and how fast they run.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class ExplainCommand implements Runnable {
    private static final int ROUNDS = 5;

    @Mixin
    final Subject subject = new Subject();

    @Option(
            names = "--html",
            paramLabel = "F.html",
            converter = OutputFile.WholeHtml.class,
            description = "Also write a self-contained page with plots.")
    @Nullable
    OutputFile page;

    @Option(names = "--source", description = "Also print each kernel's OpenCL C or PTX. It needs a GPU target.")
    boolean source;

    @Option(names = "--rounds", paramLabel = "N", description = "Timings of each kernel. Default: " + ROUNDS + ".")
    int rounds = ROUNDS;

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Mixin
    final TuningOptions tuning = new TuningOptions();

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    private final Terminal terminal;

    ExplainCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        subject.check();
        Flags.within("--rounds", rounds, 1, 1000);
        tuning.run(machine, terminal, this::explain);
    }

    private void explain(Context context) {
        if (context.target().name().equals("reference")) {
            throw Flags.invalid("The reference target is an interpreter, which has no schedules to explain.");
        }
        if (page != null) {
            MachineOptions.requireCpu(context, "--html plots kernels against a CPU's limits and workers");
        }
        if (source && !MachineOptions.onGpu(context)) {
            throw Flags.invalid("--source needs --target opencl or cuda: "
                    + context.target().name() + " emits no text.");
        }
        RunRecorder recorder = new RunRecorder(context.sink());
        List<ExplainedStep> steps = new ArrayList<>();
        subject.forEachStep(
                context.withSchedule(context.schedule().withSink(recorder)),
                terminal,
                (step, invocation) -> steps.add(explain(step, invocation, recorder)));
        if (page != null) {
            write(page, context, steps);
        }
        if (json) {
            Map<String, Object> result = MachineOptions.result(context);
            result.put("steps", steps.stream().map(ExplainedStep::tree).toList());
            terminal.json(result);
        } else {
            terminal.print(String.join(
                    "\n",
                    steps.stream()
                            .map(step -> step.text(context.target().name()))
                            .toList()));
        }
    }

    private ExplainedStep explain(Subject.Step step, Program.Invocation invocation, RunRecorder recorder) {
        Profiler rehearsal = Profiler.of(invocation, Profiler.WALL_CLOCK);
        List<Explanation> kernels = Explanation.of(rehearsal, rounds);
        List<Recording.Execution> executions = List.of();
        // The first recorded runs pay for warming up the recorder itself.
        for (int run = 0; page != null && run < rounds; run++) {
            rehearsal.refill();
            executions = recorder.record(invocation::run);
        }
        return new ExplainedStep(step, kernels, executions, source);
    }

    private void write(OutputFile file, Context context, List<ExplainedStep> steps) {
        MachineLimits limits = new MachineLimits(context);
        String html = new ExplainPage(
                        limits.fmaGflops(),
                        limits.readGbPerSecond(),
                        context.schedule().parallelism())
                .html(subject.name(), Processor.name() + ", " + MachineOptions.describe(context), steps);
        file.write(out -> out.write(html));
    }
}
