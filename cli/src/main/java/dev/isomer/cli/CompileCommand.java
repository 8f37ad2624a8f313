package dev.isomer.cli;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.Embedder;
import dev.isomer.models.OnnxModel;
import dev.isomer.models.TextModel;
import dev.isomer.models.onnx.file.OnnxFiles;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer compile}. */
@Command(
        name = "compile",
        description = "Save a model as one file that starts faster, and that every command takes as MODEL.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class CompileCommand implements Runnable {
    @Parameters(
            index = "0",
            paramLabel = "MODEL",
            description = "A language model, an embedding model or an ONNX model.")
    String name = "";

    @Option(
            names = "--out",
            required = true,
            paramLabel = "F",
            converter = OutputFile.WholeSaved.class,
            description = "The file to write.")
    @Nullable
    OutputFile out;

    @Option(names = "--revision", paramLabel = "NAME", description = ModelOptions.REVISION)
    @Nullable
    String revision;

    @Mixin
    VectorOptions vectors = new VectorOptions();

    @Mixin
    final QuantizeOptions quantize = new QuantizeOptions();

    @Mixin
    MachineOptions machine = new MachineOptions();

    @Mixin
    TuningOptions tuning = new TuningOptions();

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    private final Terminal terminal;

    CompileCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        Path file = Objects.requireNonNull(out).path();
        tuning.run(machine, terminal, context -> {
            ModelKind kind;
            try (DownloadBar bar = new DownloadBar(terminal)) {
                kind = compile(context, bar, file);
            }
            if (json) {
                Map<String, Object> result = MachineOptions.result(context);
                result.put("out", file.toString());
                terminal.json(result);
            } else {
                terminal.notice("Saved " + kind + " in " + file + ".");
            }
        });
    }

    private ModelKind compile(Context context, DownloadBar bar, Path file) {
        ModelFiles files = ModelFiles.locate(name, revision, bar);
        Optional<ModelKind> saved = ModelKind.of(files);
        boolean pooled = vectors.given();
        ModelKind kind = saved.orElseGet(() -> isOnnx(files)
                ? ModelKind.ONNX
                : ModelOptions.isEmbedder(files) ? ModelKind.EMBEDDING : ModelKind.LANGUAGE);
        if (kind == ModelKind.LANGUAGE) {
            if (pooled) {
                throw VectorOptions.notAnEmbedder();
            }
            quantize.requireAbsent();
            TextModel.Builder builder = TextModel.builder().context(context).downloadListener(bar);
            (revision == null ? builder : builder.revision(revision)).compile(name, file);
            return kind;
        } else if (kind == ModelKind.EMBEDDING || pooled || quantize.type != null) {
            return compileEmbedder(context, bar, file);
        } else if (saved.isEmpty() && hasTokenizer(files)) {
            // Only loading it tells whether an export embeds. Either file serves infer.
            try {
                return compileEmbedder(context, bar, file);
            } catch (IsomerException refusal) {
                if (refusal.reason() != Reason.INVALID_INPUT && refusal.reason() != Reason.UNSUPPORTED) {
                    throw refusal;
                }
                terminal.notice("Saving only the graph, which embed cannot take. " + refusal.getMessage());
            }
        }
        OnnxModel.Builder builder = OnnxModel.builder().context(context).downloadListener(bar);
        (revision == null ? builder : builder.revision(revision)).compile(name, file);
        return kind;
    }

    private ModelKind compileEmbedder(Context context, DownloadBar bar, Path file) {
        Embedder.Builder builder = Embedder.builder().context(context).downloadListener(bar);
        vectors.apply(builder);
        quantize.apply(builder);
        (revision == null ? builder : builder.revision(revision)).compile(name, file);
        return ModelKind.EMBEDDING;
    }

    /** A folder that has other weights too means those. */
    private static boolean isOnnx(ModelFiles files) {
        return files.file()
                .map(OnnxFiles::isOnnx)
                .orElseGet(() -> !files.hasSafetensors()
                        && !files.isGguf()
                        && (OnnxFiles.usual(files).isPresent()
                                || files.names("onnx").stream().anyMatch(OnnxFiles::isOnnx)));
    }

    private static boolean hasTokenizer(ModelFiles files) {
        return files.has(ModelFiles.TOKENIZER)
                || files.has("vocab.txt")
                || files.has("modules.json")
                || files.outside("onnx").filter(CompileCommand::hasTokenizer).isPresent();
    }
}
