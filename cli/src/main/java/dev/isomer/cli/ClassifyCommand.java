package dev.isomer.cli;

import dev.isomer.models.Aggregation;
import dev.isomer.models.Classification;
import dev.isomer.models.Classifier;
import dev.isomer.models.TextPair;
import dev.isomer.models.ZeroShot;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer classify}. */
@Command(
        name = "classify",
        description = "Label texts, or find the entities in them.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class ClassifyCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "MODEL", description = EncoderFlags.MODEL)
    String name = "";

    @Parameters(index = "1..*", paramLabel = "TEXT", description = TextSource.ARGUMENTS)
    List<String> arguments = new ArrayList<>();

    @Option(names = "--file", paramLabel = "F", description = TextSource.FILE)
    @Nullable
    Path file;

    @Option(names = "--labels", paramLabel = "A,B", description = "Labels of your own, for an entailment model.")
    @Nullable
    String labels;

    @Option(
            names = "--template",
            paramLabel = "TEXT",
            description = "The hypothesis for each of --labels. Default: \"This example is {}.\"")
    @Nullable
    String template;

    @Option(names = "--multi-label", description = "Give each of --labels a probability of its own.")
    boolean multiLabel;

    @Option(names = "--pair", paramLabel = "TEXT", description = "A second text, which the model reads with each.")
    @Nullable
    String pair;

    @Option(
            names = "--aggregation",
            paramLabel = "WAY",
            description = "How tags become entities: simple, the default, or by whole words: first, average or max.")
    @Nullable
    Aggregation aggregation;

    @Option(
            names = "--truncate",
            negatable = true,
            description = "Cut texts to one window, or do not. Default: read them whole.")
    @Nullable
    Boolean truncate;

    @Option(
            names = "--max-tokens",
            paramLabel = "N",
            description = "The size of the windows in which a long text is read.")
    @Nullable
    Integer maxTokens;

    @Mixin
    final EncoderFlags loading = new EncoderFlags();

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Option(names = "--json", description = "Print one JSON object in place of a line for each text or entity.")
    boolean json;

    private final Terminal terminal;

    ClassifyCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        ZeroShot candidates = candidates();
        try (TextSource source = new TextSource(arguments, file, terminal)) {
            machine.run(context -> {
                try (Classifier classifier = load(context)) {
                    classify(classifier, candidates, source).finish(context);
                }
            });
        }
    }

    private @Nullable ZeroShot candidates() {
        if (labels == null) {
            if (template != null || multiLabel) {
                throw Flags.invalid("--template and --multi-label need --labels.");
            }
            return null;
        } else if (pair != null) {
            throw Flags.invalid("Give either --labels or --pair, not both.");
        }
        ZeroShot candidates = ZeroShot.of(Stream.of(Flags.text(labels).split(",", -1))
                        .map(String::strip)
                        .toList())
                .withMultiLabel(multiLabel);
        return template == null ? candidates : candidates.withTemplate(Flags.text(template));
    }

    private LabelReport classify(Classifier classifier, @Nullable ZeroShot candidates, TextSource source) {
        LabelReport report = new LabelReport(
                terminal, json, classifier, candidates == null ? classifier.labels() : candidates.labels());
        if (!classifier.classifiesTokens()) {
            source.forEachWindow(
                    texts -> classify(classifier, candidates, texts).forEach(report::add));
        } else if (candidates == null && pair == null) {
            source.forEachWindow(texts -> {
                Iterator<String> each = texts.iterator();
                classifier.entities(texts).forEach(entities -> report.add(each.next(), entities));
            });
        } else {
            throw Flags.invalid(name + " classifies tokens, so it takes neither --labels nor --pair.");
        }
        return report;
    }

    private List<Classification> classify(Classifier classifier, @Nullable ZeroShot candidates, List<String> texts) {
        if (pair != null) {
            String second = Flags.text(pair);
            return classifier.classifyPairs(
                    texts.stream().map(text -> new TextPair(text, second)).toList());
        }
        return candidates == null ? classifier.classify(texts) : classifier.classify(texts, candidates);
    }

    private Classifier load(Context context) {
        Classifier.Builder builder = Classifier.builder();
        Optional.ofNullable(aggregation).ifPresent(builder::aggregation);
        Optional.ofNullable(truncate).ifPresent(builder::truncate);
        Optional.ofNullable(maxTokens).ifPresent(builder::maxTokens);
        return loading.load(builder, name, context, terminal);
    }
}
