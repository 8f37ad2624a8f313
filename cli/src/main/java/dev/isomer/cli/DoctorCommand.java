package dev.isomer.cli;

import com.sun.management.HotSpotDiagnosticMXBean;
import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.check.SelfCheck;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.tensor.records.Processor;
import java.lang.management.ManagementFactory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code isomer doctor}. */
@Command(name = "doctor", description = "Show the CPU, the GPUs and the targets, and why any is unavailable.")
final class DoctorCommand implements Runnable {
    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Option(names = "--check", description = "Also compare every target's results with the interpreter's.")
    boolean check;

    private final Terminal terminal;

    /** The interpreter defines the arithmetic, but is far too slow to offer for a model. */
    private static List<Backend> targets() {
        return Stream.concat(Backends.ALL.stream(), Backends.GPUS.stream())
                .filter(target -> !target.name().equals("reference"))
                .toList();
    }

    DoctorCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        Map<String, String> unavailable = new LinkedHashMap<>();
        Map<String, SelfCheck.Findings> checks = new LinkedHashMap<>();
        for (Backend target : targets()) {
            Backends.unavailable(target).ifPresent(reason -> unavailable.put(target.name(), reason));
            if (check) {
                Backends.check(target).ifPresent(findings -> checks.put(target.name(), findings));
            }
        }
        if (json) {
            terminal.json(tree(unavailable, checks));
        } else {
            printMachine();
            printTargets(unavailable);
            printChecks(checks);
        }
        List<String> failed = checks.entrySet().stream()
                .filter(target -> !target.getValue().differences().isEmpty())
                .map(Map.Entry::getKey)
                .toList();
        if (!failed.isEmpty()) {
            throw new CheckFailed("The self-check failed on " + String.join(" and ", failed)
                    + ". Please report that, with all of this output.");
        }
    }

    private static List<String> usable(Map<String, String> unavailable) {
        return targets().stream()
                .map(Backend::name)
                .filter(name -> !unavailable.containsKey(name))
                .toList();
    }

    private static List<GpuReport> gpus() {
        return Backends.GPUS.stream()
                .map(backend -> GpuReport.of((GpuBackend) backend))
                .toList();
    }

    private static String release() {
        return Objects.toString(DoctorCommand.class.getPackage().getImplementationVersion(), "unknown");
    }

    private static String java() {
        return Runtime.version() + " on " + System.getProperty("os.name") + " " + System.getProperty("os.arch");
    }

    private static String build() {
        return "%s by %s, system version %s"
                .formatted(
                        System.getProperty("java.vm.name"),
                        System.getProperty("java.vendor"),
                        System.getProperty("os.version"));
    }

    /** Without the instruction, {@code Math.fma} calculates with {@code BigDecimal}. A runtime may lack the module that tells. */
    private static List<String> warnings() {
        if (ModuleLayer.boot().findModule("jdk.management").isEmpty()) {
            return List.of();
        }
        HotSpotDiagnosticMXBean hotSpot = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        return hotSpot == null
                        || Boolean.parseBoolean(hotSpot.getVMOption("UseFMA").getValue())
                ? List.of()
                : List.of(
                        "This JVM has no fused multiply-add, so the bytecode targets are far slower."
                                + " The CPU or its virtual machine lacks FMA, or a flag such as -XX:-UseFMA has turned it off.");
    }

    private Map<String, Object> tree(Map<String, String> unavailable, Map<String, SelfCheck.Findings> checks) {
        Map<String, Object> result = new LinkedHashMap<>();
        result.put("version", release());
        result.put("cpu", Processor.name());
        result.put("processors", Runtime.getRuntime().availableProcessors());
        result.put("java", java());
        result.put("jvm", build());
        result.put("arithmetic_version", Algorithm.ARITHMETIC_VERSION);
        result.put("targets", usable(unavailable));
        result.put("unavailable", unavailable);
        Map<String, Object> gpus = new LinkedHashMap<>();
        gpus().forEach(gpu -> gpus.put(gpu.backend().name(), gpu.tree()));
        result.put("gpus", gpus);
        result.put("warnings", warnings());
        if (check) {
            Map<String, Object> byTarget = new LinkedHashMap<>();
            checks.forEach((target, findings) -> byTarget.put(
                    target,
                    new TreeMap<>(Map.of("kernels", findings.kernels(), "differences", findings.differences()))));
            result.put("check", byTarget);
        }
        return result;
    }

    private void printMachine() {
        int processors = Runtime.getRuntime().availableProcessors();
        row("Isomer", release());
        row("CPU", Processor.name() + ", " + processors + (processors == 1 ? " processor" : " processors"));
        rows("Java", List.of(java(), build()));
        row("Arithmetic", "version " + Algorithm.ARITHMETIC_VERSION);
        rows("Warning", warnings());
    }

    private void printTargets(Map<String, String> unavailable) {
        terminal.line("Targets");
        for (Backend target : targets()) {
            String reason = unavailable.get(target.name());
            String mark = target.name().equals(usable(unavailable).getFirst()) ? " (the default)" : "";
            row("  " + target.name(), reason == null ? target.description() + mark : "unavailable: " + reason);
        }
        terminal.line("GPUs");
        gpus().forEach(gpu -> rows("  " + gpu.backend().name(), gpu.lines()));
    }

    private void printChecks(Map<String, SelfCheck.Findings> checks) {
        if (check) {
            terminal.line("Self-check");
        }
        checks.forEach((target, findings) -> {
            int wrong = findings.differences().size();
            row(
                    "  " + target,
                    (wrong == 0 ? "passed all " : "FAILED " + wrong + " of ") + findings.kernels() + " kernels");
            rows("", findings.differences());
        });
    }

    private void rows(String label, List<String> lines) {
        for (int i = 0; i < lines.size(); i++) {
            row(i == 0 ? label : "", lines.get(i));
        }
    }

    private void row(String label, String text) {
        terminal.line(String.format(Locale.ROOT, "%-14s%s", label, Terminal.printable(text)));
    }
}
