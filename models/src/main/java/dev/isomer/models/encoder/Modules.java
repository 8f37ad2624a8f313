package dev.isomer.models.encoder;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.models.detection.Purposes;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * What a {@code modules.json} lists: a Transformer, a Pooling, and then any Dense and Normalize modules. An export that
 * pools by itself needs no Pooling, and may still have a Normalize. A StaticEmbedding takes the place of the first two.
 *
 * @param root the folder of the file
 * @param layers the modules after pooling
 */
public record Modules(
        ModelFiles root, ModelFiles encoder, Optional<ModelFiles> pooling, List<Layer> layers, boolean isStatic) {
    public static final String FILE = "modules.json";

    /** The settings of the whole, beside {@link #FILE}. */
    public static final String SETTINGS = "config_sentence_transformers.json";

    public static final String STATIC = "StaticEmbedding";

    private static final int MOST = 64;

    /** A Dense module in its folder, or else a Normalize module. */
    public record Layer(boolean dense, ModelFiles folder) {
        public String kind() {
            return dense ? "Dense" : "Normalize";
        }
    }

    public static Optional<Modules> read(ModelFiles root) {
        return root.find(FILE).map(file -> read(root, file));
    }

    /** Returns the modules of a table that model2vec saved before it listed them. */
    static Optional<Modules> ofModel2Vec(ModelFiles root) {
        JsonObject config = ModelParts.settings(root, ModelParts.CONFIG);
        if (!"model2vec".equals(config.get("model_type"))) {
            return Optional.empty();
        }
        List<Layer> layers = config.bool("normalize", false) ? List.of(new Layer(false, root)) : List.of();
        return Optional.of(new Modules(root, root, Optional.empty(), layers, true));
    }

    /** Returns the modules in such a file, of any job. */
    public static List<JsonObject> entries(ModelFiles root, Path file) {
        if (!(Json.parse(root.read(file), file.toString()) instanceof List<?> entries)
                || entries.isEmpty()
                || entries.size() > MOST) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, file + " must be a JSON array of 1 to " + MOST + " modules.");
        }
        return IntStream.range(0, entries.size())
                .mapToObj(i -> JsonObject.of(entries.get(i), file.toString(), "[" + i + "]"))
                .toList();
    }

    /** Returns a module's class, if it is one of sentence-transformers. They have moved between packages, and kept their names. */
    public static String kind(JsonObject module) {
        String type = module.string("type");
        return type.startsWith("sentence_transformers.") ? type.substring(type.lastIndexOf('.') + 1) : "";
    }

    /** Returns what such a file says of a module. */
    public static Map<String, String> entry(String kind, String path) {
        return new TreeMap<>(Map.of("type", "sentence_transformers.models." + kind, "path", path));
    }

    /** Returns a module's folder. */
    public static ModelFiles folder(ModelFiles root, JsonObject module) {
        String path = module.string("path", "").replaceFirst("^\\.$", "");
        if (!path.isEmpty() && !RelativeName.staysInside(path)) {
            throw module.invalid("path", "is " + path + ", which is not a folder inside the model's");
        }
        return root.folder(path);
    }

    private static Modules read(ModelFiles root, Path file) {
        Purposes.ofCrossEncoder(root).ifPresent(purpose -> purpose.require(root.name(), ModelKind.EMBEDDING));
        List<JsonObject> entries = entries(root, file);
        List<Layer> all = new ArrayList<>();
        boolean pools = false;
        boolean isStatic = false;
        for (JsonObject module : entries) {
            String kind = kind(module);
            List<String> allowed = switch (all.size() + (isStatic ? 1 : 0)) {
                case 0 -> List.of("Transformer", STATIC);
                case 1 -> entries.size() == 2 ? List.of("Pooling", "Normalize") : List.of("Pooling");
                default -> List.of("Dense", "Normalize");
            };
            if (!allowed.contains(kind)) {
                throw module.unsupported(
                        "type",
                        "is " + module.string("type")
                                + ", and the modules supported are sentence-transformers' Transformer and Pooling, or StaticEmbedding,"
                                + " then any of Dense and Normalize");
            }
            isStatic |= kind.equals(STATIC);
            pools |= kind.equals("Pooling");
            all.add(new Layer(kind.equals("Dense"), folder(root, module)));
        }
        return new Modules(
                root,
                all.getFirst().folder(),
                pools ? Optional.of(all.get(1).folder()) : Optional.empty(),
                List.copyOf(all.subList(pools ? 2 : 1, all.size())),
                isStatic);
    }
}
