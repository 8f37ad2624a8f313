package dev.isomer.compiler;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.targets.Backends;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;

class FlushToZeroTest {
    /** Where x86-64's {@code fenv_t} keeps MXCSR. */
    private static final int MXCSR = 28;

    private static final int FLUSH_AND_READ_AS_ZERO = 0x8040;

    @SuppressWarnings("restricted")
    private static void call(String function, MemorySegment environment) throws Throwable {
        Linker linker = Linker.nativeLinker();
        Object status = linker.downcallHandle(
                        linker.defaultLookup().findOrThrow(function), FunctionDescriptor.of(JAVA_INT, ADDRESS))
                .invoke(environment);
        assertThat(status).isEqualTo(0);
    }

    @Test
    void machineCodeKeepsSubnormalsOnAThreadThatFlushesThemAndRestoresItsMode() throws Throwable {
        assumeTrue(Backends.fallback().isEmpty(), "no machine code runs here");
        Axis i = Axis.of("i", 1);
        Call triple = new Call(
                Algorithm.of("y", List.of(i), Input.f32("x", i).at(i).mul(3)),
                List.of(Call.floats(new float[] {Float.MIN_VALUE}, 1)),
                1);
        MemorySegment saved = Arena.ofAuto().allocate(32, 8);
        call("fegetenv", saved);
        MemorySegment flushing = Arena.ofAuto().allocate(32, 8).copyFrom(saved);
        flushing.set(JAVA_INT, MXCSR, saved.get(JAVA_INT, MXCSR) | FLUSH_AND_READ_AS_ZERO);
        try {
            call("fesetenv", flushing);
            assertThat(triple.run(triple.loops(), Backends.best()).get(JAVA_INT, 0))
                    .isEqualTo(3);
            call("fegetenv", flushing);
            assertThat(flushing.get(JAVA_INT, MXCSR) & FLUSH_AND_READ_AS_ZERO).isEqualTo(FLUSH_AND_READ_AS_ZERO);
        } finally {
            call("fesetenv", saved);
        }
    }
}
