package dev.isomer.formats.file;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileBytes;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.nio.CharBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Reads a text of any length a line at a time, in the encodings of {@link TextFile}. LF, CRLF or CR ends a line, and the
 * last line needs no end. Every line before a fault is delivered, so an error names the line that holds it.
 */
public final class TextLines implements AutoCloseable {
    private static final int BUFFER = 1 << 16;

    private final InputStream in;
    private final Path source;
    private final int longest;
    private final CharBuffer chars = CharBuffer.allocate(BUFFER).limit(0);
    private @Nullable Reader reader;
    private boolean ended;
    private boolean afterReturn;
    private long line = 1;

    /** Reads {@code in}, which messages call {@code source}, and refuses a line of over {@code longest} characters. */
    public TextLines(InputStream in, Path source, int longest) {
        this.in = in;
        this.source = source;
        this.longest = longest;
    }

    /** Opens a file, which may be a pipe. */
    public static TextLines open(Path file, int longest) {
        try {
            return new TextLines(FileBytes.open(file), file, longest);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    /** Returns the next line without its end, or null after the last. */
    public @Nullable String next() {
        StringBuilder text = new StringBuilder();
        while (chars.hasRemaining() || refill()) {
            char c = chars.get();
            boolean completesEnd = afterReturn && c == '\n';
            afterReturn = c == '\r';
            if (c == TextFile.NOT_TEXT) {
                throw TextFile.notText(source, line);
            } else if (completesEnd) {
                continue;
            } else if (c == '\n' || c == '\r') {
                line++;
                return text.toString();
            } else if (text.length() == longest) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        source + ", line " + line + ", has more than " + longest
                                + " characters, the limit for a line.");
            }
            text.append(c);
        }
        return text.isEmpty() ? null : text.toString();
    }

    /** Decodes at least one more character, unless the text has ended. */
    private boolean refill() {
        try {
            if (reader == null) {
                reader = TextFile.reader(in);
            }
            // A terminal would wait for more after its end of input.
            int count = ended ? -1 : reader.read(chars.array());
            ended = count < 0;
            return chars.position(0).limit(Math.max(0, count)).hasRemaining();
        } catch (IOException e) {
            throw FileErrors.reading(source, e);
        }
    }

    @Override
    public void close() {
        try {
            in.close();
        } catch (IOException e) {
            throw FileErrors.reading(source, e);
        }
    }
}
