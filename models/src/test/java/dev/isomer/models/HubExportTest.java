package dev.isomer.models;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.hub.HubSettings;
import dev.isomer.formats.hub.LocalHub;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.encoder.EncoderOptions;
import dev.isomer.text.tokenizer.TinyWordPiece;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An embedder's export on the hub, whose settings are those of the repository that it was exported from. */
class HubExportTest {
    private static final String COMMIT = "a".repeat(40);
    private static final Map<String, byte[]> SETTINGS = Map.of(
            "config.json", "{}".getBytes(UTF_8),
            "modules.json", """
                    [{"path": "", "type": "sentence_transformers.models.Transformer"},
                     {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}]""".getBytes(UTF_8),
            "1_Pooling/config.json", "{\"pooling_mode\": \"lasttoken\"}".getBytes(UTF_8),
            "sentence_bert_config.json", "{\"max_seq_length\": 7}".getBytes(UTF_8));

    @TempDir
    Path home;

    @AutoClose
    private LocalHub hub;

    /** A token's vector is its id. */
    @BeforeEach
    void start() throws IOException {
        OnnxWriter graph = new OnnxWriter(17);
        String ids = graph.op("Unsqueeze", graph.input("input_ids", OnnxWriter.INT64, "b", "n"), graph.longs(2));
        String tokens = graph.op("Cast", Map.of("to", OnnxWriter.FLOAT), ids);
        hub = new LocalHub();
        hub.files.put(
                "onnx/model.onnx",
                graph.output("tokens", tokens, OnnxWriter.FLOAT, "b", "n", 1).toBytes());
        hub.files.put("config.json", "{\"_name_or_path\": \"owner/original\"}".getBytes(UTF_8));
        hub.files.put("tokenizer.json", TinyWordPiece.json().getBytes(UTF_8));
        hub.originalMain = COMMIT;
    }

    private Embedder load(boolean offline, Pooling pooling) {
        Map<String, String> environment =
                Map.of("HF_HOME", home.toString(), "HF_ENDPOINT", hub.address(), "HF_HUB_OFFLINE", "" + offline);
        ModelFiles files = ModelFiles.locate("owner/repo", null, (_, _, _) -> {}, HubSettings.of(environment));
        Embedder.Builder builder =
                pooling == null ? Embedder.builder() : Embedder.builder().pooling(pooling);
        return builder.load(files, new EncoderOptions(null, 1, null, null));
    }

    @Test
    void itLoadsWithTheOriginalsSettingsOrNotAtAll() {
        for (boolean offline : List.of(false, true)) {
            assertThatThrownBy(() -> load(offline, Pooling.MEAN))
                    .hasMessageContaining("takes its settings from owner/original");
        }
        hub.original.put(COMMIT, SETTINGS);
        for (boolean offline : List.of(false, true)) {
            try (Embedder model = load(offline, null)) {
                assertThat(model.maxTokens()).isEqualTo(7);
                assertThat(model.embed("hello").vector()).containsExactly(TinyWordPiece.SEP);
            }
        }
    }

    @Test
    void anOriginalThatListsNoPoolingLeavesItToTheUser() {
        hub.original.put(COMMIT, Map.of("config.json", "{}".getBytes(UTF_8)));
        assertThatThrownBy(() -> load(false, null)).hasMessageContaining("Set pooling");
    }
}
