package dev.isomer.dist;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** What a process left behind. */
record Finished(int status, String out, String err) {
    /** Runs a command in {@code folder}, with this JVM's Java and no JVM options from the environment. */
    static Finished run(Path folder, Map<String, String> environment, Object... command)
            throws IOException, InterruptedException {
        Path out = Files.createTempFile(folder, "out", ".txt");
        Path err = Files.createTempFile(folder, "err", ".txt");
        ProcessBuilder builder = builder(folder, environment, command)
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        Process process = builder.start();
        try {
            process.getOutputStream().close();
            assertThat(process.waitFor(5, TimeUnit.MINUTES))
                    .as("%s ends", builder.command())
                    .isTrue();
            return new Finished(process.exitValue(), Files.readString(out), Files.readString(err));
        } finally {
            process.destroyForcibly();
        }
    }

    /** Returns what {@link #run} would start. */
    static ProcessBuilder builder(Path folder, Map<String, String> environment, Object... command) {
        ProcessBuilder builder =
                new ProcessBuilder(Arrays.stream(command).map(Object::toString).toList()).directory(folder.toFile());
        builder.environment()
                .keySet()
                .removeAll(List.of(
                        "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "ISOMER_JAVA_OPTS", "ISOMER_JVM"));
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().put("ISOMER_START_CACHE", "off");
        builder.environment().putAll(environment);
        return builder;
    }

    /** Returns the output of a process that must have succeeded. */
    String output() {
        assertThat(status).as("the status, after printing:%n%s%s", out, err).isZero();
        return out;
    }
}
