package dev.isomer.cli;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.ScoredToken;
import dev.isomer.models.TextModel;
import dev.isomer.models.TextScore;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.memory.Digest;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer score}. */
@Command(
        name = "score",
        description = "Give the log-probability of each token of a text, and its perplexity.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class ScoreCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "MODEL", description = ModelOptions.MODEL)
    String name = "";

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "PROMPT",
            description = "The text, in quotes. It gets no chat template. Piped text goes before it.")
    @Nullable
    String prompt;

    @Option(names = "--prompt-file", paramLabel = "F", description = PromptText.FILE)
    @Nullable
    Path promptFile;

    @Option(
            names = "--logprobs",
            paramLabel = "N",
            description = "With --json, also give the N likeliest tokens at each place.")
    @Nullable
    Integer alternatives;

    @Mixin
    final ModelOptions loading = new ModelOptions();

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Mixin
    final TuningOptions tuning = new TuningOptions();

    @Option(names = "--json", description = "Print one JSON object in place of a line for each token.")
    boolean json;

    private final Terminal terminal;

    ScoreCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if (alternatives != null && !json) {
            throw Flags.invalid("--logprobs needs --json.");
        }
        GenerationOptions options = GenerationOptions.builder()
                .logProbabilities(alternatives == null ? 0 : alternatives)
                .sharePrefixes(false)
                .build();
        String text = PromptText.read(terminal, prompt, promptFile, "Give piped text, a PROMPT or --prompt-file.");
        tuning.run(machine, terminal, context -> {
            try (TextModel model = loading.load(name, context, terminal, builder -> builder)) {
                TextScore score = model.score(text, options);
                if (score.logProbabilities().isEmpty()) {
                    throw Flags.invalid("The text is one token, and only the tokens after the first can be scored.");
                } else if (json) {
                    report(context, score);
                } else {
                    print(model, score);
                }
            }
        });
    }

    private void print(TextModel model, TextScore score) {
        for (ScoredToken token : score.logProbabilities()) {
            String spelling = Terminal.printable(new String(model.spelling(token.id()), StandardCharsets.UTF_8));
            terminal.line(String.format(Locale.ROOT, "%9.4f %7d \"%s\"", token.logProbability(), token.id(), spelling));
        }
        terminal.line(String.format(
                Locale.ROOT,
                "Perplexity %.4f over %d tokens",
                score.perplexity(),
                score.logProbabilities().size()));
    }

    private void report(Context context, TextScore score) {
        List<ScoredToken> tokens = score.logProbabilities();
        Map<String, Object> result = MachineOptions.result(context);
        result.put("ids", score.ids());
        result.put("logprobs", tokens.stream().map(ScoredToken::logProbability).toList());
        if (alternatives != null) {
            result.put(
                    "top",
                    tokens.stream()
                            .map(token -> RunRecord.scores(token.alternatives()))
                            .toList());
        }
        result.put("perplexity", score.perplexity());
        result.put("digest", digest(tokens));
        result.put("tokens_per_s", Timing.rate(tokens.size(), score.time()));
        terminal.json(result);
    }

    private static String digest(List<ScoredToken> tokens) {
        Digest digest = new Digest();
        for (ScoredToken token : tokens) {
            long bits = Double.doubleToLongBits(token.logProbability());
            digest.addBits((int) bits);
            digest.addBits((int) (bits >> Integer.SIZE));
        }
        return digest.finish();
    }
}
