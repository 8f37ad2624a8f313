package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.TextModel;
import dev.isomer.models.onnx.file.OnnxFiles;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import java.io.File;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how a language model is loaded. */
final class ModelOptions {
    static final String MODEL =
            "A GGUF or saved file, a folder, or a hub name: owner/repo, owner/repo:Q4_K_M or owner/repo/path/to/file.";
    static final String ONNX = "An ONNX or saved file, a folder, or a hub name: owner/repo or owner/repo/path/to/file.";
    static final String KV = "The KV cache's type: f16 (the default) or f32.";
    static final String REVISION = "A hub model's branch, tag or commit. Default: main.";

    @Option(names = "--revision", paramLabel = "NAME", description = REVISION)
    @Nullable
    String revision;

    @Option(
            names = "--context",
            paramLabel = "N",
            description = "The most tokens in a prompt and its answer. Default: the model's own.")
    @Nullable
    Integer contextLength;

    @Option(names = "--kv", paramLabel = "TYPE", description = KV)
    String cacheType = "f16";

    @Option(names = "--batch", paramLabel = "N", description = "The most prompt tokens in a step. Default: 512.")
    @Nullable
    Integer batch;

    static ElementType cacheType(String cacheType) {
        return switch (cacheType.toLowerCase(Locale.ROOT)) {
            case "f16" -> ElementType.F16;
            case "f32" -> ElementType.F32;
            default -> throw Flags.invalid("--kv must be f16 or f32, but is " + cacheType + ".");
        };
    }

    /** Goes by the name, unless the model is a saved file on disk. */
    static boolean isOnnx(String model) {
        File file = new File(model);
        Optional<Path> saved = file.exists() ? ModelFiles.of(file.toPath()).saved() : Optional.empty();
        return saved.map(ModelKind.ONNX::isIn).orElseGet(() -> OnnxFiles.isOnnx(model));
    }

    /** Refuses an ONNX file by its name, before it is downloaded and mistaken for damaged safetensors. */
    static void requireLanguageModel(String model) {
        if (OnnxFiles.isOnnx(model) && isOnnx(model) && !new File(model).isDirectory()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    model + " is an ONNX file, but this command takes a language model in safetensors or GGUF."
                            + " The commands for ONNX are infer, embed, rerank, classify, explain and tune.");
        }
    }

    TextModel load(String model, Context context, Terminal terminal, UnaryOperator<TextModel.Builder> more) {
        requireLanguageModel(model);
        TextModel.Builder builder = TextModel.builder().context(context).cacheType(cacheType(cacheType));
        if (revision != null) {
            builder.revision(revision);
        }
        if (contextLength != null) {
            builder.contextLength(contextLength);
        }
        if (batch != null) {
            builder.batch(batch);
        }
        try (DownloadBar bar = new DownloadBar(terminal)) {
            return more.apply(builder).downloadListener(bar).load(model);
        }
    }
}
