package dev.isomer.compiler.lang;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import java.util.List;
import java.util.stream.IntStream;

/** Finds the bits that an integer can have set, from the masks, shifts and narrow loads near the top of its expression. */
public final class KnownBits {
    private static final int DEPTH = 6;

    private KnownBits() {}

    /** Returns a bound on the bytes of a dot's unsigned words. */
    public static int largestByte(Form.Dot dot) {
        int bits = 0;
        for (int word = 0; word < dot.words(); word++) {
            bits |= possible(dot.unsigned(word), DEPTH);
        }
        return inAnyByte(bits);
    }

    /** Returns how many words of a dot can have their products summed in the 16-bit halves of a word. With 0, even one could saturate. */
    public static int wordsInShort(Form.Dot dot) {
        return Math.max(wordsInShort(largestByte(dot)), promisedWordsInShort(dot));
    }

    /** Returns that for unsigned bytes up to {@code largest}, even against −128. */
    public static int wordsInShort(int largest) {
        return -Byte.MIN_VALUE / Math.max(1, largest);
    }

    /** Returns it as far as the input of the signed words {@linkplain InputArray#withWordsInShort promises}. */
    public static int promisedWordsInShort(Form.Dot dot) {
        return IntStream.range(0, dot.words())
                .map(word ->
                        dot.signed(word).form() instanceof Form.Load load && load.array() instanceof InputArray input
                                ? input.wordsInShort()
                                : 0)
                .min()
                .orElse(0);
    }

    /** Returns whether an integer is certain to fit in 16 bits with a sign. */
    public static boolean fitsShort(Node node) {
        return switch (node.form()) {
            case Form.Constant(long bits) -> bits == (short) bits;
            case Form.Load load
            when load.array().type() == ElementType.I8 || load.array().type() == ElementType.I16 -> true;
            case Form.Apply(Op op, List<Node> operands)
            when op == Op.SHR
                    && operands.getLast().form() instanceof Form.Constant(long count)
                    && (count & 31) >= Short.SIZE -> true;
            default -> fitsNaturalShort(node);
        };
    }

    /** Returns whether an integer is certain to lie from 0 to 2¹⁵ − 1. */
    public static boolean fitsNaturalShort(Node node) {
        return possible(node, DEPTH) >>> 15 == 0;
    }

    private static int possible(Node node, int depth) {
        return switch (node.form()) {
            case Form.Constant(long bits) -> (int) bits;
            case Form.Load load
            when depth > 0 && load.array() instanceof StageArray stage && stage.type() == ElementType.I32 ->
                possible(stage.value(), depth - 1);
            case Form.Load load ->
                load.array().type() == ElementType.U8 ? 0xff : load.array().type() == ElementType.U16 ? 0xffff : -1;
            case Form.Apply(Op op, List<Node> operands)
            when depth > 0 ->
                switch (op) {
                    case AND -> possible(operands.get(0), depth - 1) & possible(operands.get(1), depth - 1);
                    case OR, XOR -> possible(operands.get(0), depth - 1) | possible(operands.get(1), depth - 1);
                    case SHL, SHR, USHR ->
                        operands.get(1).form() instanceof Form.Constant(long count)
                                ? (int) op.evaluate(ScalarType.I32, possible(operands.get(0), depth - 1), count, 0)
                                : -1;
                    case LOOKUP ->
                        operands.get(1).form() instanceof Form.Constant(long low)
                                        && operands.get(2).form() instanceof Form.Constant(long high)
                                ? inAnyByte((int) (low | high) | (int) ((low | high) >>> Integer.SIZE)) * 0x01010101
                                : -1;
                    default -> -1;
                };
            default -> -1;
        };
    }

    private static int inAnyByte(int bits) {
        return (bits | bits >>> 8 | bits >>> 16 | bits >>> 24) & 0xff;
    }
}
