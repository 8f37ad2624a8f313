package dev.isomer.compiler.text;

import static org.apache.commons.io.ByteOrderMark.UTF_16BE;
import static org.apache.commons.io.ByteOrderMark.UTF_16LE;
import static org.apache.commons.io.ByteOrderMark.UTF_8;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.charset.Charset;
import java.nio.charset.CodingErrorAction;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.apache.commons.io.input.BOMInputStream;

/** Reads UTF-8 text, with or without a byte order mark, and UTF-16 text with one. */
public final class TextFile {
    /** The largest text or JSON file read. The largest published tokenizers take about 35 MiB. */
    public static final int MAX_BYTES = 256 << 20;

    /** No text holds a NUL. Malformed bytes are read as one too, which tells their line as an exception would not. */
    static final char NOT_TEXT = '\0';

    private TextFile() {}

    /** Returns the text of {@code file}, which may be a pipe, with each CRLF turned into LF. */
    public static String read(Path file) {
        return text(bytes(file), file);
    }

    /** Returns the rest of {@code in}, which messages call {@code source}, in the same way. */
    public static String read(InputStream in, Path source) {
        try {
            return text(bytes(in, source), source);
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

    static InputStream open(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is a folder, not a file.");
        }
        return Files.newInputStream(file);
    }

    static byte[] bytes(Path file) {
        try (InputStream in = open(file)) {
            if (Files.size(file) > MAX_BYTES) {
                throw tooLarge(file);
            }
            return bytes(in, file);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    private static byte[] bytes(InputStream in, Path source) throws IOException {
        byte[] bytes = in.readNBytes(MAX_BYTES + 1);
        if (bytes.length > MAX_BYTES) {
            throw tooLarge(source);
        }
        return bytes;
    }

    private static IsomerException tooLarge(Path source) {
        return new IsomerException(
                Reason.TOO_LONG, source + " is larger than " + (MAX_BYTES >> 20) + " MiB, the limit for a text file.");
    }

    static IsomerException notText(Path source, long line) {
        return new IsomerException(
                Reason.INVALID_INPUT,
                source + ", line " + line + ", is not valid UTF-8 or UTF-16 text. It holds a NUL, or is in another"
                        + " encoding, such as Latin-1 or UTF-16 with no byte order mark. Save the text as UTF-8.");
    }
}
