package dev.isomer.cli;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.Classifier;
import dev.isomer.models.Embedder;
import dev.isomer.models.EncoderBuilder;
import dev.isomer.models.OnnxModel;
import dev.isomer.models.Reranker;
import dev.isomer.models.TextModel;
import dev.isomer.models.Transcriber;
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
    @Parameters(index = "0", paramLabel = "MODEL", description = "A model of any kind.")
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

    @Option(
            names = "--kind",
            paramLabel = "KIND",
            description =
                    "language, embedding, reranking, classification, transcription or onnx. Default: what the model's files say.")
    @Nullable
    ModelKind chosen;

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
        if (chosen != null) {
            return compile(chosen, context, bar, file);
        }
        ModelFiles files = ModelFiles.locate(name, revision, bar);
        ModelKind kind = ModelKinds.of(files);
        boolean flagged = vectors.given() || quantize.type != null;
        if (files.saved().isPresent() || !ModelKinds.isOnnx(files) || flagged) {
            return compile(kind == ModelKind.ONNX && flagged ? ModelKind.EMBEDDING : kind, context, bar, file);
        } else if (hasTokenizer(files)) {
            // Only loading it tells whether an export does its job. Either file serves infer.
            ModelKind job = kind == ModelKind.ONNX ? ModelKind.EMBEDDING : kind;
            try {
                return compile(job, context, bar, file);
            } catch (IsomerException refusal) {
                if (refusal.reason() != Reason.INVALID_INPUT && refusal.reason() != Reason.UNSUPPORTED) {
                    throw refusal;
                }
                terminal.notice("Saving only the graph, which cannot be used as " + job + ". " + refusal.getMessage());
            }
        }
        return compile(ModelKind.ONNX, context, bar, file);
    }

    private ModelKind compile(ModelKind kind, Context context, DownloadBar bar, Path file) {
        if (kind != ModelKind.EMBEDDING && vectors.given()) {
            throw VectorOptions.notAnEmbedder();
        }
        switch (kind) {
            case LANGUAGE -> {
                quantize.requireAbsent();
                TextModel.Builder builder = TextModel.builder().context(context).downloadListener(bar);
                (revision == null ? builder : builder.revision(revision)).compile(name, file);
            }
            case ONNX -> {
                quantize.requireAbsent();
                OnnxModel.Builder builder = OnnxModel.builder().context(context).downloadListener(bar);
                (revision == null ? builder : builder.revision(revision)).compile(name, file);
            }
            case EMBEDDING -> {
                Embedder.Builder builder = Embedder.builder();
                vectors.apply(builder);
                compile(builder, context, bar, file);
            }
            case RERANKING -> compile(Reranker.builder(), context, bar, file);
            case CLASSIFICATION -> compile(Classifier.builder(), context, bar, file);
            case TRANSCRIPTION -> compile(Transcriber.builder(), context, bar, file);
        }
        return kind;
    }

    private void compile(EncoderBuilder<?, ?> builder, Context context, DownloadBar bar, Path file) {
        quantize.apply(builder);
        Optional.ofNullable(revision).ifPresent(builder::revision);
        builder.context(context).downloadListener(bar).compile(name, file);
    }

    private static boolean hasTokenizer(ModelFiles files) {
        return files.has(ModelFiles.TOKENIZER)
                || files.has("vocab.txt")
                || files.has("modules.json")
                || files.outside("onnx").filter(CompileCommand::hasTokenizer).isPresent();
    }
}
