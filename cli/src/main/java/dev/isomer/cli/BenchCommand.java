package dev.isomer.cli;

import dev.isomer.models.Drafting;
import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.TextModel;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.tuning.MachineLimits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code isomer bench}. */
@Command(
        name = "bench",
        description = "Time a model, an op, or the machine's limits.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class BenchCommand implements Runnable {
    private static final int MOST_TOKENS = 1 << 24;

    /** In a shorter call the Java around the kernel shows, and HotSpot takes seconds to compile that. */
    private static final double SHORT_CALL_SECONDS = 1e-3;

    private static final Set<String> EVERYWHERE = Set.of("--threads", "--target", "--trace", "--json");

    @Parameters(arity = "0..1", paramLabel = "MODEL", description = ModelOptions.MODEL)
    @Nullable
    String name;

    @Option(
            names = "--prefill",
            paramLabel = "N",
            description = "Tokens in the timed prompt; 0 skips it. Default: 512.")
    int prefill = 512;

    @Option(names = "--decode", paramLabel = "N", description = "Timed steps of one token; 0 skips them. Default: 128.")
    int decode = 128;

    @Option(names = "--depth", paramLabel = "N", description = "Tokens in the context before those steps. Default: 0.")
    int depth;

    @Mixin
    final ModelOptions loading = new ModelOptions();

    @Option(names = "--op", paramLabel = "OP", description = "Time " + Operation.NAMES + " in place of a model.")
    @Nullable
    String op;

    @Option(names = "--shape", paramLabel = "SHAPE", description = Operation.SHAPES)
    String shape = "";

    @Option(
            names = "--limits",
            description = "Measure the peak of multiply-adds, of byte products and of reads from memory.")
    boolean limits;

    @Option(
            names = "--repeat",
            paramLabel = "N",
            description = "Timed runs. Default: 3 of a model, and 1.5 seconds of an op.")
    @Nullable
    Integer repeat;

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Mixin
    final TuningOptions tuning = new TuningOptions();

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Spec
    @Nullable
    CommandSpec spec;

    private final Terminal terminal;

    BenchCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        String model = name;
        if ((model == null ? 0 : 1) + (op == null ? 0 : 1) + (limits ? 1 : 0) != 1) {
            throw Flags.invalid("Give exactly one of a MODEL, --op and --limits.");
        }
        if (repeat != null) {
            Flags.within("--repeat", repeat, 1, 1_000_000);
        }
        if (model != null) {
            refuseFlags("a MODEL", flag -> flag.equals("--shape"));
            Flags.within("--prefill", prefill, 0, MOST_TOKENS);
            Flags.within("--decode", decode, 0, MOST_TOKENS);
            Flags.within("--depth", depth, 0, MOST_TOKENS);
            tuning.run(machine, terminal, context -> timeModel(context, model));
        } else if (op != null) {
            refuseFlags(
                    "--op",
                    flag -> !Set.of("--op", "--shape", "--repeat", "--tuning", "--no-tuning")
                            .contains(flag));
            Workload work = Workload.of(op, shape);
            tuning.run(machine, terminal, context -> timeOp(context, work));
        } else {
            refuseFlags("--limits", flag -> !flag.equals("--limits"));
            machine.run(this::timeLimits);
        }
    }

    private void refuseFlags(String subject, Predicate<String> foreign) {
        for (OptionSpec given :
                Objects.requireNonNull(spec).commandLine().getParseResult().matchedOptions()) {
            if (!EVERYWHERE.contains(given.longestName()) && foreign.test(given.longestName())) {
                throw Flags.invalid(given.longestName() + " does not apply to " + subject + ".");
            }
        }
    }

    private void timeModel(Context context, String name) {
        // Every run has the same prompt, and must read all of it. Drafts would time the answer's repetitions, not the
        // steps.
        try (TextModel model = loading.load(
                name, context, terminal, builder -> builder.prefixCache(0).draft(Drafting.OFF))) {
            // Each run ends by choosing one more token, which needs a place too.
            int needed = Math.max(prefill, decode == 0 ? 0 : depth + decode) + 1;
            if (needed > model.contextLength()) {
                throw Flags.invalid("This benchmark needs a context of " + needed + " tokens, but the model's holds "
                        + model.contextLength() + ".");
            }
            double prefillRate =
                    medianRate(prefill, () -> generate(model, prefill, 1).prefillTime());
            double decodeRate = medianRate(decode, () -> decodeTime(model));
            Map<String, Object> result = MachineOptions.result(context);
            result.put("prefill_tokens_per_s", prefillRate);
            result.put("decode_tokens_per_s", decodeRate);
            report(
                    context,
                    result,
                    String.format(
                            Locale.ROOT,
                            "prefill %d: %.1f tokens/s, decode %d after %d: %.1f tokens/s",
                            prefill,
                            prefillRate,
                            decode,
                            depth,
                            decodeRate));
        }
    }

    private Duration decodeTime(TextModel model) {
        if (depth > 0) {
            return generate(model, depth, decode + 1).decodeTime();
        }
        // From an empty context, the prompt's one token is the first step.
        Generation run = generate(model, 1, decode);
        return run.prefillTime().plus(run.decodeTime());
    }

    private static Generation generate(TextModel model, int promptLength, int tokens) {
        int[] prompt = new SplittableRandom(0)
                .ints(promptLength, 0, model.vocabularySize())
                .toArray();
        return model.complete(
                prompt,
                GenerationOptions.builder()
                        .maxTokens(tokens)
                        .ignoreEndTokens(true)
                        .build(),
                _ -> {});
    }

    private double medianRate(int tokens, Supplier<Duration> run) {
        if (tokens == 0) {
            return 0;
        }
        List<Double> rates = new ArrayList<>();
        for (int i = 0; i <= Objects.requireNonNullElse(repeat, 3); i++) {
            rates.add(Timing.rate(tokens, run.get()));
        }
        // The first run is the warm-up.
        return Timing.median(rates.subList(1, rates.size()));
    }

    private void timeOp(Context context, Workload work) {
        Runnable call = work.prepare(context);
        call.run();
        if (Timing.median(Timing.repeat(call, 1, Duration.ofMillis(500))) < SHORT_CALL_SECONDS) {
            Timing.repeat(call, 1, Duration.ofMillis(2500));
        }
        double seconds = Timing.median(
                repeat == null
                        ? Timing.repeat(call, 5, Duration.ofMillis(1500))
                        : Timing.repeat(call, repeat, Duration.ZERO));
        double gflops = work.operation().flops() / seconds / 1e9;
        String digest = work.output().digest();
        Map<String, Object> result = MachineOptions.result(context);
        result.put("median_ms", seconds * 1e3);
        result.put("gflops", gflops);
        result.put("digest", digest);
        report(
                context,
                result,
                String.format(
                        Locale.ROOT,
                        "%s %s: %.3f ms, %.1f GFLOP/s, digest %s",
                        op,
                        shape,
                        seconds * 1e3,
                        gflops,
                        digest));
    }

    private void timeLimits(Context context) {
        MachineOptions.requireCpu(context, "--limits measures a CPU");
        MachineLimits peak = new MachineLimits(context);
        double fma = peak.fmaGflops();
        double bytes = peak.byteGops();
        double read = peak.readGbPerSecond();
        Map<String, Object> result = MachineOptions.result(context);
        result.put("fma_gflops", fma);
        result.put("byte_gops", bytes);
        result.put("read_gb_per_s", read);
        report(
                context,
                result,
                String.format(
                        Locale.ROOT,
                        "multiply-adds: %.1f GFLOP/s, byte products: %.0f GOP/s, reads: %.1f GB/s",
                        fma,
                        bytes,
                        read));
    }

    private void report(Context context, Map<String, Object> result, String text) {
        if (json) {
            terminal.json(result);
        } else {
            terminal.line(text + " (" + MachineOptions.describe(context) + ")");
        }
    }
}
