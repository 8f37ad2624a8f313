package dev.isomer.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.isomer.models.Embedder;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.listener.EmbeddingModelListener;
import dev.langchain4j.model.embedding.listener.EmbeddingModelResponseContext;
import dev.langchain4j.model.embedding.request.EmbeddingInputType;
import dev.langchain4j.model.embedding.request.EmbeddingRequest;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.rag.content.retriever.EmbeddingStoreContentRetriever;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.Result;
import dev.langchain4j.store.embedding.inmemory.InMemoryEmbeddingStore;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** The example of docs/langchain4j.md, and the rest of what needs real models. */
class RetrievalTest {
    private static final String EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2";

    interface Assistant {
        Result<String> answer(String question);
    }

    @Test
    void anAnswerComesFromTheRetrievedText() {
        try (var embeddings = orSkip(() -> IsomerEmbeddingModel.load(EMBEDDER));
                var chat = orSkip(() -> IsomerChatModel.load("HuggingFaceTB/SmolLM2-135M-Instruct"))) {
            List<TextSegment> notes = List.of(
                    TextSegment.from("The cafeteria serves soup on Tuesdays."),
                    TextSegment.from("The spare key is kept in the green drawer."),
                    TextSegment.from("Invoices are paid within thirty days."));
            var store = new InMemoryEmbeddingStore<TextSegment>();
            store.addAll(embeddings.embedAll(notes).content(), notes);

            Assistant assistant = AiServices.builder(Assistant.class)
                    .chatModel(chat)
                    .contentRetriever(new EmbeddingStoreContentRetriever(store, embeddings, 1))
                    .build();
            Result<String> result = assistant.answer("Where is the spare key?");

            assertThat(result.sources())
                    .singleElement()
                    .satisfies(source -> assertThat(source.textSegment()).isEqualTo(notes.get(1)));
            assertThat(result.content()).contains("green drawer");
        }
    }

    @Test
    void vectorsAreTheEmbeddersAndALongTextIsCutOnlyOnRequest() {
        try (Embedder embedder = orSkip(() -> Embedder.builder()
                .prompt("query", "a ")
                .maxTokens(8)
                .truncate(false)
                .load(EMBEDDER))) {
            AtomicInteger heard = new AtomicInteger();
            EmbeddingModelListener listener = new EmbeddingModelListener() {
                @Override
                public void onResponse(EmbeddingModelResponseContext context) {
                    heard.incrementAndGet();
                }
            };
            var model = IsomerEmbeddingModel.builder()
                    .model(embedder)
                    .listeners(List.of(listener))
                    .build();
            Response<Embedding> response = model.embed("a cat");
            assertThat(response.content().vector())
                    .isEqualTo(embedder.embed("a cat").vector())
                    .hasSize(model.dimension());
            assertThat(response.tokenUsage().inputTokenCount()).isEqualTo(4);
            assertThat(heard).hasValue(1);
            assertThat(model.embedAsync(
                                    EmbeddingRequest.builder().input("a cat").build())
                            .join()
                            .embeddings())
                    .containsExactly(response.content());
            assertThat(model.embed(EmbeddingRequest.builder()
                                    .input("cat")
                                    .inputType(EmbeddingInputType.QUERY)
                                    .dimensions(3)
                                    .build())
                            .embeddings()
                            .getFirst()
                            .vector())
                    .isEqualTo(Arrays.copyOf(response.content().vector(), 3));

            String text = "a cat ".repeat(9);
            Response<Embedding> whole = model.embed(text);
            assertThat(whole.content().vector()).isEqualTo(embedder.embed(text).vector());
            assertThat(whole.tokenUsage().inputTokenCount()).isEqualTo(20);
            model.close();
            assertThatThrownBy(() -> model.embed("a cat")).hasMessage("The embedding model is closed.");
            var cutting = IsomerEmbeddingModel.builder()
                    .model(embedder)
                    .truncate(true)
                    .build();
            assertThat(cutting.embed(text).content().vector())
                    .isEqualTo(embedder.embed("a cat ".repeat(3)).vector());
        }
    }

    private static <T> T orSkip(Supplier<T> load) {
        try {
            return load.get();
        } catch (IsomerException e) {
            if (e.reason() == Reason.IO || e.getMessage().contains("HF_HUB_OFFLINE")) {
                return abort("A model cannot be downloaded: " + e.getMessage());
            }
            throw e;
        }
    }
}
