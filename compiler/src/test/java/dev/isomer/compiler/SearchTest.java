package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.IsomerException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SearchTest {
    private static final int ROWS = 37;
    private static final float[] FLOATS = {
        Float.NaN,
        Float.intBitsToFloat(-1),
        Float.NEGATIVE_INFINITY,
        Float.NEGATIVE_INFINITY,
        Float.POSITIVE_INFINITY,
        -0f,
        0f,
        Float.MIN_VALUE,
        -Float.MIN_VALUE,
        -2,
        -1,
        1,
        2
    };
    private static final int[] INTEGERS = {Integer.MIN_VALUE, Integer.MIN_VALUE, Integer.MAX_VALUE, -1, 0, 1};

    private final Axis row = Axis.of("row", ROWS);
    private final Axis column = Axis.dynamic("column");

    /** Rows drawn from so few values that ties are common. */
    private record Terms(Operand operand, List<Double> values, int columns) {
        static Terms of(ElementType type, int columns) {
            SplittableRandom random = new SplittableRandom(columns);
            Operand operand = Call.zeros(type, ROWS, columns);
            double[] values = new double[ROWS * columns];
            for (int i = 0; i < values.length; i++) {
                float real = FLOATS[random.nextInt(FLOATS.length)];
                int whole = INTEGERS[random.nextInt(INTEGERS.length)];
                values[i] = type.isFloat() ? (double) real : (double) whole;
                operand.segment()
                        .setAtIndex(
                                ValueLayout.JAVA_INT_UNALIGNED,
                                i,
                                type.isFloat() ? Float.floatToRawIntBits(real) : whole);
            }
            return new Terms(operand, Arrays.stream(values).boxed().toList(), columns);
        }

        /** Ranks by a stable sort, in which NaN is the greatest. Adding 0 makes the two zeros one. */
        int[] ranked(int sign, int k, int places) {
            return sorted(sign, true, k, places);
        }

        int[] sorted(int sign, boolean descending, int k, int places) {
            return IntStream.range(0, ROWS)
                    .flatMap(row -> {
                        Comparator<Integer> order =
                                Comparator.comparingDouble(c -> sign * values.get(row * columns + c) + 0.0);
                        List<Integer> sorted = IntStream.range(0, columns)
                                .boxed()
                                .sorted(descending ? order.reversed() : order)
                                .toList();
                        return IntStream.range(0, places)
                                .map(place -> place < Math.min(k, columns) ? sorted.get(place) : -1);
                    })
                    .toArray();
        }
    }

    private Call call(Terms terms, int places, BiFunction<Expr, Axis, Expr> search) {
        Axis place = Axis.of("place", places);
        Expr term = Input.of("x", terms.operand().type(), List.of(row, column)).at(row, column);
        return new Call(
                Algorithm.of("y", List.of(row, place), search.apply(term, place)),
                List.of(terms.operand()),
                ROWS,
                places);
    }

    private void assertFinds(Terms terms, int places, BiFunction<Expr, Axis, Expr> search, int[] expected) {
        Call call = call(terms, places, search);
        assertThat(call.interpretedInts()).isEqualTo(expected);
        call.assertSameBits(call.loops().tile("row", 8).vectorize("row_lane", 8).unroll("place", places));
    }

    @ParameterizedTest
    @CsvSource({"F32, 0", "F32, 1", "F32, 3", "F32, 9", "I32, 0", "I32, 2", "I32, 9"})
    void searchesRankAsAStableSortWithNaNFirst(ElementType type, int columns) {
        Terms terms = Terms.of(type, columns);
        assertFinds(terms, 1, (term, _) -> Reductions.argmax(column, term), terms.ranked(1, 1, 1));
        assertFinds(terms, 1, (term, _) -> Reductions.argmin(column, term), terms.ranked(-1, 1, 1));
        assertFinds(terms, 5, (term, place) -> Reductions.topK(column, term, 4, place), terms.ranked(1, 4, 5));
    }

    @Test
    void topKTakesAnyPositiveK() {
        Terms terms = Terms.of(ElementType.F32, 20);
        assertFinds(terms, 16, (term, place) -> Reductions.topK(column, term, 16, place), terms.ranked(1, 16, 16));
        assertThatThrownBy(() -> Reductions.topK(column, column, 0, row))
                .isInstanceOf(IsomerException.class)
                .hasMessage("topK over column takes a k of at least 1, not 0");
    }

    @ParameterizedTest
    @CsvSource({"F32, 0", "F32, 1", "F32, 66", "F32, 67", "F32, 700", "I32, 16", "I32, 700"})
    void aLargeKRanksAsASmallOneDoes(ElementType type, int columns) {
        Terms terms = Terms.of(type, columns);
        Call call = call(terms, 19, (term, place) -> Reductions.topK(column, term, 17, place));

        assertThat(call.interpretedInts()).isEqualTo(terms.ranked(1, 17, 19));
        call.assertSameBitsWhenPlanned(Map.of("column", columns));
        assertThatThrownBy(() -> call.loops().tile("row", 8).vectorize("row_lane", 8))
                .hasMessageContaining("y has a ranking, which takes all its terms and then gives its places");
        assertThatThrownBy(() -> call.loops().divide("column", 8))
                .hasMessageContaining("column is the axis of a ranking");
    }

    @ParameterizedTest
    @CsvSource({"F32, 0", "F32, 1", "F32, 40", "F32, 41", "F32, 333", "I32, 9", "I32, 65"})
    void aSortIsStableWithNaNLast(ElementType type, int columns) {
        Terms terms = Terms.of(type, columns);
        Call call = call(terms, columns, (term, place) -> Reductions.argsort(column, term, place));

        assertThat(call.interpretedInts()).isEqualTo(terms.sorted(1, false, columns, columns));
        call.assertSameBitsWhenPlanned(Map.of("column", columns));
    }

    @Test
    void aCallMayGiveK() {
        Axis place = Axis.dynamic("place");
        Terms terms = Terms.of(ElementType.F32, 200);
        Algorithm best = Algorithm.of(
                "y",
                List.of(row, place),
                Reductions.topK(column, Input.f32("x", row, column).at(row, column), place));
        for (int k : new int[] {0, 1, 50, 201}) {
            Call call = new Call(best, List.of(terms.operand()), ROWS, k);
            assertThat(call.interpretedInts()).isEqualTo(terms.ranked(1, k, k));
            call.assertSameBits(call.loops());
        }
    }

    @Test
    void outputsThatShareAPlaceShareOneSort() {
        Axis n = Axis.dynamic("n");
        Input x = Input.i32("x", n);
        Expr median = x.at(Reductions.argsort(n, x.at(n), n.extent().div(2)));
        Algorithm centred = Algorithm.of("y", List.of(n), x.at(n).sub(median));
        Call call = new Call(centred, List.of(Call.ints(7, 1, 9, 4, 2)), 5);

        assertThat(call.loops().axes()).map(LoopAxis::name).containsExactly("y_ranks.n", "n");
        assertThat(call.interpretedInts()).containsExactly(3, -3, 5, 0, -2);
        call.assertSameBitsWhenPlanned(Map.of("n", 100_000));
    }

    @ParameterizedTest
    @CsvSource({"7", "600"})
    void everyByteOfAWideKeyCounts(int length) {
        SplittableRandom random = new SplittableRandom(length);
        long[] keys = new long[length];
        Arrays.setAll(keys, _ -> random.nextLong() >> random.nextInt(Long.SIZE) << random.nextInt(Long.SIZE));
        Operand operand = Call.zeros(ElementType.I64, length);
        operand.segment().copyFrom(MemorySegment.ofArray(keys));
        Axis n = Axis.dynamic("n");
        Algorithm order = Algorithm.of(
                "y", List.of(n), Reductions.argsort(n, Input.i64("x", n).at(n), n));
        Call call = new Call(order, List.of(operand), length);

        assertThat(call.interpretedInts())
                .isEqualTo(IntStream.range(0, length)
                        .boxed()
                        .sorted(Comparator.comparingLong(at -> keys[at]))
                        .mapToInt(at -> at)
                        .toArray());
        call.assertSameBits(call.loops());
    }
}
