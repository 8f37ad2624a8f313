package dev.isomer.models.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.isomer.formats.audio.AudioFiles;
import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.gguf.GgufWriter;
import dev.isomer.formats.json.Json;
import dev.isomer.formats.npy.NpyArray;
import dev.isomer.formats.npy.NpyBytes;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.chat.ChatMessage;
import dev.isomer.text.chat.TextFormat;
import dev.isomer.text.jinja.Template;
import dev.isomer.text.tokenizer.GgufTokenizer;
import dev.isomer.text.tokenizer.SavedTables;
import dev.isomer.text.tokenizer.TinyPieces;
import dev.isomer.text.tokenizer.TinyTokenizer;
import dev.isomer.text.tokenizer.TinyUnigram;
import dev.isomer.text.tokenizer.TinyWordPiece;
import dev.isomer.text.tokenizer.TokenizerJson;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import dev.isomer.text.tokenizer.TokenizerTables;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The parsers of untrusted files, each with valid files to start from. Any failure but an IsomerException is a bug. */
enum Target {
    GGUF,
    SAFETENSORS,
    NPY,
    ONNX,
    PB,
    TOKENIZER,
    TABLES,
    SAVED,
    AUDIO,
    TEMPLATE;

    /** The tag of the field in which an {@code OptionalProto} holds a sequence. */
    private static final byte SEQUENCE_START = 0x2a;

    private static final String TEXT = "<s> hello  the he's\n\n1234 café 😀😀<|im_end|>aaa";
    private static final String CHAT =
            "{% for m in messages %}{{ bos_token + m.role + ': ' + m.content | trim }}{% endfor %}";

    /** Parses {@code bytes}, written to {@code file}, uses the result, and returns false if they were refused. */
    boolean accepts(byte[] bytes, Path file) throws IOException {
        Files.write(file, bytes);
        try {
            switch (this) {
                case GGUF -> gguf(file);
                case SAFETENSORS -> safetensors(file);
                case NPY -> {
                    try (Arena arena = Arena.ofConfined()) {
                        NpyArray array = NpyArray.map(file, arena);
                        array.copyTo(arena.allocate(array.data().byteSize()));
                    }
                }
                case ONNX -> OnnxGraphs.run(file);
                case PB -> {
                    if (bytes.length > 0 && bytes[0] == SEQUENCE_START) {
                        TensorFile.read(file, "optional sequence of float32");
                    } else {
                        TensorFile.read(file).tensor().digest();
                    }
                }
                case TOKENIZER -> use(TokenizerJson.read(file));
                case TABLES -> use(TokenizerTables.read(SavedTables.resealed(bytes), file.toString()));
                case SAVED -> SavedModels.run(Files.write(file, SavedModels.resealed(bytes)));
                case AUDIO -> AudioFiles.samples(AudioFiles.resealed(bytes));
                case TEMPLATE ->
                    Template.parse(new String(bytes, UTF_8), file.toString()).render(Templates.VARIABLES);
            }
            return true;
        } catch (IsomerException refusal) {
            if (refusal.getMessage().isBlank()) {
                throw new AssertionError("a refusal must name its cause", refusal);
            }
            return false;
        }
    }

    private static void gguf(Path file) {
        try (Gguf gguf = Gguf.open(file)) {
            gguf.names().forEach(name -> gguf.tensor(name).data().toArray(ValueLayout.JAVA_BYTE));
            if (gguf.metadata().has("tokenizer.ggml.model")) {
                use(GgufTokenizer.of(gguf.metadata()));
                TextFormat.of(gguf.metadata(), "model").chat(List.of(ChatMessage.user(TEXT)));
            }
        }
    }

    private static void safetensors(Path file) {
        try (Safetensors weights = Safetensors.open(file)) {
            weights.names().forEach(name -> weights.tensor(name).data().toArray(ValueLayout.JAVA_BYTE));
        }
    }

    private static void use(TokenizerPipeline tokenizer) {
        tokenizer.decode(tokenizer.encodeWithSpecialTokens(TEXT));
        tokenizer.asTokenizer().encode(TEXT);
    }

    /** Returns valid files, and may use {@code scratch} to make them. */
    List<byte[]> seeds(Path scratch) throws IOException {
        return switch (this) {
            case GGUF -> ggufSeeds(scratch);
            case SAFETENSORS -> List.of(safetensorsSeed());
            case NPY -> npySeeds();
            case ONNX -> OnnxGraphs.seeds(scratch);
            case PB -> tensorSeeds();
            case TOKENIZER -> utf8(tokenizerSeeds());
            case TABLES -> tableSeeds(scratch);
            case SAVED -> SavedModels.seeds(scratch);
            case AUDIO -> AudioFiles.ofEachFormat();
            case TEMPLATE -> utf8(Templates.sources());
        };
    }

