package dev.isomer.examples;

import dev.isomer.models.Embedder;
import dev.isomer.models.Reranker;
import dev.isomer.models.TextModel;
import dev.isomer.text.Chunk;
import dev.isomer.text.TextSplitter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Answers a question from a folder of Markdown files, and names its sources. The arguments are the question and the folder. */
record AskTheDocs(Embedder embedder, Reranker reranker, TextModel writer) {
    record Passage(String text, String source, float nearness) {}

    public static void main(String[] args) throws IOException {
        String question = args.length > 0 ? args[0] : "Which port does the server listen on?";
        Path folder = Path.of(args.length > 1 ? args[1] : "docs");
        try (var embedder = Embedder.load("sentence-transformers/all-MiniLM-L6-v2");
                var reranker = Reranker.load("cross-encoder/ms-marco-MiniLM-L6-v2");
                var writer = TextModel.load("HuggingFaceTB/SmolLM2-360M-Instruct")) {
            System.out.println(new AskTheDocs(embedder, reranker, writer).answer(question, folder));
        }
    }

    String answer(String question, Path folder) throws IOException {
        var splitting = TextSplitter.builder(embedder.tokenizer()).maxTokens(128);
        TextSplitter splitter = splitting.overlap(16).build();
        float[] query = embedder.embedQuery(question).vector();
        List<Passage> passages = new ArrayList<>();
        try (var files = Files.newDirectoryStream(folder, "*.md")) {
            for (Path file : files) {
                List<Chunk> chunks = splitter.split(Files.readString(file));
                List<String> texts = chunks.stream().map(Chunk::text).toList();
                var vectors = embedder.embedDocuments(texts).iterator();
                for (Chunk chunk : chunks) {
                    String source = file + ", characters " + chunk.start() + " to " + chunk.end();
                    float nearness = embedder.similarity(query, vectors.next().vector());
                    passages.add(new Passage(chunk.text(), source, nearness));
                }
            }
        }
        passages.sort(Comparator.comparingDouble(Passage::nearness).reversed().thenComparing(Passage::source));
        List<String> nearest = passages.stream().limit(20).map(Passage::text).toList();
        String context = "", sources = "";
        for (var best : reranker.rank(question, nearest).stream().limit(2).toList()) {
            context += best.text() + "\n\n";
            sources += "\n  " + passages.get(best.index()).source();
        }
        String prompt = context + "Answer in one sentence from the text above. " + question;
        return writer.chat(prompt).text() + "\nSources:" + sources;
    }
}
