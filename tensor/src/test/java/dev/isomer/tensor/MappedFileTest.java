package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MappedFileTest {
    @Test
    void aFileThatShrinksUnderItsTensorIsAnErrorAndNoCrash(@TempDir Path folder) throws IOException {
        Tensor matrix = Tensor.copyOf(AwkwardValues.floats(1, 700 * 500, 0), 700, 500);
        Tensor row = matrix.slice(0, 0, 1);
        Path path = Files.write(folder.resolve("matrix"), matrix.segment().toArray(ValueLayout.JAVA_BYTE));
        try (Context context = Context.create();
                Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            Tensor mapped = Tensor.wrap(
                    file.map(FileChannel.MapMode.READ_ONLY, 0, file.size(), arena), ElementType.F32, 700, 500);
            assertThat(context.linear(row, context.pack(mapped)).digest())
                    .isEqualTo(context.linear(row, context.pack(matrix)).digest());

            file.truncate(0);
            assertThatThrownBy(() -> context.silu(mapped)).hasFieldOrPropertyWithValue("reason", Reason.IO);
            assertThatThrownBy(() -> context.pack(mapped)).hasFieldOrPropertyWithValue("reason", Reason.IO);
        }
    }
}
