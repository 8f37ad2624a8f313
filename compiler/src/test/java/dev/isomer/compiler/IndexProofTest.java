package dev.isomer.compiler;

import static dev.isomer.compiler.Expr.select;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.lang.Bits;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.ValueRange;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Which reads with {@code at} a call accepts: exactly those that stay inside the array wherever they are used. */
class IndexProofTest {
    private static final int LENGTH = 48;
    private static final Expr ZERO = Expr.of(0f);

    private final Axis n = Axis.dynamic("n");
    private final Axis j = Axis.of("j", n.extent());
    private final Input x = Input.f32("x", n);

    /** Each element of x is its index. */
    private Call call(Expr value, int length) {
        float[] ramp = new float[length];
        IntStream.range(0, length).forEach(i -> ramp[i] = i);
        return new Call(Algorithm.of("y", List.of(n), value), List.of(Call.floats(ramp, length)), length);
    }

    private void assertGives(Expr value, IntToDoubleFunction expected) {
        Call call = call(value, LENGTH);
        float[] y = call.interpreted().toArray(JAVA_FLOAT_UNALIGNED);
        IntStream.range(0, LENGTH).forEach(i -> assertThat((double) y[i]).isEqualTo(expected.applyAsDouble(i)));
        call.assertSameBits(call.loops());
        call.assertSameBits(call.loops().tile("n", 16).vectorize("n_lane", 8).unroll("n_lane", 2));
    }

    private void assertRefused(Expr value, String words) {
        assertThatThrownBy(call(value, LENGTH)::interpreted)
                .hasFieldOrPropertyWithValue("reason", Reason.INVALID_INPUT)
                .hasMessageContainingAll(words, "has the extent 48; clampedAt and atOr read past a border");
    }

    @Test
    void anIndexOfAxesAloneIsCheckedWhateverItsPrimitives() {
        assertRefused(x.at(n.mul(2)), "is 48 where n = 24");
        assertRefused(x.at(n.shiftLeft(1)), "is 48 where n = 24");
        assertRefused(x.at(n.xor(Expr.of(16))), "is 48 where n = 32");
        assertRefused(x.at(n.or(Expr.of(16))), "is 48 where n = 32");
        assertRefused(x.at(n.toFloat().mul(1.5f).toInt()), "is 48 where n = 32");
        assertRefused(x.at(select(n.eq(Expr.of(29)), Expr.of(-1), n)), "is -1 where n = 29");
    }

    @Test
    void suchAnIndexIsAcceptedIfItStaysInside() {
        assertGives(x.at(n.shiftRight(1).shiftLeft(1)), i -> i & ~1);
        assertGives(x.at(n.xor(Expr.of(8))), i -> i ^ 8);
        assertGives(x.at(n.toFloat().sqrt().toInt()), i -> (int) Math.sqrt(i));
        assertGives(x.at(n.sub(n.div(2))), i -> i - (i >> 1));
        assertGives(x.at(select(n.lt(Expr.of(40)), n.add(8), n.sub(40))), i -> (i + 8) % LENGTH);
    }

    private static int triangle(int i) {
        return i * (i + 1) / 2;
    }

    private static Expr sum(Range range, Expr term) {
        return range.fold(ZERO, total -> total.add(term));
    }

    @Test
    void aReadIsCheckedOnlyWithinItsFoldsRange() {
        assertGives(sum(Range.of(j, Expr.of(0), n.add(1)), x.at(n.sub(j))), IndexProofTest::triangle);
        assertGives(sum(Range.of(j, n, j.extent()), x.at(j.sub(n))), i -> triangle(LENGTH - 1 - i));
        assertGives(sum(Range.of(j).every(2), x.at(j.add(1))), _ -> 24 * 24);
        assertRefused(sum(Range.of(j, Expr.of(0), n.add(2)), x.at(n.sub(j))), "is -1 where n = 0 and j = 1");
        assertRefused(sum(Range.of(j, Expr.of(1), j.extent()).every(2), x.at(j.add(1))), "is 48 where j = 47");
    }

