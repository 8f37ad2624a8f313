package dev.isomer.runtime.file;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Pattern;

/** A kind of file that Isomer writes, and so may replace. */
public enum FileKind {
    TRACE("a trace", ".json", "\\s*\\{\\s*\"(displayTimeUnit|traceEvents)\""),
    NPY("a NumPy array", ".npy", "\\x93NUMPY"),
    MLIR("MLIR text", ".mlir", "module (attributes|@|\\{)"),
    SAVED("a saved program", ".isomer", "\\x89ISOMER\\n"),
    HTML("an HTML page", ".html", "(?i)\\s*<(!doctype html|html)");

    private static final int HEAD_BYTES = 512;

    /** Control characters mean binary data. The rest is the start of JSON that holds something. */
    private static final String DATA = "[\\x00-\\x08]|^(\\xEF\\xBB\\xBF)?\\s*[\\[{]\\s*[^\\s\\]}]";

    private final String description;
    private final String extension;
    private final String signature;

    FileKind(String description, String extension, String signature) {
        this.description = description;
        this.extension = extension;
        this.signature = signature;
    }

    /**
     * Refuses a file that is plainly of another kind. One that is empty or starts as this kind does may be replaced. So
     * may plain text or zeros under this kind's extension, but not binary data or other JSON.
     */
    public void requireReplaceable(Path path) {
        if (!Files.isRegularFile(path)) {
            return;
        }
        String head;
        boolean named;
        // Not a channel, which fails on a thread that is interrupted.
        try (InputStream in = new FileInputStream(path.toFile())) {
            head = new String(in.readNBytes(HEAD_BYTES), StandardCharsets.ISO_8859_1);
            named = !head.isEmpty() && hasExtension(path);
        } catch (IOException e) {
            throw new IsomerException(
                    Reason.IO, "Cannot tell whether " + path + " may be replaced: " + e.getMessage() + ".", e);
        }
        if (head.isEmpty() || Pattern.compile(signature).matcher(head).lookingAt()) {
            return;
        }
        boolean zeros = head.chars().allMatch(c -> c == 0);
        if (!named || (!zeros && Pattern.compile(DATA).matcher(head).find())) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "Cannot write " + path + ": the file that is there is not " + description
                            + ". Name another file, or delete that one first.");
        }
    }

    /** Behind a link, the file's own extension counts, if it has one. */
    private boolean hasExtension(Path path) throws IOException {
        String name = String.valueOf(path.toRealPath().getFileName());
        return isNamed(name.contains(".") ? name : path.toString());
    }

    /** Returns whether a name ends in this kind's extension. */
    public boolean isNamed(String name) {
        return name.toLowerCase(Locale.ROOT).endsWith(extension);
    }
}
