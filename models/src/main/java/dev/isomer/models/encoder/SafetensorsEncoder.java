package dev.isomer.models.encoder;

import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** An encoder that Isomer builds from its settings and weights. Texts of any lengths share a step. */
final class SafetensorsEncoder extends Encoder {
    /** The tensors of the encoder itself. The others are heads for other tasks, or tables of ids. */
    private static final Pattern BODY = Pattern.compile("(embeddings|encoder|transformer)\\..*(?<!_ids)");

    private final EncoderConfig config;
    private final int maxTokens;
    private final int width;
    private final Parameters weights;
    private final EncoderFamily.Body network;

    /** Loads the weights. Unless its own files have {@code listed} it as an embedder, a classifier gives no features. */
    SafetensorsEncoder(
            Context context,
            EncoderConfig config,
            JsonObject json,
            Task task,
            Path path,
            SavedTensors saved,
            int maxTokens,
            boolean listed) {
        this.config = config;
        this.maxTokens = maxTokens;
        EncoderFamily family = config.family();
        boolean features = task == Task.FEATURE_EXTRACTION;
        width = features ? config.hidden() : EncoderConfig.labels(json);
        try (Safetensors file = saved.safetensors(() -> Safetensors.open(path))) {
            if (features && !listed) {
                WrongJob.refuseByWeights(path.toString(), file.names());
            }
            weights = parameters(context, file, saved, family.names(), features ? List.of() : family.headModules(task));
            network = weights.load(taken -> {
                EncoderFamily.Body body = family.build(config, taken, maxTokens);
                return features ? body : family.withHead(task, body, config, json, taken);
            });
        }
    }

    private static Parameters parameters(
            Context context, Safetensors file, SavedTensors saved, TensorNames withHead, List<String> headModules) {
        TensorNames names = file.has(withHead.stored("token_embd.weight")) ? withHead : withHead.withPrefix("");
        String prefix = names.prefix();
        List<String> head = headModules.stream()
                .flatMap(module -> Stream.of(names.stored(module + ".weight"), names.stored(module + ".bias")))
                .toList();
        Set<String> used = new LinkedHashSet<>(file.names());
        used.removeIf(name -> !head.contains(name)
                && !(name.startsWith(prefix)
                        && BODY.matcher(name.substring(prefix.length())).matches()));
        return new Parameters(context, file, saved, used, names, _ -> true);
    }

    @Override
    public int width() {
        return width;
    }

    @Override
    boolean takes(int texts, int tokens, int longest) {
        return texts * longest <= PackedTexts.mostCells(tokens);
    }

    @Override
    Lane lane(Context view, Head head, int texts, int tokens) {
        Program program = view.compile(PackedTexts.inputs(texts, tokens, maxTokens)
                .define(g -> HeadGraph.finish(g, head, network.encode(g, new PackedTexts(g)))));
        return new Lane(
                program, step -> HeadGraph.run(program, head, step, PackedTexts.inputs(step, config)), () -> {});
    }

    @Override
    public void close() {
        weights.close();
    }
}
