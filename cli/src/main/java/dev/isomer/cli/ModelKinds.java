package dev.isomer.cli;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.detection.Purpose;
import dev.isomer.models.detection.Purposes;
import dev.isomer.models.onnx.file.OnnxFiles;
import dev.isomer.models.saved.ModelKind;
import java.util.Optional;

/** Tells a model's kind from its small files, for the commands that take any. */
final class ModelKinds {
    private static final String EXPORTS = "onnx";

    private ModelKinds() {}

    /** Returns {@code ONNX} for an export that is not plainly a reranker or a classifier. What shows no sign is a language model. */
    static ModelKind of(ModelFiles files) {
        return ModelKind.of(files).orElseGet(() -> {
            Optional<ModelKind> stated =
                    purpose(files).flatMap(purpose -> purpose.kinds().stream().findFirst());
            return isOnnx(files)
                    ? stated.filter(kind -> kind == ModelKind.RERANKING || kind == ModelKind.CLASSIFICATION)
                            .orElse(ModelKind.ONNX)
                    : stated.orElse(
                            files.names("").contains("modules.json") ? ModelKind.EMBEDDING : ModelKind.LANGUAGE);
        });
    }

    private static Optional<Purpose> purpose(ModelFiles files) {
        if (files.isGguf()) {
            return files.ggufHeader().map(Gguf::readMetadata).map(Purposes::ofGgufOrLanguage);
        }
        return ofFolder(files).or(() -> files.outside(EXPORTS).flatMap(ModelKinds::ofFolder));
    }

    private static Optional<Purpose> ofFolder(ModelFiles folder) {
        return folder.find("config.json").flatMap(file -> Purposes.ofFolder(folder, folder.readObject(file)));
    }

    /** A folder that has other weights too means those. */
    static boolean isOnnx(ModelFiles files) {
        return files.file()
                .map(OnnxFiles::isOnnx)
                .orElseGet(() -> !files.hasSafetensors()
                        && !files.isGguf()
                        && (OnnxFiles.usual(files).isPresent()
                                || files.names(EXPORTS).stream().anyMatch(OnnxFiles::isOnnx)));
    }
}
