package dev.isomer.models.classification;

import dev.isomer.models.Aggregation;
import dev.isomer.models.Entity;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** A text with the logits of its tokens' tags in each window. Each token is read in one window, so no entity is found twice. */
record TaggedText(String text, WindowedText windowed, List<float[]> logits, TagScheme scheme) {
    /** A token or a word, by its offsets, with the label that it gets. */
    private record Span(int start, int end, int word, int label, float score) {}

    List<Entity> entities(Aggregation aggregation) {
        List<Span> spans = spans(aggregation);
        List<Entity> entities = new ArrayList<>();
        for (int from = 0, to = 1; from < spans.size(); to++) {
            if (to == spans.size() || !joins(spans.get(to - 1), spans.get(to))) {
                addEntity(spans.subList(from, to), entities);
                from = to;
            }
        }
        return List.copyOf(entities);
    }

    private boolean joins(Span before, Span after) {
        return scheme.joins(before.label, after.label, before.word == after.word);
    }

    /** Some tokenizers count the space before a word as a part of it. It is no part of an entity. */
    private void addEntity(List<Span> spans, List<Entity> entities) {
        Span first = spans.getFirst();
        if (scheme.isOutside(first.label)) {
            return;
        }
        String whole = text.substring(first.start, spans.getLast().end);
        String part = whole.strip();
        int start = first.start + whole.length() - whole.stripLeading().length();
        double sum = 0;
        for (Span span : spans) {
            sum += span.score;
        }
        if (!part.isEmpty()) {
            entities.add(new Entity(
                    scheme.type(first.label), part, start, start + part.length(), (float) (sum / spans.size())));
        }
    }

    private List<Span> spans(Aggregation aggregation) {
        List<Span> spans = new ArrayList<>();
        List<float[]> pieces = new ArrayList<>();
        int tokens = windowed.windows().tokens();
        for (int token = 0, window = 0, next = handover(0); token < tokens; token++) {
            if (token == next) {
                next = handover(++window);
            }
            pieces.add(Probabilities.softmax(logits(window, token)));
            if (aggregation == Aggregation.SIMPLE || token + 1 == tokens || word(token + 1) != word(token)) {
                float[] probabilities = merged(pieces, aggregation);
                int label = Probabilities.argmax(probabilities);
                int last = windowed.first() + token;
                int start = windowed.encoding().start(last + 1 - pieces.size());
                spans.add(new Span(start, windowed.encoding().end(last), word(token), label, probabilities[label]));
                pieces.clear();
            }
        }
        return spans;
    }

    private static float[] merged(List<float[]> pieces, Aggregation aggregation) {
        return switch (aggregation) {
            case SIMPLE, FIRST -> pieces.getFirst();
            case AVERAGE -> Probabilities.mean(pieces);
            case MAX -> Probabilities.max(pieces);
        };
    }

    /**
     * Returns the token at which the next window takes over. Both have most context in the middle of their overlap. It is the
     * token nearest to that which both see outside any entity, so that one window tags all of an entity.
     */
    private int handover(int window) {
        TokenWindows windows = windowed.windows();
        if (window + 1 == windows.count()) {
            return windows.tokens();
        }
        int middle = windows.start(window + 1) + windows.overlap() / 2;
        return IntStream.range(windows.start(window + 1), windows.end(window))
                .filter(token -> isOutside(window, token) && isOutside(window + 1, token))
                .boxed()
                .min(Comparator.comparingInt(token -> Math.abs(token - middle)))
                .orElse(middle);
    }

    private boolean isOutside(int window, int token) {
        return scheme.isOutside(Probabilities.argmax(logits(window, token)));
    }

    private float[] logits(int window, int token) {
        int row = windowed.first() + token - windowed.windows().start(window);
        return Arrays.copyOfRange(logits.get(window), row * scheme.size(), (row + 1) * scheme.size());
    }

    private int word(int token) {
        return windowed.encoding().word(windowed.first() + token);
    }
}
