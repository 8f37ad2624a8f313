package dev.isomer.tensor.quantized;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Stage;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Stages that hold the planes of a task's columns as 32-bit values, ready for the instructions that use them. Each call makes a new stage. */
record WidenedPlanes(Planes planes, Planes.Reader w, String suffix, Axis block, Axis n) {
    private static final int TOP_BITS = 0x80808080;

    /** Returns the sums of a row's groups of codes as floats, given the words that hold them. */
    static List<Expr> sums(Planes planes, UnaryOperator<Expr> words, Axis m, Axis block) {
        int groups = planes.items(Plane.SUB_SCALES);
        if (groups == 0) {
            return List.of(words.apply(Expr.of(0)).toFloat());
        }
        Axis group = Axis.of("group", groups);
        Expr sum = words.apply(group.div(2))
                .shiftLeft(Expr.of(16).sub(group.mod(2).mul(16)))
                .shiftRight(16);
        Stage stage = Stage.of("float_sums", List.of(m, block, group), sum.toFloat());
        return IntStream.range(0, groups)
                .mapToObj(i -> stage.at(m, block, Expr.of(i)))
                .toList();
    }

    /** Returns the eight words of each step. In a format with just a scale, their bytes are signed, with the zero taken off. */
    Function<Expr, List<Expr>> words() {
        BlockEncoding encoding = planes.encoding();
        Axis step = Axis.of("step", planes.steps());
        Axis word = Axis.of("word", 8);
        Expr codes = w.word(step, word);
        if (encoding.subLength() == 0 && encoding.offsetAt() < 0) {
            // Adding 128 − zero carries into no other byte, and flipping the top bit takes the 128 off again.
            codes = codes.add((128 - encoding.zero()) * 0x01010101).xor(TOP_BITS);
        }
        Stage words = Stage.of("words" + suffix, List.of(block, step, word, n), codes);
        return at -> IntStream.range(0, 8)
                .mapToObj(i -> words.at(block, at, Expr.of(i), n))
                .toList();
    }

    /** Returns each item of a small plane. */
    UnaryOperator<Expr> field(Plane plane) {
        return staged("wide_", plane, item -> item);
    }

    /** Returns each item of a plane of integers as a float. */
    UnaryOperator<Expr> floats(Plane plane) {
        return staged("float_", plane, Expr::toFloat);
    }

    private UnaryOperator<Expr> staged(String prefix, Plane plane, UnaryOperator<Expr> convert) {
        String name = prefix + plane.operand();
        Axis item = Axis.of(name + "_item", planes.items(plane));
        Stage stage = Stage.of(name + suffix, List.of(block, item, n), convert.apply(w.at(plane, item)));
        return at -> stage.at(block, at, n);
    }
}
