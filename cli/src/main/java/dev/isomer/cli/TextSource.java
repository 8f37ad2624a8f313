package dev.isomer.cli;

import dev.isomer.formats.file.TextLines;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import me.tongfei.progressbar.ProgressBar;
import org.jspecify.annotations.Nullable;

/** The texts that a command is given: its arguments, or the lines of {@code --file}, which may be any number. */
final class TextSource implements AutoCloseable {
    static final String ARGUMENTS = "The texts, in place of --file. Put -- before one that starts with a dash.";
    static final String FILE = "A file or pipe with a text on each line; - is standard input.";

    /** The lines, and the characters, at which a window is full. Texts of like lengths are found within a window. */
    private static final int WINDOW_LINES = 1024;

    private static final int WINDOW_CHARACTERS = 1 << 22;

    private final Terminal terminal;
    private final List<String> arguments;
    private final @Nullable TextLines lines;
    private final long total;

    /** Checks the texts as far as it can, so open it before a model is loaded. */
    TextSource(List<String> arguments, @Nullable Path file, Terminal terminal) {
        if ((file == null) == arguments.isEmpty()) {
            throw Flags.invalid("Give either TEXT arguments or --file" + (file == null ? "." : ", not both."));
        }
        this.terminal = terminal;
        this.arguments = arguments.stream().map(Flags::text).toList();
        if (file == null) {
            total = arguments.size();
            lines = null;
        } else if (file.toString().equals("-")) {
            total = -1;
            lines = new TextLines(
                    new StandardInput(terminal, ", which --file - names"),
                    StandardInput.NAME,
                    TokenizerPipeline.MAX_TEXT_LENGTH);
        } else {
            total = Files.isRegularFile(file) ? countLines(file) : -1;
            lines = TextLines.open(file, TokenizerPipeline.MAX_TEXT_LENGTH);
        }
    }

    /** Reading a file through first gives the bar its end, and finds a bad line before any work is done. */
    private static long countLines(Path file) {
        try (TextLines lines = TextLines.open(file, TokenizerPipeline.MAX_TEXT_LENGTH)) {
            return Stream.generate(lines::next).takeWhile(Objects::nonNull).count();
        }
    }

    /** Hands over all texts in order, some at a time, and shows the progress through a file. */
    void forEachWindow(Consumer<List<String>> work) {
        if (lines == null) {
            work.accept(arguments);
            return;
        }
        Garbage garbage = new Garbage();
        try (ProgressBar bar = DownloadBar.on(terminal)
                .setTaskName("Lines")
                .setInitialMax(total)
                .build()) {
            for (List<String> window = window(lines); !window.isEmpty(); window = window(lines)) {
                garbage.limit();
                work.accept(window);
                bar.stepBy(window.size());
            }
        }
    }

    private static List<String> window(TextLines lines) {
        List<String> window = new ArrayList<>();
        for (int characters = 0; window.size() < WINDOW_LINES && characters < WINDOW_CHARACTERS; ) {
            String line = lines.next();
            if (line == null) {
                break;
            }
            window.add(line);
            characters += line.length();
        }
        return window;
    }

    @Override
    public void close() {
        if (lines != null) {
            lines.close();
        }
    }
}