    private static List<byte[]> ggufSeeds(Path scratch) throws IOException {
        List<GgufWriter> writers = List.of(
                new GgufWriter()
                        .put("general.alignment", 8)
                        .put("split.count", (short) 1)
                        .put("nested", List.of(List.of(1.5), List.of("a")))
                        .tensor("a", new float[6], 2, 3)
                        .tensor("b", "Q8_0", new byte[34], 32),
                new GgufWriter().putAll(TinyTokenizer.gguf()).put("tokenizer.chat_template", CHAT),
                new GgufWriter().putAll(TinyPieces.gguf()).put("tokenizer.chat_template", CHAT),
                new GgufWriter()
                        .put("tokenizer.ggml.model", "llama")
                        .put("tokenizer.chat_template", CHAT)
                        .put("tokenizer.ggml.tokens", List.of("<unk>", "<s>", "</s>", "a", "aa", "<0x31>"))
                        .put("tokenizer.ggml.scores", Collections.nCopies(6, -1f))
                        .put("tokenizer.ggml.token_type", List.of(2, 3, 4, 1, 1, 6)));
        List<byte[]> seeds = new ArrayList<>();
        for (GgufWriter writer : writers) {
            seeds.add(Files.readAllBytes(writer.write(scratch)));
        }
        return seeds;
    }

    private static byte[] safetensorsSeed() {
        byte[] header = """
                {"__metadata__":{"format":"pt"},"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},
                "b":{"dtype":"BF16","shape":[2,3],"data_offsets":[1,13]}}""".getBytes(UTF_8);
        return ByteBuffer.allocate(8 + header.length + 13)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(header.length)
                .put(header)
                .array();
    }

    private static List<byte[]> npySeeds() {
        return List.of(
                NpyBytes.of("<f4", false, "(2, 3)", "0000c03f".repeat(6)),
                NpyBytes.of(">i8", true, "(2, 1, 2)", "0000000000000102".repeat(4)),
                NpyBytes.of("|b1", false, "()", "01"),
                NpyBytes.of(3, "{'shape': (0, 7L), 'descr': '=u2', 'fortran_order': True}", ""));
    }

    /** The last two list their elements as numbers: three int64, and two floats. */
    private static List<byte[]> tensorSeeds() {
        return List.of(
                OnnxWriter.tensor(OnnxWriter.FLOAT, new byte[24], 2, 3),
                OnnxWriter.tensor(OnnxWriter.INT64, new byte[16], 2, 1),
                OnnxWriter.tensor(OnnxWriter.BOOL, new byte[1]),
                HexFormat.of().parseHex("2a0b10011a071001250000803f"),
                HexFormat.of().parseHex("080310073a0401ac0203"),
                HexFormat.of().parseHex("08021001250000803f2500000040"));
    }

    /** The vocabularies are cut down, so that most mutations fall on settings. */
    private static List<String> tokenizerSeeds() {
        String model = """
                {"vocab": {"a": 0, "aa": 1, "h": 2, "e": 3, "he": 4}, "merges": [["a", "a"], "h e"], "unk_token": "a"}""";
        String steps = """
                {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": true},
                 {"type": "Split", "behavior": "Isolated", "pattern": {"Regex":
                  "(?i:'s|'t)|[^\\\\r\\\\p{L}&&[^a-c]]?\\\\p{L}++|\\\\p{N}{1,3}?|(?<=a)\\\\b(?>\\\\x{41}*)$|\\\\s+(?!\\\\S)"}},
                 {"type": "ByteLevel", "add_prefix_space": true}]}""";
        String framing = """
                {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {"id": "A"}}],
                 "special_tokens": {"s": {"ids": [1]}}}""";
        String byteLevel = TinyTokenizer.json(Map.of(
                "model",
                model,
                "pre_tokenizer",
                steps,
                "post_processor",
                framing,
                "normalizer",
                "{\"type\": \"NFC\"}"));
        return Stream.of(
                        byteLevel,
                        TinyWordPiece.json().replaceAll(", \"(##)?[b-z0-9]\": \\d+", ""),
                        TinyUnigram.json(),
                        TinyPieces.legacy(),
                        TinyPieces.gemma(),
                        TinyPieces.metaspace("\"prepend_scheme\": \"first\""))
                .map(json -> json.replaceAll("\"<0x[^3].>\": \\d+, ", "")
                        .replace(": 270,", ": 5,")
                        .replace(": 271,", ": 6,"))
                .toList();
    }

    private static List<byte[]> tableSeeds(Path scratch) throws IOException {
        List<byte[]> seeds = new ArrayList<>();
        for (String json : tokenizerSeeds()) {
            seeds.add(TokenizerTables.write(TokenizerJson.read(Files.writeString(scratch, json))));
        }
        seeds.add(TokenizerTables.write(
                GgufTokenizer.read(new GgufWriter().putAll(TinyPieces.gguf()).write(scratch))));
        return seeds;
    }

    private static List<byte[]> utf8(List<String> texts) {
        return texts.stream().map(text -> text.getBytes(UTF_8)).toList();
    }

    /** The cases of the template tests. */
    private static final class Templates {
        static final Map<String, Object> VARIABLES =
                object(resource("variables.json")).asMap();

        static List<String> sources() {
            return resource("cases.jsonl")
                    .lines()
                    .map(Templates::object)
                    .filter(line -> !line.has("error"))
                    .map(line -> line.string("source"))
                    .toList();
        }

        private static JsonObject object(String json) {
            return JsonObject.of(Json.parse(json.getBytes(UTF_8), "resource"), "resource");
        }

        private static String resource(String name) {
            try (InputStream in = Template.class.getResourceAsStream(name)) {
                return new String(in.readAllBytes(), UTF_8);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
