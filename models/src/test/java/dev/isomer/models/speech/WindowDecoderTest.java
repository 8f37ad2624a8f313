package dev.isomer.models.speech;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.isomer.formats.audio.AudioReader;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.SeededWhisper;
import dev.isomer.models.audio.LogMel;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.tensor.Context;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.ObjIntConsumer;
import java.util.zip.Deflater;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Decodes scripted logits. */
class WindowDecoderTest {
    private static final int VOCABULARY = 1607;
    private static final int POSITIONS = 200;
    private static final int LETTER = 70;

    private static SpeechTokens tokens;

    private final List<Integer> read = new ArrayList<>();

    @BeforeAll
    static void load(@TempDir Path folder) {
        ModelFiles files = ModelFiles.of(SeededWhisper.write(folder));
        tokens = new SpeechTokens(
                "", TokenizerPipeline.load(files), ModelParts.settings(files, "generation_config.json"), VOCABULARY);
    }

    /** @param script raises some logits, given the position of the step */
    private DecodedWindow decode(boolean fallback, String prompt, ObjIntConsumer<float[]> script) {
        WindowDecoder.Steps steps = (position, ids) -> {
            Arrays.stream(ids).forEach(read::add);
            float[] logits = new float[VOCABULARY];
            Arrays.fill(logits, -50);
            script.accept(logits, position);
            return logits;
        };
        DecodingOptions options = new DecodingOptions(null, false, prompt, false, 0, fallback, false);
        return new WindowDecoder(steps, tokens, options, POSITIONS).decode(tokens.ofPrompt(prompt), null);
    }

    private static void loop(float[] logits, int position) {
        logits[LETTER] = 0;
        logits[tokens.end] = -1.5f;
    }

    @Test
    void aLoopIsDecodedAgainAtHigherTemperatures() {
        DecodedWindow stuck = decode(false, "", WindowDecoderTest::loop);
        assertThat(stuck.tokens()).hasSize(POSITIONS - 2);
        assertThat(stuck.compressionRatio()).isGreaterThan(2.4);

        DecodedWindow freed = decode(true, "", WindowDecoderTest::loop);
        assertThat(freed.temperature()).isBetween(0.2, 0.8);
        assertThat(freed.compressionRatio()).isLessThan(2.4);
        assertThat(decode(true, "", WindowDecoderTest::loop)).isEqualTo(freed);
    }

    @ParameterizedTest
    @CsvSource({"-50, false, 1", "10, true, 0"})
    void unlikelyTextIsDecodedAgainUnlessTheModelHearsNoSpeech(float noSpeech, boolean silence, double temperature) {
        DecodedWindow window = decode(true, "", (logits, position) -> {
            Arrays.fill(logits, 10, 40, 0);
            logits[tokens.noSpeech] = noSpeech;
            logits[tokens.end] = position > 5 ? 50 : -50;
        });
        assertThat(window.averageLogProbability()).isLessThan(-1);
        assertThat(window.isSilence()).isEqualTo(silence);
        assertThat(window.temperature()).isEqualTo(temperature);
    }

    @ParameterizedTest
    @CsvSource({"3, 0.9, true", "3, 0.7, false", "20, 0.9, false"})
    void aFewLikelyWordsAreSilenceIfTheModelIsSureOfNoSpeech(int length, double noSpeech, boolean silence) {
        assertThat(new DecodedWindow(Collections.nCopies(length, 1), 0, -0.5, 1, noSpeech).isSilence())
                .isEqualTo(silence);
    }

    @Test
    void theLanguageIsNotTakenFromAWindowWithNoSpeech() {
        DecodingOptions options = new DecodingOptions(null, false, "", false, 0, false, false);
        Transcription transcription = new Transcription(tokens, options, null, new Transcription.Observer() {
            @Override
            public void segment(Transcription.Span segment) {}

            @Override
            public void progress(double seconds, double total) {}
        });
        WindowDecoder.Steps steps = (position, _) -> {
            boolean noise = transcription.seconds() == 0;
            float[] logits = new float[VOCABULARY];
            logits[tokens.languages.getOrDefault(noise ? "jw" : "de", 0)] = 10;
            logits[tokens.noSpeech] = noise ? 20 : 0;
            logits[tokens.end] = position > 1 ? 50 : 0;
            return logits;
        };
        try (Context context = Context.create()) {
            AudioReader audio = AudioReader.of(SeededWhisper.speech(35), LogMel.RATE);
            transcription.run(
                    context,
                    new LogMel(context, 80).spectrogram(audio, () -> {}),
                    (_, decoding) -> decoding.apply(new WindowDecoder(steps, tokens, options, POSITIONS)));
        }
        assertThat(transcription.language()).contains("de");
    }

    @Test
    void theEndOfAPromptIsReadAsText() {
        var _ = decode(false, "x".repeat(500) + "<|endoftext|>", WindowDecoderTest::loop);
        assertThat(read.getFirst()).isEqualTo(tokens.previous);
        assertThat(tokens.text(read.subList(1, read.indexOf(tokens.start))))
                .hasSize(POSITIONS / 2 - 1)
                .endsWith("x<|endoftext|>");
    }

    @ParameterizedTest
    @CsvSource({"'', 1", "'Thank you. ', 1", "'Thank you. ', 4", "'Thank you. ', 80", "ありがとう。, 9", "a, 900"})
    void countsAboutTheBytesThatZlibWrites(String phrase, int times) {
        String speech =
                "The train to the coast leaves at a quarter past nine, and those who miss it have to wait until the"
                        + " evening. We bought our tickets early, but then the dog ran off with one of them. ";
        for (String before : List.of("Well. ", speech)) {
            byte[] text = (before + phrase.repeat(times)).getBytes(UTF_8);
            try (Deflater zlib = new Deflater()) {
                zlib.setInput(text);
                zlib.finish();
                assertThat(ZlibLength.of(text)).isCloseTo(zlib.deflate(new byte[2000]), withinPercentage(10));
            }
        }
    }
}
