package dev.isomer.models.generation;

import static dev.isomer.tensor.KvCache.PAGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.SeededModel;
import dev.isomer.models.decoder.Checkpoint;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.decoder.Sequence;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Whatever a model's layers remember, a token's logits are those that it gets when its text is read alone, a token at a time. */
@Timeout(180)
class LayerStateTest {
    private static final int VOCABULARY = 272;
    private static final int[] TEXT = ids(0, 330);
    private static final Decoder.Options OPTIONS = new Decoder.Options(ElementType.F16, 512, 4096);

    @AutoClose
    private static final Context CONTEXT = Context.create();

    @TempDir
    Path folder;

    /** Windows and shared keys, recurrent layers, and experts. */
    static List<String> models() {
        return List.of("gemma4", "qwen3_5", "qwen3_moe");
    }

    private static int[] ids(long seed, int count) {
        return new SplittableRandom(seed).ints(count, 0, VOCABULARY).toArray();
    }

    private static int[] text(int from, int to) {
        return Arrays.copyOfRange(TEXT, from, to);
    }

    /** Returns the text's ids {@code [from, to)}, and then so many others. */
    private static int[] straying(int from, int to, int others) {
        return IntStream.concat(Arrays.stream(TEXT, from, to), Arrays.stream(ids(1000L * to + others, others)))
                .toArray();
    }

    private static List<float[]> rows(int count) {
        return Stream.generate(() -> new float[VOCABULARY]).limit(count).toList();
    }

    private Checkpoint open(String name) {
        return Checkpoint.open(ModelFiles.of(SeededModel.write(name, folder)));
    }

    private Decoder decoder(String name) {
        try (Checkpoint checkpoint = open(name)) {
            return new Decoder(CONTEXT, checkpoint, OPTIONS);
        }
    }

    private SharedDecoder shared(String name, int pages) {
        try (Checkpoint checkpoint = open(name)) {
            return new SharedDecoder(
                    CONTEXT, checkpoint, OPTIONS, new Admission.Limits(9, 9, pages * PAGE), () -> false);
        }
    }

    /** Returns the logits that follow each token of the text. */
    private static List<float[]> expected(Decoder decoder) {
        List<float[]> logits = rows(TEXT.length);
        try (Sequence sequence = decoder.newSequence(TEXT, null)) {
            for (int i = 0; i < TEXT.length; i++) {
                decoder.step(List.of(new Decoder.Part(sequence, text(i, i + 1), logits.get(i))));
            }
        }
        return logits;
    }

    @ParameterizedTest
    @MethodSource("models")
    void sequencesTakeSeveralTokensAloneOrInASharedStepAndRollBackToAny(String name) {
        try (Decoder decoder = decoder(name)) {
            List<float[]> expected = expected(decoder);
            SplittableRandom random = new SplittableRandom(1);
            List<Sequence> sequences = new ArrayList<>();
            for (int length : new int[] {1, 60, 125}) {
                Sequence sequence = decoder.newSequence(text(0, length), "scope" + length);
                decoder.step(List.of(new Decoder.Part(sequence, text(0, length), new float[VOCABULARY])));
                sequences.add(sequence);
            }
            while (sequences.stream().allMatch(sequence -> sequence.length() < TEXT.length - 8)) {
                List<Decoder.Part> parts = new ArrayList<>();
                List<Integer> kept = new ArrayList<>();
                for (Sequence sequence : sequences.subList(random.nextInt(3), 3)) {
                    int right = Math.min(random.nextInt(1, 5), sequence.untilCheckpoint());
                    int wrong = random.nextInt(5);
                    kept.add(sequence.length() + right);
                    parts.add(new Decoder.Part(
                            sequence,
                            straying(sequence.length(), kept.getLast(), wrong),
                            rows(random.nextInt(1, right + 1) + wrong)));
                }
                decoder.step(parts);
                for (int i = 0; i < parts.size(); i++) {
                    Sequence sequence = parts.get(i).sequence();
                    int first = sequence.length() - parts.get(i).logits().size();
                    assertThat(parts.get(i).logits().subList(0, kept.get(i) - first))
                            .containsExactlyElementsOf(expected.subList(first, kept.get(i)));
                    assertThatThrownBy(() -> sequence.rollBack(first)).hasMessageContaining("cannot roll back");
                    sequence.rollBack(kept.get(i));
                }
            }
            int full = sequences.getLast().length() / PAGE * PAGE;
            sequences.forEach(Sequence::close);
            try (Sequence next = decoder.newSequence(TEXT, "scope125")) {
                assertThat(next.length())
                        .as("what was rolled back is not cached")
                        .isEqualTo(full);
                float[] logits = new float[VOCABULARY];
                decoder.step(List.of(new Decoder.Part(next, text(full, TEXT.length), logits)));
                assertThat(logits).isEqualTo(expected.getLast());
            }
        }
    }

