package dev.isomer.models.embedding;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.JsonText;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.LoadedFiles;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.models.encoder.Modules;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Writes a loaded model as one folder, whole or not at all. The settings are written from the {@link Pipeline}, not copied,
 * since they may come from options or from another repository. The same model always gives the same bytes.
 *
 * @param tokenizerConfig as it was loaded
 */
record SavedFolder(LoadedFiles files, JsonObject tokenizerConfig, Pipeline pipeline) {
    /** A folder cannot be loaded before it has one of these. */
    private static final Set<String> WEIGHTS = Set.of(LoadedFiles.EXPORT, Safetensors.SINGLE, Safetensors.INDEX);

    /** Returns the folder of a module that follows the pooling, by its place among those. */
    static String layerFolder(int index, Modules.Layer layer) {
        return (index + 2) + "_" + layer.kind();
    }

    void write(Path folder) {
        try {
            boolean exists = Files.exists(folder);
            if (exists && !entries(folder).isEmpty()) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, "The folder " + folder + " is not empty. Save the model in a new one.");
            }
            // A folder that exists is filled and not replaced: it has permissions of its own, and may be a mount point.
            String hidden = ".isomer-" + UUID.randomUUID() + ".part";
            Path partial = Files.createDirectories(exists ? folder.resolve(hidden) : folder.resolveSibling(hidden));
            List<Path> unfinished = new ArrayList<>(List.of(partial));
            try {
                fill(partial);
                if (exists) {
                    for (Path entry : entries(partial)) {
                        unfinished.add(Files.move(entry, folder.resolve(partial.relativize(entry))));
                    }
                    Files.delete(partial);
                } else {
                    Files.move(partial, folder);
                }
                unfinished.clear();
            } finally {
                for (Path entry : unfinished) {
                    deleteAll(entry);
                }
            }
        } catch (IOException e) {
            throw new IsomerException(Reason.IO, "Cannot save the model in " + folder + ": " + e + ".", e);
        }
    }

    /** Returns what a folder holds, the encoder's weights last. */
    private static List<Path> entries(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted(Comparator.comparing(entry -> WEIGHTS.contains(String.valueOf(entry.getFileName()))))
                    .toList();
        }
    }

    private static void deleteAll(Path top) throws IOException {
        try (Stream<Path> entries = Files.walk(top)) {
            for (Path entry : entries.toList().reversed()) {
                Files.delete(entry);
            }
        }
    }

    private void fill(Path folder) throws IOException {
        // The store of a compiled or GGUF model has kept all of it.
        if (files.store().isSaving()) {
            files.store().write(folder.resolve(ModelFiles.SAVED));
            return;
        }
        files.copyTo(folder);
        for (Map.Entry<String, byte[]> file : settings().entrySet()) {
            try (OutputStream out = LoadedFiles.create(folder.resolve(file.getKey()))) {
                out.write(file.getValue());
            }
        }
    }

    /** Returns the files that say how texts are cut and pooled, by their names in the folder. */
    Map<String, byte[]> settings() {
        Map<String, byte[]> settings = new TreeMap<>();
        Map<String, Object> tokenizer = new LinkedHashMap<>(tokenizerConfig.asMap());
        tokenizer.put("truncation_side", pipeline.keepsEnd() ? "left" : "right");
        settings.put(ModelParts.TOKENIZER_CONFIG, text(tokenizer));
        json(
                settings,
                EncoderLoader.MODULE_SETTINGS,
                Map.of("max_seq_length", pipeline.maxTokens(), "do_lower_case", pipeline.lowerCase()));
        Map<String, Object> whole = new TreeMap<>(Map.of(Pipeline.TRUNCATE, pipeline.truncates()));
        if (files.store().isInt8()) {
            whole.put(EncoderLoader.INT8, true);
        }
        pipeline.prompts().addTo(whole);
        pipeline.vectors().addTo(whole);
        settings.put(Modules.SETTINGS, text(whole));

        List<Map<String, String>> modules =
                new ArrayList<>(List.of(Modules.entry(pipeline.isStatic() ? Modules.STATIC : "Transformer", "")));
        if (!pipeline.poolings().isEmpty() && !pipeline.isStatic()) {
            modules.add(Modules.entry("Pooling", "1_Pooling"));
            json(
                    settings,
                    "1_Pooling/" + ModelParts.CONFIG,
                    Map.of("pooling_mode", pipeline.modes(), "include_prompt", pipeline.poolsPrompt()));
        }
        for (int i = 0; i < pipeline.layers().size(); i++) {
            Modules.Layer layer = pipeline.layers().get(i);
            modules.add(Modules.entry(layer.kind(), layerFolder(i, layer)));
        }
        if (pipeline.normalized()) {
            modules.add(Modules.entry("Normalize", modules.size() + "_Normalize"));
        }
        settings.put(Modules.FILE, text(modules));
        return settings;
    }

    private static void json(Map<String, byte[]> files, String name, Map<String, ?> settings) {
        files.put(name, text(new TreeMap<>(settings)));
    }

    private static byte[] text(Object json) {
        return JsonText.line(json).getBytes(StandardCharsets.UTF_8);
    }
}
