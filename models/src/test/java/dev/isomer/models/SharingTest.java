package dev.isomer.models;

import static dev.isomer.models.SameBitsTest.digest;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.testing.EmulatedAvx512;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.decoder.Checkpoint;
import dev.isomer.models.decoder.Decoder;
import dev.isomer.models.decoder.Sequence;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.runtime.task.Recording;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.exec.Session;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Neither shared steps nor shared prefixes change a bit, on quantized weights, a sliding window, learned positions, recurrent layers or experts. */
@Timeout(120)
class SharingTest {
    private static final GenerationOptions ONE =
            GenerationOptions.builder().maxTokens(1).build();

    @TempDir
    Path folder;

    private Path write(String name) {
        return name.equals("quantized") ? SeededModel.writeQuantized(folder) : SeededModel.write(name, folder);
    }

    /** An emulated CPU would take minutes over these prompts. */
    private static List<Backend> targets() {
        return Targets.underTest().stream()
                .filter(target -> !target.equals(EmulatedAvx512.INSTANCE))
                .toList();
    }

    private static int[] ids(long seed, int count) {
        return new SplittableRandom(seed).ints(count, 0, 272).toArray();
    }

    private static TraceSink sink(Consumer<TraceEvent> listener) {
        return new TraceSink() {
            @Override
            public void accept(TraceEvent event) {
                listener.accept(event);
            }

            @Override
            public boolean enabled() {
                return true;
            }
        };
    }

    private static int cached(TextModel model, int[] prompt) {
        return model.complete(prompt, ONE, _ -> {}).cachedTokens();
    }

    @ParameterizedTest
    @CsvSource({"quantized, 3", "gemma3, 80", "gpt2, 3", "qwen3_5, 80", "qwen3_moe, 80"})
    void oneDigestAcrossThreadsBatchesTargetsAndThePrefixCache(String name, int onEveryTarget) {
        Path path = write(name);
        Set<String> digests = new HashSet<>(digests(path, Target.best(), 1, 1, 270));
        digests.addAll(digests(path, Target.best(), 7, 13, 270));
        digests.addAll(digests(path, Target.best(), 2, 512, 270));
        assertThat(digests).hasSize(1);
        digests.clear();
        targets().forEach(target -> digests.addAll(digests(path, target, 2, 512, onEveryTarget)));
        assertThat(digests).hasSize(1);
    }

    /** The second call finds the first one's pages. */
    private static List<String> digests(Path path, Target target, int threads, int batch, int length) {
        try (Schedule.Dedicated schedule = Schedule.dedicated(threads);
                Context context =
                        Context.builder().target(target).schedule(schedule).build();
                TextModel model =
                        TextModel.builder().context(context).batch(batch).load(path)) {
            return List.of(digest(model, length, 3), digest(model, length, 3));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"quantized", "gemma3", "gpt2"})
    void aStepOfSeveralSequencesGivesEachItsOwnBits(String name) {
        Path path = write(name);
        for (Target target : name.equals("gemma3") ? targets() : List.of(Target.best())) {
            try (Context context = Context.builder().target(target).build();
                    Checkpoint checkpoint = Checkpoint.open(ModelFiles.of(path));
                    Decoder decoder =
                            new Decoder((Session) context, checkpoint, new Decoder.Options(ElementType.F16, 512, 0))) {
                List<Decoder.Part> together = new ArrayList<>();
                List<float[]> alone = new ArrayList<>();
                for (int length : target.equals(Target.best()) ? List.of(0, 300, 63, 64, 190) : List.of(0, 75, 3)) {
                    int[] whole = ids(length, length + 1);
                    alone.add(new float[272]);
                    decoder.step(List.of(new Decoder.Part(decoder.newSequence(whole, null), whole, alone.getLast())));
                    Sequence sequence = decoder.newSequence(whole, null);
                    if (length > 0) {
                        decoder.step(List.of(new Decoder.Part(sequence, Arrays.copyOf(whole, length), new float[272])));
                    }
                    together.add(new Decoder.Part(sequence, new int[] {whole[length]}, new float[272]));
                }
                decoder.step(together);
                assertThat(together.stream().map(part -> part.logits().getFirst()))
                        .as(target.name())
                        .containsExactlyElementsOf(alone);
            }
        }
    }

