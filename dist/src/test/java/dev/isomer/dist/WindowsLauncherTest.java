package dev.isomer.dist;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@code isomer.cmd} under Wine, on a Java that lacks the Vector API. What it should print comes from Linux. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class WindowsLauncherTest {
    @TempDir
    static Path folder;

    @AutoClose
    private static Wine wine;

    private static Unpacked unpacked;

    @BeforeAll
    static void unpack() throws Exception {
        Unpacked plain = Unpacked.in(folder);
        Path place = Files.move(plain.root().getParent(), folder.resolve("my programs (x86) é & 日本"));
        unpacked = new Unpacked(place.resolve(Unpacked.NAME), plain.chat(), plain.embedder());
        wine = new Wine(folder, unpacked);
    }

    private static List<String> onLinux(String... arguments) throws Exception {
        Object[] command = Stream.concat(Stream.of(unpacked.launcher()), Stream.of(arguments))
                .toArray();
        return Finished.run(folder, Map.of(), command).output().lines().toList();
    }

    /** A percent sign is left out, because Wine's cmd, unlike that of Windows, expands what it has already expanded. */
    @Test
    void argumentsArriveAsTheyWereTyped() throws Exception {
        Files.createFile(folder.resolve("a.py"));
        Finished finished = wine.isomer(
                "tokenize chat \"é 日本 😀\" 日本 *.py \"\" \"say \"\"hi\"\"\" 1\\\"2\\\" \"a&b|c<d>\" \"2^3\" !PATH! a=b;c,d @a.py");
        assertThat(finished.output().lines())
                .containsExactlyElementsOf(onLinux(
                        "tokenize",
                        "chat",
                        "é 日本 😀",
                        "日本",
                        "*.py",
                        "",
                        "say \"hi\"",
                        "1\"2\"",
                        "a&b|c<d>",
                        "2^3",
                        "!PATH!",
                        "a=b;c,d",
                        "@a.py"));
    }

    @Test
    void filesOfAnyNameAreReadAndWritten() throws Exception {
        Files.writeString(folder.resolve("é 日本 & ^ !.txt"), "the cat\r\nhello\r\n");
        wine.isomer("embed embedder --file \"é 日本 & ^ !.txt\" --out 日本.npy").output();
        onLinux("embed", "embedder", "--file", "é 日本 & ^ !.txt", "--out", "linux.npy");
        assertThat(folder.resolve("日本.npy")).hasSameBinaryContentAs(folder.resolve("linux.npy"));
    }

    @Test
    void aMistakeIsToldInUtf8WithItsStatus() throws Exception {
        Finished refused = wine.isomer("é日本");
        assertThat(refused.status()).isEqualTo(2);
        assertThat(refused.err()).contains("'é日本'");
    }

    @Test
    void theJvmTargetGetsASecondJvmWhichReadsTheInputAndHasTheUsersCollector() throws Exception {
        Files.writeString(folder.resolve("input.txt"), "é 日本");
        Finished finished = wine.isomer(
                Map.of("ISOMER_JAVA_OPTS", "-XX:+PrintCommandLineFlags -XX:+UseParallelGC"),
                "run chat hello --tokens 12 --target jvm <input.txt");
        assertThat(finished.output().lines())
                .containsExactlyElementsOf(onLinux("run", "chat", "é 日本 hello", "--tokens", "12"));
        assertThat(finished.err().lines().filter(line -> line.contains("-XX:+UseParallelGC")))
                .map(line -> line.contains("-XX:TieredStopAtLevel=1") && line.contains("-XX:NewSize=" + (32 << 20)))
                .containsExactly(true, false);
    }

    @Test
    void aConsoleShowsAndTakesEveryScript() throws Exception {
        assertThat(wine.onConsole("é日本", "", "")).contains("'é日本'");

        // Wine's console drops Ctrl-Z.
        wine.onConsole("run chat --tokens 12 >typed.txt", "to leave", "é 日本\r\u0004\r");
        assertThat(Files.readString(folder.resolve("typed.txt")).lines())
                .containsExactlyElementsOf(onLinux("run", "chat", "é 日本", "--tokens", "12"));
    }

    @Test
    void anOldJavaIsPassedOverOrElseNamed() throws Exception {
        Path old = Files.createDirectories(folder.resolve("old java/bin")).getParent();
        Files.createFile(old.resolve("bin/java.exe"));
        Files.writeString(old.resolve("release"), "JAVA_VERSION=\"1.8.0_402\"\r\n");
        String home = wine.javaHome();
        Path programs = Files.createDirectories(folder.resolve("Program Files/Eclipse Adoptium"));
        Path link = Files.createSymbolicLink(
                programs.resolve("jdk-25"), Path.of(home.substring(2).replace('\\', '/')));

        String path = Wine.path(old) + "\\bin;" + home + "\\bin\\";
        assertThat(wine.isomer(Map.of("JAVA_HOME", Wine.path(old), "PATH", path), "--version")
                        .output())
                .startsWith("isomer " + Unpacked.VERSION);
        assertThat(wine.isomer(Map.of("JAVA_HOME", "", "ProgramFiles", Wine.path(programs.getParent())), "--version")
                        .output())
                .startsWith("isomer " + Unpacked.VERSION);
        Files.delete(link);
        Finished refused = wine.isomer(Map.of("JAVA_HOME", Wine.path(old)), "--version");
        assertThat(refused.status()).isEqualTo(1);
        assertThat(refused.err()).startsWith("Isomer needs Java 25 or later, and found only Java 1.8.0_402.");
    }

    @Test
    void aCommandLeavesAStartUpCacheWhichServesOnlyTheSameJars(@TempDir Path data) throws Exception {
        // The JVM caches no class from a path that the ANSI code page cannot spell.
        try (Wine plain = new Wine(folder, Unpacked.in(data))) {
            makeAndUseCache(plain, data);
        }
    }

    private static void makeAndUseCache(Wine plain, Path data) throws Exception {
        Map<String, String> variables = Map.of(
                "ISOMER_START_CACHE",
                "",
                "LOCALAPPDATA",
                Wine.path(data),
                "ISOMER_JAVA_OPTS",
                "-Xlog:class+load -Xlog:aot+codecache+init");
        String cached = "dev.isomer.cli.DoctorCommand source: shared objects file";
        assertThat(plain.isomer(variables, "--version").output()).doesNotContain(cached);
        while (ProcessHandle.allProcesses().anyMatch(process -> isMaking(process, data))) {
            Thread.sleep(200);
        }
        Path slot = filesIn(data.resolve("isomer/start")).getFirst();
        assertThat(filesIn(slot))
                .map(file -> file.toString().replaceAll(".*\\.", ""))
                .containsExactly("aot", "log");
        assertThat(plain.isomer(variables, "--version").output()).contains(cached, "AOT Code Cache is empty");

        // To the launcher, this is the cache of other jars. The log keeps another from being made now.
        Files.move(filesIn(slot).getFirst(), slot.resolve("0.aot"));
        assertThat(plain.isomer(variables, "--version").output())
                .contains("dev.isomer.cli.DoctorCommand source: file:")
                .containsOnlyOnce(", arithmetic ");
        assertThat(slot.resolve("0.aot")).doesNotExist();
    }

    /** The makers are no children of this process, but work in the cache's folder. */
    private static boolean isMaking(ProcessHandle process, Path data) {
        try {
            return Files.readSymbolicLink(Path.of("/proc/" + process.pid() + "/cwd"))
                    .startsWith(data);
        } catch (IOException endedOrForeign) {
            return false;
        }
    }

    private static List<Path> filesIn(Path place) throws IOException {
        try (Stream<Path> files = Files.list(place)) {
            return files.sorted().toList();
        }
    }
}
