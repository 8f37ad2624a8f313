package dev.isomer.cli;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.decoder.WholeText;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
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
    private static final String HINT_FORM = "PATH=DIM[,DIM][:WORKERS]";
    private static final Pattern HINT = Pattern.compile("([^=]*)=(\\w+(?:,\\w+){0,15})(?::(\\d{1,9}))?");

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

    @Option(
            names = "--hint",
            paramLabel = HINT_FORM,
            description = "Record that a node, or those of a scope, run in parallel over these dimensions. Repeatable.")
    List<String> hints = new ArrayList<>();

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    private final Terminal terminal;

    ExportCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        OutputFile file = Objects.requireNonNull(out);
        Hints parsed = Hints.none();
        for (String hint : hints) {
            parsed = with(parsed, hint);
        }
        List<String> refused;
        if (name != null && op == null) {
            refused = exportModel(name, parsed, file);
        } else if (op != null && name == null) {
            refused = exportOp(op, parsed, file);
        } else {
            throw Flags.invalid("Give exactly one of a MODEL and --op.");
        }
        if (json) {
            terminal.json(new TreeMap<>(Map.of("out", file.toString(), "refused_hints", refused)));
        }
    }

    private static Hints with(Hints earlier, String hint) {
        Matcher parts = HINT.matcher(hint);
        if (!parts.matches()) {
            throw Flags.invalid(
                    "--hint must be " + HINT_FORM + ", such as layer0/attention=heads:4, but is \"" + hint + "\".");
        }
        String[] dimensions = parts.group(2).split(",", -1);
        return parts.group(3) == null
                ? earlier.parallel(parts.group(1), dimensions)
                : earlier.parallel(parts.group(1), Integer.parseInt(parts.group(3)), dimensions);
    }

    /** Returns why each refused hint was left out. The export logs that too, which goes to standard error. */
    private static List<String> write(Graph graph, Hints hints, OutputFile file) {
        List<String> refused = new ArrayList<>();
        file.write(out -> refused.addAll(graph.exportStableHlo(out, Map.of(), hints)));
        return refused;
    }

    private List<String> exportOp(String op, Hints parsed, OutputFile file) {
        if (tokens != null || revision != null) {
            throw Flags.invalid((tokens != null ? "--tokens" : "--revision") + " does not apply to --op.");
        }
        Operation operation = Operation.of(op, Objects.requireNonNullElse(shape, ""));
        try (Context context = Context.create()) {
            return write(operation.graph(context), parsed, file);
        }
    }

    private List<String> exportModel(String model, Hints parsed, OutputFile file) {
        if (shape != null) {
            throw Flags.invalid("--shape does not apply to a MODEL.");
        }
        int length = Flags.within("--tokens", Objects.requireNonNullElse(tokens, DEFAULT_TOKENS), 1, Integer.MAX_VALUE);
        try (Context context = Context.create();
                WholeText text = load(model, context, length)) {
            return write(text.graph(), parsed, file);
        }
    }

    private WholeText load(String model, Context context, int length) {
        ModelOptions.requireLanguageModel(model);
        try (DownloadBar bar = new DownloadBar(terminal)) {
            return new WholeText(ModelFiles.locate(model, revision, bar), context, length);
        }
    }
}
