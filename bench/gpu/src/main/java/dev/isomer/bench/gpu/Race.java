package dev.isomer.bench.gpu;

import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.runtime.IsomerException;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks both sides' results for a problem, times them in turns, and holds the outcome against the targets. */
final class Race {
    static final Problem JUDGED_MATMUL = Problem.of(RunPart.MATMUL, 4096, 4096, 4096);
    private static final double OF_CUBLAS = 0.7;
    private static final double OF_BANDWIDTH = 0.6;

    private final GpuBackend gpu;
    private final @Nullable Peer peer;
    private final RunSummary report;
    private final int rounds;
    private final boolean small;
    private final double turnSeconds;

    Race(GpuBackend gpu, @Nullable Peer peer, RunSummary report, int rounds, boolean small) {
        this.gpu = gpu;
        this.peer = peer;
        this.report = report;
        this.rounds = rounds;
        this.small = small;
        this.turnSeconds = small ? 0.03 : 0.3;
    }

    void run(Problem problem) {
        report.heading(problem.toString());
        try (Arena arena = Arena.ofShared()) {
            Map<String, Tensor> operands = problem.operands(arena);
            Tensor expected = onCpu(problem, operands);
            Peer rival = peer != null && agrees(peer, problem, operands, expected) ? peer : null;
            List<Double> ours = new ArrayList<>();
            List<Double> theirs = new ArrayList<>();
            Tensor result = Resident.run(gpu, problem, operands, call -> alternate(call, ours, rival, theirs));
            if (result.digest().equals(expected.digest())) {
                report.row("digest", result.digest() + ", as on the CPU");
                judge(problem, rates(problem, ours), theirs.size() == rounds ? rates(problem, theirs) : null, rival);
            } else {
                report.failure("the digest is " + result.digest() + ", but the CPU's is " + expected.digest());
            }
        } catch (IsomerException refusal) {
            report.failure(String.valueOf(refusal.getMessage()));
        }
    }

    private static Tensor onCpu(Problem problem, Map<String, Tensor> operands) {
        try (Context cpu = Context.create()) {
            return Objects.requireNonNull(cpu.compile(problem.graph(cpu, operands))
                    .run(Problem.inputs(operands))
                    .get(Problem.RESULT));
        }
    }

    /** Loads the problem into the peer, and returns whether it computes the same thing. */
    private boolean agrees(Peer rival, Problem problem, Map<String, Tensor> operands, Tensor expected) {
        try {
            double error = distance(rival.load(problem, operands), expected.toFloatArray());
            String text = format("%.1e of the result's norm, where %.0e is allowed", error, problem.tolerance());
            if (error <= problem.tolerance()) {
                report.row("PyTorch's error", text);
                return true;
            }
            report.failure("PyTorch differs from the CPU target by " + text);
        } catch (IOException failure) {
            report.note("no peer", String.valueOf(failure.getMessage()));
        }
        return false;
    }

    private static double distance(float[] actual, float[] expected) {
        if (actual.length != expected.length) {
            return Double.POSITIVE_INFINITY;
        }
        double error = 0;
        double norm = 0;
        for (int i = 0; i < actual.length; i++) {
            double difference = (double) actual[i] - expected[i];
            error += difference * difference;
            norm += (double) expected[i] * expected[i];
        }
        return Math.sqrt(error / norm);
    }

    /** The order reverses each round, so a drift in the clock favours neither. The first round only warms both up. */
    private void alternate(Runnable call, List<Double> ours, @Nullable Peer rival, List<Double> theirs) {
        for (int round = 0; round <= rounds; round++) {
            if (round == 1) {
                ours.clear();
                theirs.clear();
            }
            for (boolean mine : round % 2 == 0 ? List.of(true, false) : List.of(false, true)) {
                if (mine) {
                    ours.add(Samples.ofCalls(call, turnSeconds).median());
                } else if (rival != null) {
                    try {
                        theirs.add(rival.time(turnSeconds));
                    } catch (IOException failure) {
                        report.note("no peer", String.valueOf(failure.getMessage()));
                        rival = null;
                    }
                }
            }
        }
    }

    private static Samples rates(Problem problem, List<Double> seconds) {
        return new Samples(seconds).map(each -> problem.work() / each / 1e9);
    }

    private void judge(Problem problem, Samples ours, @Nullable Samples theirs, @Nullable Peer rival) {
        report.note("Isomer", ours.spread(" " + problem.unit()));
        if (theirs != null) {
            report.row("PyTorch", theirs.spread(" " + problem.unit()));
            report.note("ratio", ours.over(theirs).spread("x"));
        }
        if (problem.equals(JUDGED_MATMUL)) {
            String verdict = theirs == null ? "not judged without a peer" : verdict(ours.over(theirs), OF_CUBLAS);
            report.note("target", OF_CUBLAS + "x cuBLAS: " + verdict);
        } else if (problem.op() == RunPart.Q4_K) {
            report.row("weights", format("%.1f MiB", problem.work() / (1 << 20)));
            double limit = bandwidth(rival);
            Samples share = ours.map(rate -> rate / limit);
            report.note("of bandwidth", share.map(part -> 100 * part).spread("%"));
            report.note("target", format("%.0f%% of bandwidth: %s", 100 * OF_BANDWIDTH, verdict(share, OF_BANDWIDTH)));
        }
    }

    private String verdict(Samples reached, double target) {
        return small ? "not judged at small sizes" : reached.median() >= target ? "met" : "MISSED";
    }

    /** Returns GB/s by the better of two measures: noise only ever lowers a limit. */
    private double bandwidth(@Nullable Peer rival) {
        int bytes = small ? 16 << 20 : 1 << 30;
        double best = MemoryBandwidth.copyRate(gpu.device(), bytes, turnSeconds) / 1e9;
        report.row("driver's copy", format("%.1f GB/s, read and written", best));
        if (rival != null) {
            try {
                double read = bytes / rival.read(bytes, turnSeconds) / 1e9;
                report.row("PyTorch's sum", format("%.1f GB/s", read));
                best = Math.max(best, read);
            } catch (IOException failure) {
                report.note("no peer", String.valueOf(failure.getMessage()));
            }
        }
        return best;
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the class path.
    private static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }
}
