package dev.isomer.models.encoder;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What a {@code modules.json} lists: a Transformer, a Pooling, and then any Dense and Normalize modules. An export that
 * pools by itself needs no Pooling, and may still have a Normalize.
 *
 * @param root the folder of the file
 * @param layers the modules after pooling
 */
public record Modules(ModelFiles root, ModelFiles encoder, Optional<ModelFiles> pooling, List<Layer> layers) {
    public static final String FILE = "modules.json";

    /** The settings of the whole, beside {@link #FILE}. */
    public static final String SETTINGS = "config_sentence_transformers.json";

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

    private static Modules read(ModelFiles root, Path file) {
        WrongJob.refuseCrossEncoder(root.name(), ModelParts.settings(root, SETTINGS));
        if (!(Json.parse(root.read(file), file.toString()) instanceof List<?> entries)
                || entries.isEmpty()
                || entries.size() > MOST) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, file + " must be a JSON array of 1 to " + MOST + " modules.");
        }
        List<Layer> all = new ArrayList<>();
        boolean pools = false;
        for (Object entry : entries) {
            JsonObject module = JsonObject.of(entry, file.toString(), "[" + all.size() + "]");
            String type = module.string("type");
            // The classes have moved between packages, and have kept their names.
            String kind = type.startsWith("sentence_transformers.") ? type.substring(type.lastIndexOf('.') + 1) : "";
            List<String> allowed = switch (all.size()) {
                case 0 -> List.of("Transformer");
                case 1 -> entries.size() == 2 ? List.of("Pooling", "Normalize") : List.of("Pooling");
                default -> List.of("Dense", "Normalize");
            };
            if (!allowed.contains(kind)) {
                throw module.unsupported(
                        "type",
                        "is " + type
                                + ", and the modules supported are sentence-transformers' Transformer, then Pooling,"
                                + " then any of Dense and Normalize");
            }
            String path = module.string("path", "");
            if (!path.isEmpty() && !RelativeName.staysInside(path)) {
                throw module.invalid("path", "is " + path + ", which is not a folder inside the model's");
            }
            pools |= kind.equals("Pooling");
            all.add(new Layer(kind.equals("Dense"), root.folder(path)));
        }
        return new Modules(
                root,
                all.getFirst().folder(),
                pools ? Optional.of(all.get(1).folder()) : Optional.empty(),
                List.copyOf(all.subList(pools ? 2 : 1, all.size())));
    }
}
