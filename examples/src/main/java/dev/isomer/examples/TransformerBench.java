package dev.isomer.examples;

import dev.isomer.models.Drafting;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.TextModel;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** {@code bench/transformer}: times the lesson alternately with the built-in Llama, on the same weights. */
final class TransformerBench {
    /** The shape of SmolLM2-135M. */
    private static final Transformer.Sizes SIZES = new Transformer.Sizes(49_152, 576, 1536, 30, 9, 3, 512);

    private static final int PROMPT = 256;
    private static final int TOKENS = 65;
    private static final int WARM_ROUNDS = 3;

    /** One answer: the logits of each step, and when they came. */
    private static final class Answer {
        private final long start = System.nanoTime();
        private final List<float[]> logits = new ArrayList<>();
        private final List<Long> times = new ArrayList<>();

        void add(float[] step) {
            times.add(System.nanoTime());
            logits.add(step);
        }

        double promptMillis() {
            return (times.getFirst() - start) / 1e6;
        }

        double tokenMillis() {
            return (times.getLast() - times.getFirst()) / 1e6 / (times.size() - 1);
        }
    }

    private TransformerBench() {}

    public static void main(String[] args) throws IOException {
        if (args.length != 2 || !args[1].matches("[1-9][0-9]{0,3}")) {
            System.err.println(
                    "TransformerBench takes an empty FOLDER and 1 to 9999 ROUNDS. It is run by bench/transformer.");
            System.exit(2);
        }
        try (Context context = Context.create()) {
            run(Report.console(), context, SIZES, Path.of(args[0]), Integer.parseInt(args[1]));
        }
    }

    /** Saves the model in {@code folder}, and prints both sides' times and whether all their logits have the same bits. */
    static void run(Report report, Context context, Transformer.Sizes sizes, Path folder, int rounds)
            throws IOException {
        int[] prompt =
                new SplittableRandom(1).ints(PROMPT, 0, sizes.vocabulary()).toArray();
        List<Answer> ours = new ArrayList<>(), theirs = new ArrayList<>();
        boolean same = true;
        try (Transformer lesson = saved(context, sizes, folder);
                TextModel builtIn = TextModel.builder()
                        .context(context)
                        .prefixCache(0)
                        .draft(Drafting.OFF)
                        .load(folder)) {
            for (int round = -WARM_ROUNDS; round < rounds; round++) {
                Answer a = new Answer();
                var _ = lesson.generate(prompt, TOKENS, a::add);
                Answer b = complete(builtIn, prompt);
                same &= Arrays.deepEquals(a.logits.toArray(), b.logits.toArray());
                a.logits.clear();
                b.logits.clear();
                if (round >= 0) {
                    ours.add(a);
                    theirs.add(b);
                }
            }
        }
        compare(report, "prompt of " + PROMPT, ours, theirs, Answer::promptMillis);
        compare(report, "decode, a token", ours, theirs, Answer::tokenMillis);
        report.line("The logits have the same bits: " + same);
    }

    private static Answer complete(TextModel model, int[] prompt) {
        Answer answer = new Answer();
        GenerationOptions options = GenerationOptions.builder()
                .temperature(0)
                .maxTokens(TOKENS)
                .logitsListener((_, row) -> {
                    float[] logits = new float[model.vocabularySize()];
                    row.get(logits);
                    answer.add(logits);
                })
                .build();
        var _ = model.complete(prompt, options, _ -> {});
        return answer;
    }

    private static void compare(
            Report report, String phase, List<Answer> ours, List<Answer> theirs, ToDoubleFunction<Answer> millis) {
        double[] lesson = ours.stream().mapToDouble(millis).toArray();
        double[] builtIn = theirs.stream().mapToDouble(millis).toArray();
        double[] ratios = IntStream.range(0, lesson.length)
                .mapToDouble(i -> lesson[i] / builtIn[i])
                .sorted()
                .toArray();
        report.line(String.format(
                Locale.ROOT,
                "%-16s lesson %8.2f ms, built-in %8.2f ms, ratio %.3f (%.3f to %.3f)",
                phase,
                median(lesson),
                median(builtIn),
                median(ratios),
                ratios[0],
                ratios[ratios.length - 1]));
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }

    /** Makes the lesson's model, and saves it as transformers would. */
    private static Transformer saved(Context context, Transformer.Sizes sizes, Path folder) throws IOException {
        Map<String, Tensor> weights = new LinkedHashMap<>();
        Transformer.Store seeded = Transformer.seeded(context);
        Transformer lesson = new Transformer(
                context, sizes, (name, shape) -> weights.computeIfAbsent(name, _ -> seeded.get(name, shape)));
        writeSafetensors(weights, folder.resolve("model.safetensors"));
        Files.writeString(
                folder.resolve("config.json"),
                String.format(
                        Locale.ROOT,
                        """
                {"model_type": "llama", "vocab_size": %d, "hidden_size": %d, "intermediate_size": %d,
                 "num_hidden_layers": %d, "num_attention_heads": %d, "num_key_value_heads": %d,
                 "max_position_embeddings": %d, "rms_norm_eps": %s, "rope_theta": %s, "tie_word_embeddings": true}
                """,
                        sizes.vocabulary(),
                        sizes.hidden(),
                        sizes.inner(),
                        sizes.layers(),
                        sizes.heads(),
                        sizes.kvHeads(),
                        sizes.positions(),
                        Transformer.EPSILON,
                        Transformer.THETA));
        Files.writeString(folder.resolve("tokenizer.json"), """
                {"model": {"type": "BPE", "vocab": {"a": 0}, "merges": []},
                 "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false}, "decoder": {"type": "ByteLevel"}}
                """);
        return lesson;
    }

    private static void writeSafetensors(Map<String, Tensor> weights, Path file) throws IOException {
        StringJoiner entries = new StringJoiner(", ", "{", "}");
        long end = 0;
        for (Map.Entry<String, Tensor> weight : weights.entrySet()) {
            Tensor tensor = weight.getValue();
            long start = end;
            end += tensor.size() * tensor.type().bytes();
            entries.add(String.format(
                    Locale.ROOT,
                    "\"model.%s.weight\": {\"dtype\": \"%s\", \"shape\": %s, \"data_offsets\": [%d, %d]}",
                    weight.getKey(),
                    tensor.type().name(),
                    Arrays.toString(tensor.shape()),
                    start,
                    end));
        }
        byte[] header = entries.toString().getBytes(StandardCharsets.UTF_8);
        try (OutputStream out = Files.newOutputStream(file)) {
            out.write(ByteBuffer.allocate(Long.BYTES)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putLong(header.length)
                    .array());
            out.write(header);
            for (Tensor tensor : weights.values()) {
                out.write(tensor.segment().toArray(ValueLayout.JAVA_BYTE));
            }
        }
    }
}
