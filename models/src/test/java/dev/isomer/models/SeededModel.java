package dev.isomer.models;

import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.json.Json;
import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.zip.CRC32;

/**
 * Writes the small models that {@code bench/check_architectures.py} recorded. A record has a model's settings, its
 * tensors' shapes, and a peer's logits. The weights follow from the tensors' names.
 */
public final class SeededModel {
    private SeededModel() {}

    static List<JsonObject> records() {
        return records("architectures.jsonl");
    }

    static List<JsonObject> records(String resource) {
        try (InputStream in = SeededModel.class.getResourceAsStream(resource)) {
            return new String(Objects.requireNonNull(in).readAllBytes(), StandardCharsets.UTF_8)
                    .lines()
                    .map(line ->
                            JsonObject.of(Json.parse(line.getBytes(StandardCharsets.UTF_8), "a record"), "a record"))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static JsonObject record(String name) {
        return records().stream()
                .filter(record -> record.string("name").equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** Writes the model of a record into {@code folder}, and returns what to load. */
    public static Path write(String name, Path folder) {
        return write(record(name), folder);
    }

    static Path write(JsonObject record, Path folder) {
        if (record.has("metadata")) {
            return gguf(record).write(folder.resolve(record.string("name")));
        }
        TinyTokenizer.write(folder);
        TinyModel.put(
                folder, "config.json", JsonText.line(record.list("configs").getFirst()));
        writeWeights(record.object("shapes"), tensor -> values(record, tensor), folder.resolve("model.safetensors"));
        return folder;
    }

    static void writeWeights(JsonObject shapes, Path file) {
        writeWeights(shapes, tensor -> values(tensor, shapes.longs(tensor)), file);
    }

    private static void writeWeights(JsonObject shapes, Function<String, float[]> values, Path file) {
        int elements = shapes.keys().stream()
                .mapToInt(tensor -> elements(shapes.longs(tensor)))
                .sum();
        ByteBuffer data = ByteBuffer.allocate(elements * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        Map<String, Object> header = new LinkedHashMap<>();
        for (String tensor : shapes.keys()) {
            List<Long> shape = shapes.longs(tensor);
            int start = data.position();
            for (float value : values.apply(tensor)) {
                data.putFloat(value);
            }
            header.put(tensor, Map.of("dtype", "F32", "shape", shape, "data_offsets", List.of(start, data.position())));
        }
        TinyModel.put(file, TinyModel.safetensors(JsonText.line(header), data));
    }

    /** Returns the writer of a GGUF record, for a test to change. */
    static GgufWriter gguf(String name) {
        return gguf(record(name));
    }

    static GgufWriter gguf(JsonObject record) {
        GgufWriter writer = withTokenizer();
        record.object("metadata").asMap().forEach((key, value) -> writer.put(key, Objects.requireNonNull(value)));
        for (String tensor : record.object("shapes").keys()) {
            List<Long> shape = record.object("shapes").longs(tensor);
            writer.tensor(
                    tensor,
                    values(record, tensor),
                    shape.stream().mapToLong(Long::longValue).toArray());
        }
        return writer;
    }

    /** Writes a Llama with a tied embedding, whose matrices hold random codes in eight quantized formats. */
    public static Path writeQuantized(Path folder) {
        GgufWriter writer = quantizedLlama(96);
        quantized(writer, "token_embd", WeightFormat.Q6_K, TinyTokenizer.SIZE, 256);
        for (String block : List.of("blk.0.", "blk.1.")) {
            quantized(writer, block + "attn_q", WeightFormat.Q4_K, 256, 256);
            quantized(writer, block + "attn_k", WeightFormat.Q5_K, 64, 256);
            quantized(writer, block + "attn_v", WeightFormat.Q8_0, 64, 256);
            quantized(writer, block + "attn_output", WeightFormat.Q4_0, 256, 256);
            quantized(writer, block + "ffn_gate", WeightFormat.Q4_1, 96, 256);
            quantized(writer, block + "ffn_up", WeightFormat.Q5_1, 96, 256);
            quantized(writer, block + "ffn_down", WeightFormat.Q5_0, 256, 96);
        }
        return withNorms(writer).write(folder.resolve("quantized.gguf"));
    }

    /** Writes a Llama with matrices in each of the quantized formats that {@link #writeQuantized} lacks. */
    public static Path writeSmallFormats(Path folder) {
        GgufWriter writer = quantizedLlama(256);
        quantized(writer, "token_embd", WeightFormat.IQ4_XS, TinyTokenizer.SIZE, 256);
        List<String> matrices = List.of("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down");
        List<WeightFormat> formats = List.copyOf(EnumSet.range(WeightFormat.Q2_K, WeightFormat.IQ1_M));
        for (int i = 0; i < 2 * matrices.size(); i++) {
            String name = matrices.get(i % matrices.size());
            int outputs = name.equals("attn_k") || name.equals("attn_v") ? 64 : 256;
            quantized(writer, "blk." + i / matrices.size() + "." + name, formats.get(i % formats.size()), outputs, 256);
        }
        return withNorms(writer).write(folder.resolve("small-formats.gguf"));
    }

    private static GgufWriter quantizedLlama(int inner) {
        return withTokenizer()
                .put("general.architecture", "llama")
                .put("llama.block_count", 2)
                .put("llama.context_length", 1024)
                .put("llama.embedding_length", 256)
                .put("llama.feed_forward_length", inner)
                .put("llama.attention.head_count", 4)
                .put("llama.attention.head_count_kv", 1)
                .put("llama.attention.layer_norm_rms_epsilon", 1e-5f);
    }

    private static GgufWriter withNorms(GgufWriter writer) {
        for (String norm :
                List.of("blk.0.attn_norm", "blk.0.ffn_norm", "blk.1.attn_norm", "blk.1.ffn_norm", "output_norm")) {
            writer.tensor(norm + ".weight", values(norm + ".weight", List.of(256L)), 256);
        }
        return writer;
    }

    private static void quantized(GgufWriter writer, String name, WeightFormat format, int outputs, int inputs) {
        byte[] data = new byte[outputs * inputs / format.blockLength() * format.blockBytes()];
        new SplittableRandom(name.hashCode()).nextBytes(data);
        ByteBuffer blocks = ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN);
        // The scales keep weights of either sign below about 0.1.
        for (int at = 0; at < data.length; at += format.blockBytes()) {
            switch (format) {
                case Q6_K -> blocks.putShort(at + 208, Float.floatToFloat16(1e-4f));
                case Q2_K ->
                    blocks.putShort(at + 80, Float.floatToFloat16(2e-3f))
                            .putShort(at + 82, Float.floatToFloat16(3e-3f));
                case Q3_K -> blocks.putShort(at + 108, Float.floatToFloat16(1e-3f));
                case IQ4_XS -> blocks.putShort(at, Float.floatToFloat16(3e-5f));
                case IQ4_NL, IQ2_S, IQ2_XS, IQ2_XXS -> blocks.putShort(at, Float.floatToFloat16(7e-4f));
                case IQ3_S, IQ3_XXS -> blocks.putShort(at, Float.floatToFloat16(2e-4f));
                case MXFP4 -> blocks.put(at, (byte) 121);
                // The top halves of these two bytes are those of its scale.
                case IQ1_M -> blocks.put(at + 55, (byte) 0x15).put(at + 53, (byte) 0xc6);
                case Q4_K, Q5_K ->
                    blocks.putShort(at, Float.floatToFloat16(1e-4f)).putShort(at + 2, Float.floatToFloat16(1e-3f));
                case Q4_1, Q5_1 ->
                    blocks.putShort(at, Float.floatToFloat16(5e-3f)).putShort(at + 2, Float.floatToFloat16(-0.05f));
                default -> blocks.putShort(at, Float.floatToFloat16(format == WeightFormat.Q8_0 ? 1e-3f : 1e-2f));
            }
        }
        writer.tensor(name + ".weight", format.name(), data, outputs, inputs);
    }

    private static GgufWriter withTokenizer() {
        List<String> tokens = new ArrayList<>();
        char spare = 256;
        for (int b = 0; b < 256; b++) {
            tokens.add(Character.toString(b <= 32 || (b >= 127 && b <= 160) || b == 173 ? spare++ : b));
        }
        List<String> merges = "ABCDEFGHIJKLMNOP"
                .chars()
                .mapToObj(letter -> "Z " + Character.toString(letter))
                .toList();
        merges.forEach(merge -> tokens.add(merge.replace(" ", "")));
        return new GgufWriter()
                .put("tokenizer.ggml.model", "gpt2")
                .put("tokenizer.ggml.pre", "gpt-2")
                .put("tokenizer.ggml.tokens", tokens)
                .put("tokenizer.ggml.token_type", Collections.nCopies(tokens.size(), 1))
                .put("tokenizer.ggml.merges", merges);
    }

    private static int elements(List<Long> shape) {
        return Math.toIntExact(shape.stream().reduce(1L, Math::multiplyExact));
    }

    static float[] values(String name, List<Long> shape) {
        CRC32 seed = new CRC32();
        seed.update(name.getBytes(StandardCharsets.UTF_8));
        SplittableRandom random = new SplittableRandom(seed.getValue());
        float[] values = new float[elements(shape)];
        for (int i = 0; i < values.length; i++) {
            values[i] = (random.nextLong() >> 40) * 0x1p-25f + (shape.size() == 1 && name.endsWith("weight") ? 1 : 0);
        }
        return values;
    }

    /** A record may list a tensor's values, or give a factor and an offset for the seeded ones. */
    private static float[] values(JsonObject record, String tensor) {
        float[] listed = floats(record, "values", tensor);
        if (listed.length > 0) {
            return listed;
        }
        float[] values = values(tensor, record.object("shapes").longs(tensor));
        float[] range = floats(record, "ranges", tensor);
        if (range.length > 0) {
            for (int i = 0; i < values.length; i++) {
                values[i] = values[i] * range[0] + range[1];
            }
        }
        return values;
    }

    private static float[] floats(JsonObject record, String table, String tensor) {
        boolean given = record.has(table) && record.object(table).has(tensor);
        List<?> numbers = given ? record.object(table).list(tensor) : List.of();
        float[] floats = new float[numbers.size()];
        for (int i = 0; i < floats.length; i++) {
            floats[i] = ((Number) numbers.get(i)).floatValue();
        }
        return floats;
    }
}
