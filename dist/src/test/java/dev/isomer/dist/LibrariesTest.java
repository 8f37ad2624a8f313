package dev.isomer.dist;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.npy.NpyBytes;
import dev.isomer.formats.onnx.OnnxWriter;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the application in {@code consumers/plain} on the libraries' jars. */
class LibrariesTest {
    private static final String TEXT = "hello there";

    @TempDir
    static Path folder;

    private static Unpacked unpacked;
    private static String path;
    private static String onTheClassPath;

    @BeforeAll
    static void compileAndRunWithNoFlags() throws Exception {
        unpacked = Unpacked.in(folder);
        String libraries =
                unpacked.libraries().stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator));
        Path sources = Unpacked.CHECKOUT.resolve("dist/consumers/plain/src/main/java");
        Path classes = folder.resolve("classes");
        int status = ToolProvider.findFirst("javac")
                .orElseThrow()
                .run(
                        System.out,
                        System.err,
                        "-p",
                        libraries,
                        "-d",
                        classes.toString(),
                        sources.resolve("module-info.java").toString(),
                        sources.resolve("example/plain/App.java").toString());
        assertThat(status).isZero();
        path = classes + File.pathSeparator + libraries;
        onTheClassPath = java("-cp", path, "example.plain.App", unpacked.chat(), unpacked.embedder(), TEXT)
                .output();
        assertThat(onTheClassPath).containsPattern("(?s).+\n(-?\\d\\S+ ){7,}");
    }

    private static Finished java(Object... arguments) throws Exception {
        List<Object> command = new ArrayList<>(List.of(Path.of(System.getProperty("java.home"), "bin", "java")));
        command.addAll(List.of(arguments));
        return Finished.run(folder, Map.of(), command.toArray());
    }

    @Test
    void theModulePathGivesTheSameAndOneFlagSilencesIt() throws Exception {
        Finished finished = java(
                "--enable-native-access=dev.isomer.compiler",
                "-p",
                path,
                "-m",
                "example.plain/example.plain.App",
                unpacked.chat(),
                unpacked.embedder(),
                TEXT);
        assertThat(finished.output()).isEqualTo(onTheClassPath);
        assertThat(finished.err()).doesNotContain("restricted method");
    }

    /** Runs a class with jars that the build has fetched before the libraries' own. */
    private static Finished behind(List<String> oldJars, String libraries, Object... arguments) throws Exception {
        StringBuilder classPath = new StringBuilder();
        for (String name : oldJars) {
            Path jar = Unpacked.CHECKOUT.resolve("dist/target/old/" + name + ".jar");
            assertThat(jar).exists();
            classPath.append(jar).append(File.pathSeparator);
        }
        List<Object> command = new ArrayList<>(List.of("-XX:TieredStopAtLevel=1", "-cp", classPath + libraries));
        command.addAll(List.of(arguments));
        return java(command.toArray());
    }

    private static Finished appBehind(String... oldJars) throws Exception {
        return behind(List.of(oldJars), path, "example.plain.App", unpacked.chat(), unpacked.embedder(), TEXT);
    }

    @Test
    void anApplicationsOldJacksonAndCommonsIoGiveTheSame() throws Exception {
        assertThat(appBehind("jackson-core-2.15.0", "commons-io-2.4").output()).isEqualTo(onTheClassPath);
    }

    @Test
    void aJacksonThatIsTooOldIsNamed() throws Exception {
        assertThat(appBehind("jackson-core-2.14.3").err())
                .contains("IsomerException: Isomer needs jackson-core 2.15 or later, but the application has 2.14.3.");
    }

    @Test
    void anApplicationsProtobuf3ReadsOnnx() throws Exception {
        OnnxWriter writer = new OnnxWriter(17);
        Path model = writer.output(
                        "y", writer.op("Neg", writer.input("x", OnnxWriter.FLOAT, "n")), OnnxWriter.FLOAT, "n")
                .write(folder.resolve("neg.onnx"));
        Path x = Files.write(folder.resolve("x.npy"), NpyBytes.of("<f4", false, "(1,)", "0000c03f"));
        String command = unpacked.root().resolve("lib") + File.separator + "*";
        assertThat(behind(List.of("protobuf-java-3.19.6"), command, "dev.isomer.cli.Main", "infer", model, "--input", x)
                        .output())
                .isEqualToIgnoringNewLines("y: float32 [1] -1.5");
    }

    @Test
    void twoClassLoadersEachRunAModelAndAreCollectedOnceDropped() throws Exception {
        Path tests = Path.of(TwoLoaders.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toURI());
        // Soft references, which the JDK's and Jackson's caches hold, are cleared as they would be for want of memory.
        List<Object> arguments = new ArrayList<>(List.of(
                "-XX:SoftRefLRUPolicyMSPerMB=0",
                "-XX:ActiveProcessorCount=3",
                "-cp",
                tests,
                TwoLoaders.class.getName(),
                unpacked.chat(),
                unpacked.embedder(),
                TEXT));
        arguments.addAll(List.of(path.split(File.pathSeparator, -1)));
        assertThat(java(arguments.toArray()).output()).isEqualTo(onTheClassPath.repeat(2));
    }

    @Test
    void theBomHasTheVersionOfTheJars() throws Exception {
        assertThat(Files.readString(Unpacked.CHECKOUT.resolve("bom/pom.xml")))
                .contains("\n  <version>" + Unpacked.VERSION + "</version>");
    }
}