    @Test
    void aReadIsCheckedOnlyInTheBranchThatIsTaken() {
        assertGives(select(n.gt(Expr.of(0)), x.at(n.sub(1)), Expr.of(-1f)), i -> i - 1);
        assertGives(select(n.lt(Expr.of(24)), x.at(n.shiftLeft(1)), ZERO), i -> i < 24 ? 2 * i : 0);
        assertGives(sum(Range.of(j), select(j.le(n), x.at(n.sub(j)), ZERO)), IndexProofTest::triangle);
        assertRefused(select(n.le(Expr.of(24)), x.at(n.shiftLeft(1)), ZERO), "is 48 where n = 24");
        Expr before = x.at(n.sub(1));
        assertRefused(select(n.gt(Expr.of(0)), before, ZERO).add(before), "is -1 where n = 0");
        assertRefused(select(x.at(n).gt(ZERO), before, ZERO), "is -1 where n = 0");
    }

    @Test
    void aLoadedIndexIsClamped() {
        assertGives(x.at(x.at(n).toInt().shiftLeft(1)), i -> Math.min(2 * i, LENGTH - 1));
    }

    @Test
    void anIndexThroughLongsIsProvedWithoutTryingEachOfItsValues() {
        Axis k = Axis.of("k", 1 << 30);
        Expr hash = k.toLong().mul(0x9e3779b97f4a7c15L);
        Expr length = n.extent().toLong();
        for (Expr index : List.of(
                hash.mod(length),
                hash.and(31),
                hash.shiftRightUnsigned(59),
                k.toLong().mul(length).div(1L << 30))) {
            // The proof takes a loaded bound to be any, while the run has few terms.
            Range few = Range.of(k, 0, x.at(n).toInt());
            Call call = call(sum(few, x.at(index.toInt())), LENGTH);
            call.assertSameBits(call.loops());
        }
        assertRefused(x.at(n.toLong().mul(1L << 31).toInt()), "is -2147483648 where n = 1");
        assertRefused(x.at(n.toLong().mul(-1).mod(LENGTH + 1).toInt()), "is 48 where n = 1");
    }

    @Test
    void aLookUpInAnIndexUsesItsWholeTable() {
        byte[] table = {0, 0, 0, 0, LENGTH, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
        assertRefused(x.at(Expr.lookUpBytes(table, n.min(0).add(4))), "is 48 where n = 0");
    }

    @Test
    void aPrimitivesRangeHoldsEachOfItsValues() {
        SplittableRandom random = new SplittableRandom(1);
        List<Op> ops = Stream.of(Op.values()).filter(op -> op != Op.LOOKUP).toList();
        for (int round = 0; round < 200_000; round++) {
            Op op = ops.get(round % ops.size());
            boolean floats = op.accepts(ScalarType.F32) && (!op.accepts(ScalarType.I32) || random.nextBoolean());
            ScalarType type = random.nextBoolean()
                    ? (floats ? ScalarType.F32 : ScalarType.I32)
                    : (floats ? ScalarType.F64 : ScalarType.I64);

            List<ValueRange> ranges = new ArrayList<>();
            long[] bits = new long[3];
            for (int i = 0; i < op.arity(); i++) {
                long[] ordered = LongStream.generate(
                                () -> random.nextLong() >> random.nextInt(Long.SIZE - type.bits(), Long.SIZE))
                        .limit(3)
                        .sorted()
                        .map(value -> floats ? Bits.of(type, (double) value / 8) : value)
                        .toArray();
                boolean single = random.nextInt(4) == 0;
                bits[i] = ordered[1];
                ranges.add(ValueRange.of(type, ordered[single ? 1 : 0])
                        .hull(ValueRange.of(type, ordered[single ? 1 : 2])));
            }
            ValueRange range = ValueRange.apply(op, type, ranges);
            ValueRange value = ValueRange.of(op.result(type), op.evaluate(type, bits[0], bits[1], bits[2]));
            assertThat(range.equals(value) || range.hull(value).equals(range))
                    .as("%s of %s is %s, and takes %s", op, ranges, range, value)
                    .isTrue();
        }
    }
}
