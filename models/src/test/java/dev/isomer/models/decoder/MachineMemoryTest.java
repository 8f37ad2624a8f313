package dev.isomer.models.decoder;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class MachineMemoryTest {
    @Test
    void aModelIsRefusedOnlyIfMemoryAndSwapTogetherAreTooSmall() {
        assertThatThrownBy(() -> new MachineMemory(4_000_000_000L, 800_000_000).require("big", 4.7e9, 4e7))
                .hasMessageStartingWith(
                        "big needs at least 4,840 MB of memory, 4,700 MB of it for its weights, but this"
                                + " machine or its container has 4,000 MB and 800 MB of swap.");
        assertThatCode(() -> new MachineMemory(4_000_000_000L, 900_000_000).require("big", 4.7e9, 4e7))
                .doesNotThrowAnyException();
    }

    @Test
    @EnabledOnOs(value = OS.LINUX, disabledReason = "It needs a sparse file.")
    void weightsLargerThanTheMachineAreRefusedBeforeTheyAreRead(@TempDir Path folder) throws IOException {
        long bytes = 1L << 42;
        byte[] header = """
                {"model.embed_tokens.weight": {"dtype": "F32", "shape": [1048576, 1048576], "data_offsets": [0, %d]}}""".formatted(bytes).getBytes(StandardCharsets.UTF_8);
        try (RandomAccessFile file = new RandomAccessFile(
                TinyModel.write(folder).resolve("model.safetensors").toFile(), "rw")) {
            file.writeLong(Long.reverseBytes(header.length));
            file.write(header);
            file.setLength(Long.BYTES + header.length + bytes);
        }
        assertThatThrownBy(() -> TextModel.load(folder))
                .isInstanceOfSatisfying(
                        IsomerException.class,
                        refusal -> assertThat(refusal.reason()).isEqualTo(Reason.OUT_OF_MEMORY))
                .hasMessageMatching(".* needs at least 4,398.1 GB of memory, .* has [0-9,.]+ [MG]B.*");
    }
}
