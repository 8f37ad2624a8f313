package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.IsomerException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExprTest {
    private static final int ROWS = 19;

    private final Axis i = Axis.of("i", ROWS);
    private final Axis k = Axis.of("k", 16);
    private final Expr f32 = Param.f32("f");
    private final Expr f64 = Param.f64("d");
    private final Expr i64 = Param.i64("l");
    private final byte[] bytes = new byte[ROWS * 16];

    ExprTest() {
        new SplittableRandom(1).nextBytes(bytes);
        Arrays.fill(bytes, 0, 16, Byte.MIN_VALUE);
    }

    /** Computes a row of integers from {@link #bytes}, as the only input, on every target. */
    private int[] run(Input input, Expr value) {
        Operand operand = Call.zeros(input.type(), ROWS, 16 / input.type().bytes());
        operand.segment().copyFrom(MemorySegment.ofArray(bytes));
        Call call = new Call(Algorithm.of("y", List.of(i), value), List.of(operand), ROWS);
        call.assertSameBits(call.loops().tile("i", 16).vectorize("i_lane", 16), Targets.underTest());
        return call.interpreted().toArray(ValueLayout.JAVA_INT_UNALIGNED);
    }

    private static void assertRefused(Supplier<Object> built, String message) {
        assertThatThrownBy(built::get).isInstanceOf(IsomerException.class).hasMessage(message);
    }

    @Test
    void aLiteralTakesTheTypeOfTheOtherSide() {
        assertThat(f32.mul(0.1).max(0)).hasToString("max(mul($f, 0.1f), 0.0f)");
        assertThat(Expr.fma(f64, 0.1, 2)).hasToString("fma($d, 0.1d, 2.0d)");
        assertThat(i64.xor(-1).shiftLeft(i)).hasToString("shl(xor($l, -1L), to_long(i))");
        assertThat(Expr.select(i.lt(3), 1, f64)).hasToString("(i < 3 ? 1.0d : $d)");
        assertThat(Expr.select(i, 1, 2).type()).isEqualTo(ScalarType.I32);
        assertThat(Expr.select(i, 1, 0.5f).type()).isEqualTo(ScalarType.F32);
        assertThat(Range.of(k, 1, i).fold(0.0, sum -> sum.add(1)).type()).isEqualTo(ScalarType.F64);
        assertThat(Input.f32("x", i, k).at(i, 2)).hasToString("x[i, 2]");
        assertThat(Input.f64("x", i).atOr(7, -1).type()).isEqualTo(ScalarType.F64);
    }

    @Test
    void aRefusalNamesWhatTheUserWrote() {
        assertRefused(() -> f32.add(f64), "add mixes an f32 and an f64: convert one with toFloat() or toDouble()");
        assertRefused(
                () -> Reductions.dot(k, k, f32),
                "dot over k mixes a float and an integer: convert one with toFloat() or toInt()");
        assertRefused(
                () -> i.add(1L << 31),
                "the literal 2147483648 does not fit an i32: convert the other side with toLong()");
        assertRefused(
                () -> i.lt(0.5),
                "the literal 0.5 mixes a float and an integer: convert the other side with toFloat() or toDouble()");
        assertRefused(
                () -> Input.f32("x", i).at(i64), "an index of x must be an i32, not an i64: convert it with toInt()");
        assertRefused(() -> Input.f32("x", i).at(0.5), "an index of x must be an Expr or an integer, not a Double");
        assertRefused(
                () -> Stage.of("s", List.of(), f64).storedAs(ElementType.F16),
                "s cannot be stored as F16: convert it with toFloat() first");
        assertRefused(() -> Functions.exp(i), "exp takes floats, not integers: convert with toFloat() or toDouble()");
        assertRefused(() -> Functions.tanh(f64), "tanh takes only f32 values: convert with toFloat()");
        assertRefused(() -> Expr.dotSignedBytes(List.of(i64), List.of(i)), "dotSignedBytes takes i32 values, not i64");
        assertRefused(() -> Expr.lookUpBytes(new byte[8], i), "lookUpBytes takes a table of 16 bytes, not 8");
        assertRefused(() -> f32.saturate(ElementType.F16), "saturate takes a type of integers, not F16");
    }

    @Test
    void saturatingGivesTheNearestBound() {
        assertThat(Expr.of(255.9f).saturate(ElementType.U8)).hasToString("255");
        assertThat(Expr.of(-1).saturate(ElementType.U16)).hasToString("0");
        assertThat(Expr.of(1e30).saturate(ElementType.I16)).hasToString("32767");
        assertThat(Expr.of(Float.NaN).saturate(ElementType.I8)).hasToString("0");
        assertThat(Expr.ofLong(-1L << 40).saturate(ElementType.I8)).hasToString("-128");
        assertThat(Expr.ofLong(1L << 40).saturate(ElementType.I32)).hasToString("2147483647");
        assertThat(Expr.of(0x1p40f).saturate(ElementType.I64)).hasToString("1099511627776L");
    }

    @Test
    void roundingKeepsTheTypeAndTheSignOfZero() {
        assertThat(Stream.of(2.5f, -0.5f, -1.5f).map(Expr::of).map(x -> x.round() + " " + x.floor() + " " + x.ceil()))
                .containsExactly("2.0f 2.0f 3.0f", "-0.0f -1.0f -0.0f", "-2.0f -2.0f -1.0f");
    }

    @Test
    void bothDotsOfSignedBytesAreTheSumOfTheirProducts() {
        int[] expected = new int[ROWS];
        for (int at = 0; at < bytes.length; at++) {
            expected[at / 16] += bytes[at] * bytes[at / 16 * 16 + (at + 4) % 16];
        }
        Input each = Input.of("x", ElementType.I8, List.of(i, k));
        assertThat(run(
                        each,
                        Reductions.dot(k, each.at(i, k), each.at(i, k.add(4).mod(16)))))
                .isEqualTo(expected);
        Input words = Input.i32("x", i, Axis.of("word", 4));
        assertThat(run(
                        words,
                        Expr.dotSignedBytes(
                                Stream.of(0, 1, 2, 3)
                                        .map(word -> words.at(i, word))
                                        .toList(),
                                Stream.of(1, 2, 3, 0)
                                        .map(word -> words.at(i, word))
                                        .toList())))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 0x0f0f0f0f, 0x0f070f0f})
    void eachByteIsLookedUpByItsLowFourBits(int mask) {
        byte[] table = Arrays.copyOfRange(bytes, 16, 32);
        int[] expected = new int[ROWS];
        for (int row = 0; row < ROWS; row++) {
            for (int place = 0; place < 4; place++) {
                expected[row] |=
                        Byte.toUnsignedInt(table[bytes[16 * row + place] & (mask >> (8 * place)) & 15]) << (8 * place);
            }
        }
        Input words = Input.i32("x", i, Axis.of("word", 4));
        assertThat(run(words, Expr.lookUpBytes(table, words.at(i, 0).and(mask))))
                .isEqualTo(expected);
    }
}
