package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.testing.EmulatedAvx512;
import dev.isomer.compiler.testing.EmulatedNeon;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class DotTest {
    private static final int WORDS = 11;

    @ParameterizedTest
    @ValueSource(ints = {1, 15, 31, 63, 127, 255})
    void theExtremeBytesNeverSaturate(int largest) {
        Axis m = Axis.of("m", 3);
        Axis n = Axis.of("n", 19);
        Axis word = Axis.of("word", WORDS);
        Input w = Input.i32("w", word, n);
        Input x = Input.i32("x", m, word);
        Input scales = Input.of("scales", ElementType.I8, List.of(n));
        List<Expr> unsigned = IntStream.range(0, WORDS)
                .mapToObj(i -> w.at(Expr.of(i), n).and(largest * 0x01010101))
                .toList();
        List<Expr> signed =
                IntStream.range(0, WORDS).mapToObj(i -> x.at(m, Expr.of(i))).toList();
        Expr dot = Expr.dotBytes(unsigned, signed, scales.at(n));
        Algorithm algorithm =
                Algorithm.of("y", List.of(m, n), Range.of(Axis.of("twice", 2)).fold(Expr.of(0), sum -> sum.add(dot)));
        Operand ones = Call.zeros(ElementType.I32, WORDS, 19);
        ones.segment().fill((byte) -1);
        Operand rows = Call.zeros(ElementType.I32, 3, WORDS);
        byte[] values = {-128, 127, -1};
        for (int row = 0; row < 3; row++) {
            rows.segment().asSlice(4L * WORDS * row, 4 * WORDS).fill(values[row]);
        }
        Operand factors = Call.zeros(ElementType.I8, 19);
        int[] expected = new int[3 * 19];
        for (int i = 0; i < expected.length; i++) {
            byte factor = (byte) (i % 19 % 2 == 0 ? -128 : 127 - i % 19);
            factors.segment().set(ValueLayout.JAVA_BYTE, i % 19, factor);
            expected[i] = 2 * 4 * WORDS * largest * values[i / 19] * factor;
        }
        Call call = new Call(algorithm, List.of(ones, rows, factors), 3, 19);
        assertThat(call.interpreted().toArray(ValueLayout.JAVA_INT_UNALIGNED)).isEqualTo(expected);
        LoopSchedule loops = call.loops().unroll("m", 3).tile("n", 16).vectorize("n_lane", 16);
        call.assertSameBits(loops);
        EmulatedAvx512.orSkip();
        call.assertSameBits(loops, List.of(EmulatedAvx512.INSTANCE, EmulatedAvx512.WITH_VNNI));
    }

    @ParameterizedTest
    @ValueSource(ints = {15, 63, 255})
    void aLongDotOfRandomBytesHasTheInterpretersBits(int largest) {
        int words = 43;
        Axis n = Axis.of("n", 32);
        Axis word = Axis.of("word", words);
        Input w = Input.i32("w", word, n);
        Input x = Input.i32("x", word);
        Expr dot = Expr.dotBytes(
                IntStream.range(0, words)
                        .mapToObj(i -> w.at(Expr.of(i), n).and(largest * 0x01010101))
                        .toList(),
                IntStream.range(0, words).mapToObj(i -> x.at(Expr.of(i))).toList(),
                Expr.of(3));
        List<Operand> operands = List.of(Call.zeros(ElementType.I32, words, 32), Call.zeros(ElementType.I32, words));
        SplittableRandom random = new SplittableRandom(largest);
        for (Operand operand : operands) {
            for (long i = 0; i < operand.segment().byteSize(); i++) {
                operand.segment().set(ValueLayout.JAVA_BYTE, i, (byte) random.nextInt());
            }
        }
        Call call = new Call(Algorithm.of("y", List.of(n), dot), operands, 32);
        call.assertSameBits(call.loops().tile("n", 16).vectorize("n_lane", 16));
    }

    @ParameterizedTest
    @EnumSource(names = {"I8", "U8", "I16", "U16"})
    void twoProductsOfNarrowIntegersHaveTheInterpretersBits(ElementType type) {
        Axis n = Axis.of("n", 67);
        Input w = Input.of("w", type, List.of(Axis.of("pair", 2), n));
        Expr a = w.at(Expr.of(0), n);
        Expr b = w.at(Expr.of(1), n);
        Expr word = Input.i32("x", n).at(n);
        Expr low = word.shiftLeft(16).shiftRight(16);
        Expr high = word.shiftRight(16);
        List<Operand> operands = List.of(Call.zeros(type, 2, 67), Call.zeros(ElementType.I32, 67));
        SplittableRandom random = new SplittableRandom(1);
        for (Operand operand : operands) {
            for (long i = 0; i < operand.segment().byteSize(); i++) {
                operand.segment().set(ValueLayout.JAVA_BYTE, i, (byte) random.nextInt());
            }
        }
        // The squares of these halves sum to 2³¹, which wraps.
        operands.getLast().segment().set(ValueLayout.JAVA_INT_UNALIGNED, 0, 0x80008000);
        for (Expr sum : List.of(
                a.mul(low).add(b.mul(high)),
                a.mul(high).add(b.mul(low)),
                low.mul(low).add(high.mul(high)),
                word.add(low.mul(low).add(high.mul(high))),
                Range.of(Axis.of("again", 3))
                        .fold(word, total -> total.add(a.mul(low).add(b.mul(high)))),
                a.mul(word.shiftRight(15)).add(b.mul(high)),
                a.mul(word.shiftRight(32)).add(b.mul(word.shiftRight(-1))))) {
            Call call = new Call(Algorithm.of("y", List.of(n), a.xor(sum)), operands, 67);
            call.assertSameBits(call.loops().tile("n", 16).vectorize("n_lane", 16));
        }
    }

    /** A dot of 32 words of bytes below 256 is the longest that becomes a float without a conversion. */
    @ParameterizedTest
    @EnumSource
    void neonIsExactAtTheExtremesOfEveryKindOfDot(EmulatedNeon.Core core) {
        Axis m = Axis.of("m", 3);
        Axis n = Axis.of("n", 7);
        Axis word = Axis.of("word", 33);
        Input w = Input.i32("w", word, n);
        Input x = Input.i32("x", m, word);
        List<Operand> operands = List.of(Call.zeros(ElementType.I32, 33, 7), Call.zeros(ElementType.I32, 3, 33));
        byte[] extremes = {-128, 127, -1};
        for (int i = 0; i < 33 * 7; i++) {
            operands.getFirst().segment().asSlice(4L * i, 4).fill(extremes[i % 7 % 3]);
        }
        for (int row = 0; row < 3; row++) {
            operands.getLast().segment().asSlice(4L * 33 * row, 4 * 33).fill(extremes[row]);
        }
        try (EmulatedNeon neon = EmulatedNeon.orSkip(core)) {
            for (int words : new int[] {32, 33}) {
                List<Expr> columns = IntStream.range(0, words)
                        .mapToObj(i -> w.at(Expr.of(i), n))
                        .toList();
                List<Expr> rows = IntStream.range(0, words)
                        .mapToObj(i -> x.at(m, Expr.of(i)))
                        .toList();
                List<Expr> nibbles =
                        columns.stream().map(bytes -> bytes.and(0x0f0f0f0f)).toList();
                for (Expr dot : List.of(
                        Expr.dotBytes(columns, rows, 1),
                        Expr.dotBytes(nibbles, rows, -3),
                        Expr.dotSignedBytes(columns, rows))) {
                    Call call = new Call(Algorithm.of("y", List.of(m, n), dot.toFloat()), operands, 3, 7);
                    call.assertSameBits(call.loops().unroll("m", 3).tile("n", 4).vectorize("n_lane", 4), List.of(neon));
                    call.assertSameBits(
                            call.loops()
                                    .tile("m", 4)
                                    .reorder("m_tile", "n", "m_lane")
                                    .vectorize("m_lane", 4),
                            List.of(neon));
                }
            }
        }
    }

    @Test
    void wordsMustBeIntegersInPairs() {
        Expr one = Expr.of(1);
        assertThatThrownBy(() -> Expr.dotBytes(List.of(one), List.of(one, one), one))
                .hasMessageContaining("but got 1 and 2");
        assertThatThrownBy(() -> Expr.dotBytes(List.of(one), List.of(one), Expr.of(1f)))
                .hasMessageContaining("integers, not floats");
    }
}
