package dev.isomer.cli;

import dev.isomer.models.Embedder;
import dev.isomer.models.Embedding;
import dev.isomer.tensor.Context;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer embed}. */
@Command(
        name = "embed",
        description = "Turn texts into vectors with an embedding model.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class EmbedCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "MODEL", description = EncoderFlags.MODEL)
    String name = "";

    @Parameters(index = "1..*", paramLabel = "TEXT", description = TextSource.ARGUMENTS)
    List<String> arguments = new ArrayList<>();

    @Option(names = "--file", paramLabel = "F", description = TextSource.FILE)
    @Nullable
    Path file;

    @Option(
            names = "--out",
            paramLabel = "F.npy",
            converter = OutputFile.WholeNpy.class,
            description = "Write the vectors as a NumPy matrix, a row for each text.")
    @Nullable
    OutputFile out;

    @Mixin
    final VectorOptions vectors = new VectorOptions();

    @Option(
            names = "--truncate",
            negatable = true,
            description = "Cut texts to the model's limit, or do not. Default: embed them whole, in windows.")
    @Nullable
    Boolean truncate;

    @Option(
            names = "--max-tokens",
            paramLabel = "N",
            description = "Cut texts to N tokens. With --no-truncate, the size of a window.")
    @Nullable
    Integer maxTokens;

    @Option(
            names = "--repeat",
            paramLabel = "N",
            description = "With --json, give the median time of N runs, after a warm-up.")
    @Nullable
    Integer repeat;

    @Mixin
    final EncoderFlags loading = new EncoderFlags();

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Option(names = "--json", description = "Print one JSON object in place of a line for each text.")
    boolean json;

    private final Terminal terminal;

    EmbedCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if (repeat != null) {
            Flags.within("--repeat", repeat, 1, 1_000_000);
            if (!json) {
                throw Flags.invalid("--repeat needs --json, which reports the time.");
            }
        }
        try (TextSource texts = new TextSource(arguments, file, terminal)) {
            embed(texts);
        }
    }

    /** Loads the model, and reports on all the texts that {@code source} hands over. */
    private void embed(TextSource source) {
        machine.run(context -> {
            try (Embedder embedder = load(context)) {
                VectorReport report = new VectorReport(terminal, json, out == null);
                Consumer<Consumer<Embedding>> work = file -> source.forEachWindow(texts -> {
                    long start = System.nanoTime();
                    List<Embedding> results = embedder.embed(texts);
                    report.add(
                            results,
                            repeat == null
                                    ? System.nanoTime() - start
                                    : Math.round(1e9 * Timing.warmMedian(() -> embedder.embed(texts), repeat)));
                    results.forEach(file);
                });
                if (out == null) {
                    work.accept(_ -> {});
                } else {
                    out.produce(place -> {
                        try (NpyRows rows = new NpyRows(place, embedder.dimensions())) {
                            work.accept(result -> rows.add(FloatBuffer.wrap(result.vector())));
                        }
                    });
                }
                report.finish(context, embedder);
            }
        });
    }

    private Embedder load(Context context) {
        if (vectors.prompt == null && !vectors.prompts.isEmpty()) {
            terminal.notice(
                    "A prompt that --define-prompt gives is used only if --prompt or the model's default names it.");
        }
        Embedder.Builder builder = Embedder.builder();
        vectors.apply(builder);
        Optional.ofNullable(truncate).ifPresent(builder::truncate);
        Optional.ofNullable(maxTokens).ifPresent(builder::maxTokens);
        return loading.load(builder, name, context, terminal);
    }
}
