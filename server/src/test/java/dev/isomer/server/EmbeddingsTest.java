package dev.isomer.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.DamagedEncoder;
import dev.isomer.models.Embedder;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import java.io.IOException;
import java.nio.file.Path;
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
