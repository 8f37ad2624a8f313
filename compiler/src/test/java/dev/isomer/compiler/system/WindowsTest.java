package dev.isomer.compiler.system;

import static dev.isomer.compiler.system.RecordedLibrary.at;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import java.lang.foreign.Arena;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WindowsTest {
    @Test
    void unwindDataIsRegisteredAfterItsCodeAndRemovedBeforeIt() {
        RecordedLibrary kernel32 = new RecordedLibrary();
        kernel32.with("VirtualAlloc", kernel32.page.address())
                .with("VirtualProtect", 1)
                .with("FlushInstructionCache", 1)
                .with("RtlAddFunctionTable", 1)
                .with("RtlDeleteFunctionTable", 1)
                .with("VirtualFree", 1);
        try (Arena arena = Arena.ofConfined()) {
            new Windows(kernel32, false).executable(arena, new byte[124], 2);
        }
        assertThat(kernel32.calls)
                .containsExactly(
                        "VirtualAlloc(0, 124, 0x3000, 4)",
                        "VirtualProtect(page, 124, 32, &)",
                        "FlushInstructionCache(-1, page, 124)",
                        "RtlAddFunctionTable(page+100, 2, page)",
                        "RtlDeleteFunctionTable(page+100)",
                        "VirtualFree(page, 0, 0x8000)");
    }

    @ParameterizedTest
    @ValueSource(bytes = {0, 1})
    void aCoreOfAHigherEfficiencyClassMeansTwoKinds(byte secondClass) {
        RecordedLibrary kernel32 = new RecordedLibrary().with("GetLogicalProcessorInformationEx", a -> {
            at(a[2]).set(JAVA_INT, 0, 2 * 48);
            if (a[1] == 0) {
                return 0;
            }
            at(a[1]).set(JAVA_INT, 4, 48);
            at(a[1]).set(JAVA_INT, 48 + 4, 48);
            at(a[1]).set(JAVA_BYTE, 48 + 9, secondClass);
            return 1;
        });
        assertThat(new Windows(kernel32, false).hasEfficiencyCores()).isEqualTo(secondClass == 1);
    }

    @Test
    void onArmItSaysWhyNoCodeRuns() {
        assertThatThrownBy(new Windows(new RecordedLibrary(), true)::requireEmittedCode)
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining("Windows on ARM needs stack probes and unwind data");
    }
}
