package dev.isomer.models.classification;

import dev.isomer.models.Aggregation;
import dev.isomer.models.Classification;
import dev.isomer.models.Entity;
import dev.isomer.models.TextPair;
import dev.isomer.models.ZeroShot;
import dev.isomer.models.encoder.Batcher;
import dev.isomer.models.encoder.Encoder;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.EncoderTask;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.models.encoder.Tokens;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.Encoding;
import dev.isomer.text.EncodingOptions;
import dev.isomer.text.Tokenizer;
import dev.isomer.text.Truncation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Gatherers;
import org.jspecify.annotations.Nullable;

/** A loaded classifier. Each call takes a check, which may throw on any thread to end it. Thread-safe. */
public final class ClassificationModel {
    static final String ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall";

    /** Only so many inputs, with about so many characters, are held as tokens at once. */
    private static final int GROUP_INPUTS = 4096;

    private static final int GROUP_CHARACTERS = 1 << 20;

    /** A text, or a pair. */
    private record Input(String first, @Nullable String second) {
        int length() {
            return first.length() + (second == null ? 0 : second.length());
        }
    }

    /** An input's logits in each of its windows. */
    private record Output(Input input, WindowedText windowed, List<float[]> logits) {
        boolean truncated() {
            return windowed.encoding().truncated();
        }
    }

    /** What is kept of an output. */
    private record Logits(List<float[]> windows, boolean truncated) {}

    private final String name;
    private final ClassifierConfig config;
    private final Tokenizer tokenizer;
    private final boolean typed;
    private final int maxTokens;
    private final Batcher batcher;