    /** How much of a prompt was cached, and its logits. The answer is read after it. */
    private record Turn(int cached, List<Float> logits) {
        static Turn of(SharedDecoder decoder, @Nullable String scope, int[] prompt, int[] answer) {
            try (Admission.Place place = decoder.enter();
                    SharedDecoder.Text read = decoder.begin(place, scope, () -> {})) {
                place.join(prompt.length);
                var _ = read.append(prompt);
                float[] logits = read.logits();
                Turn turn = new Turn(
                        read.cached(),
                        IntStream.range(0, VOCABULARY).mapToObj(i -> logits[i]).toList());
                for (int id : answer) {
                    var _ = read.append(new int[] {id});
                }
                return turn;
            }
        }
    }

    private static int cached(SharedDecoder decoder, String scope, int[] prompt, int... answer) {
        Turn turn = Turn.of(decoder, scope, prompt, answer);
        assertThat(turn.logits())
                .isEqualTo(Turn.of(decoder, null, prompt, new int[0]).logits());
        return turn.cached();
    }

    @ParameterizedTest
    @MethodSource("models")
    void aChatIsResumedWhereItsNextTurnPartsFromIt(String name) {
        try (SharedDecoder decoder = shared(name, 1000)) {
            assertThat(cached(decoder, "chat", text(0, 150), text(150, 330))).isZero();
            assertThat(cached(decoder, "chat", text(0, 150)))
                    .as("the same prompt")
                    .isEqualTo(128);
            assertThat(cached(decoder, "chat", straying(0, 330, 20)))
                    .as("the answer is sent back")
                    .isEqualTo(320);

            assertThat(cached(decoder, "thoughts", text(0, 194), text(194, 330)))
                    .isZero();
            assertThat(cached(decoder, "thoughts", straying(0, 190, 50)))
                    .as("the thoughts are left out")
                    .isEqualTo(128);

            assertThat(cached(decoder, "system", straying(0, 200, 150))).isZero();
            var _ = cached(decoder, "system", straying(0, 200, 151));
            assertThat(cached(decoder, "system", straying(0, 200, 152)))
                    .as("a shared beginning")
                    .isEqualTo(192);
        }
    }

    @ParameterizedTest
    @MethodSource("models")
    void checkpointsStopGrowing(String name) {
        try (SharedDecoder decoder = shared(name, 1000)) {
            long early = 0;
            for (int seed = 0; seed < 120; seed++) {
                early = seed == 60 ? CONTEXT.memoryInUse() : early;
                assertThat(Turn.of(decoder, "", ids(seed, 188), ids(seed, 5)).cached())
                        .isZero();
            }
            assertThat(CONTEXT.memoryInUse()).isEqualTo(early);
            assertThat(cached(decoder, "", ids(119, 188))).isEqualTo(128);
        }
    }

    /** The two start with four pages each, and the younger gives way when it needs a fifth. */
    @ParameterizedTest
    @MethodSource("models")
    void aRequestThatGivesWayGoesOnWithTheSameBits(String name) throws InterruptedException {
        List<float[]> expected;
        int recurrent;
        try (Decoder decoder = decoder(name)) {
            expected = expected(decoder);
            recurrent = decoder.recurrentPages();
        }
        for (String scope : new String[] {"", null}) {
            try (SharedDecoder decoder = shared(name, 8 + recurrent)) {
                CompletableFuture<?> younger;
                try (Admission.Place place = decoder.enter();
                        SharedDecoder.Text older = decoder.begin(place, "other", () -> {})) {
                    place.join(4 * PAGE);
                    var _ = older.append(text(0, 200));
                    Admission.Place second = decoder.enter();
                    second.join(4 * PAGE);
                    assertThat(decoder.counts().running()).isEqualTo(2);
                    younger = CompletableFuture.runAsync(
                            () -> draft(decoder, second, scope, expected), Thread.ofPlatform()::start);
                    while (!younger.isDone() && decoder.counts().queued() == 0) {
                        Thread.sleep(1);
                    }
                    assertThat(younger).isNotDone();
                    var _ = older.append(text(200, 330));
                    assertThat(older.logits()).isEqualTo(expected.getLast());
                }
                younger.join();
            }
        }
    }

    /** Reads the text's end three tokens at a time, each time with two more that it takes back. */
    private static void draft(
            SharedDecoder decoder, Admission.Place place, @Nullable String scope, List<float[]> expected) {
        try (place;
                SharedDecoder.Text read = decoder.begin(place, scope, () -> {})) {
            var _ = read.append(text(0, 240));
            for (int length = 240; length < TEXT.length; length += 3) {
                List<float[]> logits = rows(5);
                var _ = read.appendRevocably(straying(length, length + 3, 2), logits);
                assertThat(logits.subList(0, 3)).containsExactlyElementsOf(expected.subList(length, length + 3));
                read.rollBack(length + 3);
            }
        }
    }
}
