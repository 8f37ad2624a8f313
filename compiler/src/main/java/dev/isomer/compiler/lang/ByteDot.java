package dev.isomer.compiler.lang;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A dot of bytes, as a machine that multiplies signed ones sees it: a {@link Form.Dot}, or the two that {@link
 * dev.isomer.compiler.Expr#dotSignedBytes} is written as.
 *
 * @param right the words of signed bytes
 * @param signed whether the bytes of {@code left} are signed too
 * @param largest a bound on the magnitude of those
 */
public record ByteDot(List<Node> left, List<Node> right, boolean signed, int largest, Node scale) {
    /** Returns the dot that a node is, or null. */
    public static @Nullable ByteDot of(Node node) {
        if (node.form() instanceof Form.Dot dot) {
            return new ByteDot(
                    words(dot, dot::unsigned), words(dot, dot::signed), false, KnownBits.largestByte(dot), dot.scale());
        }
        if (node.form() instanceof Form.Apply(Op op, List<Node> terms)
                && op == Op.ADD
                && terms.getFirst().form() instanceof Form.Dot low
                && terms.getLast().form() instanceof Form.Dot top
                && is(low.scale(), 1)
                && is(top.scale(), Byte.MIN_VALUE)
                && words(low, low::signed).equals(words(top, top::signed))) {
            List<Node> left = new ArrayList<>();
            for (int word = 0; word < low.words(); word++) {
                Node whole = under(low.unsigned(word), Op.AND, 0x7f7f7f7f);
                if (whole == null || !whole.equals(under(under(top.unsigned(word), Op.AND, 0x01010101), Op.USHR, 7))) {
                    return null;
                }
                left.add(whole);
            }
            return new ByteDot(left, words(low, low::signed), true, -Byte.MIN_VALUE, low.scale());
        }
        return null;
    }

    private static List<Node> words(Form.Dot dot, IntFunction<Node> side) {
        return IntStream.range(0, dot.words()).mapToObj(side).toList();
    }

    private static boolean is(Node node, int constant) {
        return node.form() instanceof Form.Constant(long bits) && (int) bits == constant;
    }

    /** Returns what a node applies an operation and a constant to, if it does. */
    private static @Nullable Node under(@Nullable Node node, Op wanted, int constant) {
        return node != null
                        && node.form() instanceof Form.Apply(Op op, List<Node> operands)
                        && op == wanted
                        && is(operands.getLast(), constant)
                ? operands.getFirst()
                : null;
    }

    /** Returns its words and its scale. */
    public List<Node> operands() {
        return Stream.of(left, right, List.of(scale)).flatMap(List::stream).toList();
    }

    /** Returns whether its scale is other than 1. */
    public boolean scaled() {
        return !is(scale, 1);
    }

    /** Returns whether the bytes of {@code left} are the same numbers when they are read as signed. */
    public boolean fitsSigned() {
        return signed || largest <= Byte.MAX_VALUE;
    }

    /** Returns how many products of signed bytes can be summed in 16 bits. */
    public int productsInShort() {
        return Short.MAX_VALUE / (Math.clamp(largest, 1, -Byte.MIN_VALUE) * -Byte.MIN_VALUE);
    }
}
