package dev.isomer.compiler.aarch64;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.testing.ArmTools;
import dev.isomer.compiler.testing.EmulatedNeon.Core;
import dev.isomer.compiler.testing.NeonChecker;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NeonCheckerTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "fadd       | mov x18, x0                  | reserved register",
                "fadd       | add w29, w29, 1              | reserved register",
                "mov x29    | nop                          | frame pointer",
                "sub sp     | sub sp, sp, 56               | not aligned",
                "sub sp     | sub sp, sp, 8, lsl 12        | over the limit",
                "fadd       | str x0, [sp, -16]!           | sp is changed",
                "fadd       | str q0, [sp, 48]             | outside its frame",
                "ldp d8     | ldp d9, d8, [sp, 96]         | not restored",
                "msr FPCR   | nop                          | FPCR is not cleared",
                "fadd       | msr fpcr, x0                 | FPCR is disturbed",
                "fadd       | ret                          | leaves its body",
                "fadd       | b 4096                       | leaves its body",
                "fadd       | usdot v0.4s, v1.16b, v2.16b  | invalid instruction"
            })
    void oneWrongInstructionIsCaught(String victim, String replacement, String complaint) {
        ArmTools.withoutLlvm().ifPresent(Assumptions::abort);
        Core core = Core.NEOVERSE_N1;
        Axis i = Axis.of("i", 8);
        LoopSchedule loops = LoopSchedule.of(
                Algorithm.of("y", List.of(i), Input.f32("x", i).at(i).add(1f)));
        List<int[]> functions = NeonChecker.functions(new NeonCode(Lowering.lower((Nests) loops, core.machine())));
        NeonChecker.check(core, functions);

        List<String> lines = NeonChecker.disassemble(core, functions).getFirst();
        int at =
                (int) lines.stream().takeWhile(line -> !line.startsWith(victim)).count();
        assertThat(at).isLessThan(lines.size());
        functions.getFirst()[at] = ByteBuffer.wrap(ArmTools.assemble(replacement))
                .order(ByteOrder.LITTLE_ENDIAN)
                .getInt();
        assertThatThrownBy(() -> NeonChecker.check(core, functions)).hasMessageContaining(complaint);
    }
}
