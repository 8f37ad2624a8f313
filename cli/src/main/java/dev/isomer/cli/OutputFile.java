package dev.isomer.cli;

import dev.isomer.runtime.file.FileKind;
import dev.isomer.tensor.records.WholeFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.function.Function;
import picocli.CommandLine.ITypeConverter;

/**
 * A file that a command writes, and the only way to write it. {@link CommandFiles} checks every flag of this type before
 * the command starts. An earlier file is untouched until there is something to write, and keeps its permissions.
 *
 * @param streamed whether it grows in place, so that a command that is killed leaves what it had
 */
record OutputFile(Path path, FileKind kind, boolean streamed) {
    /** Refuses a path that cannot be written, or that holds what must not be replaced. */
    void check() {
        kind.requireReplaceable(path);
        if (streamed) {
            WholeFile.requireWritable(path);
        } else {
            WholeFile.requireReplaceable(path);
        }
    }

    /** Writes text, whole or not at all. It checks again, since a file may have come while the command worked. */
    void write(WholeFile.Content text) {
        check();
        WholeFile.write(path, text);
    }

    /** Does the same with what {@code writer} writes to the place that it is given. */
    void produce(Consumer<Path> writer) {
        check();
        WholeFile.produce(path, writer);
    }

    /** Starts a streamed file. Call it when its first piece is ready. */
    <T> T open(Function<Path, T> opener) {
        check();
        return opener.apply(path);
    }

    /** Returns whether it is a pipe or a device, which holds nothing that could be lost. */
    boolean isPipe() {
        return Files.exists(path) && !Files.isRegularFile(path);
    }

    @Override
    public String toString() {
        return path.toString();
    }

    /** Turns a flag's value into an output of one kind. */
    abstract static class Converter implements ITypeConverter<OutputFile> {
        private final FileKind kind;
        private final boolean streamed;

        Converter(FileKind kind, boolean streamed) {
            this.kind = kind;
            this.streamed = streamed;
        }

        @Override
        public OutputFile convert(String value) {
            return new OutputFile(Path.of(value), kind, streamed);
        }
    }

    static final class StreamedTrace extends Converter {
        StreamedTrace() {
            super(FileKind.TRACE, true);
        }
    }

    static final class StreamedNpy extends Converter {
        StreamedNpy() {
            super(FileKind.NPY, true);
        }
    }

    static final class WholeNpy extends Converter {
        WholeNpy() {
            super(FileKind.NPY, false);
        }
    }

    static final class WholeSaved extends Converter {
        WholeSaved() {
            super(FileKind.SAVED, false);
        }
    }

    static final class WholeMlir extends Converter {
        WholeMlir() {
            super(FileKind.MLIR, false);
        }
    }

    static final class WholeHtml extends Converter {
        WholeHtml() {
            super(FileKind.HTML, false);
        }
    }
}
