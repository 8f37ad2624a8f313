package dev.isomer.models;

import static dev.isomer.models.EmbedderTest.assertRefused;
import static dev.isomer.models.SeededWhisper.RATE;
import static dev.isomer.models.SeededWhisper.speech;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Target;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TranscriberTest {
    /** Of three seconds with the default options, which draw tokens at every temperature. */
    private static final String DIGEST = "8a9f8bc0138cd8b9f9b53836b2bc8d4f86e47855d450161d2fb9fb2fcb3ce821";

    @TempDir
    static Path model;

    private static Context context;
    private static Transcriber transcriber;

    @TempDir
    Path folder;

    @BeforeAll
    static void load() {
        context = Context.create();
        transcriber = builder().load(SeededWhisper.write(model));
    }

    @AfterAll
    static void close() {
        transcriber.close();
        assertThat(context.memoryInUse()).isZero();
        context.close();
    }

    private static Transcriber.Builder builder() {
        return Transcriber.builder().context(context);
    }

    private static TranscriptionOptions.Builder greedy() {
        return TranscriptionOptions.builder().fallback(false);
    }

    private static String digest(Transcriber loaded) {
        return loaded.transcribe(speech(3), RATE).digest();
    }

    @ParameterizedTest
    @ValueSource(strings = {"multilingual", "english"})
    void givesTheSegmentsOfTransformers(String name) {
        JsonObject record = SeededWhisper.record(name);
        try (Transcriber loaded = builder().load(SeededEncoder.write(record, folder))) {
            for (JsonObject run : record.objects("runs")) {
                TranscriptionOptions.Builder options = greedy().prompt(run.string("prompt", ""))
                        .translate(run.has("task"))
                        .conditionOnPreviousText(run.has("condition_on_prev_tokens"));
                if (run.has("language")) {
                    options.language(run.string("language"));
                }
                assertThat(loaded.transcribe(speech(run.integer("seconds")), RATE, options.build())
                                .segments())
                        .map(found -> found.start() + " " + found.end() + " " + found.tokens())
                        .isEqualTo(run.objects("segments").stream()
                                .map(peer ->
                                        peer.number("start") + " " + peer.number("end") + " " + peer.longs("tokens"))
                                .toList());
            }
        }
    }

    @Test
    void hasOneDigestOnAnyThreadsAndTarget() {
        assertThat(digest(transcriber)).isEqualTo(DIGEST);
        try (Context other = Context.builder()
                        .schedule(Schedule.sequential())
                        .target(Target.named("jvm"))
                        .build();
                Transcriber loaded = Transcriber.builder().context(other).load(model)) {
            assertThat(digest(loaded)).isEqualTo(DIGEST);
        }
    }

    @Test
    void callersThatTakeTurnsGetTheirOwnResults() {
        float[] longer = speech(35);
        String alone = transcriber.transcribe(longer, RATE, greedy().build()).digest();
        List<String> between = new ArrayList<>();
        TranscriptionListener another = _ -> {
            if (between.isEmpty()) {
                between.add(
                        CompletableFuture.supplyAsync(() -> digest(transcriber)).join());
            }
        };
        CompletableFuture<String> beside = CompletableFuture.supplyAsync(() -> digest(transcriber));
        assertThat(transcriber
                        .transcribe(longer, RATE, greedy().listener(another).build())
                        .digest())
                .isEqualTo(alone);
        assertThat(between).containsExactly(DIGEST);
        assertThat(beside.join()).isEqualTo(DIGEST);
    }

    @Test
    void loadsFromASavedFileAndFromTheClassPath() throws IOException {
        Path saved = folder.resolve("whisper.isomer");
        builder().compile(model, saved);
        try (Transcriber loaded = builder().load(saved)) {
            assertThat(digest(loaded)).isEqualTo(DIGEST);
        }
        assertRefused(() -> TextModel.load(saved), Reason.UNSUPPORTED, "Use Transcriber");

        SeededWhisper.write(folder.resolve("whisper"));
        try (URLClassLoader resources =
                        new URLClassLoader(new URL[] {folder.toUri().toURL()}, null);
                Transcriber loaded = builder().loadResource(resources, "whisper")) {
            assertThat(digest(loaded)).isEqualTo(DIGEST);
        }
    }

    private static float[] noise(int seconds, double level) {
        Random random = new Random(1);
        float[] samples = new float[seconds * RATE];
        for (int i = 0; i < samples.length; i++) {
            samples[i] = (float) (level * random.nextGaussian());
        }
        return samples;
    }

    @ParameterizedTest
    @CsvSource({"0, 0", "1, 0", "35, 0", "2, 0.0001", "35, 0.01"})
    void silenceAndQuietNoiseGiveNoText(int seconds, double level) {
        Transcript transcript = transcriber.transcribe(noise(seconds, level), RATE);
        assertThat(transcript.segments()).isEmpty();
        assertThat(transcript.text()).isEmpty();
        assertThat(transcript.language()).isEmpty();
        assertThat(transcript.duration()).isEqualTo(seconds);
        assertThat(transcript.digest()).hasSize(64);
    }

    @Test
    void aFaintWordThatFillsItsRecordingIsHeard() {
        float[] word = Arrays.copyOf(speech(1), 4800);
        for (int i = 0; i < word.length; i++) {
            word[i] /= 100;
        }
        assertThat(transcriber.transcribe(word, RATE, greedy().build()).language())
                .isPresent();
    }

    @Test
    void soundThatRisesOnlyALittleAboveNoiseIsHeard() {
        float[] samples = noise(4, 0.003);
        for (int i = 0; i < samples.length; i++) {
            samples[i] *= i / 3200 % 2 == 0 ? 1 : 1.45f;
        }
        assertThat(transcriber.transcribe(samples, RATE, greedy().build()).language())
                .isPresent();
    }

    @Test
    void faintSpeechIsHeardAfterALongSilence() {
        float[] samples = noise(50, 0.0001);
        float[] speech = speech(4);
        for (int i = 0; i < speech.length; i++) {
            samples[40 * RATE + i] += speech[i] / 100;
        }
        List<Segment> heard = new ArrayList<>();
        List<Double> progress = new ArrayList<>();
        TranscriptionListener listener = new TranscriptionListener() {
            @Override
            public void segment(Segment segment) {
                heard.add(segment);
            }

            @Override
            public void progress(double seconds, double total) {
                progress.add(seconds / total);
            }
        };
        assertThat(transcriber
                        .transcribe(samples, RATE, greedy().listener(listener).build())
                        .segments())
                .isEqualTo(heard)
                .isNotEmpty()
                .allSatisfy(segment -> assertThat(segment.start()).isBetween(38.0, 45.0));
        assertThat(progress).isSorted().hasSizeGreaterThan(1).endsWith(1.0);
    }

    @Test
    void withoutTimestampsAWindowIsOneSegmentOfAtMostTheLimit() {
        try (Transcriber loaded = builder().maxTokens(20).load(model)) {
            assertThat(loaded.transcribe(
                                    speech(3), RATE, greedy().timestamps(false).build())
                            .segments())
                    .map(segment -> List.of(
                            segment.start(), segment.end(), segment.tokens().size()))
                    .containsExactly(List.of(0.0, 3.0, 16));
        }
        assertRefused(() -> builder().maxTokens(73).load(model), Reason.INVALID_INPUT, "72 positions");
    }

    @ParameterizedTest
    @CsvSource({"DE, de", "german, de", "de_AT, de", "' English ', en", "Javanese, jw"})
    void takesALanguageByItsCodeOrName(String given, String code) {
        assertThat(transcriber
                        .transcribe(new float[0], RATE, greedy().language(given).build())
                        .language())
                .hasValue(code);
    }

    @Test
    void refusesWhatTheModelCannotDo() throws IOException {
        assertRefused(
                () -> transcriber.transcribe(
                        speech(1), RATE, greedy().language("Klingon").build()),
                Reason.INVALID_INPUT,
                "\"Klingon\". It knows de, en, jw.");
        assertRefused(() -> greedy().temperature(Double.NaN), Reason.INVALID_INPUT, "from 0 to 1");
        try (Transcriber english = builder().load(SeededEncoder.write(SeededWhisper.record("english"), folder))) {
            assertThat(english.languages()).containsExactly("en");
            assertRefused(
                    () -> english.transcribe(
                            speech(1), RATE, greedy().translate(true).build()),
                    Reason.INVALID_INPUT,
                    "knows only English");
        }
        Path config = folder.resolve("config.json");
        Files.writeString(config, Files.readString(config).replaceFirst("(\"decoder_layers\": ?)2", "$11"));
        assertRefused(() -> builder().load(folder), Reason.UNSUPPORTED, "decoder.layers.1", "has no place");
    }

    @Test
    void aCancelledCallLeavesTheModelUsable() {
        AtomicInteger asked = new AtomicInteger();
        var _ = transcriber.transcribe(
                speech(3),
                RATE,
                greedy().cancelled(() -> asked.incrementAndGet() < 0).build());
        TranscriptionOptions beforeTheLastToken =
                greedy().cancelled(() -> asked.decrementAndGet() == 1).build();
        assertRefused(
                () -> transcriber.transcribe(speech(3), RATE, beforeTheLastToken), Reason.CANCELLED, "transcribing");
        assertThat(CompletableFuture.supplyAsync(() -> digest(transcriber)).join())
                .isEqualTo(DIGEST);
    }
}
