package dev.isomer.compiler.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import java.lang.foreign.Arena;
import org.junit.jupiter.api.Test;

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

    @Test
    void onArmItSaysWhyNoCodeRuns() {
        assertThatThrownBy(new Windows(new RecordedLibrary(), true)::requireEmittedCode)
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining("Windows on ARM needs stack probes and unwind data");
    }
}
