package dev.isomer.formats.file;

import static org.apache.commons.io.ByteOrderMark.UTF_16BE;
import static org.apache.commons.io.ByteOrderMark.UTF_16LE;
import static org.apache.commons.io.ByteOrderMark.UTF_8;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileBytes;
import dev.isomer.runtime.file.FileErrors;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.charset.Charset;
import java.nio.charset.CodingErrorAction;
import java.nio.file.Path;
import java.util.Objects;
import org.apache.commons.io.input.BOMInputStream;

/** Reads UTF-8 text, with or without a byte order mark, and UTF-16 text with one. */
public final class TextFile {
    /** No text holds a NUL. Malformed bytes are read as one too, which tells their line as an exception would not. */
    static final char NOT_TEXT = '\0';

    private TextFile() {}

    /** Returns the text of {@code file}, which may be a pipe, with each CRLF turned into LF. */
    public static String read(Path file) {
        return text(FileBytes.read(file), file);
    }

    /** Returns the rest of {@code in}, which messages call {@code source}, in the same way. */
    public static String read(InputStream in, Path source) {
        try {
            return text(FileBytes.read(in, source), source);
        } catch (IOException e) {
            throw FileErrors.reading(source, e);
        }
    }

    private static String text(byte[] bytes, Path source) {
        try (Reader reader = reader(new ByteArrayInputStream(bytes))) {
            String text = reader.readAllAsString();
            int fault = text.indexOf(NOT_TEXT);
            if (fault >= 0) {
                throw notText(source, text.substring(0, fault + 1).lines().count());
            }
            return text.replace("\r\n", "\n");
        } catch (IOException e) {
            throw FileErrors.reading(source, e);
        }
    }

    @SuppressWarnings("deprecation") // An application may bring a commons-io from before 2.12, which has no builder.
    static Reader reader(InputStream in) throws IOException {
        BOMInputStream text = new BOMInputStream(in, UTF_8, UTF_16LE, UTF_16BE);
        return new InputStreamReader(
                text,
                Charset.forName(Objects.requireNonNullElse(text.getBOMCharsetName(), "UTF-8"))
                        .newDecoder()
                        .onMalformedInput(CodingErrorAction.REPLACE)
                        .replaceWith(String.valueOf(NOT_TEXT)));
    }

    static IsomerException notText(Path source, long line) {
        return new IsomerException(
                Reason.INVALID_INPUT,
                source + ", line " + line + ", is not valid UTF-8 or UTF-16 text. It holds a NUL, or is in another"
                        + " encoding, such as Latin-1 or UTF-16 with no byte order mark. Save the text as UTF-8.");
    }
}
