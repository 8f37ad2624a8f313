package dev.isomer.server;

import dev.isomer.formats.json.JsonText;
import dev.isomer.models.Embedder;
import dev.isomer.models.Embedding;
import dev.isomer.models.EmbeddingOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** {@code /v1/embeddings}. */
final class EmbeddingsEndpoint {
    /** OpenAI's limit too. */
    private static final int MOST_TEXTS = 2048;

    /** The model copies a vector's floats on their way out. */
    private static final int HEAP_A_COMPONENT = 16;

    /** The prompts that Cohere's and NVIDIA's input types mean. */
    private static final Map<String, String> INPUT_TYPES =
            Map.of("search_query", "query", "search_document", "document", "passage", "document");

    private final ModelCatalog models;
    private final EncoderCalls calls;
    private final Metrics metrics;

    EmbeddingsEndpoint(ModelCatalog models, int most, Metrics metrics) {
        this.models = models;
        this.metrics = metrics;
        calls = new EncoderCalls("embedding model", most);
    }

    void answer(RequestFields request, Exchange exchange) throws IOException {
        ServedModel<Embedder> served = models.embedder(request);
        List<String> texts = texts(request);
        String format = request.string("encoding_format", "float");
        if (!format.equals("float") && !format.equals("base64")) {
            throw request.invalid("encoding_format", "must be \"float\" or \"base64\"");
        }
        boolean truncate = request.bool("truncate", served.model().truncates());
        EmbeddingOptions options =
                options(request, served.model()).truncate(truncate).build();
        request.ignore("user");
        request.refuseUnread();

        exchange.claim((long) HEAP_A_COMPONENT * texts.size() * served.model().dimensions());
        List<Embedding> embeddings = calls.run(exchange, () -> served.model().embed(texts, options));
        int tokens = embeddings.stream().mapToInt(Embedding::tokens).sum();
        metrics.embedded(tokens);
        // The vectors' text is many times their size, so it is written as it is made.
        exchange.sendPart("{\"object\":\"list\",\"data\":[");
        for (int i = 0; i < embeddings.size(); i++) {
            Embedding embedding = embeddings.get(i);
            Object vector = format.equals("base64") ? base64(embedding.vector()) : numbers(embedding.vector());
            Map<String, @Nullable Object> entry =
                    OrderedJson.map("object", "embedding", "index", i, "embedding", vector);
            if (truncate) {
                entry.put("truncated", embedding.truncated());
            }
            exchange.sendPart((i == 0 ? "" : ",") + JsonText.line(entry));
        }
        Map<String, ?> usage = OrderedJson.map("prompt_tokens", tokens, "total_tokens", tokens);
        exchange.sendLastPart("],\"model\":" + JsonText.line(served.id()) + ",\"usage\":" + JsonText.line(usage) + "}");
    }

    private static EmbeddingOptions.Builder options(RequestFields request, Embedder model) {
        EmbeddingOptions.Builder options = EmbeddingOptions.builder();
        // OpenAI's shortened vectors have length 1, and its clients rely on that.
        request.integer("dimensions", 1, model.dimensions())
                .filter(count -> count < model.dimensions())
                .ifPresent(count -> options.dimensions(count).unitLength());
        if (request.has("input_type")) {
            String type = request.string("input_type");
            String name = model.prompts().containsKey(type) ? type : INPUT_TYPES.get(type);
            if (name == null) {
                throw request.invalid(
                        "input_type",
                        "must name one of the model's prompts, "
                                + model.prompts().keySet());
            }
            options.prompt(name);
        }
        return options;
    }

    private static List<String> texts(RequestFields request) {
        if (request.get("input") instanceof List<?> list
                && !list.isEmpty()
                && (list.getFirst() instanceof Number || list.getFirst() instanceof List)) {
            throw request.unsupported(
                    "input",
                    "holds token ids, which depend on the client's tokenizer. Send text: with LangChain's OpenAIEmbeddings, pass check_embedding_ctx_length=False");
        }
        List<String> texts = request.strings("input");
        if (texts.isEmpty() || texts.size() > MOST_TEXTS) {
            throw request.invalid("input", "must hold 1 to " + MOST_TEXTS + " texts, but holds " + texts.size());
        }
        return texts;
    }

    /** Widened, so that a client which reads doubles gets exactly the values that base64 gives. */
    private static List<Double> numbers(float[] vector) {
        return IntStream.range(0, vector.length)
                .mapToObj(i -> (double) vector[i])
                .toList();
    }

    private static String base64(float[] vector) {
        ByteBuffer bytes = ByteBuffer.allocate(vector.length * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asFloatBuffer().put(vector);
        return Base64.getEncoder().encodeToString(bytes.array());
    }
}
