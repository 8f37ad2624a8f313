package dev.isomer.cli;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.decoder.WholeText;
import dev.isomer.tensor.Context;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer export}. */
@Command(
        name = "export",
        description = "Write a model or an op as StableHLO text.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class ExportCommand implements Runnable {
    private static final int DEFAULT_TOKENS = 128;

    @Parameters(arity = "0..1", paramLabel = "MODEL", description = ModelOptions.MODEL)
    @Nullable
    String name;

    @Option(
            names = "--out",
            required = true,
            paramLabel = "F.mlir",
            converter = OutputFile.WholeMlir.class,
            description = "The file to write.")
    @Nullable
    OutputFile out;

    @Option(
            names = "--tokens",
            paramLabel = "N",
            description = "The length of the text that the model takes. Default: " + DEFAULT_TOKENS + ".")
    @Nullable
    Integer tokens;

    @Option(names = "--revision", paramLabel = "NAME", description = ModelOptions.REVISION)
    @Nullable
    String revision;

    @Option(names = "--op", paramLabel = "OP", description = "Export " + Operation.NAMES + " in place of a model.")
    @Nullable
    String op;

    @Option(names = "--shape", paramLabel = "SHAPE", description = Operation.SHAPES)
    @Nullable
    String shape;

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    private final Terminal terminal;

    ExportCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        OutputFile file = Objects.requireNonNull(out);
        if (name != null && op == null) {
            exportModel(name, file);
        } else if (op != null && name == null) {
            exportOp(op, file);
        } else {
            throw Flags.invalid("Give exactly one of a MODEL and --op.");
        }
        if (json) {
            terminal.json(Map.of("out", file.toString()));
        }
    }

    private void exportOp(String op, OutputFile file) {
        if (tokens != null || revision != null) {
            throw Flags.invalid((tokens != null ? "--tokens" : "--revision") + " does not apply to --op.");
        }
        Operation operation = Operation.of(op, Objects.requireNonNullElse(shape, ""));
        try (Context context = Context.create()) {
            file.write(operation.graph(context)::exportStableHlo);
        }
    }

    private void exportModel(String model, OutputFile file) {
        if (shape != null) {
            throw Flags.invalid("--shape does not apply to a MODEL.");
        }
        int length = Flags.within("--tokens", Objects.requireNonNullElse(tokens, DEFAULT_TOKENS), 1, Integer.MAX_VALUE);
        try (Context context = Context.create();
                WholeText text = load(model, context, length)) {
            file.write(text.graph()::exportStableHlo);
        }
    }

    private WholeText load(String model, Context context, int length) {
        ModelOptions.requireLanguageModel(model);
        try (DownloadBar bar = new DownloadBar(terminal)) {
            return new WholeText(ModelFiles.locate(model, revision, bar), context, length);
        }
    }
}
