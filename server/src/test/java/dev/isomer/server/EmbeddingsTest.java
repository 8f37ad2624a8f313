package dev.isomer.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.models.DamagedEncoder;
import dev.isomer.models.Embedder;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EmbeddingsTest {
    @TempDir
    Path llama;

    @TempDir
    Path bert;

    @Test
    void aVectorThatIsNotFiniteIsTheServersError() throws IOException {
        try (TextModel model = TextModel.load(TinyModel.write(llama));
                Embedder embedder = Embedder.load(DamagedEncoder.write("bert", bert));
                TinyServer server = new TinyServer(model, embedder, null)) {
            server.client.post(Client.EMBEDDINGS, "{'input': 'a'}").error(500, "holds NaN");
        }
    }

    @Test
    void anInputTypeChoosesThePromptAndAShortenedVectorHasLengthOne() {
        try (TextModel model = TextModel.load(TinyModel.write(llama));
                Embedder embedder = Embedder.builder().prompt("query", "q ").load(SeededEncoder.write("bert", bert));
                TinyServer server = new TinyServer(model, embedder, null)) {
            List<?> vector = server.client
                    .post(Client.EMBEDDINGS, "{'input': 'a', 'input_type': 'search_query', 'dimensions': 2}")
                    .json()
                    .objects("data")
                    .getFirst()
                    .list("embedding");
            float[] whole = embedder.embed("q a").vector();
            assertThat(vector).hasSize(2);
            for (int i = 0; i < 2; i++) {
                assertThat((Double) vector.get(i)).isCloseTo(whole[i] / Math.hypot(whole[0], whole[1]), within(1e-6));
            }
        }
    }

    @Test
    void anEmbedderThatCutsSaysSoUnlessARequestForbidsIt() {
        try (TextModel model = TextModel.load(TinyModel.write(llama));
                Embedder embedder = Embedder.builder().maxTokens(4).load(SeededEncoder.write("bert", bert));
                TinyServer server = new TinyServer(model, embedder, null)) {
            assertThat(server.client
                            .post(Client.EMBEDDINGS, "{'input': 'a b c'}")
                            .json()
                            .objects("data"))
                    .extracting(entry -> entry.bool("truncated"))
                    .containsExactly(true);
            assertThat(server.client
                            .post(Client.EMBEDDINGS, "{'input': 'a b c', 'truncate': false}")
                            .json()
                            .object("usage")
                            .integer("total_tokens"))
                    .isEqualTo(5);
        }
    }
}
