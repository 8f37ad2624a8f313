package dev.isomer.dist;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The launcher starts the quick JVM, and Isomer replaces it where a command needs more. */
class RestartTest {
    /** Has each JVM print a line of its flags. */
    private static final String TELL = "-XX:+PrintCommandLineFlags";

    private static final String QUICK = "-XX:TieredStopAtLevel=1";
    private static final String VECTORS = "incubator modules: jdk.incubator.vector";

    @TempDir
    static Path folder;

    private static Unpacked unpacked;
    private static String vector;

    @BeforeAll
    static void unpack() throws Exception {
        unpacked = Unpacked.in(folder);
        vector = embed(Map.of(), "--threads=1").output();
    }

    private static Finished embed(Map<String, String> environment, String flag) throws Exception {
        return Finished.run(
                folder, environment, unpacked.launcher(), "embed", unpacked.embedder(), "é \"$HOME\" * 日本", flag);
    }

    private static List<String> jvms(Finished finished) {
        return finished.err().lines().filter(line -> line.contains(TELL)).toList();
    }

    @Test
    void aTextThatOnlyLooksLikeAFlagStartsOneQuickJvm() throws Exception {
        Finished finished = Finished.run(
                folder,
                Map.of("ISOMER_JAVA_OPTS", TELL),
                unpacked.launcher(),
                "tokenize",
                unpacked.chat(),
                "--",
                "--target=jvm");
        assertThat(finished.output()).isNotBlank();
        assertThat(jvms(finished)).singleElement().asString().contains(QUICK, "-XX:NewSize=" + (32 << 20));
    }

    @Test
    void aMachineWithNoMachineCodeGetsTheVectorApiAndOneNotice() throws Exception {
        Finished finished = embed(Map.of("ISOMER_JAVA_OPTS", TELL + " -Dos.name=FreeBSD"), "--threads=1");
        assertThat(finished.output()).isEqualTo(vector);
        assertThat(jvms(finished)).hasSize(2).last().asString().doesNotContain(QUICK);
        assertThat(finished.err()).contains(VECTORS).containsOnlyOnce("Running on the slower jvm target");
    }

    @Test
    void theKindThatTheUserNamesIsTheOnlyJvm() throws Exception {
        Finished finished = embed(Map.of("ISOMER_JAVA_OPTS", TELL, "ISOMER_JVM", "vectors"), "--target=jvm");
        assertThat(finished.output()).isEqualTo(vector);
        assertThat(jvms(finished)).hasSize(1);
        assertThat(embed(Map.of("ISOMER_JVM", "fast"), "--target=jvm"))
                .isEqualTo(new Finished(2, "", "ISOMER_JVM must be quick, full or vectors, but is fast.\n"));
    }

    @Test
    void theUsersOptionsCannotMakeTheSecondJvmAskForAThird() throws Exception {
        Finished finished = embed(Map.of("ISOMER_JAVA_OPTS", TELL + " -Disomer.jvm=quick"), "--target=jvm");

        assertThat(finished.output()).isEqualTo(vector);
        assertThat(jvms(finished)).hasSize(2);
    }

    @Test
    void aPipeOfTextsGetsBothCompilersAsItMayBeLong() throws Exception {
        String script = "echo '[\"a b\"]' | \"$0\" tokenize \"$1\" --file /dev/stdin";
        Finished piped = Finished.run(
                folder, Map.of("ISOMER_JAVA_OPTS", TELL), "sh", "-c", script, unpacked.launcher(), unpacked.chat());

        assertThat(piped.output())
                .isEqualTo(Finished.run(folder, Map.of(), unpacked.launcher(), "tokenize", unpacked.chat(), "a b")
                        .output());
        assertThat(jvms(piped)).hasSize(2).last().asString().doesNotContain(QUICK);
    }

    @Test
    void aRuntimeWithoutTheVectorApiRunsScalarBytecode() throws Exception {
        Path runtime = folder.resolve("small runtime");
        assertThat(ToolProvider.findFirst("jlink")
                        .orElseThrow()
                        .run(System.out, System.err, "--add-modules=java.logging,java.net.http", "--output=" + runtime))
                .isZero();
        Map<String, String> environment = Map.of("JAVA_HOME", runtime.toString());
        assertThat(embed(environment, "--target=jvm").output()).isEqualTo(vector);
        assertThat(Finished.run(folder, environment, unpacked.launcher(), "doctor")
                        .output())
                .containsPattern("jvm +scalar bytecode");
    }

    @Test
    void standardInputOtherOpenFilesAndTheStatusSurvive() throws Exception {
        String piped = "printf 'a b' | \"$0\" run \"$1\" --tokens 6 ";
        String direct = Finished.run(folder, Map.of(), "sh", "-c", piped + "c", unpacked.launcher(), unpacked.chat())
                .output();
        String script = "printf c | { " + piped + "--target jvm --prompt-file /dev/fd/7; } 7<&0";
        Finished restarted = Finished.run(folder, Map.of(), "sh", "-c", script, unpacked.launcher(), unpacked.chat());
        assertThat(restarted.output()).isNotBlank().isEqualTo(direct);
        assertThat(restarted.err()).contains(VECTORS);

        assertThat(Finished.run(folder, Map.of(), unpacked.launcher(), "demo", "--target=jvm", "--threads=0")
                        .status())
                .isEqualTo(2);
    }

    @Test
    @Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aServerGetsBothCompilersAndKeepsItsProcessAndItsDebuggersPort() throws Exception {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        String debugger = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:" + port;
        Process server = Finished.builder(
                        folder,
                        Map.of("ISOMER_JAVA_OPTS", debugger),
                        unpacked.launcher(),
                        "serve",
                        unpacked.chat(),
                        "--port=0")
                .start();
        try {
            assertThat(server.inputReader(StandardCharsets.UTF_8).readLine()).startsWith("http://127.0.0.1:");
            assertThat(server.info().commandLine().orElseThrow())
                    .containsPattern("-Disomer.jvm=(full|vectors)")
                    .doesNotContain("quick.options");
            server.toHandle().destroy();
            assertThat(server.waitFor()).isZero();
        } finally {
            server.destroyForcibly();
        }
    }
}
