package dev.isomer.tensor.quantized;

import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.tensor.quantized.CodeLayout.ONES;
import static dev.isomer.tensor.quantized.Plane.HIGH;
import static dev.isomer.tensor.quantized.Plane.LOW;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.quantized.CodeLayout.FileCodes;
import java.util.List;
import java.util.function.UnaryOperator;

/** The layouts of codes that are plain numbers, by their width. None wastes a bit. */
final class PackedCodes {
    private static final int SIX_BITS = 0x3f3f3f3f;

    private PackedCodes() {}

    static CodeLayout of(int bits, FileCodes codes) {
        return switch (bits) {
            case 2, 4 -> new Fields(bits, codes);
            case 3 -> new ThreeBits(bits, codes);
            case 5 -> new FiveBits(bits, new Fields(4, codes));
            case 6 -> new SixBits(bits, codes);
            case 8 -> new Bytes(bits, codes);
            default -> throw new AssertionError(bits);
        };
    }

    private record Bytes(int bits, FileCodes codes) implements CodeLayout {
        @Override
        public List<PlaneSpec> planes(int steps) {
            return List.of(PlaneSpec.of(
                    LOW, I32, WORDS * steps, 4, (b, item) -> codes.at(b, item.div(WORDS), item.mod(WORDS))));
        }

        @Override
        public Expr word(Planes.Reader w, Expr step, Expr word) {
            return w.stored(LOW, step.mul(2).add(word.div(4)), word.mod(4));
        }
    }

    /** A stored word holds as many words as fit, the first in the low bits of its bytes. */
    private record Fields(int bits, FileCodes codes) implements CodeLayout {
        @Override
        public List<PlaneSpec> planes(int steps) {
            return List.of(PlaneSpec.of(LOW, I32, bits * steps, bits, (b, item) -> gathered(b, item, 0, bits)));
        }

        /** Returns the word that gathers {@code width} bits, from bit {@code lowest} on, of as many words of codes as fit. */
        Expr gathered(FileBlock block, Expr item, int lowest, int width) {
            int words = Byte.SIZE / width;
            Expr all = Expr.of(0);
            for (int i = 0; i < words; i++) {
                Expr word = codes.at(
                        block, item.div(width), item.mod(width).mul(words).add(i));
                all = all.or(word.shiftRightUnsigned(lowest).and(mask(width)).shiftLeft(i * width));
            }
            return all;
        }

        @Override
        public Expr word(Planes.Reader w, Expr step, Expr word) {
            int words = Byte.SIZE / bits;
            return w.stored(LOW, step, word.div(words))
                    .shiftRightUnsigned(word.mod(words).mul(bits))
                    .and(mask(bits));
        }

        @Override
        public Expr word(Planes.Reader w, Expr step, int word) {
            int words = Byte.SIZE / bits;
            return shifted(w.stored(LOW, step, Expr.of(word / words)), -bits * (word % words))
                    .and(mask(bits));
        }
    }

    /** Four low bits, and a word with the fifth bits of a step. */
    private record FiveBits(int bits, Fields low) implements CodeLayout {
        @Override
        public List<PlaneSpec> planes(int steps) {
            return List.of(
                    low.planes(steps).getFirst(),
                    PlaneSpec.of(HIGH, I32, steps, 1, (b, item) -> low.gathered(b, item, 4, 1)));
        }

        @Override
        public Expr word(Planes.Reader w, Expr step, Expr word) {
            return low.word(w, step, word)
                    .or(w.stored(HIGH, step).shiftRightUnsigned(word).and(ONES).shiftLeft(4));
        }

        @Override
        public Expr word(Planes.Reader w, Expr step, int word) {
            return low.word(w, step, word)
                    .or(shifted(w.stored(HIGH, step), 4 - word).and(ONES << 4));
        }
    }

    /** Each half of a step is a {@link Triple}. */
    private record SixBits(int bits, FileCodes codes) implements CodeLayout {
        @Override
        public List<PlaneSpec> planes(int steps) {
            return List.of(new PlaneSpec(
                    LOW,
                    I32,
                    6 * steps,
                    6,
                    (b, step, way) -> Triple.stored(
                            word -> codes.at(b, step, way.div(3).mul(4).add(word)), way.mod(3))));
        }

        @Override
        public Expr word(Planes.Reader w, Expr step, Expr word) {
            return new Triple(w, step, word.div(4).mul(3)).word(word.mod(4)).and(SIX_BITS);
        }

        @Override
        public Expr word(Planes.Reader w, Expr step, int word) {
            return new Triple(w, step, Expr.of(word / 4 * 3)).word(word % 4).and(SIX_BITS);
        }
    }

    /** Two words make one of 6-bit codes, and a step is a {@link Triple} of those. */
    private record ThreeBits(int bits, FileCodes codes) implements CodeLayout {
        @Override
        public List<PlaneSpec> planes(int steps) {
            return List.of(new PlaneSpec(
                    LOW,
                    I32,
                    3 * steps,
                    3,
                    (b, step, way) -> Triple.stored(
                            pair -> codes.at(b, step, pair.mul(2))
                                    .or(codes.at(b, step, pair.mul(2).add(1)).shiftLeft(3)),
                            way)));
        }

        @Override
        public Expr word(Planes.Reader w, Expr step, Expr word) {
            return half(new Triple(w, step, Expr.of(0)).word(word.div(2)), word);
        }

        @Override
        public Expr word(Planes.Reader w, Expr step, int word) {
            return half(new Triple(w, step, Expr.of(0)).word(word / 2), Expr.of(word));
        }

        private static Expr half(Expr pair, Expr word) {
            return pair.shiftRightUnsigned(word.mod(2).mul(3)).and(mask(3));
        }
    }

    /**
     * Four words of 6-bit codes in three ways, from {@code first} on. The first three have the low bits of each byte. The fourth is
     * the exclusive or of all three, shifted right by 2, 4 and 6: their top bits are chosen to make it so, which spares a mask for
     * each. The words that it gives are still to be masked.
     */
    private record Triple(Planes.Reader w, Expr step, Expr first) {
        /** Returns the stored word of this number, from 0 to 2. */
        static Expr stored(UnaryOperator<Expr> words, Expr number) {
            Expr missing = fourth(words.apply(Expr.of(0)), words.apply(Expr.of(1)), words.apply(Expr.of(2)))
                    .xor(words.apply(Expr.of(3)));
            return words.apply(number)
                    .or(missing.shiftLeft(number.mul(2).add(2)).and(~SIX_BITS));
        }

        Expr word(Expr number) {
            return Expr.select(number.lt(Expr.of(3)), way(first.add(number.min(Expr.of(2)))), word(3));
        }

        Expr word(int number) {
            return number < 3 ? way(first.add(number)) : fourth(way(first), way(first.add(1)), way(first.add(2)));
        }

        private Expr way(Expr way) {
            return w.stored(LOW, step, way);
        }

        private static Expr fourth(Expr a, Expr b, Expr c) {
            return a.shiftRightUnsigned(2).xor(b.shiftRightUnsigned(4)).xor(c.shiftRightUnsigned(6));
        }
    }

    /** Returns a word with so many low bits of each byte set. */
    static int mask(int bits) {
        return ((1 << bits) - 1) * ONES;
    }

    static Expr shifted(Expr word, int left) {
        return left == 0 ? word : left > 0 ? word.shiftLeft(left) : word.shiftRightUnsigned(-left);
    }
}
