package dev.isomer.cli;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Checks of a command line that its parser cannot make. */
final class Flags {
    private Flags() {}

    static IsomerException invalid(String message) {
        return new IsomerException(Reason.INVALID_INPUT, message);
    }

    static int within(String flag, int value, int least, int most) {
        if (value < least || value > most) {
            throw invalid(flag + " must be from " + least + " to " + most + ", but is " + value + ".");
        }
        return value;
    }

    /** Returns an argument that is text, unless Java lost some of its characters in reading it. */
    static String text(String argument) {
        if (argument.indexOf(0xFFFD) < 0) {
            return argument;
        }
        String encoding = System.getProperty("sun.jnu.encoding", "UTF-8");
        if (!encoding.equals("UTF-8")) {
            throw invalid("An argument has characters that the locale's encoding, " + encoding
                    + ", cannot carry. Set LC_ALL=C.UTF-8, or give the text in a file.");
        } else if (commandLineIsMalformed()) {
            throw invalid("An argument is not valid UTF-8. Convert it from its encoding, as iconv does.");
        }
        return argument;
    }

    /** Only the bytes tell a U+FFFD that the user wrote from one that Java put in, and only Linux shows them. */
    private static boolean commandLineIsMalformed() {
        try {
            var _ = Files.readString(Path.of("/proc/self/cmdline"));
            return false;
        } catch (IOException e) {
            return e instanceof CharacterCodingException;
        }
    }
}
