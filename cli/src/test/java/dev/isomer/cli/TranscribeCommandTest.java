package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.audio.AudioFiles;
import dev.isomer.models.SeededWhisper;
import dev.isomer.models.Subtitles;
import dev.isomer.models.Transcriber;
import dev.isomer.models.Transcript;
import dev.isomer.models.TranscriptionOptions;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TranscribeCommandTest {
    @TempDir
    static Path folder;

    private static Path model;
    private static Path audio;
    private static Transcript expected;

    @BeforeAll
    static void write() throws IOException {
        model = SeededWhisper.write(folder.resolve("whisper"));
        audio = Files.write(folder.resolve("misnamed.mp3"), AudioFiles.wav(8000, 2, SeededWhisper.speech(3)));
        try (Transcriber transcriber = Transcriber.load(model)) {
            expected = transcriber.transcribe(
                    audio,
                    TranscriptionOptions.builder()
                            .language("de")
                            .translate(true)
                            .build());
        }
        assertThat(expected.segments()).isNotEmpty();
    }

    @Test
    void jsonFromACompiledModelHasTheLibrarysTranscript() {
        Path saved = folder.resolve("whisper.isomer");
        assertThat(Outcome.of("compile", model, "--out", saved).status()).isZero();
        JsonObject result = Outcome.of(
                        "transcribe",
                        saved,
                        audio,
                        "--language",
                        "de",
                        "--translate",
                        "--threads",
                        1,
                        "--batch",
                        2,
                        "--json")
                .json();
        assertThat(result.string("digest")).isEqualTo(expected.digest());
        assertThat(result.string("text")).isEqualTo(expected.text());
        assertThat(result.string("language")).isEqualTo("de");
        assertThat(result.objects("segments").getFirst().keys()).containsExactly("start", "end", "text", "tokens");
    }

    @Test
    void subtitlesArePrintedForStandardInput() throws IOException {
        Outcome outcome = Outcome.typing(
                Files.readAllBytes(audio),
                "transcribe",
                model,
                "-",
                "--language",
                "de",
                "--translate",
                "--format",
                "vtt");
        assertThat(outcome.out()).isEqualTo(Subtitles.VTT.format(expected));
        assertThat(outcome.err()).isEmpty();
    }

    @Test
    void aLongSilenceHasABarAndNoText() {
        Outcome outcome = Outcome.typing(AudioFiles.wav(1000, 1, new float[40_000]), "transcribe", model, "-");
        assertThat(outcome.out()).isEmpty();
        assertThat(outcome.err()).contains("40/40 s", "No speech was found.");
    }

    @Test
    void aWrongFileIsRefusedBeforeTheModelIsLookedFor() {
        Path absent = folder.resolve("absent");
        Outcome.of("transcribe", absent, model.resolve("config.json")).isRefusedWith("is not a WAV, MP3, FLAC or Ogg");
        Outcome.of("transcribe", absent, folder.resolve("gone.wav")).isRefusedWith("gone.wav");
        Outcome.of("transcribe", absent, folder).isRefusedWith("is a folder");
        Outcome.of("transcribe", model, audio, "--json", "--format", "srt").isRefusedWith("not both");
    }
}
