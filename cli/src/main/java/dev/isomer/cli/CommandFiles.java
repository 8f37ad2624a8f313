package dev.isomer.cli;

import dev.isomer.runtime.file.FileErrors;
import dev.isomer.tensor.records.WholeFile;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * The files of one command, which keeps its outputs off its inputs and off one another. They are found in the parsed
 * command line, so that no flag can be forgotten: an {@link OutputFile} is written, and a {@link Path}, a MODEL and a
 * NAME=FILE are read.
 */
final class CommandFiles {
    /** A model's files by name. Their contents would show that they are no output, unless they are next to empty. */
    private static final String MODEL_FILE = ".*\\.(safetensors|gguf|onnx|onnx_data|jinja)|(vocab|merges)\\.txt"
            + "|(.*config|tokenizer|.*tokens(_map)?|modules|vocab|.*\\.index)\\.json";

    private static final Set<String> CACHE_FOLDERS = Set.of("blobs", "snapshots", "refs", ".no_exist");

    /** On Windows, /dev is an ordinary folder of the current drive. */
    private static final boolean STREAMS_HAVE_PATHS = File.separatorChar == '/';

    private record Use(Path path, String role) {}

    private final List<Use> used = new ArrayList<>();
    private final List<File> models = new ArrayList<>();

    private CommandFiles() {}

    /** Checks every output that the command line names. */
    static CommandFiles check(CommandSpec command) {
        CommandFiles files = new CommandFiles();
        if (STREAMS_HAVE_PATHS) {
            files.used.add(new Use(StandardInput.PATH, "standard input"));
        }
        command.args().forEach(files::addInput);
        for (OptionSpec option : command.options()) {
            Object value = option.getValue();
            if (value instanceof OutputFile output) {
                files.addOutput(option.longestName(), output);
            }
        }
        return files;
    }

    private void addInput(ArgSpec argument) {
        String role =
                "the file of " + (argument instanceof OptionSpec flag ? flag.longestName() : argument.paramLabel());
        Object value = argument.getValue();
        if (value instanceof Path path) {
            used.add(new Use(path, role));
        } else if (value instanceof String name && argument.paramLabel().equals("MODEL")) {
            models.add(new File(name));
        } else if (value instanceof List<?> pairs && argument.paramLabel().equals(InputFiles.LABEL)) {
            // Only the model can tell which equals sign, if any, ends the NAME.
            for (Object pair : pairs) {
                for (String rest = "=" + pair; rest.contains("="); ) {
                    rest = rest.substring(rest.indexOf('=') + 1);
                    if (new File(rest).isFile()) {
                        used.add(new Use(Path.of(rest), role));
                    }
                }
            }
        }
    }

    /** Checks one more output, which {@code flag} asked for. */
    void addOutput(String flag, OutputFile output) {
        Path path = output.path();
        if (!output.isPipe()) {
            List<Use> others = new ArrayList<>(used);
            // Whoever names /dev/stdout, or the like, means it.
            if (STREAMS_HAVE_PATHS && !path.startsWith("/dev") && !path.startsWith("/proc")) {
                others.add(new Use(Path.of("/dev/stdout"), "standard output"));
            }
            if (Files.exists(path)) {
                models.forEach(model -> others.addAll(filesOf(model)));
            }
            for (Use other : others) {
                if (same(path, other.path())) {
                    throw Flags.invalid(flag + " " + path + " would overwrite " + other.role() + ".");
                }
            }
            if (inHubCache(path.toAbsolutePath().normalize()) || inHubCache(WholeFile.target(path))) {
                throw Flags.invalid(flag + " " + path + " would change a model in the hub's cache.");
            }
        }
        output.check();
        used.add(new Use(path, "the file of " + flag));
    }

    /** A model that is given as a file has the rest of its files beside it. */
    private static List<Use> filesOf(File model) {
        List<Use> files = new ArrayList<>();
        if (model.exists()) {
            files.add(new Use(model.toPath(), "the model"));
            File folder = model.isDirectory() ? model : model.getAbsoluteFile().getParentFile();
            Pattern names = Pattern.compile(MODEL_FILE, Pattern.CASE_INSENSITIVE);
            File[] found = folder.listFiles((_, name) -> names.matcher(name).matches());
            for (File file : found == null ? new File[0] : found) {
                files.add(new Use(file.toPath(), "a model's " + file.getName()));
            }
        }
        return files;
    }

    /** Returns whether two paths lead to one file, or would once it is made. */
    static boolean same(Path one, Path other) {
        try {
            return Files.exists(one)
                    ? Files.exists(other) && Files.isSameFile(one, other)
                    : !Files.exists(other) && WholeFile.target(one).equals(WholeFile.target(other));
        } catch (IOException e) {
            throw FileErrors.reading(other, e);
        }
    }

    /** Goes by the cache's layout, which holds for any {@code HF_HOME}, and for files that are yet to be downloaded. */
    private static boolean inHubCache(Path path) {
        for (int i = 1; i < path.getNameCount(); i++) {
            if (path.getName(i - 1).toString().startsWith("models--")
                    && CACHE_FOLDERS.contains(path.getName(i).toString())) {
                return true;
            }
        }
        return false;
    }
}