    @Test
    void concurrentCallersShareStepsAndGetWhatEachWouldGetAlone() throws Exception {
        AtomicInteger steps = new AtomicInteger();
        TraceSink counter = sink(event -> steps.addAndGet(event instanceof Recording ? 1 : 0));
        Path path = write("quantized");
        List<Integer> lengths = List.of(1, 30, 64, 200, 200, 201);
        try (Context context = Context.builder().sink(counter).build();
                TextModel model = TextModel.builder().context(context).load(path);
                TextModel alone = TextModel.builder().prefixCache(0).load(path);
                ExecutorService threads = Executors.newCachedThreadPool()) {
            steps.set(0);
            List<Future<String>> together = threads.invokeAll(lengths.stream()
                    .<Callable<String>>map(length -> () -> digest(model, length, 100))
                    .toList());
            for (int i = 0; i < lengths.size(); i++) {
                assertThat(together.get(i).get()).isEqualTo(digest(alone, lengths.get(i), 100));
            }
            assertThat(steps.get()).isBetween(100, 100 * lengths.size() - 1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"quantized", "qwen3_5"})
    void interruptingCallersLeavesTheOthersTheirBits(String name) throws Exception {
        try (TextModel model = TextModel.load(write(name));
                ExecutorService threads = Executors.newCachedThreadPool()) {
            String alone = digest(model, 70, 300);
            Future<String> steady = threads.submit(() -> digest(model, 70, 300));
            while (!steady.isDone()) {
                Future<String> doomed = threads.submit(() -> digest(model, 70, 900));
                Thread.sleep(2);
                doomed.cancel(true);
            }
            assertThat(steady.get()).isEqualTo(alone);
        }
    }

    @Test
    void wholePagesOfAPromptAndOfItsAnswerAreReused() {
        try (TextModel model = TextModel.load(write("gpt2"))) {
            int[] prompt = ids(1, 150);
            Generation first = model.complete(
                    prompt,
                    GenerationOptions.builder()
                            .maxTokens(50)
                            .ignoreEndTokens(true)
                            .build(),
                    _ -> {});
            assertThat(first.cachedTokens()).isZero();
            assertThat(cached(
                            model,
                            IntStream.concat(Arrays.stream(prompt), Arrays.stream(first.ids()))
                                    .toArray()))
                    .isEqualTo(192);
            assertThat(cached(model, Arrays.copyOf(prompt, 128)))
                    .as("the last token gives the logits")
                    .isEqualTo(64);
            assertThat(cached(model, Arrays.copyOfRange(prompt, 64, 150)))
                    .as("the same ids at other positions")
                    .isZero();
            prompt[127] ^= 1;
            assertThat(cached(model, prompt)).isEqualTo(64);
        }
        try (TextModel model = TextModel.builder().prefixCache(0).load(folder)) {
            assertThat(List.of(cached(model, ids(1, 150)), cached(model, ids(1, 150))))
                    .containsOnly(0);
        }
    }

    @Test
    void theCacheStopsGrowingAndForgetsTheOldestPromptsFirst() {
        try (Context context = Context.create();
                TextModel model =
                        TextModel.builder().context(context).prefixCache(512).load(write("gpt2"))) {
            String first = digest(model, 200, 2);
            long early = context.memoryInUse();
            for (int seed = 0; seed < 40; seed++) {
                assertThat(cached(model, ids(seed, 200))).isZero();
            }
            assertThat(context.memoryInUse()).isEqualTo(early);
            assertThat(cached(model, ids(39, 200))).isEqualTo(192);
            assertThat(cached(model, ids(0, 200))).isZero();
            assertThat(digest(model, 200, 2)).isEqualTo(first);
        }
    }

    @Test
    void underAMemoryCapEarlierPromptsMakeRoomAndTheSinkHearsOfIt() {
        Path path = write("gpt2");
        long needed;
        try (Context context = Context.create();
                TextModel model = TextModel.builder().context(context).load(path)) {
            var _ = cached(model, ids(0, 200));
            needed = context.memoryInUse();
        }
        Queue<TraceEvent> events = new ConcurrentLinkedQueue<>();
        try (Context context = Context.builder()
                        .memoryLimit(needed + (1 << 19))
                        .sink(sink(events::add))
                        .build();
                TextModel model = TextModel.builder().context(context).load(path)) {
            for (int seed = 0; seed < 10; seed++) {
                assertThat(cached(model, ids(seed, 200))).isZero();
            }
            assertThat(cached(model, ids(9, 200))).isEqualTo(192);
            assertThat(events)
                    .anyMatch(event -> event instanceof TraceEvent.Downgrade downgrade
                            && downgrade.requested().contains("earlier prompts"));
        }
    }
}
