package dev.isomer.cli;

import static java.lang.foreign.ValueLayout.JAVA_CHAR;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.nio.charset.StandardCharsets;
import java.util.Optional;

/**
 * A console of Windows, as streams of UTF-8. Its bytes are in a code page that lacks most scripts, and that belongs to the
 * user's shell too, so these use its UTF-16 functions instead.
 */
final class WindowsConsole {
    // What GetStdHandle takes.
    static final int OUTPUT = -11;
    static final int ERROR = -12;
    private static final int INPUT = -10;

    private static final int FILE_TYPE_DISK = 1;
    private static final int FILE_TYPE_PIPE = 3;
    private static final int MOST_CHARACTERS = 8192;

    private WindowsConsole() {}

    /** Returns whether a pipe or a file feeds this process, rather than a console or {@code NUL}. */
    static boolean inputIsPiped() {
        int type = Kernel32Call.forInt("GetFileType", Kernel32Call.forLong("GetStdHandle", INPUT));
        return type == FILE_TYPE_DISK || type == FILE_TYPE_PIPE;
    }

    /** Returns {@link #OUTPUT} or {@link #ERROR}, if it is a console. */
    static Optional<OutputStream> output(int stream) {
        return console(stream).map(Screen::new);
    }

    /** Returns standard input, if it is a console. */
    static Optional<InputStream> input() {
        return console(INPUT).map(Keyboard::new);
    }

    private static Optional<Long> console(int stream) {
        long handle = Kernel32Call.forLong("GetStdHandle", stream);
        try (Arena arena = Arena.ofConfined()) {
            long mode = arena.allocate(JAVA_INT).address();
            return Kernel32Call.forInt("GetConsoleMode", handle, mode) == 0 ? Optional.empty() : Optional.of(handle);
        }
    }

    /** Calls ReadConsoleW or WriteConsoleW, and returns how many characters it moved. */
    private static int transfer(String function, long console, CharBuffer text) throws IOException {
        char[] part = new char[Math.min(text.remaining(), MOST_CHARACTERS)];
        text.get(text.position(), part);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment characters = arena.allocateFrom(JAVA_CHAR, part);
            MemorySegment count = arena.allocate(JAVA_INT);
            if (Kernel32Call.forInt(function, console, characters.address(), part.length, count.address()) == 0) {
                throw new IOException(function + " failed");
            }
            int moved = count.get(JAVA_INT, 0);
            text.put(characters.toArray(JAVA_CHAR), 0, moved);
            return moved;
        }
    }

    private static final class Screen extends OutputStream {
        private final long console;
        private final CharsetDecoder decoder =
                StandardCharsets.UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE);

        /** The first bytes of a character, if the last write ended inside one. */
        private ByteBuffer rest = ByteBuffer.allocate(0);

        Screen(long console) {
            this.console = console;
        }

        @Override
        public void write(int one) throws IOException {
            write(new byte[] {(byte) one}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            rest = ByteBuffer.allocate(rest.remaining() + length)
                    .put(rest)
                    .put(bytes, offset, length)
                    .flip();
            CharBuffer text = CharBuffer.allocate(rest.remaining());
            decoder.decode(rest, text, false);
            text.flip();
            while (text.hasRemaining()) {
                if (transfer("WriteConsoleW", console, text) == 0) {
                    throw new IOException("the console takes no more");
                }
            }
        }
    }

    private static final class Keyboard extends InputStream {
        private static final char CTRL_D = 4;
        private static final char CTRL_Z = 26;

        private final long console;
        private ByteArrayInputStream line = new ByteArrayInputStream(new byte[0]);
        private boolean ended;

        Keyboard(long console) {
            this.console = console;
        }

        @Override
        public int read() throws IOException {
            return typed().read();
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            return length == 0 ? 0 : typed().read(into, offset, length);
        }

        /** Waits for a line, unless some of the last is left. One that starts with Ctrl-Z or Ctrl-D ends the input. */
        private InputStream typed() throws IOException {
            if (line.available() == 0 && !ended) {
                StringBuilder text = new StringBuilder();
                CharBuffer part = CharBuffer.allocate(MOST_CHARACTERS);
                while (text.indexOf("\n") < 0 && transfer("ReadConsoleW", console, part.clear()) > 0) {
                    text.append(part.flip());
                }
                ended = text.isEmpty() || text.charAt(0) == CTRL_Z || text.charAt(0) == CTRL_D;
                line = new ByteArrayInputStream((ended ? "" : text.toString()).getBytes(StandardCharsets.UTF_8));
            }
            return line;
        }
    }
}
