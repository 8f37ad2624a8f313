package dev.isomer.models.encoder;

import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** An encoder that Isomer builds from its settings and weights. Texts of any lengths share a step. */
final class FamilyEncoder extends Encoder {
    /** Tables that some files hold though the settings determine them. */
    private static final Pattern DERIVED = Pattern.compile("(_ids|\\.inv_freq)$");

    private final EncoderConfig config;
    private final int maxTokens;
    private final int width;
    private final Parameters weights;
    private final EncoderFamily.Body network;

    /** Lets the family take its weights, and packs them. Their file can be closed afterwards. */
    FamilyEncoder(EncoderConfig config, JsonObject json, EncoderTask task, Parameters weights, int maxTokens) {
        this.weights = weights;
        this.config = config;
        this.maxTokens = maxTokens;
        EncoderFamily family = config.family();
        boolean features = task == EncoderTask.FEATURE_EXTRACTION;
        width = config.outputs(task, json);
        network = weights.load(taken -> {
            EncoderFamily.Body body = config.network().build(config, taken, maxTokens);
            return features ? body : family.withHead(task, body, config, json, taken);
        });
    }

    /** Makes room for what a task needs of a file of safetensors. */
    static Parameters parameters(
            Context context,
            EncoderConfig config,
            Safetensors file,
            SavedTensors saved,
            JsonObject json,
            EncoderTask task) {
        EncoderFamily family = config.family();
        TensorNames names = family.names(file::has, json, task);
        List<String> body = family.bodyModules().stream()
                .map(module -> names.prefix() + module + ".")
                .toList();
        List<String> headModules = task == EncoderTask.FEATURE_EXTRACTION ? List.of() : family.headModules(task);
        List<String> head = headModules.stream()
                .flatMap(module -> Stream.of(names.stored(module + ".weight"), names.stored(module + ".bias")))
                .toList();
        Set<String> used = new LinkedHashSet<>(file.names());
        used.removeIf(name -> !head.contains(name)
                && (body.stream().noneMatch(name::startsWith)
                        || DERIVED.matcher(name).find()));
        return new Parameters(context, file, saved, used, names, config.biased());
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
