package dev.isomer.cli;

import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.stream.Collectors;

/** Where a command reads, and where it writes: results to {@code out}, progress and notices to {@code err}. */
record Terminal(InputStream in, PrintStream out, PrintStream err) {
    /** Creates one with nothing to read. */
    Terminal(PrintStream out, PrintStream err) {
        this(InputStream.nullInputStream(), out, err);
    }

    /** Returns the process's own streams. On Windows, it first makes those of {@link System} carry UTF-8. */
    static Terminal ofProcess() {
        OutputStream out = new FileOutputStream(FileDescriptor.out);
        if (Kernel32Call.ON_WINDOWS) {
            out = WindowsConsole.output(WindowsConsole.OUTPUT).orElse(out);
            OutputStream err = WindowsConsole.output(WindowsConsole.ERROR)
                    .orElseGet(() -> new FileOutputStream(FileDescriptor.err));
            System.setErr(new PrintStream(err, false, StandardCharsets.UTF_8));
            WindowsConsole.input().ifPresent(System::setIn);
        }
        return new Terminal(StandardInput.ofProcess(), new PrintStream(out, false, StandardCharsets.UTF_8), System.err);
    }

    /** Returns whether {@code in} holds data, rather than being where a person would type. */
    boolean piped() {
        return !in.equals(System.in) || StandardInput.isPiped();
    }

    /** Writes part of a result at once. It fails if nothing reads it any more, so that the work stops. */
    void print(String text) {
        out.print(text);
        if (out.checkError()) {
            throw new IsomerException(Reason.IO, "Cannot write to standard output.");
        }
    }

    void line(String text) {
        print(text + System.lineSeparator());
    }

    void notice(String message) {
        err.println("isomer: "
                + message.lines().map(Terminal::printable).collect(Collectors.joining(System.lineSeparator())));
    }

    /** Returns a name from a file with escapes for the characters that would move the cursor or reorder the line. */
    static String printable(String name) {
        StringBuilder text = new StringBuilder();
        name.codePoints().forEach(c -> {
            switch (Character.getType(c)) {
                case Character.CONTROL,
                        Character.FORMAT,
                        Character.SURROGATE,
                        Character.LINE_SEPARATOR,
                        Character.PARAGRAPH_SEPARATOR -> text.append(String.format("\\u%04x", c));
                default -> text.appendCodePoint(c);
            }
        });
        return text.toString();
    }

    /** Writes one line of JSON. The values are strings, numbers, booleans, arrays of ids, lists and maps. */
    void json(Map<String, ?> object) {
        line(JsonText.line(object));
    }
}
