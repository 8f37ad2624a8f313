package dev.isomer.tensor.quantized;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.tensor.quantized.CodeLayout.STEP;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Range;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * The product of one block of weights with one of a rounded row. Each {@code add} method returns what adds it to a sum. They take the
 * integer sums in different ways, and as those are exact, all give the same bits.
 */
record BlockProduct(Planes planes, RoundedRow row) {
    /** One block of a rounded row: the words of each step's codes, the words of its sums along {@code pair}, and its scale. */
    record RoundedRow(Function<Expr, List<Expr>> codes, Axis pair, UnaryOperator<Expr> sums, Expr scale) {}

    private static final Expr FIRST = Expr.of(0);

    /** @param words the eight words of each step, or sixteen with their low nibbles and then their high ones */
    UnaryOperator<Expr> addBlock(Planes.Reader w, Function<Expr, List<Expr>> words) {
        BlockEncoding encoding = planes.encoding();
        Function<Plane, Expr> factors = w::at;
        if (encoding.subLength() == 0) {
            Expr dot = dot(words.apply(FIRST), row.codes().apply(FIRST), Expr.of(1));
            return plain(
                    encoding.hasOffsets() ? dot : dot.sub(timesZero(row.sums().apply(FIRST))), factors);
        }
        Expr dot = steps(words, encoding.subLength(), (part, codes, x) -> dot(codes, x, w.at(Plane.SUB_SCALES, part)));
        Expr shift = shift(part -> w.at(shiftFactors(), part));
        return encoding.centresExactly()
                ? centred(dot.sub(timesZero(shift)), factors)
                : shifted(dot, shift.toFloat(), factors);
    }

    /** @param words those of {@link Planes.Reader#scaledWord} */
    UnaryOperator<Expr> addScaled(Planes.Reader w, Function<Expr, List<Expr>> words) {
        BlockEncoding encoding = planes.encoding();
        Expr dot = steps(words, STEP, (_, codes, x) -> Expr.dotBytes(codes, x, 1));
        int lift = encoding.lift().orElseThrow();
        Expr exact = lift == 0 ? dot : dot.sub(shift(_ -> Expr.of(lift)));
        return encoding.centresExactly()
                ? centred(exact, w::at)
                : shifted(exact, shift(part -> w.at(Plane.SUB_OFFSETS, part)).toFloat(), w::at);
    }

    /** @param sums those of {@link WidenedPlanes#sums} */
    UnaryOperator<Expr> addWidened(BinaryOperator<Expr> sums, WidenedPlanes w) {
        BlockEncoding encoding = planes.encoding();
        Function<Plane, Expr> factors = name -> w.field(name).apply(FIRST);
        Function<Expr, List<Expr>> words = w.words();
        if (encoding.subLength() == 0) {
            List<Expr> x = row.codes().apply(FIRST);
            return plain(
                    encoding.hasOffsets()
                            ? Expr.dotBytes(words.apply(FIRST), x, 1)
                            : Expr.dotSignedBytes(words.apply(FIRST), x),
                    factors);
        }
        UnaryOperator<Expr> subScales = w.field(Plane.SUB_SCALES);
        if (encoding.centresExactly()) {
            return centred(
                    steps(
                            words,
                            encoding.subLength(),
                            (part, codes, x) -> Expr.dotSignedBytes(codes, x).mul(subScales.apply(part))),
                    factors);
        }
        Expr dot =
                steps(words, encoding.subLength(), (part, codes, x) -> Expr.dotBytes(codes, x, subScales.apply(part)));
        UnaryOperator<Expr> floats = w.floats(shiftFactors());
        // A step takes the four sums that one load brings.
        int count = encoding.count(Plane.SUB_SCALES);
        Axis quad = Axis.of("quad", count / 4);
        Expr half = count == 8 ? quad : quad.mod(2);
        Expr firstPair = count == 8 ? FIRST : quad.div(2).mul(4);
        Expr shift = Range.of(quad).fold(Expr.of(0f), before -> {
            Expr total = before;
            for (int i = 0; i < 4; i++) {
                Expr pair = firstPair.add(i);
                total = fma(floats.apply(pair.mul(2).add(half)), sums.apply(half, pair), total);
            }
            return total;
        });
        return shifted(dot, shift, factors);
    }

