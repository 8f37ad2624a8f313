package dev.isomer.compiler.cuda;

import dev.isomer.compiler.ScalarType;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Stream;

/** The instructions of one kernel. Registers are virtual and untyped, and are numbered as they are asked for. */
final class PtxBody {
    /** The kinds of register. */
    enum Width {
        PREDICATE("%p", "pred"),
        HALF("%h", "b16"),
        WORD("%r", "b32"),
        LONG("%d", "b64");

        private final String prefix;
        private final String type;

        Width(String prefix, String type) {
            this.prefix = prefix;
            this.type = type;
        }

        static Width of(ScalarType type) {
            return type.isWide() ? LONG : WORD;
        }

        /** Returns the suffix of an instruction on bits. */
        String bits() {
            return "." + type;
        }

        /** Returns the suffix of an instruction on signed integers. */
        String signed() {
            return ".s" + type.substring(1);
        }

        String unsigned() {
            return ".u" + type.substring(1);
        }
    }

    private final StringBuilder text = new StringBuilder();
    private final Map<Width, Integer> counts = new EnumMap<>(Width.class);
    private int labels;

    String register(Width width) {
        return width.prefix + (counts.merge(width, 1, Integer::sum) - 1);
    }

    void emit(String instruction, Object... operands) {
        text.append("  ").append(instruction);
        for (int i = 0; i < operands.length; i++) {
            text.append(i == 0 ? " " : ", ").append(operands[i]);
        }
        text.append(";\n");
    }

    /** Emits an instruction whose result goes to a new register, and returns that. */
    String compute(Width width, String instruction, Object... sources) {
        String result = register(width);
        emit(
                instruction,
                Stream.concat(Stream.of(result), Arrays.stream(sources)).toArray());
        return result;
    }

    /** Returns a predicate. The comparison is as in {@code lt.s32}. */
    String test(String comparison, Object left, Object right) {
        return compute(Width.PREDICATE, "setp." + comparison, left, right);
    }

    String label() {
        return "L" + labels++;
    }

    void place(String label) {
        text.append(label).append(":\n");
    }

    void branch(String predicate, String label) {
        emit("@" + predicate + " bra", label);
    }

    /** Returns the declarations of the registers, and then the instructions. */
    @Override
    public String toString() {
        StringBuilder all = new StringBuilder();
        counts.forEach(
                (width, count) -> all.append("  .reg ." + width.type + " " + width.prefix + "<" + count + ">;\n"));
        return all.append(text).toString();
    }
}
