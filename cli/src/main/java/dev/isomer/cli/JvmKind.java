package dev.isomer.cli;

import dev.isomer.compiler.targets.Backends;
import java.io.File;
import java.lang.module.ModuleFinder;
import java.nio.file.Path;
import java.util.Locale;
import picocli.CommandLine.ParseResult;

/** The kinds of JVM that a launcher can start. Each does for whatever an earlier one does, but starts more slowly. */
enum JvmKind {
    /** Has only HotSpot's first compiler, which leaves the cores to emitted machine code. */
    QUICK,
    /** Has both compilers, for commands whose time goes to Java. */
    FULL,
    /** Has the Vector API too, whose module rules out the start-up cache. */
    VECTORS;

    /** A shorter text is tokenized before a second JVM could have started. */
    private static final long LONG_TEXT_BYTES = 1 << 20;

    /** Returns the first kind that runs a command at full speed, on this machine and this Java runtime. */
    static JvmKind neededBy(ParseResult command) {
        String target = command.matchedOptionValue("--target", "").toLowerCase(Locale.ROOT);
        String name = command.commandSpec().name();
        if (target.equals("jvm-scalar") || target.equals("reference")) {
            return FULL;
        }
        boolean runsKernels = command.commandSpec().findOption("--target") != null;
        // The doctor describes and checks the jvm target as a command would get it.
        if (name.equals("doctor") || target.equals("jvm") || (runsKernels && defaultIsBytecode())) {
            return ModuleFinder.ofSystem().find("jdk.incubator.vector").isPresent() ? VECTORS : FULL;
        }
        return switch (name) {
            case "serve", "audit", "export" -> FULL;
            // A small op is mostly the Java around its kernel, which is timed as an application would run it.
            case "bench" -> command.hasMatchedOption("--op") ? FULL : QUICK;
            case "tokenize" ->
                command.matchedOptionValue("--file", (Object) "") instanceof Path file && mayBeLong(file.toFile())
                        ? FULL
                        : QUICK;
            default -> QUICK;
        };
    }

    /** A pipe does not tell its length. */
    private static boolean mayBeLong(File file) {
        return file.isFile() ? file.length() >= LONG_TEXT_BYTES : file.exists();
    }

    /** Does not ask {@link Backends#best}, whose notice the next JVM would repeat. */
    private static boolean defaultIsBytecode() {
        return Backends.ALL.stream()
                .filter(backend -> backend.unavailable().isEmpty())
                .findFirst()
                .orElseThrow()
                .name()
                .startsWith("jvm");
    }

    /** Returns the name that the launchers know it by. */
    String word() {
        return name().toLowerCase(Locale.ROOT);
    }
}
