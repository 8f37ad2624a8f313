package dev.isomer.cli;

import dev.isomer.models.RankedPassage;
import dev.isomer.models.Reranker;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.memory.Digest;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer rerank}. */
@Command(
        name = "rerank",
        description = "Score how well each text answers a query, with a reranker.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class RerankCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "MODEL", description = EncoderFlags.MODEL)
    String name = "";

    @Parameters(index = "1", paramLabel = "QUERY", description = "The question.")
    String query = "";

    @Parameters(index = "2..*", paramLabel = "TEXT", description = TextSource.ARGUMENTS)
    List<String> arguments = new ArrayList<>();

    @Option(names = "--file", paramLabel = "F", description = TextSource.FILE)
    @Nullable
    Path file;

    @Option(
            names = "--instruction",
            paramLabel = "TEXT",
            description = "What makes a text relevant, for a model that takes an instruction.")
    @Nullable
    String instruction;

    @Option(
            names = "--max-tokens",
            paramLabel = "N",
            description = "The size of the windows in which a long text is scored. Default: the model's limit.")
    @Nullable
    Integer maxTokens;

    @Mixin
    final EncoderFlags loading = new EncoderFlags();

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Option(names = "--json", description = "Print one JSON object in place of a line for each text.")
    boolean json;

    private final Terminal terminal;
    private final List<Float> scores = new ArrayList<>();
    private long tokens;
    private long nanos;

    RerankCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        String question = Flags.text(query);
        Reranker.Builder builder = Reranker.builder();
        Optional.ofNullable(instruction).map(Flags::text).ifPresent(builder::instruction);
        Optional.ofNullable(maxTokens).ifPresent(builder::maxTokens);
        try (TextSource source = new TextSource(arguments, file, terminal)) {
            machine.run(context -> {
                try (Reranker reranker = loading.load(builder, name, context, terminal)) {
                    source.forEachWindow(texts -> score(reranker, question, texts));
                }
                if (json) {
                    report(context);
                }
            });
        }
    }

    private void score(Reranker reranker, String question, List<String> texts) {
        long start = System.nanoTime();
        List<RankedPassage> passages = new ArrayList<>(reranker.rank(question, texts));
        nanos += System.nanoTime() - start;
        passages.sort(Comparator.comparingInt(RankedPassage::index));
        for (RankedPassage passage : passages) {
            tokens += passage.tokens();
            if (json) {
                scores.add(passage.score());
            } else {
                terminal.line(passage.score() + "\t" + passage.text().replaceAll("\\R|\\p{Cc}", " "));
            }
        }
    }

    private void report(Context context) {
        Digest digest = new Digest();
        scores.forEach(digest::add);
        Map<String, Object> result = MachineOptions.result(context);
        result.put("scores", scores);
        result.put("digest", digest.finish());
        result.put("tokens", tokens);
        result.put("seconds", nanos / 1e9);
        terminal.json(result);
    }
}
