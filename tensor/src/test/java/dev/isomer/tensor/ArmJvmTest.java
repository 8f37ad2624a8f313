package dev.isomer.tensor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.ArmTools;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The whole path in an AArch64 JVM under qemu: finding the features, the self-check, mapping code, and calling it. */
class ArmJvmTest {
    private static final int SIDE = 24;

    @Test
    void neonIsTheDefaultAndReadsOperandsInEveryKindOfMemory(@TempDir Path folder) throws IOException {
        ArmTools.absence().ifPresent(Assumptions::abort);
        String classes = System.getProperty("java.class.path") + ":" + System.getProperty("jdk.module.path", "");
        ProcessBuilder java = new ProcessBuilder(
                        ArmTools.ON_AARCH64.toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-cp",
                        classes,
                        OnArm.class.getName(),
                        folder.resolve("arm").toString())
                .redirectErrorStream(true);
        java.environment().put("QEMU_CPU", "neoverse-v1");
        String printed = new String(java.start().getInputStream().readAllBytes(), UTF_8);

        List<String> expected =
                new ArrayList<>(List.of("AArch64 machine code, 32 registers of 4 lanes, with SDOT, with I8MM"));
        expected.addAll(OnArm.digests(Target.named("reference"), folder.resolve("host")));
        assertThat(printed.lines()).containsExactlyElementsOf(expected);
    }

    static final class OnArm {
        private OnArm() {}

        public static void main(String[] args) throws IOException {
            System.out.println(Target.best().description());
            digests(Target.best(), Path.of(args[0])).forEach(System.out::println);
        }

        static List<String> digests(Target target, Path file) throws IOException {
            float[] values = new float[SIDE * SIDE];
            for (int i = 0; i < values.length; i++) {
                values[i] = i * 37 % 101 / 7f;
            }
            MemorySegment heap = MemorySegment.ofArray(values);
            Files.write(file, heap.toArray(ValueLayout.JAVA_BYTE));
            try (Arena arena = Arena.ofShared();
                    FileChannel channel = FileChannel.open(file, StandardOpenOption.READ);
                    Context context = Context.builder().target(target).build()) {
                return Stream.of(
                                arena.allocate(heap.byteSize(), 64).copyFrom(heap),
                                heap,
                                channel.map(FileChannel.MapMode.READ_ONLY, 0, heap.byteSize(), arena))
                        .map(memory -> Tensor.wrap(memory, ElementType.F32, SIDE, SIDE))
                        .map(x -> context.matmul(x, x).digest())
                        .toList();
            }
        }
    }
}
