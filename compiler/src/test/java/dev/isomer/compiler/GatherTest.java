package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.x86.Isa;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class GatherTest {
    /** Two whole vectors and a short one, or four and a short one. */
    private static final int COUNT = 37;

    private final Axis i = Axis.dynamic("i");
    private final Input places = Input.i32("places", i);

    private static LoopSchedule vectorized(Algorithm algorithm) {
        return LoopSchedule.of(algorithm).tile("i", 32).vectorize("i_lane", 16);
    }

    private static String listing(Algorithm algorithm) {
        return Lowering.lower((Nests) vectorized(algorithm), Isa.AVX512).toString();
    }

    /** Returns random bits in which no float is a NaN. */
    private static Operand noise(ElementType type, long... shape) {
        Operand operand = Call.zeros(type, shape);
        byte[] bytes = new byte[(int) operand.segment().byteSize()];
        new Random(bytes.length).nextBytes(bytes);
        for (int top = type.bytes() - 1; type.isFloat() && top < bytes.length; top += type.bytes()) {
            bytes[top] &= ~0x40;
        }
        operand.segment().copyFrom(MemorySegment.ofArray(bytes));
        return operand;
    }

    /** Returns indices that reach each of the last few elements, and pass both ends. */
    private static Operand indices(int length) {
        Random random = new Random(length);
        return Call.ints(IntStream.range(0, COUNT)
                .map(k -> k < 6 ? length - k : k == 6 ? -1 : random.nextInt(length))
                .toArray());
    }

    @ParameterizedTest
    @EnumSource
    void aTableOfAnyTypeAndSizeIsReadUpToItsLastByteAndNoFurther(ElementType type) {
        Input any = Input.of("table", type, List.of(Axis.dynamic("k")));
        for (int length : new int[] {1, 3, 1001}) {
            assertLookUp(any, length);
        }
        for (int length : new int[] {7, 60, 244}) {
            assertLookUp(Input.of("table", type, List.of(Axis.of("k", length))), length);
        }
    }

    private void assertLookUp(Input table, int length) {
        Algorithm algorithm = Algorithm.of("out", List.of(i), table.at(places.at(i)));
        List<Operand> operands = algorithm.inputs().stream()
                .map(input -> input.equals(table) ? noise(table.type(), length) : indices(length))
                .toList();
        new Call(algorithm, operands, COUNT).assertSameBits(vectorized(algorithm));
    }

    @Test
    void neighboursInARowShareOneGather() {
        Axis columns = Axis.of("columns", i.extent().div(4).add(3));
        Input table = Input.f32("table", Axis.of("rows", 50), columns);
        Expr row = places.at(i);
        Expr left = i.div(4);
        Expr value = table.at(row, left.add(1))
                .sub(table.at(row, left))
                .mul(table.at(row.add(1), left.add(1)).sub(table.at(row.add(1), left.add(2))));
        Algorithm algorithm = Algorithm.of("out", List.of(i), value);
        List<Operand> operands = algorithm.inputs().stream()
                .map(input -> input.equals(table) ? Call.random(1, ElementType.F32, 50, COUNT / 4 + 3) : indices(50))
                .toList();

        new Call(algorithm, operands, COUNT).assertSameBits(vectorized(algorithm));
        assertThat(listing(algorithm).lines())
                .filteredOn(line -> line.contains("gather"))
                .isNotEmpty()
                .allMatch(line -> line.contains(", "));
    }

    @ParameterizedTest
    @EnumSource(names = {"U8", "I8", "U16", "I16"})
    void aNarrowIndexIsClampedWhereItsTypeCanLeaveTheTable(ElementType type) {
        Input pixels = Input.of("pixels", type, List.of(i));
        for (int length : new int[] {127, 255, 256}) {
            Input table = Input.f32("table", Axis.of("k", length));
            Algorithm algorithm = Algorithm.of("out", List.of(i), table.at(pixels.at(i)));
            List<Operand> operands = algorithm.inputs().stream()
                    .map(input -> input.equals(table) ? noise(ElementType.F32, length) : noise(type, 1000))
                    .toList();
            Call call = new Call(algorithm, operands, 1000);

            call.assertSameBits(vectorized(algorithm));
            call.assertSameBits(call.loops());
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {5, 24, 25})
    void aVectorOfTermsReachesItsBinsHoweverManyTheyAre(int count) {
        Axis term = Axis.of("term", 9);
        Axis bin = Axis.of("bin", count);
        Expr named = places.at(i).add(term.mul(3)).sub(8);
        Expr sums = Reductions.scatterAdd(
                List.of(term),
                List.of(named),
                List.of(bin),
                term.add(i).toFloat().sqrt());
        Algorithm algorithm = Algorithm.of("out", List.of(bin, i), sums);

        new Call(algorithm, List.of(indices(count)), count, COUNT).assertSameBits(vectorized(algorithm));
    }

    @Test
    void aTableOf256BytesIsReadFromRegistersWithNoClamp() {
        Input table = Input.of("table", ElementType.U8, List.of(Axis.of("k", 256)));
        Input pixels = Input.of("pixels", ElementType.U8, List.of(i));

        assertThat(listing(Algorithm.of("out", List.of(i), table.at(pixels.at(i)))))
                .contains("PERMUTE")
                .doesNotContain("gather", "MIN", "for lane");
    }
}
