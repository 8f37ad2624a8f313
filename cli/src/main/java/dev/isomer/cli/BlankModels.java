package dev.isomer.cli;

import dev.isomer.formats.json.JsonText;
import dev.isomer.tensor.WeightFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes models of one layer whose weights are all zero, laid out as published ones are, for {@link Training}. */
final class BlankModels {
    private static final int WIDTH = 256;
    private static final int GGUF_ALIGNMENT = 32;
    private static final List<String> PIECES = pieces();

    private static final String TEMPLATE = """
            {%- set first = messages[0]['role'] if messages | length > 0 else none %}
            {%- for message in messages %}
              {%- if loop.first and first != 'system' and not (tools is defined and tools) %}
                {{- '<|im_start|>system\\nAnswer.<|im_end|>\\n' }}
              {%- elif message.role in ['tool'] or message.role == 'assistant' %}
                {{- messages[1:] | tojson }}
              {%- endif %}
              {{- '<|im_start|>' + message['role'] + '\\n' + message.content | trim + '<|im_end|>' ~ '\\n' }}
            {%- endfor %}
            {%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}""";

    /** The types of a GGUF file's tensors, with ggml's numbers. */
    private enum Stored {
        F32(0),
        Q8_0(8),
        Q4_K(12),
        Q6_K(14);

        final int number;

        Stored(int number) {
            this.number = number;
        }
    }

    private BlankModels() {}

    /** Returns byte-level BPE's tokens: the visible ASCII letters, the other bytes, one merge and two markers. */
    private static List<String> pieces() {
        List<String> pieces = new ArrayList<>();
        for (char c = '!'; c < 256 + 68; c++) {
            if (c < 0x7F || (c > 0xA0 && c != 0xAD)) {
                pieces.add(String.valueOf(c));
            }
        }
        pieces.addAll(List.of("th", "<|im_start|>", "<|im_end|>"));
        return List.copyOf(pieces);
    }

