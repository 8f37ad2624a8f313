package dev.isomer.cli;

import dev.isomer.formats.file.TextFile;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Standard input as a source of data. If it stays silent, one notice says what the command is waiting for. */
final class StandardInput extends FilterInputStream {
    static final Path PATH = Path.of("/dev/stdin");

    /** What messages call it. */
    static final Path NAME = Path.of("standard input");

    /** The keys that end the input at a terminal. */
    static final String END_KEYS = Kernel32Call.ON_WINDOWS ? "Ctrl-Z, then Enter" : "Ctrl-D";

    /** The device that is always empty. */
    static final String NULL_DEVICE = Kernel32Call.ON_WINDOWS ? "NUL" : "/dev/null";

    private static final int PATIENCE_SECONDS = 2;

    // From the mode that stat gives.
    private static final int TYPE_BITS = 0xF000;
    private static final int CHARACTER_DEVICE = 0x2000;

    private final Terminal terminal;
    private final String advice;
    private volatile boolean told;

    /** Reads the terminal's input. The notice ends with {@code advice}. */
    StandardInput(Terminal terminal, String advice) {
        super(terminal.in());
        this.terminal = terminal;
        this.advice = advice;
    }

    /** Returns whether a pipe or a file feeds this process, rather than a terminal or {@code /dev/null}. */
    @SuppressWarnings("SystemConsoleNull") // Java 25 returns null again, where 22 to 24 did not.
    static boolean isPiped() {
        if (Kernel32Call.ON_WINDOWS) {
            return WindowsConsole.inputIsPiped();
        }
        try {
            return ((int) Files.getAttribute(PATH, "unix:mode") & TYPE_BITS) != CHARACTER_DEVICE;
        } catch (IOException | UnsupportedOperationException noSuchPath) {
            // Java has a console only if the output is a terminal too.
            return System.console() == null;
        }
    }

    /** Returns the process's own. If that was closed, the first file that the JVM opened has taken its place. */
    static InputStream ofProcess() {
        Path image = Path.of(System.getProperty("java.home"), "lib", "modules");
        return isFile(image) ? InputStream.nullInputStream() : System.in;
    }

    /** Returns whether a path leads to standard input, which on Windows none does. */
    static boolean isFile(Path file) {
        return !Kernel32Call.ON_WINDOWS && Files.exists(file) && CommandFiles.same(file, PATH);
    }

    /** Returns whether a file on the command line is {@code -}, or leads to standard input. */
    static boolean isNamedBy(Path file) {
        return file.toString().equals("-") || isFile(file);
    }

    /** Returns all the rest of the terminal's input, read as a text file is. */
    static String text(Terminal terminal, String advice) {
        return TextFile.read(new StandardInput(terminal, advice), NAME);
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
        if (told || in.available() > 0) {
            return in.read(into, offset, length);
        }
        Future<?> notice = ForkJoinPool.commonPool().schedule(this::tell, PATIENCE_SECONDS, TimeUnit.SECONDS);
        try {
            return in.read(into, offset, length);
        } finally {
            notice.cancel(false);
        }
    }

    private void tell() {
        told = true;
        terminal.notice("Waiting for standard input" + advice + ".");
    }
}
