package dev.isomer.bench.gpu;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.harness.OpHarness;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command: what is checked and timed, and at which sizes. */
@Command(
        name = "bench/gpu/run",
        description = "Runs the op harness on a GPU by bits, and times it beside PyTorch. Above 1, Isomer is faster.",
        footer = {
            "In a checkout, --pack FILE.tar.gz packs this for a machine with no JDK.",
            "The exit status is 1 if a result is wrong or a kernel fails, and 2 for bad",
            "input. A missed speed target or a missing peer does not change it."
        })
public final class GpuBench implements Callable<Integer> {
    private static final int MIB = 1 << 20;
    private static final long ASSUMED_CACHE_BYTES = 128 * MIB;

    @Parameters(paramLabel = "PART", description = "Any of ${COMPLETION-CANDIDATES} (default: all).")
    private List<RunPart> parts = new ArrayList<>();

    @Option(names = "--target", paramLabel = "NAME", description = "cuda (the default) or opencl.")
    private String target = "cuda";

    @Option(names = "--small", description = "Small sizes, and PyTorch on the CPU if it has no GPU: a trial only.")
    private boolean small;

    @Option(names = "--rounds", paramLabel = "N", description = "Turns for each side (default: 7).")
    private int rounds = 7;

    @Option(names = "--python", paramLabel = "FILE", description = "A Python that has PyTorch (default: python3).")
    private String python = "python3";

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Prints this.")
    @SuppressWarnings("UnusedVariable") // Picocli reads it.
    private boolean help;

    private final RunSummary report = new RunSummary();

    private GpuBench() {}

    /** Takes what {@code --help} lists. */
    public static void main(String[] arguments) {
        System.exit(new CommandLine(new GpuBench())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(arguments));
    }

    @Override
    public Integer call() throws IOException {
        GpuBackend gpu;
        try {
            gpu = checkedTarget();
        } catch (IsomerException refusal) {
            System.err.println(refusal.getMessage());
            return 2;
        }
        System.out.println(
                "Isomer's " + gpu.name() + " target on " + gpu.device().name());
        if (wanted(RunPart.HARNESS)) {
            harness(gpu);
        }
        if (wanted(RunPart.MATMUL) || wanted(RunPart.ATTENTION) || wanted(RunPart.Q4_K)) {
            report.heading("timing");
            report.row("method", "the median of " + rounds + " rounds (lowest to highest)");
            List<Problem> problems = small ? smallProblems() : problems(gpu);
            try (Peer peer = peer()) {
                Race race = new Race(gpu, peer, report, rounds, small);
                problems.stream().filter(problem -> wanted(problem.op())).forEach(race::run);
            }
        }
        return report.finish();
    }

    private GpuBackend checkedTarget() {
        if (rounds < 1) {
            throw new IsomerException(Reason.INVALID_INPUT, "--rounds must be at least 1, but is " + rounds);
        } else if (Target.named(target) instanceof GpuBackend gpu) {
            return gpu;
        }
        throw new IsomerException(Reason.INVALID_INPUT, target + " is not a GPU target; bench/run times the CPU");
    }

    private boolean wanted(RunPart part) {
        return parts.isEmpty() || parts.contains(part);
    }

    private void harness(GpuBackend gpu) {
        report.heading(RunPart.HARNESS.toString());
        List<String> failures = OpHarness.run(gpu, line -> System.out.println("  " + line));
        String count =
                (OpHarness.size() - failures.size()) + " of " + OpHarness.size() + " cases give the interpreter's bits";
        if (failures.isEmpty()) {
            report.note("passed", count);
        } else {
            report.failure(count);
        }
    }

    private @Nullable Peer peer() throws IOException {
        Peer peer = null;
        try {
            peer = new Peer(python, Path.of(System.getProperty("isomer.peers", "bench")));
            report.row("peer", peer.open(small));
            return peer;
        } catch (IOException missing) {
            report.note("no peer", missing.getMessage() + ". Give --python a Python that has PyTorch with CUDA.");
            if (peer != null) {
                peer.close();
            }
            return null;
        }
    }

    private List<Problem> problems(GpuBackend gpu) {
        OptionalLong known = MemoryBandwidth.cacheBytes(gpu.device().name());
        long cache = known.orElse(ASSUMED_CACHE_BYTES);
        report.row(
                "L2",
                cache / MIB + " MiB" + (known.isPresent() ? "" : ", assumed: no NVIDIA driver knows this device"));
        return List.of(
                Race.JUDGED_MATMUL,
                Problem.of(RunPart.MATMUL, 1024, 1024, 1024),
                Problem.of(RunPart.MATMUL, 2048, 2048, 2048),
                Problem.of(RunPart.MATMUL, 512, 3072, 768),
                Problem.of(RunPart.MATMUL, 16, 4096, 4096),
                Problem.of(RunPart.ATTENTION, 1, 32, 32, 1024, 1024, 128),
                Problem.of(RunPart.ATTENTION, 1, 32, 32, 64, 4096, 128),
                Problem.of(RunPart.ATTENTION, 1, 32, 8, 1, 4096, 128),
                // Below the floor, the wait for one launch would be a large part of its time.
                Problem.quantized(8192, Math.max(4 * cache, 256 * MIB)));
    }

    private static List<Problem> smallProblems() {
        return List.of(
                Problem.of(RunPart.MATMUL, 128, 192, 320),
                Problem.of(RunPart.ATTENTION, 1, 4, 2, 16, 128, 32),
                Problem.of(RunPart.Q4_K, 256, 1024));
    }
}
