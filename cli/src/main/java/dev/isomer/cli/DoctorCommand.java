package dev.isomer.cli;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.compiler.x86.Cpu;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code isomer doctor}. */
@Command(name = "doctor", description = "Show the CPU, the GPUs and the targets, and why any is unavailable.")
final class DoctorCommand implements Runnable {
    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    private final Terminal terminal;

    DoctorCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        List<String> usable = new ArrayList<>();
        Map<String, String> unavailable = new LinkedHashMap<>();
        // The interpreter defines the arithmetic, but is far too slow to offer for a model.
        List<Target> targets = Stream.<Target>concat(Target.all().stream(), Backends.GPUS.stream())
                .filter(target -> !target.name().equals("reference"))
                .toList();
        for (Target target : targets) {
            target.unavailable()
                    .ifPresentOrElse(reason -> unavailable.put(target.name(), reason), () -> usable.add(target.name()));
        }
        List<GpuReport> gpus = Backends.GPUS.stream()
                .map(backend -> GpuReport.of((GpuBackend) backend))
                .toList();
        int processors = Runtime.getRuntime().availableProcessors();
        String java = Runtime.version() + " on " + System.getProperty("os.name") + " " + System.getProperty("os.arch");
        if (json) {
            Map<String, Object> result = new LinkedHashMap<>();
            result.put("cpu", Cpu.model());
            result.put("processors", processors);
            result.put("java", java);
            result.put("arithmetic_version", Algorithm.ARITHMETIC_VERSION);
            result.put("targets", usable);
            result.put("unavailable", unavailable);
            Map<String, Object> byTarget = new LinkedHashMap<>();
            gpus.forEach(gpu -> byTarget.put(gpu.backend().name(), gpu.tree()));
            result.put("gpus", byTarget);
            terminal.json(result);
            return;
        }
        row("CPU", Cpu.model() + ", " + processors + (processors == 1 ? " processor" : " processors"));

        row("Java", java);
        row("Arithmetic", "version " + Algorithm.ARITHMETIC_VERSION);
        terminal.line("Targets");
        for (Target target : targets) {
            String reason = unavailable.get(target.name());
            String mark = target.name().equals(usable.getFirst()) ? " (the default)" : "";
            row("  " + target.name(), reason == null ? target.description() + mark : "unavailable: " + reason);
        }
        terminal.line("GPUs");
        for (GpuReport gpu : gpus) {
            List<String> lines = gpu.lines();
            for (int i = 0; i < lines.size(); i++) {
                row(i == 0 ? "  " + gpu.backend().name() : "", lines.get(i));
            }
        }
    }

    private void row(String label, String text) {
        terminal.line(String.format(Locale.ROOT, "%-14s%s", label, Terminal.printable(text)));
    }
}
