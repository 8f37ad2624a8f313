package dev.isomer.models.fuzz;

import static dev.isomer.models.fuzz.OnnxGraphs.CONTEXT;

import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.Classifier;
import dev.isomer.models.Embedder;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.OnnxModel;
import dev.isomer.models.Reranker;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TextModel;
import dev.isomer.models.Transcriber;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.text.tokenizer.TinyTokenizer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;

/** The target of saved models: it mends a file's checksums, so that damage gets past them, and then loads and runs the model. */
final class SavedModels {
    private static final int HEADER = 32;
    private static final int WIDTH = 2;

    private SavedModels() {}

    /** Mends what it can find of a file whose data is one chunk. */
    static byte[] resealed(byte[] bytes) {
        byte[] sealed = bytes.clone();
        ByteBuffer file = ByteBuffer.wrap(sealed);
        try {
            int data = HEADER + file.getInt(12);
            int at = HEADER + Integer.BYTES;
            for (int left = file.getInt(HEADER); left > 0; left--) {
                at += Short.BYTES + file.getChar(at) + 2 * Long.BYTES;
                at += Short.BYTES + file.getChar(at);
            }
            file.putInt(at, checksum(sealed, data, bytes.length));
            file.putInt(16, checksum(sealed, HEADER, data));
            file.putInt(28, checksum(sealed, 0, 28));
        } catch (IndexOutOfBoundsException beyondRepair) {
            return bytes;
        }
        return sealed;
    }

    private static int checksum(byte[] file, int from, int to) {
        CRC32C sum = new CRC32C();
        sum.update(file, from, to - from);
        return (int) sum.getValue();
    }

    static void run(Path file) {
        try {
            switch (ModelKind.of(ModelFiles.of(file)).orElse(ModelKind.ONNX)) {
                case LANGUAGE -> {
                    try (TextModel model = language().load(file)) {
                        GenerationOptions brief =
                                GenerationOptions.builder().maxTokens(2).build();
                        model.chat(List.of(Message.user("hi")), model.recommended(brief));
                    }
                }
                case EMBEDDING -> {
                    try (Embedder model = embedder().load(file)) {
                        var _ = model.embed("hi");
                    }
                }
                case RERANKING -> {
                    try (Reranker model = reranker().load(file)) {
                        var _ = model.score("a", List.of("b"));
                    }
                }
                case CLASSIFICATION ->
                    Classifier.builder().context(CONTEXT).load(file).close();
                case TRANSCRIPTION ->
                    Transcriber.builder().context(CONTEXT).load(file).close();
                case ONNX -> OnnxGraphs.run(file);
            }
        } finally {
            OnnxGraphs.requireFreed();
        }
    }

    private static TextModel.Builder language() {
        return TextModel.builder().context(CONTEXT).batch(1);
    }

    private static Embedder.Builder embedder() {
        return Embedder.builder().context(CONTEXT).batch(1).maxTokens(4);
    }

    private static Reranker.Builder reranker() {
        return Reranker.builder().context(CONTEXT).batch(1).maxTokens(12);
    }

    static List<byte[]> seeds(Path scratch) throws IOException {
        Path saved = scratch.resolveSibling("seed");
        List<byte[]> seeds = new ArrayList<>();
        language().compile(llama().write(scratch), saved);
        seeds.add(Files.readAllBytes(saved));
        Path encoder = Files.createDirectories(scratch.resolveSibling("encoder"));
        embedder().compile(SeededEncoder.write("distilbert", encoder), saved);
        seeds.add(Files.readAllBytes(saved));
        reranker().compile(SeededEncoder.writeReranker("bert", scratch.resolveSibling("reranker")), saved);
        seeds.add(Files.readAllBytes(saved));
        for (byte[] graph : OnnxGraphs.seeds(scratch)) {
            OnnxModel.builder().context(CONTEXT).compile(Files.write(scratch, graph), saved);
            seeds.add(Files.readAllBytes(saved));
        }
        return seeds;
    }

    /** It is as narrow as can be, so that most damage falls on settings. */
    private static GgufWriter llama() {
        GgufWriter writer = new GgufWriter()
                .putAll(TinyTokenizer.gguf())
                .put("tokenizer.chat_template", "{{ messages[0].content }}")
                .put("general.architecture", "llama")
                .put("general.sampling.temp", 0.5f)
                .put("llama.block_count", 1)
                .put("llama.context_length", 16)
                .put("llama.embedding_length", WIDTH)
                .put("llama.feed_forward_length", WIDTH)
                .put("llama.attention.head_count", 1)
                .put("llama.attention.layer_norm_rms_epsilon", 1e-5f)
                .tensor("token_embd.weight", new float[TinyTokenizer.SIZE * WIDTH], TinyTokenizer.SIZE, WIDTH);
        for (String norm : List.of("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")) {
            writer.tensor(norm + ".weight", new float[WIDTH], WIDTH);
        }
        for (String matrix : List.of("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")) {
            writer.tensor("blk.0." + matrix + ".weight", new float[WIDTH * WIDTH], WIDTH, WIDTH);
        }
        return writer;
    }
}
