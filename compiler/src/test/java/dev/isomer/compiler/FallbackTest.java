package dev.isomer.compiler;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FallbackTest {
    /** Asks for the best target twice, and runs a kernel on it. */
    static final class Child {
        private Child() {}

        static void main() {
            Axis i = Axis.of("i", 32);
            Algorithm squares = Algorithm.of("y", List.of(i), i.mul(i));
            MemorySegment y = Arena.ofAuto().allocate(ValueLayout.JAVA_INT, 32);
            new CompiledKernel(squares, LoopSchedule.of(squares).vectorize("i", 16), Backends.best(), TraceSink.none())
                    .bind(List.of(new Operand(y, ElementType.I32, new long[] {32}, new long[] {1})), Map.of())
                    .run(Schedule.sequential(), TraceSink.none());
            System.out.println(Target.best().name() + " gives " + y.getAtIndex(ValueLayout.JAVA_INT, 31));
        }
    }

    private static String withoutNativeAccess(String... flags) throws Exception {
        assumeTrue(Backends.fallback().isEmpty(), "this machine falls back for another reason");
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(), "--illegal-native-access=deny"));
        command.addAll(List.of(flags));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), Child.class.getName()));
        Process child = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(child.getInputStream().readAllBytes(), UTF_8);
        assertThat(child.waitFor()).as(output).isZero();
        assertThat(output)
                .contains("jvm gives 961")
                .containsOnlyOnce(
                        "Running on the slower jvm target: native access is denied, which --enable-native-access=ALL-UNNAMED would allow.");
        return output;
    }

    @Test
    void deniedNativeAccessFallsBackAndNamesTheFlagOfTheVectorApi() throws Exception {
        assertThat(withoutNativeAccess()).contains("--add-modules=jdk.incubator.vector would give it vectors");
    }

    @Test
    void deniedNativeAccessFallsBackToTheVectorApiWhereItIsPresent() throws Exception {
        assertThat(withoutNativeAccess("--add-modules=jdk.incubator.vector"))
                .contains("It emits bytecode with the Vector API");
    }
}
