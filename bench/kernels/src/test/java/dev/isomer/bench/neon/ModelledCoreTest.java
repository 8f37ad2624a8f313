package dev.isomer.bench.neon;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.bench.neon.ModelledCore.Modelled;
import dev.isomer.compiler.system.ArmFeature;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ModelledCoreTest {
    @Test
    void aMatmulTakesLittleMoreThanItsMultiplyAdds() {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/llvm-mca-22")), "Debian's llvm-22 is not installed");
        ModelledCore core = new ModelledCore("neoverse-n1", 2, ArmFeature.DOT_PRODUCT);
        Tensor x = Tensor.copyOf(new float[256 * 256], 256, 256);
        try (Context context =
                Context.builder().target(core).schedule(Schedule.sequential()).build()) {
            Modelled modelled = core.model(() -> context.matmul(x, x));
            double least = 256.0 * 256 * 256 / core.lanes() / core.pipelines;
            assertThat(modelled.cycles()).isBetween(least, 1.3 * least);
            assertThat(modelled.loopShare()).isBetween(0.85, 1.0);
        }
    }
}
