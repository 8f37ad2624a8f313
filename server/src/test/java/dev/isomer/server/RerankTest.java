package dev.isomer.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.RankedPassage;
import dev.isomer.models.Reranker;
import dev.isomer.models.SeededEncoder;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RerankTest {
    private static final String PATH = "/v1/rerank";

    private static Reranker reranker;
    private static TinyServer server;

    @BeforeAll
    static void start(@TempDir Path folder) {
        reranker = Reranker.load(SeededEncoder.writeReranker("bert", folder));
        server = new TinyServer(reranker);
    }

    @AfterAll
    static void stop() {
        server.close();
        reranker.close();
    }

    private static JsonObject rerank(String fields) {
        return server.client.post(PATH, "{'query': 'a', " + fields + "}").json();
    }

    private static double best(String fields) {
        return rerank(fields).objects("results").getFirst().number("relevance_score", -1);
    }

    @Test
    void resultsAreTheRerankersOwnTheBestFirstWithTheirTexts() {
        List<RankedPassage> expected = reranker.rank("a", List.of("a b", "c", "b b a"));
        JsonObject answer = rerank("'model': 'cross', 'documents': ['a b', {'text': 'c'}, 'b b a'], 'top_n': 2");
        List<JsonObject> results = answer.objects("results");
        assertThat(results).hasSize(2);
        for (int i = 0; i < 2; i++) {
            assertThat(results.get(i).integer("index"))
                    .isEqualTo(expected.get(i).index());
            assertThat(results.get(i).number("relevance_score", -1))
                    .isEqualTo(expected.get(i).relevance());
            assertThat(results.get(i).object("document").string("text"))
                    .isEqualTo(expected.get(i).text());
        }
        assertThat(answer.object("usage").integer("total_tokens"))
                .isEqualTo(expected.stream().mapToInt(RankedPassage::tokens).sum());
    }

    @Test
    void coheresParametersChooseWhatIsRead() {
        assertThat(best("'documents': ['b c a'], 'max_tokens_per_doc': 2"))
                .isEqualTo(best("'documents': ['b c']"))
                .isNotEqualTo(best("'documents': ['b c a']"));
        assertThat(best("'documents': [{'title': 'c', 'text': 'b', 'id': 3}], 'rank_fields': ['text', 'title']"))
                .isEqualTo(best("'documents': ['b c']"));
        assertThat(server.client
                        .post("/v2/rerank", "{'query': 'a', 'documents': ['b'], 'return_documents': false}")
                        .json()
                        .objects("results"))
                .singleElement()
                .matches(result -> !result.has("document"));
        assertThat(rerank("'documents': []").objects("results")).isEmpty();
    }

    @Test
    void aBadRequestNamesItsCause() {
        server.client.post(PATH, "{'documents': ['a']}").error(400, "query");
        server.client
                .post(PATH, "{'query': 'a', 'documents': ['a', {'image': 'b'}]}")
                .error(400, "documents[1]");
        server.client.post(PATH, "{'query': 'a', 'documents': 'a'}").error(400, "must be an array");
        server.client
                .post(PATH, "{'query': 'a', 'documents': ['a'], 'top_n': 0}")
                .error(400, "at least 1");
        server.client
                .post(PATH, "{'query': 'a', 'documents': ['a'], 'model': 'x'}")
                .error(404, "reranker is cross");
        server.client.post(Client.EMBEDDINGS, "{'input': 'a'}").error(404, "no embedding model");
    }
}
