package dev.isomer.tensor.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.cuda.InterpretedCuda;
import dev.isomer.compiler.cuda.Ptxas;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every op, planned for {@code cuda}, on an interpreter of PTX and through NVIDIA's assembler. */
class PtxHarnessTest {
    private static final InterpretedCuda CUDA = new InterpretedCuda();
    private static final List<String> FAILURES = new ArrayList<>();

    @BeforeAll
    static void runEveryOp() {
        try (Context gpu = Context.builder().target(CUDA).build();
                Context cpu = Context.create()) {
            // The CPU is quicker than the reference, and OpHarnessTest holds it to the same bits.
            for (OpCase op : OpHarness.cases()) {
                for (boolean awkward : new boolean[] {false, true}) {
                    try (Arena arena = Arena.ofShared()) {
                        List<Tensor> operands = op.make(arena, awkward);
                        OpHarness.compare(op, awkward, gpu, operands, op.body().apply(cpu, cpu, operands), arena);
                    } catch (RuntimeException | AssertionError failure) {
                        FAILURES.add(op + ": " + failure);
                    }
                }
            }
            for (WeightFormat format : WeightFormat.values()) {
                if (format.hasFileBlocks()
                        && !Arrays.equals(
                                QuantizedSamples.results(gpu, format, 1, 9),
                                QuantizedSamples.results(cpu, format, 1, 9))) {
                    FAILURES.add(format + " gives other bits");
                }
            }
        }
    }

    @Test
    void everyOpGivesTheCpusBits() {
        assertThat(FAILURES).isEmpty();
        assertThat(String.join("", CUDA.modules())).contains("dp4a", "ld.shared", "bar.sync", "ld.global.nc");
    }

    @Test
    void ptxasAssemblesEveryOp(@TempDir Path folder) throws IOException {

        Ptxas.assertAssembles(CUDA.modules(), folder, "-arch=sm_90");
    }
}
