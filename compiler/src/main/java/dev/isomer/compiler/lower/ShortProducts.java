package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.KnownBits;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Lowers {@code a × b + c × d} to one instruction, where all four are integers that fit in 16 bits. With VNNI, that adds it to a sum too. */
public final class ShortProducts {
    private ShortProducts() {}

    /** Returns null for an expression of any other form, and on a machine without the instruction. */
    static @Nullable Value sum(Expressions tile, Node node, Point point) {
        if (node.type() != ScalarType.I32
                || !(node.form() instanceof Form.Apply(Op op, List<Node> terms))
                || op != Op.ADD
                || !tile.unit().machine().has(Intrinsic.MULTIPLY_SHORTS)) {
            return null;
        }
        List<Value> own = operands(tile, node, point);
        if (!own.isEmpty()) {
            return tile.code().intrinsic(Intrinsic.MULTIPLY_SHORTS, own.getFirst(), own.getLast());
        }
        List<Value> added =
                tile.unit().machine().has(Intrinsic.DOT_SHORTS) ? operands(tile, terms.getLast(), point) : List.of();
        return added.isEmpty()
                ? null
                : tile.code()
                        .intrinsic(
                                Intrinsic.DOT_SHORTS,
                                tile.value(terms.getFirst(), point),
                                added.getFirst(),
                                added.getLast());
    }

    /** Returns the two words whose halves a node multiplies and adds, or none if it is no such sum. */
    public static List<Node> words(Node node) {
        if (node.type() != ScalarType.I32
                || !(node.form() instanceof Form.Apply(Op op, List<Node> terms))
                || op != Op.ADD) {
            return List.of();
        }
        List<Node> first = factors(terms.getFirst());
        List<Node> second = factors(terms.getLast());
        if (first.isEmpty() || second.isEmpty()) {
            return List.of();
        }
        Node left = whole(first.getFirst(), second.getFirst());
        Node right = whole(first.getLast(), second.getLast());
        return left == null || right == null ? List.of() : List.of(left, right);
    }

    /** Returns the word whose halves these are, if there is one. */
    private static @Nullable Node whole(Node low, Node high) {
        Node word = shifted(high, Op.SHR);
        return word != null && word.equals(shifted(shifted(low, Op.SHR), Op.SHL)) ? word : null;
    }

    /** Returns the words with a and c, and with b and d, or none if the node is no such sum. */
    private static List<Value> operands(Expressions tile, Node node, Point point) {
        if (!(node.form() instanceof Form.Apply(Op op, List<Node> terms)) || op != Op.ADD) {
            return List.of();
        }
        List<Node> first = factors(terms.getFirst());
        List<Node> second = factors(terms.getLast());
        return first.isEmpty() || second.isEmpty()
                ? List.of()
                : List.of(
                        halves(tile, first.getFirst(), second.getFirst(), point),
                        halves(tile, first.getLast(), second.getLast(), point));
    }

    private static List<Node> factors(Node term) {
        return term.form() instanceof Form.Apply(Op op, List<Node> factors)
                        && op == Op.MUL
                        && factors.stream().allMatch(KnownBits::fitsShort)
                ? factors
                : List.of();
    }

    /** Returns a word with these two as its halves. */
    private static Value halves(Expressions tile, Node low, Node high, Point point) {
        Node word = whole(low, high);
        if (word != null) {
            return tile.value(word, point);
        }
        Emitter code = tile.code();
        Value lower = tile.value(low, point);
        return code.apply(
                Op.OR,
                code.apply(Op.SHL, tile.value(high, point), code.integer(Short.SIZE)),
                KnownBits.fitsNaturalShort(low) ? lower : code.apply(Op.AND, lower, code.integer(0xffff)));
    }

    /** Returns what a node shifts by 16 bits in this way, if it does. */
    private static @Nullable Node shifted(@Nullable Node node, Op way) {
        return node != null
                        && node.form() instanceof Form.Apply(Op op, List<Node> operands)
                        && op == way
                        && operands.getLast().form().equals(new Form.Constant(Short.SIZE))
                ? operands.getFirst()
                : null;
    }
}
