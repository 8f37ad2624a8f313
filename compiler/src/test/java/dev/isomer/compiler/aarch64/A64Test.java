package dev.isomer.compiler.aarch64;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.testing.ArmTools;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

class A64Test {
    /** Registers in one instruction differ, as LLVM refuses a pair or an exclusive store that repeats one. */
    private static A64Instruction sample(A64 form, int turn, SplittableRandom random) {
        long[] operands = new long[form.fields.size()];
        for (int i = 0; i < operands.length; i++) {
            BitField field = form.fields.get(i);
            long any = random.nextLong(field.least() / field.unit(), field.most() / field.unit() + 1) * field.unit();
            boolean register = field.kind() == 'x' || field.kind() == 'p';
            operands[i] = register ? (turn + 7L * i) % 32 : turn == 0 ? field.least() : turn == 1 ? field.most() : any;
        }
        return new A64Instruction(form, operands);
    }

    @Test
    void everyFormIsEncodedAsLlvmEncodesItsText() {
        ArmTools.withoutLlvm().ifPresent(Assumptions::abort);
        SplittableRandom random = new SplittableRandom(64);
        List<A64Instruction> all = new ArrayList<>();
        for (A64 form : A64.values()) {
            for (int turn = 0; turn < 32; turn++) {
                all.add(sample(form, turn, random));
            }
        }
        String text = all.stream().map(instruction -> instruction + "\n").collect(Collectors.joining());
        ByteBuffer words = ByteBuffer.wrap(ArmTools.assemble(text)).order(ByteOrder.LITTLE_ENDIAN);
        assertThat(words.remaining()).isEqualTo(all.size() * Integer.BYTES);
        for (A64Instruction instruction : all) {
            assertThat(instruction.word()).as("%s", instruction).inHexadecimal().isEqualTo(words.getInt());
        }
    }

    @Test
    void anOperandThatDoesNotFitItsFieldIsNeverEncoded() {
        for (long offset : new long[] {-16, 8, 65536}) {
            assertThatThrownBy(() -> new A64Instruction(A64.LDR_Q, 0, 1, offset).word())
                    .hasMessageContaining("does not fit");
        }
    }
}