    /** @param dot that of {@link SpreadCodes#dot} */
    UnaryOperator<Expr> addDot(Planes.Reader w, Expr dot) {
        BlockEncoding encoding = planes.encoding();
        if (encoding.subLength() == 0) {
            return plain(dot, w::at);
        } else if (encoding.centresExactly()) {
            return centred(dot, w::at);
        }
        Expr shift = shift(part -> w.at(shiftFactors(), part));
        return shifted(encoding.hasOffsets() ? dot : dot.add(timesZero(shift)), shift.toFloat(), w::at);
    }

    /** Adds a block without sub-scales, whose dot product has the zero taken off. */
    private UnaryOperator<Expr> plain(Expr dot, Function<Plane, Expr> factors) {
        Expr scale = factors.apply(Plane.SCALES).mul(row.scale());
        return y -> {
            Expr scaled = fma(dot.toFloat(), scale, y);
            return planes.encoding().hasOffsets()
                    ? fma(
                            factors.apply(Plane.OFFSETS),
                            row.sums().apply(FIRST).toFloat().mul(row.scale()),
                            scaled)
                    : scaled;
        };
    }

    /** Adds a block with sub-scales, whose dot product has the zero taken off. */
    private UnaryOperator<Expr> centred(Expr dot, Function<Plane, Expr> factors) {
        return y -> fma(dot.toFloat().mul(factors.apply(Plane.SCALES)), row.scale(), y);
    }

    /** Adds any other. {@code shift} is the sum that its offset or its zero multiplies, which is below 2²⁴ and so exact as a float. */
    private UnaryOperator<Expr> shifted(Expr dot, Expr shift, Function<Plane, Expr> factors) {
        Expr scale = factors.apply(Plane.SCALES);
        Expr term = planes.encoding().hasOffsets()
                ? fma(shift, factors.apply(Plane.OFFSETS).neg(), dot.toFloat().mul(scale))
                : fma(shift, Expr.of((float) -planes.encoding().zero()), dot.toFloat())
                        .mul(scale);
        return y -> fma(term, row.scale(), y);
    }

    private Plane shiftFactors() {
        return planes.encoding().hasOffsets() ? Plane.SUB_OFFSETS : Plane.SUB_SCALES;
    }

    private Expr timesZero(Expr sum) {
        return sum.shiftLeft(Integer.numberOfTrailingZeros(planes.encoding().zero()));
    }

    /** Returns the sum over sub-blocks of a factor times the sum of the row's codes. Two of those sums are the halves of a word. */
    private Expr shift(UnaryOperator<Expr> factors) {
        Axis pair = row.pair();
        Expr sums = row.sums().apply(pair);
        Expr both = factors.apply(pair.mul(2))
                .mul(sums.shiftLeft(16).shiftRight(16))
                .add(factors.apply(pair.mul(2).add(1)).mul(sums.shiftRight(16)));
        return Range.of(pair).fold(Expr.of(0), total -> total.add(both));
    }

    private interface PartDot {
        Expr of(Expr part, List<Expr> codes, List<Expr> x);
    }

    /** Returns the sum of the dots of a block's parts, each of so many codes. */
    private Expr steps(Function<Expr, List<Expr>> words, int partLength, PartDot dot) {
        Axis step = Axis.of("step", planes.steps());
        int parts = STEP / partLength;
        return Range.of(step).fold(Expr.of(0), before -> {
            Expr total = before;
            for (int part = 0; part < parts; part++) {
                total = total.add(dot.of(
                        step.mul(parts).add(part),
                        part(words.apply(step), part, parts),
                        part(row.codes().apply(step), part, parts)));
            }
            return total;
        });
    }

    /** Returns one of the equal parts of each eight words. */
    private static List<Expr> part(List<Expr> words, int part, int parts) {
        return IntStream.range(0, words.size())
                .filter(word -> word % CodeLayout.WORDS * parts / CodeLayout.WORDS == part)
                .mapToObj(words::get)
                .toList();
    }

    private static Expr dot(List<Expr> words, List<Expr> x, Expr scale) {
        if (words.size() == x.size()) {
            return Expr.dotBytes(words, x, scale);
        }
        return Expr.dotBytes(words.subList(0, x.size()), x, scale)
                .add(Expr.dotBytes(words.subList(x.size(), words.size()), x, scale.shiftLeft(4)));
    }
}
