package dev.isomer.models;

import dev.isomer.compiler.testing.EmulatedNeon;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The pinned digests under qemu. {@link PinnedDigestsTest} also runs on systems that have no qemu, and must skip nothing there. */
class NeonDigestsTest {
    @ParameterizedTest
    @EnumSource
    void neonGivesThePinnedBits(EmulatedNeon.Core core, @TempDir Path folder) {
        try (EmulatedNeon neon = EmulatedNeon.orSkip(core)) {
            PinnedDigestsTest.assertPinned(neon, folder);
        }
    }
}
