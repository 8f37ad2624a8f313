package dev.isomer.langchain4j;

import dev.isomer.runtime.IsomerException;
import dev.isomer.text.Chunk;
import dev.isomer.text.TextSplitter;
import dev.isomer.text.Tokenizer;
import dev.langchain4j.data.document.Document;
import dev.langchain4j.data.document.DocumentSplitter;
import dev.langchain4j.data.segment.TextSegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * A {@link DocumentSplitter} that counts with a model's own tokenizer, and cuts as {@link TextSplitter} does. Thread-safe.
 *
 * <p>A segment has its document's metadata, its {@code index} as LangChain4j's own splitters write it, and its offsets in the
 * document's text as the integers {@code start_index} and {@code end_index}.
 */
public final class IsomerDocumentSplitter implements DocumentSplitter {
    private final TextSplitter splitter;

    private IsomerDocumentSplitter(TextSplitter splitter) {
        this.splitter = splitter;
    }

    /**
     * Loads only the tokenizer of a model, by any name that {@link Tokenizer#load(String)} takes.
     *
     * @param maxTokens the most in a segment, with the model's special tokens
     * @param overlap the most tokens that a segment repeats from the one before
     */
    public static IsomerDocumentSplitter load(String model, int maxTokens, int overlap) {
        return of(TextSplitter.builder(Tokenizer.load(model))
                .maxTokens(maxTokens)
                .overlap(overlap)
                .build());
    }

    /** Returns one that cuts where {@code splitter} does. */
    public static IsomerDocumentSplitter of(TextSplitter splitter) {
        return new IsomerDocumentSplitter(Objects.requireNonNull(splitter, "splitter"));
    }

    @Override
    public List<TextSegment> split(Document document) {
        List<TextSegment> segments = new ArrayList<>();
        for (Chunk chunk : chunks(document)) {
            // LangChain4j takes control characters for blanks too, and refuses a segment of nothing else.
            if (!chunk.text().trim().isEmpty()) {
                segments.add(TextSegment.from(
                        chunk.text(),
                        document.metadata()
                                .copy()
                                .put("index", Integer.toString(segments.size()))
                                .put("start_index", chunk.start())
                                .put("end_index", chunk.end())));
            }
        }
        return segments;
    }

    private List<Chunk> chunks(Document document) {
        try {
            return splitter.split(document.text());
        } catch (IsomerException e) {
            throw Failures.translate(e);
        }
    }
}
