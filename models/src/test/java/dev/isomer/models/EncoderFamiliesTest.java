package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static dev.isomer.models.EmbedderTest.digests;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.formats.json.Json;
import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The encoders with rotary positions. {@link EmbedderTest} holds their vectors to those of sentence-transformers. */
class EncoderFamiliesTest {
    static final List<String> FAMILIES =
            List.of("modernbert", "nomic-ntk", "gte-ntk", "embeddinggemma", "qwen3-sliding");

    /** Within the windows and nomic's trained length, past them, and of several tiles. */
    private static final List<String> TEXTS =
            IntStream.of(5, 17, 40).mapToObj(EncoderFamiliesTest::letters).toList();

    @AutoClose
    private static final Context context =
            Context.builder().schedule(Schedule.sequential()).build();

    @TempDir
    Path folder;

    private static String letters(int tokens) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < tokens; i++) {
            text.append((char) ('a' + (tokens + i * i) % 26)).append(' ');
        }
        return text.toString();
    }

    /** Writes a model whose {@code config.json} also has these entries. */
    private Path write(String name, String entries) {
        SeededEncoder.write(name, folder);
        Map<String, @Nullable Object> config = new HashMap<>(
                SeededEncoder.record(name).object("files").object("config.json").asMap());
        byte[] added = ("{" + entries + "}").getBytes(StandardCharsets.UTF_8);
        config.putAll(JsonObject.of(Json.parse(added, "entries"), "entries").asMap());
        TinyModel.put(folder, "config.json", JsonText.line(config));
        return folder;
    }

    @ParameterizedTest
    @FieldSource("FAMILIES")
    void aVectorHasTheSameBitsAloneAndInABatch(String name) {
        try (Embedder embedder = Embedder.builder().context(context).load(SeededEncoder.write(name, folder))) {
            assertThat(digests(embedder.embed(TEXTS)))
                    .isEqualTo(digests(TEXTS.stream().map(embedder::embed).toList()));
        }
    }

    @ParameterizedTest
    @MethodSource("dev.isomer.models.EmbedderTest#targets")
    void everyTargetOnThreeThreadsGivesThePinnedBits(Target target) {
        try (Schedule.Dedicated three = Schedule.dedicated(3);
                Context own = Context.builder().target(target).schedule(three).build()) {
            assertPinned(own);
        }
    }

    @Test
    void theInterpreterGivesThePinnedBits() {
        try (Context slow = Context.builder()
                .target(Targets.reference())
                .schedule(Schedule.sequential())
                .build()) {
            assertPinned(slow);
        }
    }

    private void assertPinned(Context own) {
        Map<String, String> digests = new HashMap<>();
        for (String name : FAMILIES) {
            try (Embedder embedder =
                    Embedder.builder().context(own).load(SeededEncoder.write(name, folder.resolve(name)))) {
                digests.put(name, EmbedderTest.digest(embedder.embed(letters(17))));
            }
        }
        Pins.assertHold(digests, "encoder-digests.txt", "They change only with the arithmetic.");
    }

    @Test
    void memoryFollowsTheTextAndNotTheModelsLimit() {
        write("modernbert", "\"max_position_embeddings\": 32768, \"local_attention\": 128");
        try (Context own = Context.builder().schedule(Schedule.sequential()).build();
                Embedder embedder =
                        Embedder.builder().context(own).maxTokens(32_768).load(folder)) {
            assertThat(embedder.embed("short").tokens()).isEqualTo(7);
            assertThat(own.memoryInUse()).isLessThan(2 << 20);
            assertThat(embedder.embed(letters(4094)).tokens()).isEqualTo(4096);
            // One head's scores for every pair would take 64 MiB.
            assertThat(own.memoryInUse()).isLessThan(32 << 20);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            modernbert     | layer_types             | ["full_attention", "chunked_attention"]
            modernbert     | hidden_activation       | "mish"
            nomic          | moe_every_n_layers      | 2
            nomic          | prenorm                 | true
            nomic          | rotary_emb_fraction     | 0.5
            nomic          | rotary_emb_interleaved  | true
            nomic          | activation_function     | "gelu"
            gte-ntk        | position_embedding_type | "absolute"
            gte-ntk        | logn_attention_scale    | true
            gte-ntk        | rope_scaling            | {"type": "ntk", "factor": 2, "mixed_b": 0.6}
            embeddinggemma | attn_logit_softcapping  | 50
            qwen3          | use_bidirectional_attention | true
            qwen3          | auto_map                | {"AutoModel": "own.Model"}
            qwen3          | rope_scaling | {"type": "longrope", "factor": 2, "short_factor": [1, 1, 1, 1], "long_factor": [2, 2, 2, 2]}
            """)
    void aSettingThatIsNotImplementedIsRefusedByName(String name, String key, String value) {
        write(name, "\"" + key + "\": " + value);
        assertRefused(() -> Embedder.builder().context(context).load(folder).close(), Reason.UNSUPPORTED, key);
    }
}
