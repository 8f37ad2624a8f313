package dev.isomer.cli;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import picocli.CommandLine.ParseResult;

/**
 * Has the launcher start a command again, in the kind of JVM that it needs, before it has read or written anything.
 *
 * <p>A launcher names the kind that it started in the property {@code isomer.jvm}. The shell's launchers also name a script
 * in {@code isomer.restart}, which replaces this process, and so keeps its id, its files and its signals. Windows cannot
 * do that, so {@code isomer.cmd} waits, and is asked by an exit status.
 */
final class Restart {
    /** Asks {@code isomer.cmd} to do without the start-up cache. The two statuses after it ask for the later kinds. */
    static final int WITHOUT_CACHE = 90;

    // These are the same on Linux, macOS and the BSDs.
    private static final int F_SETFD = 2;
    private static final int FD_CLOEXEC = 1;
    private static final int S_IFMT = 0xF000;
    private static final int S_IFSOCK = 0xC000;

    private Restart() {}

    /** Returns only if this JVM will do, if no launcher started it, or if it cannot be replaced. */
    static void ifNeeded(ParseResult command, List<String> arguments, Terminal terminal) {
        String started = System.getProperty("isomer.jvm");
        if (started == null) {
            return;
        }
        JvmKind needed = JvmKind.neededBy(command);
        if (needed.compareTo(JvmKind.valueOf(started.toUpperCase(Locale.ROOT))) <= 0) {
            return;
        }
        String script = System.getProperty("isomer.restart");
        if (script == null) {
            System.exit(WITHOUT_CACHE + (needed == JvmKind.FULL ? 1 : 2));
        }
        List<String> words = new ArrayList<>(List.of("/bin/sh", script, needed.word()));
        words.addAll(arguments);
        try {
            closeSocketsOnExec();
            exec(words);
        } catch (Throwable failure) {
            terminal.notice("This command will be slow, because Java could not be started again for it (" + failure
                    + "). Set ISOMER_JVM=" + needed.word() + ".");
        }
    }

    /** A debugger or an agent listens on its port again. Other files stay open, since an argument may name one. */
    private static void closeSocketsOnExec() throws Throwable {
        for (String name : Objects.requireNonNullElse(new File("/dev/fd").list(), new String[0])) {
            int descriptor = Integer.parseInt(name);
            if (descriptor > 2 && isSocket(Path.of("/dev/fd", name))) {
                FunctionDescriptor type = FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT);
                var _ = (int) function("fcntl", type, Linker.Option.firstVariadicArg(2))
                        .invokeExact(descriptor, F_SETFD, FD_CLOEXEC);
            }
        }
    }

    private static boolean isSocket(Path descriptor) {
        try {
            return ((int) Files.getAttribute(descriptor, "unix:mode") & S_IFMT) == S_IFSOCK;
        } catch (IOException closedSinceListed) {
            return false;
        }
    }

    private static void exec(List<String> words) throws Throwable {
        // The JVM decoded its arguments with this.
        Charset charset = Charset.forName(System.getProperty("sun.jnu.encoding"));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment argv = arena.allocate(ADDRESS, words.size() + 1L);
            for (int i = 0; i < words.size(); i++) {
                argv.setAtIndex(ADDRESS, i, arena.allocateFrom(JAVA_BYTE, (words.get(i) + '\0').getBytes(charset)));
            }
            var _ = (int) function("execv", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS))
                    .invokeExact(argv.get(ADDRESS, 0), argv);
        }
        throw new IOException("cannot run " + words.getFirst());
    }

    @SuppressWarnings("restricted")
    private static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), type, options);
    }
}