    /** Loads a model. An option that is null was not given. */
    public ClassificationModel(EncoderLoader loader, @Nullable Boolean truncate, @Nullable Aggregation aggregation) {
        name = loader.parts().given().name();
        config = ClassifierConfig.read(loader, truncate, aggregation);
        if (aggregation != null && !classifiesTokens()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "Aggregation is for entities, and " + name + " classifies whole texts.");
        }
        tokenizer = loader.tokenizer().asTokenizer();
        typed = loader.readsTypeIds();
        maxTokens = loader.maxTokens();
        if (loader.parts().settings(ModelParts.CONFIG).bool("is_encoder_decoder", false)
                && loader.export(config.task(), false).isEmpty()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    name
                            + " is an encoder-decoder, and only encoders can classify. For zero-shot labels, use an entailment encoder"
                            + " such as " + ENTAILMENT_MODEL + ".");
        }
        Encoder encoder = loader.encoder(config.task(), maxTokens);
        if (encoder.width() != labels().size()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    name + " gives " + encoder.width() + " logits, but id2label in its config.json names "
                            + labels().size() + " labels.");
        }
        batcher = loader.batcher(encoder, new LogitsHead(encoder.width(), classifiesTokens()), maxTokens);
    }

    /** Returns the model's own labels. */
    public List<String> labels() {
        return config.labels();
    }

    /** Returns whether the model labels each token. */
    public boolean classifiesTokens() {
        return config.task() == EncoderTask.TOKEN_CLASSIFICATION;
    }

    /** Returns the model's tokenizer. */
    public Tokenizer tokenizer() {
        return tokenizer;
    }

    /** Returns the most tokens that the model reads at once. */
    public int maxTokens() {
        return maxTokens;
    }

    /** Returns whether long texts are cut. */
    public boolean truncates() {
        return config.truncates();
    }

    /** Scores texts by the model's own labels. */
    public List<Classification> classify(List<String> texts, Runnable check) {
        return scores(alone(texts), check);
    }

    /** Scores pairs by the model's own labels. */
    public List<Classification> classifyPairs(List<TextPair> pairs, Runnable check) {
        return scores(
                pairs.stream()
                        .map(pair -> new Input(pair.first(), pair.second()))
                        .toList(),
                check);
    }

    /** Scores texts by candidate labels. */
    public List<Classification> classify(List<String> texts, ZeroShot candidates, Runnable check) {
        requireTexts();
        Entailment entailment = Entailment.among(labels(), name);
        List<String> hypotheses = candidates.hypotheses();
        List<Input> inputs = texts.stream()
                .flatMap(text -> hypotheses.stream().map(hypothesis -> new Input(text, hypothesis)))
                .toList();
        return run(inputs, Truncation.ONLY_FIRST, check, this::logits).stream()
                .gather(Gatherers.windowFixed(hypotheses.size()))
                .map(each -> new Classification(
                        candidates.labels(),
                        entailment.probabilities(
                                each.stream().map(Logits::windows).toList(), candidates.multiLabel()),
                        each.stream().anyMatch(Logits::truncated)))
                .toList();
    }

    /** Returns the entities of each text. */
    public List<List<Entity>> entities(List<String> texts, Runnable check) {
        if (!classifiesTokens()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, name + " classifies whole texts, and finds no entities. Use classify.");
        }
        TagScheme scheme = new TagScheme(labels());
        return run(
                alone(texts),
                Truncation.LONGEST_FIRST,
                check,
                output -> new TaggedText(output.input.first, output.windowed, output.logits, scheme)
                        .entities(config.aggregation()));
    }

    private static List<Input> alone(List<String> texts) {
        return texts.stream().map(text -> new Input(text, null)).toList();
    }

    private void requireTexts() {
        if (classifiesTokens()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, name + " classifies tokens, and gives no label to a whole text. Use entities.");
        }
    }

    private List<Classification> scores(List<Input> inputs, Runnable check) {
        requireTexts();
        return run(inputs, Truncation.LONGEST_FIRST, check, this::logits).stream()
                .map(logits ->
                        new Classification(labels(), config.problem().probabilities(logits.windows), logits.truncated))
                .toList();
    }

    private Logits logits(Output output) {
        if (output.windowed.encoding().size() == 0) {
            throw new IsomerException(Reason.INVALID_INPUT, name + " cannot classify a text that has no tokens.");
        }
        return new Logits(output.logits, output.truncated());
    }

    private <R> List<R> run(List<Input> inputs, Truncation cut, Runnable check, Function<Output, R> result) {
        EncodingOptions options = truncates()
                ? EncodingOptions.builder()
                        .maxTokens(maxTokens)
                        .truncation(cut)
                        .keepEnd(config.keepsEnd())
                        .build()
                : EncodingOptions.defaults();
        List<R> results = new ArrayList<>();
        while (results.size() < inputs.size()) {
            List<Input> group = firstGroup(inputs.subList(results.size(), inputs.size()));
            List<WindowedText> texts =
                    batcher.tokenize(group.size(), check, i -> windowed(encode(group.get(i), options)));
            List<Tokens> windows =
                    texts.stream().flatMap(text -> text.tokens(typed).stream()).toList();
            List<float[]> logits = Arrays.asList(batcher.run(windows, check));
            logits.forEach(this::requireFinite);
            for (int i = 0, from = 0; i < group.size(); i++) {
                int to = from + texts.get(i).windows().count();
                results.add(result.apply(new Output(group.get(i), texts.get(i), logits.subList(from, to))));
                from = to;
            }
        }
        return List.copyOf(results);
    }

    private static List<Input> firstGroup(List<Input> inputs) {
        int count = 0;
        for (long characters = 0; count < Math.min(inputs.size(), GROUP_INPUTS) && characters < GROUP_CHARACTERS; ) {
            characters += inputs.get(count++).length();
        }
        return inputs.subList(0, count);
    }

    private Encoding encode(Input input, EncodingOptions options) {
        return input.second == null
                ? tokenizer.encode(input.first, options)
                : tokenizer.encode(input.first, input.second, options);
    }

    private WindowedText windowed(Encoding encoding) {
        return WindowedText.of(encoding, encoding.size() <= maxTokens ? maxTokens : config.window(maxTokens));
    }

    private void requireFinite(float[] logits) {
        for (float logit : logits) {
            if (!Float.isFinite(logit)) {
                throw new IsomerException(
                        Reason.IO, name + " gave a logit of " + logit + ". Its weights may be damaged.");
            }
        }
    }
}