    /** Writes a Llama in safetensors into a folder. */
    static void llama(Path folder) throws IOException {
        Files.createDirectories(folder);
        Files.writeString(folder.resolve("config.json"), """
                {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "vocab_size": %s, "hidden_size": 256,
                 "intermediate_size": 256, "num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 2,
                 "max_position_embeddings": 1024, "rms_norm_eps": 1e-5, "tie_word_embeddings": true}
                """.formatted(PIECES.size()));
        Files.writeString(folder.resolve("tokenizer.json"), """
                {"added_tokens": [%s], "decoder": {"type": "ByteLevel"},
                 "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": true},
                   {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true}]},
                 "model": {"type": "BPE", "vocab": %s, "merges": ["t h"]}}
                """.formatted(
                        special(PIECES, "<|im_start|>", "<|im_end|>"), vocabulary(PIECES)));
        Files.writeString(
                folder.resolve("tokenizer_config.json"), """
                {"tokenizer_class": "GPT2Tokenizer", "eos_token": "<|im_end|>", "additional_special_tokens": ["<|im_end|>"],
                 "added_tokens_decoder": {"%s": {"content": "<|im_end|>", "special": true}}, "chat_template": %s}
                """.formatted(PIECES.size() - 1, JsonText.line(TEMPLATE)));
        Map<String, List<Integer>> shapes = new LinkedHashMap<>();
        shapes.put("model.embed_tokens.weight", List.of(PIECES.size(), WIDTH));
        for (String norm : List.of("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm")) {
            shapes.put("model." + norm + ".weight", List.of(WIDTH));
        }
        for (String square : List.of("self_attn.q", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down")) {
            shapes.put("model.layers.0." + square + "_proj.weight", List.of(WIDTH, WIDTH));
        }
        for (String half : List.of("self_attn.k", "self_attn.v")) {
            shapes.put("model.layers.0." + half + "_proj.weight", List.of(WIDTH / 2, WIDTH));
        }
        safetensors(folder, "BF16", Short.BYTES, shapes);
    }

    /** Writes a BERT as sentence-transformers saves one into a folder, and returns it. */
    static Path embedder(Path folder) throws IOException {
        Files.writeString(Files.createDirectories(folder.resolve("1_Pooling")).resolve("config.json"), """
                {"word_embedding_dimension": 256, "pooling_mode_mean_tokens": true}""");
        Files.writeString(folder.resolve("modules.json"), """
                [{"path": "", "type": "sentence_transformers.models.Transformer"},
                 {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
                 {"path": "2_Normalize", "type": "sentence_transformers.models.Normalize"}]""");
        return bert(folder, 0);
    }

    /** Writes a BERT that scores so many labels, if any, into a folder, and returns it. */
    static Path bert(Path folder, int labels) throws IOException {
        List<String> words = List.of("[UNK]", "[CLS]", "[SEP]", "the", "sky", "question", "##s", ".");
        String head = labels == 0
                ? ""
                : "\"architectures\": [\"BertForSequenceClassification\"], \"num_labels\": " + labels + ",";
        Files.writeString(Files.createDirectories(folder).resolve("config.json"), """
                {%s "model_type": "bert", "vocab_size": %s, "hidden_size": 256, "intermediate_size": 256,
                 "num_hidden_layers": 1, "num_attention_heads": 4, "max_position_embeddings": 256, "type_vocab_size": 2}
                """.formatted(head, words.size()));
        Files.writeString(folder.resolve("tokenizer.json"), """
                {"added_tokens": [%s], "pre_tokenizer": {"type": "BertPreTokenizer"},
                 "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
                 "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
                 "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
                 "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                   "max_input_chars_per_word": 100, "vocab": %s}}
                """.formatted(
                        special(words, "[UNK]", "[CLS]", "[SEP]"), vocabulary(words)));
        Map<String, List<Integer>> shapes = new LinkedHashMap<>();
        shapes.put("embeddings.word_embeddings.weight", List.of(words.size(), WIDTH));
        shapes.put("embeddings.position_embeddings.weight", List.of(256, WIDTH));
        shapes.put("embeddings.token_type_embeddings.weight", List.of(2, WIDTH));
        for (String norm : List.of("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output")) {
            shapes.put(norm + ".LayerNorm.weight", List.of(WIDTH));
            shapes.put(norm + ".LayerNorm.bias", List.of(WIDTH));
        }
        for (String square : List.of(
                "attention.self.query",
                "attention.self.key",
                "attention.self.value",
                "attention.output.dense",
                "intermediate.dense",
                "output.dense")) {
            shapes.put("encoder.layer.0." + square + ".weight", List.of(WIDTH, WIDTH));
            shapes.put("encoder.layer.0." + square + ".bias", List.of(WIDTH));
        }
        if (labels > 0) {
            shapes.put("pooler.dense.weight", List.of(WIDTH, WIDTH));
            shapes.put("pooler.dense.bias", List.of(WIDTH));
            shapes.put("classifier.weight", List.of(labels, WIDTH));
            shapes.put("classifier.bias", List.of(labels));
        }
        safetensors(folder, "F32", Float.BYTES, shapes);
        return folder;
    }

    private static String vocabulary(List<String> tokens) {
        return JsonText.line(tokens.stream().collect(Collectors.toMap(token -> token, tokens::indexOf)));
    }

    private static String special(List<String> tokens, String... names) {
        return Stream.of(names)
                .map(name -> JsonText.line(Map.of("content", name, "id", tokens.indexOf(name), "special", true)))
                .collect(Collectors.joining(", "));
    }

    private static void safetensors(Path folder, String type, int typeBytes, Map<String, List<Integer>> shapes)
            throws IOException {
        Map<String, Object> entries = new LinkedHashMap<>();
        int end = 0;
        for (Map.Entry<String, List<Integer>> tensor : shapes.entrySet()) {
            int start = end;
            end += tensor.getValue().stream().reduce(typeBytes, Math::multiplyExact);
            entries.put(
                    tensor.getKey(),
                    Map.of("dtype", type, "shape", tensor.getValue(), "data_offsets", List.of(start, end)));
        }
        String header = JsonText.line(entries);
        ByteBuffer file =
                ByteBuffer.allocate(Long.BYTES + header.length() + end).order(ByteOrder.LITTLE_ENDIAN);
        Files.write(folder.resolve("model.safetensors"), put(file, header).array());
    }

    /** Writes a quantized Llama in GGUF, and returns the file. */
    static Path gguf(Path file) throws IOException {
        record Entry(String name, Stored type, List<Integer> shape) {}
        List<Entry> entries = List.of(
                new Entry("token_embd", Stored.Q6_K, List.of(PIECES.size(), WIDTH)),
                new Entry("output_norm", Stored.F32, List.of(WIDTH)),
                new Entry("blk.0.attn_norm", Stored.F32, List.of(WIDTH)),
                new Entry("blk.0.attn_q", Stored.Q4_K, List.of(WIDTH, WIDTH)),
                new Entry("blk.0.attn_k", Stored.Q4_K, List.of(WIDTH / 2, WIDTH)),
                new Entry("blk.0.attn_v", Stored.Q8_0, List.of(WIDTH / 2, WIDTH)),
                new Entry("blk.0.attn_output", Stored.Q4_K, List.of(WIDTH, WIDTH)),
                new Entry("blk.0.ffn_norm", Stored.F32, List.of(WIDTH)),
                new Entry("blk.0.ffn_gate", Stored.Q4_K, List.of(WIDTH, WIDTH)),
                new Entry("blk.0.ffn_up", Stored.Q4_K, List.of(WIDTH, WIDTH)),
                new Entry("blk.0.ffn_down", Stored.Q6_K, List.of(WIDTH, WIDTH)));
        Map<String, Object> keys = new LinkedHashMap<>();
        keys.put("general.architecture", "llama");
        keys.put("llama.block_count", 1);
        keys.put("llama.context_length", 1024);
        keys.put("llama.embedding_length", WIDTH);
        keys.put("llama.feed_forward_length", WIDTH);
        keys.put("llama.attention.head_count", 4);
        keys.put("llama.attention.head_count_kv", 2);
        keys.put("llama.attention.layer_norm_rms_epsilon", 1e-5f);
        keys.put("tokenizer.ggml.model", "gpt2");
        keys.put("tokenizer.ggml.pre", "llama-bpe");
        keys.put("tokenizer.ggml.tokens", PIECES);
        keys.put(
                "tokenizer.ggml.token_type",
                PIECES.stream().map(piece -> piece.startsWith("<|") ? 3 : 1).toList());
        keys.put("tokenizer.ggml.merges", List.of("t h"));
        keys.put("tokenizer.ggml.bos_token_id", PIECES.indexOf("<|im_start|>"));
        keys.put("tokenizer.chat_template", TEMPLATE);

        ByteBuffer out = ByteBuffer.allocate(1 << 16).order(ByteOrder.LITTLE_ENDIAN);
        out.put("GGUF".getBytes(StandardCharsets.US_ASCII))
                .putInt(3)
                .putLong(entries.size())
                .putLong(keys.size());
        keys.forEach((key, value) -> put(put(out, key).putInt(ggufType(value)), value));
        int end = 0;
        for (Entry entry : entries) {
            put(out, entry.name() + ".weight").putInt(entry.shape().size());
            entry.shape().reversed().forEach(out::putLong);
            out.putInt(entry.type().number).putLong(end);
            WeightFormat format = WeightFormat.valueOf(entry.type().name());
            end += aligned(
                    entry.shape().stream().reduce(format.blockBytes(), Math::multiplyExact) / format.blockLength());
        }
        return Files.write(file, Arrays.copyOf(out.array(), aligned(out.position()) + end));
    }

    private static int aligned(int bytes) {
        return Math.ceilDiv(bytes, GGUF_ALIGNMENT) * GGUF_ALIGNMENT;
    }

    private static int ggufType(Object value) {
        return switch (value) {
            case Integer _ -> 5;
            case Float _ -> 6;
            case List<?> _ -> 9;
            default -> 8;
        };
    }

    /** Appends a value as GGUF stores it. A string follows its length, as the header of safetensors does too. */
    private static ByteBuffer put(ByteBuffer out, Object value) {
        switch (value) {
            case Integer number -> out.putInt(number);
            case Float number -> out.putFloat(number);
            case List<?> list -> {
                out.putInt(ggufType(list.getFirst())).putLong(list.size());
                list.forEach(element -> put(out, element));
            }
            default -> {
                byte[] text = value.toString().getBytes(StandardCharsets.UTF_8);
                out.putLong(text.length).put(text);
            }
        }
        return out;
    }
}
