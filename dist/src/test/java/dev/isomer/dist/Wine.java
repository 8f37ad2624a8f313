package dev.isomer.dist;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** Windows's {@code cmd} and a Windows JVM, through {@code scripts/on-windows}. */
final class Wine implements AutoCloseable {
    static final Path SCRIPT = Unpacked.CHECKOUT.resolve("scripts/on-windows");

    private final Path folder;
    private final Path launcher;

    /** Wine takes seconds to start, and stops once it has no process, so this one waits. */
    private final Process idle;

    /** Skips the tests unless Wine has been set up. Commands will run in {@code folder}. */
    Wine(Path folder, Unpacked unpacked) throws IOException, InterruptedException {
        assumeTrue(
                Finished.run(folder, Map.of(), SCRIPT, "--is-set-up").status() == 0,
                "Wine is not set up; scripts/on-windows -version does that, on Debian");
        this.folder = folder;
        this.launcher = unpacked.root().resolve("bin/isomer.cmd");
        this.idle = Finished.builder(folder, Map.of(), SCRIPT, "--cmd", "pause")
                .redirectOutput(Redirect.DISCARD)
                .redirectError(Redirect.DISCARD)
                .start();
    }

    /** Returns a path as Windows programs see it. */
    static String path(Path path) {
        return "Z:" + path.toAbsolutePath().toString().replace('/', '\\');
    }

    /** Returns the folder of Wine's Java. */
    String javaHome() throws IOException, InterruptedException {
        return Finished.run(folder, Map.of(), SCRIPT, "--cmd", "echo", "%JAVA_HOME%")
                .output()
                .strip();
    }

    /** Runs {@code isomer.cmd}, followed by what a user would type after it. */
    Finished isomer(String typed) throws IOException, InterruptedException {
        return isomer(Map.of(), typed);
    }

    /** Does so with some variables set. */
    Finished isomer(Map<String, String> variables, String typed) throws IOException, InterruptedException {
        return Finished.run(folder, environment(variables, typed), SCRIPT, "--cmd", batch(variables));
    }

    /** Does so on a console, at which {@code keys} are typed once the command has printed {@code prompt}. */
    String onConsole(String typed, String prompt, String keys) throws IOException, InterruptedException {
        Map<String, String> environment = environment(Map.of(), typed);
        environment.put("ON_WINDOWS", SCRIPT.toString());
        String command = "stty raw -echo cols 400 rows 50 && \"$ON_WINDOWS\" --cmd " + batch(Map.of());
        Process terminal = Finished.builder(
                        folder, environment, "timeout", "60", "script", "-qec", command, "/dev/null")
                .start();
        try (var screen = terminal.inputReader(StandardCharsets.UTF_8);
                var keyboard = terminal.outputWriter(StandardCharsets.UTF_8)) {
            StringBuilder shown = new StringBuilder();
            boolean waiting = true;
            for (int c = screen.read(); c >= 0; c = screen.read()) {
                shown.append((char) c);
                if (waiting && shown.indexOf(prompt) >= 0) {
                    waiting = false;
                    keyboard.append(keys).flush();
                }
            }
            return shown.toString().replaceAll("\u001b\\[\\d*C", " ").replaceAll("\u001b\\[[?\\d;]*\\p{Alpha}", "");
        } finally {
            terminal.destroyForcibly();
        }
    }

    /** A batch file is read in the console's code page, so all that is not ASCII comes to it in variables. */
    private String batch(Map<String, String> variables) throws IOException {
        StringBuilder lines = new StringBuilder("@echo off\r\n");
        variables.keySet().forEach(name -> lines.append("set \"" + name + "=%TEST_" + name + "%\"\r\n"));
        lines.append("\"%TEST_LAUNCHER%\" %TEST_TYPED%\r\n");
        return Files.writeString(Files.createTempFile(folder, "typed", ".cmd"), lines)
                .getFileName()
                .toString();
    }

    private Map<String, String> environment(Map<String, String> variables, String typed) {
        Map<String, String> environment = new HashMap<>(Map.of("TEST_LAUNCHER", path(launcher), "TEST_TYPED", typed));
        variables.forEach((name, value) -> environment.put("TEST_" + name, value));
        return environment;
    }

    @Override
    public void close() throws IOException {
        idle.getOutputStream().close();
    }
}
