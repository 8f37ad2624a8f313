package dev.isomer.cli;

import dev.isomer.models.Classification;
import dev.isomer.models.Classifier;
import dev.isomer.models.Entity;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.memory.Digest;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints a classifier's results as they come: as lines of fields between tabs, or inside one JSON object. */
final class LabelReport {
    private final Terminal terminal;
    private final @Nullable JsonRows json;
    private final Classifier classifier;
    private final List<String> labels;
    private final Digest digest = new Digest();
    private final CutTexts cut = new CutTexts();

    LabelReport(Terminal terminal, boolean json, Classifier classifier, List<String> labels) {
        this.terminal = terminal;
        this.json = json ? new JsonRows(terminal, classifier.classifiesTokens() ? "entities" : "probabilities") : null;
        this.classifier = classifier;
        this.labels = labels;
    }

    void add(Classification result) {
        cut.add(result.truncated());
        float[] values = result.probabilities();
        List<Float> row =
                IntStream.range(0, values.length).mapToObj(i -> values[i]).toList();
        if (json != null) {
            row.forEach(digest::add);
            json.add(row);
        } else {
            line(IntStream.range(0, values.length)
                    .boxed()
                    .sorted(Comparator.comparing(row::get).reversed())
                    .flatMap(i -> Stream.of(labels.get(i), values[i])));
        }
    }

    void add(String text, List<Entity> entities) {
        cut.add(classifier.truncates() && classifier.tokenizer().encode(text).size() > classifier.maxTokens());
        if (json != null) {
            entities.forEach(entity -> digest.add(entity.score()));
            json.add(entities.stream().map(LabelReport::members).toList());
        } else {
            entities.forEach(entity -> line(Stream.concat(Stream.of(cut.texts()), members(entity).values().stream())));
        }
    }

    private static Map<String, Object> members(Entity entity) {
        Map<String, Object> members = new LinkedHashMap<>();
        members.put("label", entity.label());
        members.put("start", entity.start());
        members.put("end", entity.end());
        members.put("score", entity.score());
        members.put("text", entity.text());
        return members;
    }

    private void line(Stream<?> fields) {
        terminal.line(fields.map(String::valueOf).map(Terminal::printable).collect(Collectors.joining("\t")));
    }

    void finish(Context context) {
        if (json != null) {
            Map<String, Object> rest = MachineOptions.result(context);
            rest.put("labels", labels);
            rest.put("digest", digest.finish());
            rest.put("truncated", cut.rows());
            json.finish(rest);
        }
        cut.report(terminal, classifier.maxTokens());
    }
}
