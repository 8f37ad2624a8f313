package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.runtime.Reason.INVALID_INPUT;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.counting;
import static dev.isomer.tensor.Samples.random;
import static java.lang.Float.NEGATIVE_INFINITY;
import static java.lang.Float.NaN;
import static java.lang.Float.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.harness.PagedSequence;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AttentionTest {
    private static final Attention CAUSAL = Attention.plain().withCausal(true);
    private static final RecordingSink TRACE = new RecordingSink();

    @AutoClose
    private static final Schedule.Dedicated FOUR = Schedule.dedicated(4);

    @AutoClose
    private static final Context CONTEXT =
            Context.builder().schedule(FOUR).sink(TRACE).build();

    private static Tensor upTo(Tensor tensor, long end) {
        return tensor.slice(2, 0, end);
    }

    @Test
    void aQuerysBitsAreTheSameAloneInAPromptOrBehindAMask() {
        Tensor q = random(1, 1, 2, 600, 8);
        Tensor k = random(2, 1, 1, 600, 8);
        Tensor v = random(3, 1, 1, 600, 8);
        Tensor prompt = CONTEXT.attention(q, k, v, CAUSAL);
        for (int end : new int[] {1, 17, 256, 257, 513, 600}) {
            Tensor query = q.slice(2, end - 1, end);
            boolean[] seen = new boolean[600];
            Arrays.fill(seen, 0, end, true);
            assertThat(prompt.slice(2, end - 1, end).digest())
                    .isEqualTo(
                            CONTEXT.attention(query, upTo(k, end), upTo(v, end)).digest())
                    .isEqualTo(CONTEXT.attention(query, k, v, Attention.plain().withMask(Tensor.copyOf(seen, 600)))
                            .digest());
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 13, 530})
    void aPagedCacheGivesTheBitsOfDenseAttentionInStepsOfAnyLength(int step) {
        Tensor q = random(1, 530, 2, 8);
        Tensor k = random(2, 530, 1, 8);
        Tensor v = random(3, 530, 1, 8);
        Tensor dense =
                CONTEXT.attention(byHead(q), byHead(CONTEXT.convert(k, F16)), byHead(CONTEXT.convert(v, F16)), CAUSAL);
        PagedSequence sequence = new PagedSequence(F16, 530, 1, 8);
        for (int start = 0; start < 530; start += step) {
            int end = Math.min(530, start + step);
            assertThat(byHead(sequence.attend(CONTEXT, q.slice(0, start, end), k, v))
                            .digest())
                    .as("tokens from %d", start)
                    .isEqualTo(dense.slice(2, start, end).digest());
        }
    }

    @ParameterizedTest
    @CsvSource({
        "0, 1",
        "0, 130",
        "162, 1",
        "163, 1",
        "162, 30",
        "300, 1",
        "4130, 1",
        "4160, 1",
        "4225, 1",
        "4225, 70",
        "8300, 5"
    })
    void aSlidingWindowGivesTheBitsOfAMask(int depth, int step) {
        int keys = depth + step;
        Tensor q = random(1, step, 2, 8);
        Tensor k = random(2, keys, 1, 8);
        Tensor v = random(3, keys, 1, 8);
        boolean[] seen = new boolean[step * keys];
        for (int query = 0; query < step; query++) {
            Arrays.fill(seen, query * keys + Math.max(0, depth + query - 99), (query + 1) * keys, true);
        }
        PagedSequence sequence = new PagedSequence(ElementType.F32, keys, 1, 8);
        sequence.write(CONTEXT, depth, k, v);
        assertThat(byHead(sequence.attend(CONTEXT, q, k, v, 100)).digest())
                .isEqualTo(CONTEXT.attention(
                                byHead(q), byHead(k), byHead(v), CAUSAL.withMask(Tensor.copyOf(seen, step, keys)))
                        .digest());
    }

    @Test
    void aSinkIsAKeyWithItsScoreAndAValueOfZero() {
        Tensor q = random(1, 1, 4, 3, 8);
        Tensor k = random(2, 1, 2, 40, 8);
        Tensor v = random(3, 1, 2, 40, 8);
        Tensor sinks = Tensor.copyOf(new float[] {-1, 2.5f, 200, NEGATIVE_INFINITY}, 4);
        Tensor zeros = Tensor.zeros(F32, 1, 2, 1, 8);
        Tensor bias = CONTEXT.concat(List.of(Tensor.zeros(F32, 4, 1, 40), sinks.reshape(4, 1, 1)), 2);
        Tensor expected = CONTEXT.attention(
                q,
                CONTEXT.concat(List.of(k, zeros), 2),
                CONTEXT.concat(List.of(v, zeros), 2),
                Attention.plain().withMask(bias));
        // The sink is added last, and the key among the others.
        assertThat(CONTEXT.attention(q, k, v, Attention.plain().withSinks(sinks))
                        .toFloatArray())
                .containsExactly(expected.toFloatArray(), within(1e-6f));
        assertRefused(INVALID_INPUT, () -> CONTEXT.attention(q, k, v, CAUSAL.withSinks(counting(2))), "sinks", "[4]");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 20})
    void aCacheGivesTheSameBitsWithSinksToItsWriterToAReaderAndWhenItKeepsNothing(int window) {
        Tensor q = random(1, 128, 4, 8);
        Tensor k = random(2, 128, 2, 8);
        Tensor v = random(3, 128, 2, 8);
        Tensor sinks = random(4, 4);
        Tensor pages = Tensor.zeros(F32, 2, 2 * 2 * KvCache.PAGE * 8);
        Tensor table = Tensor.copyOf(new int[] {0, 1}, 1, 2);
        Tensor positions = Tensor.copyOf(IntStream.range(0, 128).toArray(), 128);
        UnaryOperator<KvCache> options = cache -> cache.withWindow(window).withSinks(sinks);
        Tensor whole = CONTEXT.attention(q, k, v, options.apply(KvCache.none()));
        assertThat(CONTEXT.attention(q, k, v, options.apply(KvCache.of(pages, table, positions, positions)))
                        .digest())
                .isEqualTo(whole.digest());
        Tensor last = q.slice(0, 125, 128);
        KvCache reader = options.apply(KvCache.of(pages, table, positions.slice(0, 125, 128)));
        assertThat(whole.slice(0, 125, 128).digest())
                .isEqualTo(CONTEXT.attention(last, reader).digest())
                .isEqualTo(CONTEXT.attention(last, k, v, options.apply(KvCache.none()))
                        .digest());
        assertRefused(INVALID_INPUT, () -> CONTEXT.attention(q, k, v, reader), "no slots");
        assertRefused(INVALID_INPUT, () -> CONTEXT.attention(q, KvCache.none()), "keeps nothing");
    }

    private static Tensor byHead(Tensor x) {
        return x.reshape(1, x.shape(0), x.shape(1), x.shape(2)).transpose(1, 2);
    }

    @Test
    void headsThatShareKeysGiveTheBitsOfHeadsThatRepeatThem() {
        Tensor q = random(1, 1, 3, 5, 8);
        Tensor kv = random(2, 1, 1, 19, 8);
        Tensor repeated = kv.broadcastTo(1, 3, 19, 8);
        assertThat(CONTEXT.attention(q, kv, kv).digest())
                .isEqualTo(CONTEXT.attention(q, repeated, repeated).digest());
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 5})
    void hiddenKeysNeverReachTheResultAndARowThatSeesNoneIsZero(int queries) {
        Tensor q = random(1, 1, 1, queries, 1);
        Tensor k = Tensor.copyOf(new float[] {1, NaN, POSITIVE_INFINITY}, 1, 1, 3, 1);
        Tensor v = Tensor.copyOf(new float[] {7, POSITIVE_INFINITY, NaN}, 1, 1, 3, 1);
        boolean[] seen = new boolean[queries * 3];
        float[] added = new float[queries * 3];
        float[] expected = new float[queries];
        Arrays.fill(added, NEGATIVE_INFINITY);
        seen[0] = true;
        added[0] = -1e30f;
        expected[0] = 7;
        for (Tensor mask : List.of(Tensor.copyOf(seen, queries, 3), Tensor.wrap(added, queries, 3))) {
            assertThat(CONTEXT.attention(q, k, v, Attention.plain().withMask(mask))
                            .toFloatArray())
                    .isEqualTo(expected);
        }
        assertThat(CONTEXT.attention(random(1, 1, 1, queries + 2, 1), k, v, CAUSAL)
                        .toFloatArray())
                .startsWith(new float[queries - 1])
                .endsWith(7, NaN, NaN);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 3})
    void aMaskThatQueriesShareGivesTheBitsOfLeavingTheKeyOut(int queries) {
        Tensor q = Tensor.copyOf(new float[] {1}, 1, 1, 1, 1).broadcastTo(1, 1, queries, 1);
        Attention masked = Attention.plain().withMask(Tensor.copyOf(new boolean[] {true, true, false}, 3));
        // With a first score of −1, the second column's product underflows to −0, which the hidden key makes +0.
        Tensor v = Tensor.copyOf(new float[] {3, -Float.MIN_VALUE, -0f, -0f, NaN, NEGATIVE_INFINITY}, 1, 1, 3, 2);
        for (float first : new float[] {-1, POSITIVE_INFINITY, NEGATIVE_INFINITY, NaN}) {
            Tensor k = Tensor.copyOf(new float[] {first, 0, NaN}, 1, 1, 3, 1);
            assertThat(CONTEXT.attention(q, k, v, masked).digest())
                    .as("a first score of %s", first)
                    .isEqualTo(CONTEXT.attention(q, upTo(k, 2), upTo(v, 2)).digest());
        }
    }

    @Test
    void aTinyCallStaysOnTheCallersThreadAndLargeOnesDivideEveryWay() {
        assertThat(mostTasks(1, 4, 2, 16)).isEqualTo(1);
        assertThat(TRACE.events(TraceEvent.Chunk.class))
                .map(TraceEvent.Chunk::worker)
                .containsOnly(TraceEvent.currentWorker());
        assertThat(mostTasks(8, 1, 1, 4096)).as("batches").isEqualTo(4);
        assertThat(mostTasks(1, 8, 1, 4096)).as("heads").isEqualTo(4);
        assertThat(mostTasks(1, 1, 1024, 64)).as("queries").isEqualTo(4);
        assertThat(mostTasks(1, 1, 1, 32_768)).as("keys").isEqualTo(4);
    }

    private static int mostTasks(long batch, long heads, long queries, long keys) {
        Tensor kv = Tensor.zeros(F32, batch, heads, keys, 16);
        TRACE.clear();
        CONTEXT.attention(Tensor.zeros(F32, batch, heads, queries, 16), kv, kv);
        return TRACE.events(TraceEvent.Region.class).stream()
                .mapToInt(TraceEvent.Region::tasks)
                .max()
                .orElseThrow();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void scratchGrowsWithTheKeysAndNotWithQueriesTimesKeys(boolean masked) {
        long base = scratch(2048, 4096, masked);
        assertThat(base).isBetween(4L * 4096, 4L * 2048 * 4096 / 8);
        assertThat(scratch(16_384, 4096, masked)).isEqualTo(base);
        assertThat(scratch(2048, 16_384, masked)).isBetween(base + 1, 4 * base);
    }

    private static long scratch(long queries, long keys, boolean masked) {
        ScratchGauge gauge = new ScratchGauge();
        Tensor kv = Tensor.zeros(F32, 1, 1, keys, 16);
        try (Context context =
                Context.builder().target(gauge).schedule(Schedule.sequential()).build()) {
            context.attention(
                    Tensor.zeros(F32, 1, 2, queries, 16),
                    kv,
                    kv,
                    masked ? CAUSAL.withMask(Tensor.zeros(U8, keys)) : CAUSAL);
        }
        return gauge.mostBytes();
    }

    @Test
    void operandsThatDoNotFitTogetherAreNamed() {
        Tensor q = counting(1, 4, 2, 3);
        Tensor kv = counting(1, 2, 5, 3);
        for (Tensor bad : List.of(
                counting(1, 3, 5, 3),
                counting(2, 2, 5, 3),
                counting(1, 2, 5, 4),
                counting(1, 0, 5, 3),
                counting(5, 3))) {
            assertRefused(INVALID_INPUT, () -> CONTEXT.attention(q, bad, bad), q.toString(), bad.toString());
        }
        assertRefused(
                INVALID_INPUT, () -> CONTEXT.attention(q, kv, counting(1, 2, 6, 3)), "[1, 2, 5, 3]", "[1, 2, 6, 3]");
        for (Tensor mask : List.of(counting(5, 2), counting(2, 1, 1, 1), counting(1, 1, 1, 1, 5))) {
            assertRefused(
                    INVALID_INPUT,
                    () -> CONTEXT.attention(q, kv, kv, CAUSAL.withMask(mask)),
                    "[1, 4, 2, 5]",
                    mask.toString());
        }
    }

    @Test
    void aCacheThatKeepsNothingGivesItsResultWhereItIsWanted() {
        float[] values = new float[5 * 2 * 8];
        for (int i = 0; i < values.length; i++) {
            values[i] = i % 7 / 7f;
        }
        Tensor x = Tensor.copyOf(values, 5, 2, 8);
        Tensor y = Tensor.zeros(ElementType.F32, 5, 2, 8);
        KvCache cache = KvCache.none().withWindow(3);
        try (Context own = Context.create()) {
            var _ = own.into(y).attention(x, x, x, cache);
            assertThat(y.digest()).isEqualTo(own.attention(x, x, x, cache).digest());
        }
    }
}
