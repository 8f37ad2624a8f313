package dev.isomer.cli;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.text.Encoding;
import dev.isomer.text.EncodingOptions;
import dev.isomer.text.Tokenizer;
import dev.isomer.text.tokenizer.TokenizerJson;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer tokenize}. */
@Command(
        name = "tokenize",
        description = "Print the token ids of whole texts, with no special tokens or padding added.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class TokenizeCommand implements Runnable {
    @Parameters(
            index = "0",
            paramLabel = "MODEL",
            description = "A model, a GGUF file, or a tokenizer's .json file of any name.")
    String name = "";

    @Parameters(index = "1..*", paramLabel = "TEXT", description = "The texts, in place of --file.")
    List<String> arguments = new ArrayList<>();

    @Option(names = "--file", paramLabel = "F", description = "A JSON array of strings.")
    @Nullable
    Path file;

    @Option(
            names = "--offsets",
            description = "Also print where each token starts and ends in its text, in UTF-16 units.")
    boolean offsets;

    @Option(names = "--revision", paramLabel = "NAME", description = ModelOptions.REVISION)
    @Nullable
    String revision;

    @Option(names = "--json", description = "Print one JSON object in place of a line for each text.")
    boolean json;

    private final Terminal terminal;

    TokenizeCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if ((file == null) == arguments.isEmpty()) {
            throw Flags.invalid("Give either TEXT arguments or --file" + (file == null ? "." : ", not both."));
        }
        List<String> texts = file == null ? arguments.stream().map(Flags::text).toList() : read(file);
        Tokenizer tokenizer = tokenizer().asTokenizer();
        if (offsets) {
            EncodingOptions plain =
                    EncodingOptions.builder().specialTokens(false).build();
            printWithOffsets(
                    texts.stream().map(text -> tokenizer.encode(text, plain)).toList());
            return;
        }
        List<int[]> ids = texts.stream().map(tokenizer::ids).toList();
        if (json) {
            terminal.json(Map.of("ids", ids));
            return;
        }
        for (int[] text : ids) {
            terminal.line(Arrays.stream(text).mapToObj(Integer::toString).collect(Collectors.joining(" ")));
        }
    }

    private void printWithOffsets(List<Encoding> texts) {
        if (json) {
            terminal.json(new TreeMap<>(Map.of(
                    "ids", texts.stream().map(Encoding::ids).toList(),
                    "offsets", texts.stream().map(TokenizeCommand::spans).toList())));
            return;
        }
        for (Encoding text : texts) {
            int[] ids = text.ids();
            terminal.line(IntStream.range(0, ids.length)
                    .mapToObj(i -> ids[i] + ":" + text.start(i) + "-" + text.end(i))
                    .collect(Collectors.joining(" ")));
        }
    }

    private static List<int[]> spans(Encoding text) {
        return IntStream.range(0, text.size())
                .mapToObj(i -> new int[] {text.start(i), text.end(i)})
                .toList();
    }

    private static List<String> read(Path file) {
        if (!(Json.read(file) instanceof List<?> values)) {
            throw Flags.invalid(file + " must hold a JSON array of strings, such as [\"one\", \"two\"].");
        }
        List<String> texts = new ArrayList<>();
        for (Object value : values) {
            if (!(value instanceof String text)) {
                throw Flags.invalid(file + " must hold only strings, but item " + (texts.size() + 1) + " is not one.");
            }
            texts.add(text);
        }
        return texts;
    }

    private TokenizerPipeline tokenizer() {
        String last = name.substring(Math.max(name.lastIndexOf('/'), name.lastIndexOf(File.separatorChar)) + 1);
        String lower = last.toLowerCase(Locale.ROOT);
        // An index of shards names a model, as any file of weights does.
        boolean itself = lower.endsWith(".json") && !lower.endsWith(".index.json");
        try (DownloadBar bar = new DownloadBar(terminal)) {
            ModelFiles files = ModelFiles.locate(name, revision, bar);
            if (itself && files.saved().isEmpty()) {
                return TokenizerJson.read(files.require(last));
            }
            return TokenizerPipeline.ofModel(files);
        }
    }
}
