package dev.isomer.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs a project that has nothing but this module on its module path. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StandaloneTest {
    private static final String MAIN = """
            package app;

            import dev.isomer.runtime.*;
            import java.nio.file.Path;
            import java.util.concurrent.atomic.LongAdder;

            public class Main {
                public static void main(String[] arguments) {
                    LongAdder sum = new LongAdder();
                    try (TraceFile trace = TraceFile.create(Path.of("trace.json"))) {
                        Schedule.hardware().withSink(trace).forEach("sum", 100, 1, sum::add);
                    }
                    System.out.println(sum + " on " + Schedule.hardware().parallelism() + " workers");
                    try {
                        Schedule.hardware().withSink(TraceSink.flightRecorder()).forEach(1, sum::add);
                    } catch (IsomerException e) {
                        System.out.println(e.reason() + ": " + e.getMessage());
                    }
                }
            }
            """;

    @TempDir
    static Path project;

    private static String runtime() throws Exception {
        return Path.of(Schedule.class
                        .getProtectionDomain()
                        .getCodeSource()
                        .getLocation()
                        .toURI())
                .toString();
    }

    @BeforeAll
    static void compile() throws Exception {
        Path module =
                Files.writeString(project.resolve("module-info.java"), "module app { requires dev.isomer.runtime; }");
        Path main = Files.writeString(project.resolve("Main.java"), MAIN);
        String[] arguments = {
            "-p", runtime(), "-d", project.resolve("classes").toString(), module.toString(), main.toString()
        };
        assertThat(ToolProvider.findFirst("javac").orElseThrow().run(System.out, System.err, arguments))
                .isZero();
    }

    private static String run(String... options) throws Exception {
        List<String> command = new ArrayList<>(List.of(options));
        command.addFirst(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-p", runtime() + File.pathSeparator + "classes", "-m", "app/app.Main"));
        Process process = new ProcessBuilder(command)
                .directory(project.toFile())
                .redirectErrorStream(true)
                .start();
        String output = process.inputReader().readAllAsString();
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }

    @Test
    void itNeedsOnlyJavaBaseAndKeepsToTheProcessorsThatTheJvmIsGiven() throws Exception {
        assertThat(run("--limit-modules=app", "-XX:ActiveProcessorCount=3"))
                .contains("4950 on 3 workers", "UNSUPPORTED: Flight Recorder needs the module jdk.jfr");
        assertThat(project.resolve("trace.json")).content().contains("\"elements\":100,\"tasks\":3");
    }

    @Test
    void aRecordingStartedOnTheCommandLineHearsItsRegions() throws Exception {
        run("-XX:StartFlightRecording:filename=app.jfr");
        assertThat(RecordingFile.readAllEvents(project.resolve("app.jfr")))
                .extracting(event -> event.getEventType().getName())
                .containsOnlyOnce("dev.isomer.Region", "dev.isomer.Chunk");
    }
}
