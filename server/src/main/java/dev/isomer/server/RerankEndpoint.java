package dev.isomer.server;

import dev.isomer.formats.json.JsonText;
import dev.isomer.models.RankedPassage;
import dev.isomer.models.Reranker;
import dev.isomer.text.Encoding;
import dev.isomer.text.EncodingOptions;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** {@code /v1/rerank}, with the parameters of Cohere's two versions and of Jina's API, and the keys of both their answers. */
final class RerankEndpoint {
    private static final int MOST_DOCUMENTS = 10_000;

    /** A document's ids, its result and their wrappers, beyond its text. */
    private static final int HEAP_A_DOCUMENT = 512;

    private final ModelCatalog models;
    private final EncoderCalls calls;
    private final Metrics metrics;

    RerankEndpoint(ModelCatalog models, int most, Metrics metrics) {
        this.models = models;
        this.metrics = metrics;
        calls = new EncoderCalls("reranker", most);
    }

    void answer(RequestFields request, Exchange exchange) throws IOException {
        ServedModel<Reranker> served = models.reranker(request);
        Reranker reranker = served.model();
        String query = request.string("query");
        List<String> documents = documents(request);
        int wanted = request.integer("top_n", 1, Integer.MAX_VALUE).orElse(Integer.MAX_VALUE);
        boolean echo = request.bool("return_documents", true);
        Optional<Integer> limit = request.integer("max_tokens_per_doc", 1, Integer.MAX_VALUE)
                .or(() -> request.integer("max_chunks_per_doc", 1, Integer.MAX_VALUE)
                        .map(chunks -> Math.clamp((long) chunks * reranker.maxTokens(), 1, Integer.MAX_VALUE)));
        request.ignore("priority", "user");
        request.refuseUnread();

        exchange.claim((long) HEAP_A_DOCUMENT * documents.size());
        List<RankedPassage> ranked = calls.run(
                exchange,
                () -> reranker.rank(
                        query,
                        documents.stream()
                                .map(text -> limit.map(tokens -> beginning(reranker, text, tokens))
                                        .orElse(text))
                                .toList()));
        long tokens = ranked.stream().mapToLong(RankedPassage::tokens).sum();
        metrics.reranked(tokens);
        exchange.sendPart("{\"model\":" + JsonText.line(served.id()) + ",\"object\":\"list\",\"results\":[");
        for (int i = 0; i < Math.min(wanted, ranked.size()); i++) {
            RankedPassage passage = ranked.get(i);
            Map<String, @Nullable Object> result =
                    OrderedJson.map("index", passage.index(), "relevance_score", (double) passage.relevance());
            if (echo) {
                result.put("document", Map.of("text", documents.get(passage.index())));
            }
            exchange.sendPart((i == 0 ? "" : ",") + JsonText.line(result));
        }
        Map<String, ?> usage = OrderedJson.map("prompt_tokens", tokens, "total_tokens", tokens);
        // Some of Cohere's clients fail where there are no billed units.
        Map<String, ?> meta =
                OrderedJson.map("tokens", Map.of("input_tokens", tokens), "billed_units", Map.of("search_units", 0));
        exchange.sendLastPart("],\"usage\":" + JsonText.line(usage) + ",\"meta\":" + JsonText.line(meta) + "}");
    }

    /** A document is a string, or an object of which {@code rank_fields} names the keys to read. */
    private static List<String> documents(RequestFields request) {
        List<String> fields = request.has("rank_fields") ? request.strings("rank_fields") : List.of();
        List<String> read = fields.isEmpty() ? List.of("text") : fields;
        if (!(request.get("documents") instanceof List<?> documents)) {
            throw request.invalid("documents", "must be an array of strings or objects");
        } else if (documents.size() > MOST_DOCUMENTS) {
            throw request.invalid(
                    "documents", "may hold " + MOST_DOCUMENTS + " documents, but holds " + documents.size());
        }
        List<String> distinct = read.stream().distinct().toList();
        return IntStream.range(0, documents.size())
                .mapToObj(i -> switch (documents.get(i)) {
                    case String text -> text;
                    case Map<?, ?> keys
                    when distinct.stream().allMatch(key -> keys.get(key) instanceof String) ->
                        distinct.stream()
                                .map(key -> String.valueOf(keys.get(key)))
                                .collect(Collectors.joining("\n"));
                    case null, default ->
                        throw request.invalid(
                                "documents[" + i + "]",
                                "must be a string, or an object with a string for "
                                        + (fields.isEmpty() ? "\"text\"" : "each of \"rank_fields\""));
                })
                .toList();
    }

    private static String beginning(Reranker reranker, String text, int tokens) {
        EncodingOptions cut =
                EncodingOptions.builder().specialTokens(false).maxTokens(tokens).build();
        Encoding kept = reranker.tokenizer().encode(text, cut);
        return kept.truncated() ? text.substring(0, kept.end(kept.size() - 1)) : text;
    }
}
