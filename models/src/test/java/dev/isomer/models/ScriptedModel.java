package dev.isomer.models;

import dev.isomer.formats.json.JsonText;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Writes a Llama that gives every prompt the same answer: thoughts, text and a call. Each piece of the script is an added
 * token, its layer adds nothing, and its head leads from each piece to the next.
 */
public final class ScriptedModel {
    public static final String THOUGHTS = "Let me see.";

    public static final String TEXT = "One moment";

    public static final String ARGUMENTS = "{\"city\": \"Oslo\"}";

    /** The script's tokens up to the end of its {@link #TEXT}. */
    public static final int TOKENS_BEFORE_CALL = 6;

    private static final List<String> SCRIPT = List.of(
            "<think>",
            "Let me",
            " see.",
            "</think>",
            "One",
            " moment",
            "<tool_call>",
            "{\"name\": \"weather\", \"arguments\": {\"city\": ",
            "\"Os",
            "lo\"}}",
            "</tool_call>");

    private static final int WIDTH = 16;

    private ScriptedModel() {}

    /** Writes the model's files into {@code folder}, and returns it. Its template shows earlier thoughts and the effort. */
    public static Path write(Path folder) {
        List<Map<String, Object>> added = new ArrayList<>();
        for (String token : Stream.concat(Stream.of("<|im_start|>", "<|im_end|>"), SCRIPT.stream())
                .toList()) {
            added.add(
                    Map.of("id", TinyTokenizer.IM_START + added.size(), "content", token, "special", added.size() < 2));
        }
        int size = TinyTokenizer.SIZE + SCRIPT.size();
        TinyModel.put(folder, "tokenizer.json", TinyTokenizer.json(Map.of("added_tokens", JsonText.line(added))));
        TinyModel.put(folder, "config.json", """
                {"model_type": "llama", "vocab_size": %d, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1,
                 "num_attention_heads": 1, "max_position_embeddings": 2048, "rms_norm_eps": 1e-5}""".formatted(size));
        TinyModel.put(folder, "tokenizer_config.json", """
                {"eos_token": "<|im_end|>", "chat_template": "{{ reasoning_effort }}{% for m in messages %}<|im_start|>\
                {% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}\
                {% endfor %}<|im_start|>"}""");
        TinyModel.put(folder.resolve("model.safetensors"), weights(size));
        return folder;
    }

    private static byte[] weights(int size) {
        Map<String, float[][]> matrices = new LinkedHashMap<>();
        float[][] embeddings = new float[size][WIDTH];
        float[][] head = new float[size][WIDTH];
        for (int id = 0; id < size; id++) {
            embeddings[id][Math.max(0, id - TinyTokenizer.SIZE + 1)] = 1;
        }
        for (int step = 0; step <= SCRIPT.size(); step++) {
            head[step < SCRIPT.size() ? TinyTokenizer.SIZE + step : TinyTokenizer.IM_END][step] = 50;
        }
        matrices.put("model.embed_tokens", embeddings);
        matrices.put("lm_head", head);
        for (String name :
                List.of("self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down")) {
            matrices.put("model.layers.0." + name + "_proj", new float[WIDTH][WIDTH]);
        }
        float[] ones = new float[WIDTH];
        Arrays.fill(ones, 1);
        for (String name : List.of("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm")) {
            matrices.put("model." + name, new float[][] {ones});
        }
        ByteBuffer data = ByteBuffer.allocate(1 << 16).order(ByteOrder.LITTLE_ENDIAN);
        Map<String, Object> header = new LinkedHashMap<>();
        matrices.forEach((name, rows) -> {
            int start = data.position();
            for (float[] row : rows) {
                for (float value : row) {
                    data.putFloat(value);
                }
            }
            List<Integer> shape = rows.length == 1 ? List.of(WIDTH) : List.of(rows.length, WIDTH);
            header.put(
                    name + ".weight",
                    Map.of("dtype", "F32", "shape", shape, "data_offsets", List.of(start, data.position())));
        });
        return TinyModel.safetensors(JsonText.line(header), data);
    }
}
