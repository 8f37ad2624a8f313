package dev.isomer.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.audio.AudioFiles;
import dev.isomer.models.SeededWhisper;
import dev.isomer.models.Subtitles;
import dev.isomer.models.Transcriber;
import dev.isomer.models.Transcript;
import dev.isomer.models.TranscriptionOptions;
import dev.isomer.runtime.json.JsonObject;
import java.io.ByteArrayInputStream;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TranscriptionApiTest {
    private static final String PATH = "/v1/audio/transcriptions";
    private static final String FORM = "Content-Type: multipart/form-data; boundary=\"a=Cut\"";
    private static final byte[] SPEECH = AudioFiles.wav(SeededWhisper.RATE, 1, SeededWhisper.speech(3));

    @TempDir
    static Path folder;

    private static Transcriber transcriber;
    private static TinyServer server;

    @BeforeAll
    static void start() {
        transcriber = Transcriber.load(SeededWhisper.write(folder));
        server = new TinyServer(transcriber, 1 << 30);
    }

    @AfterAll
    static void stop() {
        server.close();
        transcriber.close();
    }

    /** Each field is {@code name=value}. */
    private static byte[] form(byte[] file, String... fields) {
        String part = "--a=Cut\r\nContent-Disposition: form-data; name=\"";
        StringBuilder head = new StringBuilder();
        for (String field : fields) {
            head.append(part).append(field.replaceFirst("=", "\"\r\n\r\n")).append("\r\n");
        }
        head.append(part).append("file\"; filename=\"C:\\clips\\é.m4a\"\r\n\r\n");
        return AudioFiles.joined(head.toString().getBytes(UTF_8), file, "\r\n--a=Cut--\r\n".getBytes(UTF_8));
    }

    private static Client.Answer post(Client client, String path, byte[] body) {
        return Client.read(client.with(FORM).begin(path, body));
    }

    private static Client.Answer post(byte[] file, String... fields) {
        return post(server.client, PATH, form(file, fields));
    }

    private static Transcript expected(TranscriptionOptions.Builder options) {
        Transcript transcript = transcriber.transcribe(new ByteArrayInputStream(SPEECH), options.build());
        assertThat(transcript.segments()).isNotEmpty();
        return transcript;
    }

    @Test
    void eachFormatHasTheLibrarysTranscript() {
        Transcript transcript = expected(TranscriptionOptions.builder());
        assertThat(post(SPEECH, "model=whisper", "language=").json().string("text"))
                .isEqualTo(transcript.text());
        assertThat(post(SPEECH, "response_format=text", "stream=false").body()).isEqualTo(transcript.text() + "\n");
        assertThat(post(SPEECH, "response_format=srt").body()).isEqualTo(Subtitles.SRT.format(transcript));
        assertThat(post(SPEECH, "response_format=vtt").body()).isEqualTo(Subtitles.VTT.format(transcript));
    }

    @Test
    void aTranslationTakesEveryOption() {
        Transcript transcript = expected(TranscriptionOptions.builder()
                .translate(true)
                .language("de")
                .prompt("é a")
                .temperature(1));
        byte[] form = form(
                SPEECH,
                "language=de",
                "prompt=é a",
                "temperature=1",
                "response_format=verbose_json",
                "timestamp_granularities[]=segment");
        JsonObject answer = post(server.client, "/v1/audio/translations", form).json();
        assertThat(answer.string("language")).isEqualTo("english");
        assertThat(answer.number("duration", 0)).isEqualTo(3);
        assertThat(answer.objects("segments").stream().map(s -> s.number("end", -1) + s.string("text")))
                .containsExactlyElementsOf(transcript.segments().stream()
                        .map(s -> s.end() + s.text())
                        .toList());
    }

    @Test
    void silenceIsAnEmptyAnswer() {
        Client.Answer answer = post(AudioFiles.wav(8000, 1, new float[8000]), "response_format=srt");
        assertThat(answer.status()).isEqualTo(200);
        assertThat(answer.body()).isEmpty();
    }

    @Test
    void aBadRequestIsRefusedWithItsCause() {
        post(SPEECH, "model=other").error(404, "is whisper");
        post(SPEECH, "response_format=xml").error(400, "verbose_json");
        post(SPEECH, "temperature=hot").error(400, "temperature");
        post(SPEECH, "temperature=2").error(400, "from 0 to 1");
        post(SPEECH, "language=xx").error(400, "xx");
        post(SPEECH, "stream=true").error(400, "stream");
        post(SPEECH, "timestamp_granularities[]=word").error(400, "segment");
        post(SPEECH, "colour=red").error(400, "colour");
        post(SPEECH, "file=x").error(400, "one part \"file\", but has 2");
        post(SPEECH, "prompt=" + "a".repeat(70_000)).error(400, "65536 bytes");
        post(SPEECH, "a[]=1,".repeat(40).split(",", 40)).error(400, "not valid multipart");
        post(server.client, PATH, Arrays.copyOf(form(SPEECH), 1000)).error(400, "not valid multipart");
        post("....ftypM4A ".getBytes(UTF_8)).error(400, "ffmpeg");
        assertThat(post(Arrays.copyOf(SPEECH, 1000)).error(400, "cut short").string("param"))
                .isEqualTo("file");
        server.client.post(PATH, "{}").error(415, "multipart/form-data");
        server.client.post("/tokenize", "{'prompt': 'a'}").error(400, "reads text");
    }

    @Test
    void aWebPagesFormIsRefused() {
        post(server.client.with("Origin: null"), PATH, form(SPEECH)).error(403, "Origin");
    }

    @Test
    void sizeLengthAndMemoryAreLimited() {
        post(new byte[3 * TinyServer.BODY_BYTES / 2]).error(400, "is not a WAV");
        post(new byte[2 * TinyServer.BODY_BYTES]).error(413, "--max-body");
        post(AudioFiles.wav(1, 1000, 1, 8, new byte[1000 * TinyServer.AUDIO_SECONDS + 1]))
                .error(400, "20 s");
        post(AudioFiles.wav(1, 96_000, 10, 8, new byte[2_000_000])).error(400, "the 2 s");
        try (TinyServer small = new TinyServer(transcriber, 16 << 20)) {
            post(small.client, PATH, form(SPEECH)).error(413, "memory");
        }
    }
}
