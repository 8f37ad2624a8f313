package dev.isomer.examples;

import dev.isomer.models.Embedder;
import dev.isomer.models.Embedding;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.nio.FloatBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Ranks notes by their nearness in meaning to a question. The arguments are the question and the model. */
final class SemanticSearch {
    static final List<String> NOTES = List.of(
            "The cafeteria serves soup on Tuesdays.",
            "The spare key is kept in the green drawer.",
            "Invoices are paid within thirty days.",
            "The last train leaves at midnight.");

    record Match(String note, float cosine) {}

    private SemanticSearch() {}

    public static void main(String[] args) {
        String question = args.length > 0 ? args[0] : "What is there for lunch?";
        String model = args.length > 1 ? args[1] : "sentence-transformers/all-MiniLM-L6-v2";
        try (Context context = Context.create()) {
            run(Report.console(), context, model, question);
        }
    }

    /** Returns every note, the nearest first. */
    static List<Match> run(Report report, Context context, String model, String question) {
        List<Match> matches = rank(context, model, question).stream()
                .sorted(Comparator.comparingDouble(Match::cosine).reversed())
                .toList();
        report.line(question);
        matches.forEach(match -> report.line(String.format(Locale.ROOT, "%6.3f  %s", match.cosine(), match.note())));
        return matches;
    }

    private static List<Match> rank(Context context, String model, String question) {
        Embedder.Builder options = Embedder.builder().context(context).normalize(true);
        try (Embedder embedder = options.load(model);
                Weights index = context.pack(matrix(embedder.embed(NOTES)))) {
            Tensor query = matrix(List.of(embedder.embed(question)));
            // The vectors have length 1, so their products are cosines.
            float[] cosines = context.linear(query, index).toFloatArray();
            return IntStream.range(0, cosines.length)
                    .mapToObj(i -> new Match(NOTES.get(i), cosines[i]))
                    .toList();
        }
    }

    private static Tensor matrix(List<Embedding> rows) {
        int width = rows.getFirst().vector().length;
        FloatBuffer values = FloatBuffer.allocate(rows.size() * width);
        rows.forEach(row -> values.put(row.vector()));
        return Tensor.copyOf(values.array(), rows.size(), width);
    }
}
