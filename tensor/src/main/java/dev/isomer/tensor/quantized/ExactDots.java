package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.quantized.Planes.PANEL;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.tensor.kernel.Axes;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * The exact dots of {@code x}, words of bytes that are stored with 128 added, with each column of {@link BytePanels}.
 *
 * @param words those of a column
 * @param wordsInShort how many of them can share a 16-bit sum
 */
public record ExactDots(long columns, long words, int wordsInShort) {
    private static final int EVEN_BYTES = 0x00ff00ff;

    /** What the instructions multiply. */
    public enum Factors {
        BYTES,
        SIGNED_BYTES,
        /** Both sides are widened first, so that nothing can saturate. */
        SHORTS
    }

    /**
     * Which words of {@code x} one dot takes: a run of neighbours for each index along the {@code outer} axes.
     *
     * @param number that of the run, among those of the dot
     * @param index where each word of the run lies
     */
    public record Runs(List<Axis> outer, Expr number, int length, Function<Expr, Expr[]> index) {}

    public List<Factors> factors(Backend target) {
        if (BytePanels.takesSigned(target)) {
            return List.of(Factors.SIGNED_BYTES);
        }
        return wordsInShort == 0 && target.dotsShorts() && !target.dotsBytes()
                ? List.of(Factors.SHORTS, Factors.BYTES)
                : List.of(Factors.BYTES);
    }

    /** Returns the dot with column {@code n}, where {@code x} has this shape. */
    public Expr dot(Factors factors, List<Axis> shape, Runs runs, Axis n) {
        Input x = Input.of("x", ElementType.I32, shape);
        Axis word = Axis.of("word", words);
        Input w =
                BytePanels.codes(BytePanels.CODES, Axis.of("panel", Math.ceilDiv(columns, PANEL)), word, wordsInShort);
        Expr first = runs.number().mul(runs.length());
        boolean signed = factors == Factors.SIGNED_BYTES;
        Expr start = signed ? Expr.of(0) : Input.i32(BytePanels.SUMS, n).at(n).mul(Byte.MIN_VALUE);
        UnaryOperator<Expr> codes = at -> w.at(n.div(PANEL), at, n.mod(PANEL));
        if (factors == Factors.SHORTS) {
            Axis half = Axis.of("half", 2);
            Axis step = Axis.of("step", runs.length());
            Stage rows = Stage.of("x_shorts", Axes.between(half, shape), shorts(x.at(Axes.index(shape)), half));
            Expr biased = shorts(codes.apply(word).xor(BytePanels.TOP_BITS), half);
            Stage column = Stage.of(
                    "w_shorts", List.of(half, word, n), biased.add(0x7f807f80).xor(0x80008000));
            Expr a = rows.at(Axes.index(List.of(half), runs.index().apply(step)));
            Expr b = column.at(half, first.add(step), n);
            return sum(
                    Axes.between(half, runs.outer(), step),
                    start,
                    low(a).mul(low(b)).add(a.shiftRight(Short.SIZE).mul(b.shiftRight(Short.SIZE))));
        }
        Source rows = BytePanels.rows(x, shape, signed);
        int count = runs.length() <= CodeLayout.WORDS
                ? runs.length()
                : Math.min(CodeLayout.WORDS, Integer.lowestOneBit(runs.length()));
        boolean once = count == runs.length() && !runs.outer().isEmpty();
        Axis step = Axis.of("step", runs.length() / count);
        List<Expr> places = IntStream.range(0, count)
                .mapToObj(i -> once ? Expr.of(i) : step.mul(count).add(i))
                .toList();
        List<Expr> left = places.stream().map(runs.index()).map(rows::at).toList();
        List<Expr> right = places.stream().map(first::add).map(codes).toList();
        Expr dot = signed ? Expr.dotSignedBytes(left, right) : Expr.dotBytes(left, right, 1);
        return sum(once ? runs.outer() : Axes.append(runs.outer(), step), start, dot);
    }

    /** Returns a word's even bytes, or its odd ones, as its two halves. */
    private static Expr shorts(Expr word, Axis half) {
        return word.shiftRightUnsigned(half.mul(Byte.SIZE)).and(EVEN_BYTES);
    }

    private static Expr low(Expr word) {
        return word.shiftLeft(Short.SIZE).shiftRight(Short.SIZE);
    }

    private static Expr sum(List<Axis> axes, Expr start, Expr term) {
        return axes.isEmpty()
                ? start.add(term)
                : Range.of(axes.getFirst()).fold(start, total -> sum(axes.subList(1, axes.size()), total, term));
    }
}
