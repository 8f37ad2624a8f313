package dev.isomer.dist;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.Embedder;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class ArchiveTest {
    @TempDir
    static Path folder;

    private static Unpacked unpacked;

    @BeforeAll
    static void unpack() throws Exception {
        unpacked = Unpacked.in(folder);
    }

    /** Makes a Java runtime, with no compiler, whose {@code java} prints its arguments. */
    private static Path mockJava(String version) throws IOException {
        Path home = Files.createTempDirectory(folder, "java " + version);
        Path java = Files.createDirectory(home.resolve("bin")).resolve("java");
        Files.writeString(home.resolve("release"), "IMPLEMENTOR=\"x\"\r\nJAVA_VERSION=\"" + version + "\"\r\n");
        Files.writeString(java, "#!/bin/sh\nprintf '%s\\n' \"$@\"\n");
        Files.setPosixFilePermissions(java, PosixFilePermissions.fromString("rwx------"));
        return home;
    }

    private static List<Path> filesUnder(Path root) throws IOException {
        try (Stream<Path> files = Files.walk(root)) {
            return files.filter(Files::isRegularFile)
                    .map(root::relativize)
                    .sorted()
                    .toList();
        }
    }

    @Test
    void itChatsAndEmbedsThroughAChainOfLinksAndWritesNothingBesideItself() throws Exception {
        Path bin = Files.createDirectory(folder.resolve("links"));
        Files.createSymbolicLink(bin.resolve("relative"), bin.relativize(unpacked.launcher()));
        Path link = Files.createSymbolicLink(folder.resolve("absolute"), bin.resolve("relative"));
        List<Path> before = filesUnder(unpacked.root());
        String text = "a  b * \"c\"";

        Finished chat = Finished.run(folder, Map.of(), link, "run", unpacked.chat(), text, "--tokens", 12);
        Finished embed = Finished.run(folder, Map.of(), link, "embed", unpacked.embedder(), text);

        try (TextModel model = TextModel.load(unpacked.chat());
                Embedder embedder = Embedder.load(unpacked.embedder())) {
            GenerationOptions options =
                    GenerationOptions.builder().maxTokens(12).build();
            assertThat(chat.output().strip())
                    .isNotEmpty()
                    .isEqualTo(model.chat(List.of(Message.user(text)), options)
                            .text()
                            .strip());
            assertThat(embedder.embed(text).vector())
                    .containsExactly(Stream.of(embed.output().strip().split(" "))
                            .map(Float::valueOf)
                            .toArray(Float[]::new));
        }
        assertThat(chat.err() + embed.err()).doesNotContain("restricted method");
        assertThat(filesUnder(unpacked.root())).isEqualTo(before);
    }

    @Test
    void theZipHoldsWhatTheTarDoesAndItsBatchFileHasWindowsLineEnds() throws Exception {
        try (FileSystem zip = FileSystems.newFileSystem(Unpacked.archive("zip"))) {
            Path root = zip.getPath(Unpacked.NAME);
            assertThat(filesUnder(root).stream().map(Path::toString))
                    .contains("LICENSE", "bin/isomer")
                    .containsExactlyInAnyOrderElementsOf(filesUnder(unpacked.root()).stream()
                            .map(Path::toString)
                            .toList());
            assertThat(Files.readString(root.resolve("bin/isomer.cmd")))
                    .contains("\r\n")
                    .doesNotContainPattern("[^\r]\n");
        }
    }

    @Test
    void noJarHoldsANativeLibrary() throws Exception {
        assertThat(unpacked.jars()).isNotEmpty();
        for (Path jar : unpacked.jars()) {
            try (FileSystem zip = FileSystems.newFileSystem(jar)) {
                assertThat(filesUnder(zip.getPath("/")))
                        .as("%s", jar)
                        .noneMatch(file -> file.toString().matches(".*\\.(so|dll|dylib|jnilib|exe)"));
            }
        }
    }

    @Test
    void theNoticesNameEveryOtherProjectsJar() throws Exception {
        List<String> named = List.of(
                Files.readString(unpacked.root().resolve("THIRD-PARTY-NOTICES")).split("[\\s,]+"));
        assertThat(unpacked.jars().stream()
                        .map(jar -> jar.getFileName().toString().replaceFirst("-\\d.*", ""))
                        .filter(name -> !name.startsWith("isomer-")))
                .isNotEmpty()
                .isSubsetOf(named);
    }

    @Test
    void aRuntimeWithNoCompilerIsEnoughAndGetsTheUsersOptionsAndArgumentsAsTheyAre() throws Exception {
        Map<String, String> environment =
                Map.of("JAVA_HOME", mockJava("26-ea").toString(), "ISOMER_JAVA_OPTS", "-Xmx1g -Dx=*");
        assertThat(Finished.run(folder, environment, unpacked.launcher(), "run", "a b", "", "*")
                        .output()
                        .lines())
                .containsSequence("-Xmx1g", "-Dx=*")
                .endsWith("dev.isomer.cli.Main", "run", "a b", "", "*");
    }

    @Test
    void anOlderJavaIsNamedInTheRefusal(@TempDir Path own) throws Exception {
        // This machine's usual folders may hold a Java 25, so the copy asks for one that no machine has.
        Unpacked copy = Unpacked.in(own);
        Path search = copy.root().resolve("libexec/java.sh");
        Files.writeString(search, Files.readString(search).replace("ISOMER_MIN_JAVA=25", "ISOMER_MIN_JAVA=999"));
        Path old = mockJava("1.8.0_402");

        Finished refused = Finished.run(own, Map.of("JAVA_HOME", old.toString()), copy.launcher(), "--help");

        assertThat(refused.status()).isEqualTo(1);
        assertThat(refused.out()).isEmpty();
        assertThat(refused.err())
                .startsWith("Isomer needs Java 999 or later, and found only Java 1.8.0_402 in " + old + ".");
    }

    @Test
    void theCommandTellsItsVersion() throws Exception {
        assertThat(Finished.run(folder, Map.of(), unpacked.launcher(), "--version")
                        .output())
                .contains("isomer " + Unpacked.VERSION + ", arithmetic 2");
    }

    @Test
    void aCollectorThatTheUserNamesReplacesTheLaunchers() throws Exception {
        Map<String, String> environment = Map.of("ISOMER_JAVA_OPTS", "-XX:+UseParallelGC -Xlog:gc");
        assertThat(Finished.run(folder, environment, unpacked.launcher(), "run", "--help")
                        .output())
                .contains("Using Parallel");
    }

    @Test
    void aCacheFolderThatCannotBeMadeGoesUnnoticed() throws Exception {
        Map<String, String> environment = Map.of(
                "JAVA_HOME", mockJava("25").toString(),
                "ISOMER_START_CACHE", "",
                "XDG_CACHE_HOME",
                        Files.createFile(folder.resolve("not a folder")).toString());
        Finished finished = Finished.run(folder, environment, unpacked.launcher(), "demo");
        assertThat(finished.output()).endsWith("demo\n").doesNotContain("AOTCache");
        assertThat(finished.err()).isEmpty();
    }

    @Test
    @Timeout(600)
    void startsAtOnceLeaveOneStartUpCacheWhichTheNextUses(@TempDir Path caches) throws Exception {
        Map<String, String> environment = Map.of("ISOMER_START_CACHE", "", "XDG_CACHE_HOME", caches.toString());
        List<Callable<String>> starts = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            starts.add(() -> Finished.run(folder, environment, unpacked.launcher(), "--help")
                    .output());
        }
        try (ExecutorService executor = Executors.newCachedThreadPool()) {
            for (Future<String> start : executor.invokeAll(starts)) {
                assertThat(start.get()).contains("embed");
            }
        }
        // The makers are copies of the launcher's shell, and no children of this process.
        while (ProcessHandle.allProcesses()
                .anyMatch(p -> p.info()
                        .commandLine()
                        .orElse("")
                        .contains(unpacked.launcher().toString()))) {
            Thread.sleep(100);
        }
        assertThat(filesUnder(caches).stream().map(file -> file.getFileName().toString()))
                .containsExactly("start.aot", "training.log");

        assertThat(helpWith("-Xlog:class+load", caches))
                .contains("dev.isomer.cli.Main source: shared objects file")
                .contains("picocli.CommandLine source: shared objects file")
                .contains("dev.isomer.models.TextModel source: shared objects file");
        assertThat(helpWith("-Xlog:aot+codecache+init", caches))
                .as("the cache suits any CPU")
                .contains("AOT Code Cache is empty");
        assertThat(helpWith("-Xshare:off", caches)).contains("embed");
    }

    private static String helpWith(String option, Path caches) throws Exception {
        Map<String, String> environment =
                Map.of("ISOMER_START_CACHE", "", "XDG_CACHE_HOME", caches.toString(), "ISOMER_JAVA_OPTS", option);
        return Finished.run(folder, environment, unpacked.launcher(), "--help").output();
    }
}
