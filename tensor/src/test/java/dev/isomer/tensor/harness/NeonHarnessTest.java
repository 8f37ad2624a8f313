package dev.isomer.tensor.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.testing.EmulatedNeon;
import dev.isomer.compiler.testing.EmulatedNeon.Core;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import java.lang.foreign.Arena;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every op, planned for {@code neon} and run under qemu. The host is quicker than the reference, and OpHarnessTest holds it to the same bits. */
class NeonHarnessTest {
    @ParameterizedTest
    @EnumSource
    void everyOpGivesTheHostsBits(Core core) {
        try (EmulatedNeon neon = EmulatedNeon.orSkip(core);
                Context arm = Context.builder().target(neon).build();
                Context host = Context.create()) {
            for (OpCase op : OpHarness.cases()) {
                for (boolean awkward : new boolean[] {false, true}) {
                    try (Arena arena = Arena.ofShared()) {
                        List<Tensor> operands = op.make(arena, awkward);
                        OpHarness.compare(op, awkward, arm, operands, op.body().apply(host, host, operands), arena);
                    }
                }
            }
        }
    }

    /** The longest prompt takes the form that stages the weights. */
    @ParameterizedTest
    @EnumSource
    void everyWeightFormatGivesTheHostsBits(Core core) {
        try (EmulatedNeon neon = EmulatedNeon.orSkip(core);
                Context arm = Context.builder().target(neon).build();
                Context host = Context.create()) {
            for (WeightFormat format : WeightFormat.values()) {
                if (format.hasFileBlocks()) {
                    assertThat(QuantizedSamples.results(arm, format, 1, 3, 101))
                            .as("%s", format)
                            .isEqualTo(QuantizedSamples.results(host, format, 1, 3, 101));
                }
            }
            assertThat(neon.stages()).contains(neon.dotsSignedBytes() ? "float_sums" : "words");
        }
    }
}
