package dev.isomer.models;

import dev.isomer.text.tokenizer.TinyTokenizer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** Writes a two-layer Llama with seeded BF16 weights, sizes that fill no vector, and {@link TinyTokenizer}'s tokens. */
public final class TinyModel {
    public static final int POSITIONS = 1024;

    public static final String CONFIG = """
            {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "vocab_size": 272, "hidden_size": 40,
             "intermediate_size": 52, "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2,
             "max_position_embeddings": 1024, "rms_norm_eps": 1e-5}""";

    private TinyModel() {}

    /** Writes the model's files into {@code folder}, and returns it. */
    public static Path write(Path folder) {
        TinyTokenizer.write(folder);
        put(folder, "config.json", CONFIG);
        put(folder, "tokenizer_config.json", """
                {"eos_token": "<|im_end|>", "chat_template":
                 "{% for m in messages %}<|im_start|>{{ m.role[0] + m.content + eos_token }}{% endfor %}\
                {% if add_generation_prompt %}<|im_start|>{% endif %}"}""");
        put(folder.resolve("model.safetensors"), weights(1));
        return folder;
    }

    /** Replaces the weights with ones whose norms scale by about {@code gain}. */
    static void amplify(Path folder, float gain) {
        put(folder.resolve("model.safetensors"), weights(gain));
    }

    /** Writes or replaces one text file. */
    public static Path put(Path folder, String name, String text) {
        return put(folder.resolve(name), text.getBytes(StandardCharsets.UTF_8));
    }

    static Path put(Path file, byte[] bytes) {
        try {
            return Files.write(file, bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Map<String, List<Integer>> shapes() {
        Map<String, List<Integer>> shapes = new LinkedHashMap<>();
        shapes.put("model.embed_tokens", List.of(TinyTokenizer.SIZE, 40));
        for (String layer : List.of("model.layers.0.", "model.layers.1.")) {
            shapes.put(layer + "input_layernorm", List.of(40));
            shapes.put(layer + "self_attn.q_proj", List.of(40, 40));
            shapes.put(layer + "self_attn.k_proj", List.of(20, 40));
            shapes.put(layer + "self_attn.v_proj", List.of(20, 40));
            shapes.put(layer + "self_attn.o_proj", List.of(40, 40));
            shapes.put(layer + "post_attention_layernorm", List.of(40));
            shapes.put(layer + "mlp.gate_proj", List.of(52, 40));
            shapes.put(layer + "mlp.up_proj", List.of(52, 40));
            shapes.put(layer + "mlp.down_proj", List.of(40, 52));
        }
        shapes.put("model.norm", List.of(40));
        shapes.put("lm_head", List.of(TinyTokenizer.SIZE, 40));
        return shapes;
    }

    private static byte[] weights(float gain) {
        SplittableRandom random = new SplittableRandom(1);
        ByteBuffer data = ByteBuffer.allocate(1 << 17).order(ByteOrder.LITTLE_ENDIAN);
        List<String> entries = new ArrayList<>();
        shapes().forEach((name, shape) -> {
            int start = data.position();
            for (int i = shape.stream().reduce(1, Math::multiplyExact); i > 0; i--) {
                float value = random.nextFloat(-0.3f, 0.3f) + (shape.size() == 1 ? gain : 0);
                data.putShort((short) (Float.floatToIntBits(value) >> 16));
            }
            entries.add("\"%s.weight\": {\"dtype\": \"BF16\", \"shape\": %s, \"data_offsets\": %s}"
                    .formatted(name, shape, List.of(start, data.position())));
        });
        return safetensors("{" + String.join(", ", entries) + "}", data);
    }

    static byte[] safetensors(String json, ByteBuffer data) {
        byte[] header = json.getBytes(StandardCharsets.UTF_8);
        return ByteBuffer.allocate(Long.BYTES + header.length + data.position())
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(header.length)
                .put(header)
                .put(data.flip())
                .array();
    }
}
