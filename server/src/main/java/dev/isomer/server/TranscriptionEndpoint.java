package dev.isomer.server;

import dev.isomer.formats.audio.AudioReader;
import dev.isomer.models.Segment;
import dev.isomer.models.Subtitles;
import dev.isomer.models.Transcriber;
import dev.isomer.models.Transcript;
import dev.isomer.models.TranscriptionOptions;
import dev.isomer.runtime.IsomerException;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** {@code /v1/audio/transcriptions} and {@code /v1/audio/translations}. */
final class TranscriptionEndpoint {
    private static final List<String> FORMATS = List.of("json", "text", "srt", "vtt", "verbose_json");

    /** Those of stereo at 48 kHz. A recording with more takes longer to decode, and so must be shorter. */
    private static final int USUAL_SAMPLES_A_SECOND = 96_000;

    /** The decoder's and the resampler's tables, and a window's samples. */
    private static final int HEAP_A_RECORDING = 32 << 20;

    /** The spectrogram, which is read ten minutes ahead. */
    private static final int HEAP_A_SECOND_AHEAD = 50 << 10;

    private static final int SECONDS_AHEAD = 660;

    /** Tokens, segments and their JSON. */
    private static final int HEAP_A_SECOND = 2 << 10;

    private final ModelCatalog models;
    private final int mostSeconds;
    private final EncoderCalls calls;
    private final Metrics metrics;

    TranscriptionEndpoint(ModelCatalog models, ServerSettings settings, Metrics metrics) {
        this.models = models;
        this.metrics = metrics;
        mostSeconds = settings.audioSeconds();
        calls = new EncoderCalls("speech-to-text model", settings.requests());
    }

    void answer(FormBody form, boolean translate, Exchange exchange) throws IOException {
        RequestFields request = form.fields(Set.of("temperature", "stream"));
        Transcriber transcriber = models.transcriber(request).model();
        String format = request.string("response_format", "json");
        if (!FORMATS.contains(format)) {
            throw request.invalid("response_format", "must be one of " + String.join(", ", FORMATS));
        }
        TranscriptionOptions options = options(request, translate);
        request.ignore("user");
        request.refuseUnread();

        exchange.claim(HEAP_A_RECORDING);
        Transcript transcript = calls.run(exchange, () -> {
            long seconds = seconds(form);
            exchange.claim(HEAP_A_SECOND_AHEAD * Math.min(seconds, SECONDS_AHEAD) + HEAP_A_SECOND * seconds);
            return transcriber.transcribe(form.file(), options);
        });
        long seconds = (long) Math.ceil(transcript.duration());
        metrics.transcribed(seconds);
        Map<String, ?> usage = OrderedJson.map("type", "duration", "seconds", seconds);
        switch (format) {
            case "text" -> exchange.sendText("text/plain", transcript.text() + "\n");
            case "srt" -> exchange.sendText("text/plain", Subtitles.SRT.format(transcript));
            case "vtt" -> exchange.sendText("text/vtt", Subtitles.VTT.format(transcript));
            case "json" -> exchange.send(OrderedJson.map("text", transcript.text(), "usage", usage));
            default -> exchange.send(verbose(transcript, translate, usage));
        }
    }

    private static TranscriptionOptions options(RequestFields request, boolean translate) {
        TranscriptionOptions.Builder options =
                TranscriptionOptions.builder().translate(translate).prompt(request.string("prompt", ""));
        if (request.has("language")) {
            options.language(request.string("language"));
        }
        request.ifNumber("temperature", options::temperature);
        request.requireNeutral("stream", false);
        request.requireNeutral("chunking_strategy", "auto");
        if (request.has("timestamp_granularities")
                && !request.strings("timestamp_granularities").stream().allMatch("segment"::equals)) {
            throw request.unsupported("timestamp_granularities", "can only be \"segment\"");
        }
        return options.build();
    }

    /** Decodes the whole file for its length, so that one that is damaged or too long takes none of the model's time. */
    private long seconds(FormBody form) {
        try (AudioReader reader = AudioReader.open(form.file(), "The file")) {
            long limit = (long) mostSeconds * Math.min(reader.rate(), USUAL_SAMPLES_A_SECOND / reader.channels());
            float[] block = new float[1 << 16];
            long frames = 0;
            for (int count = reader.read(block); count > 0; count = reader.read(block)) {
                frames += count;
                if (frames > limit) {
                    throw new ApiError(
                            400,
                            "limit_exceeded",
                            FormBody.FILE,
                            "The recording is longer than the " + limit / reader.rate()
                                    + " s that the server's --max-audio allows at its sample rate and channels.");
                }
            }
            return Math.ceilDiv(frames, reader.rate());
        } catch (IsomerException refusal) {
            throw ApiError.of(refusal, FormBody.FILE);
        }
    }

    private static Map<String, ?> verbose(Transcript transcript, boolean translate, Map<String, ?> usage) {
        // OpenAI names the language of the text, in English.
        Locale language = Locale.of(translate ? "en" : transcript.language().orElse(""));
        List<Segment> segments = transcript.segments();
        return OrderedJson.map(
                "task", translate ? "translate" : "transcribe",
                "language", language.getDisplayLanguage(Locale.ENGLISH).toLowerCase(Locale.ROOT),
                "duration", transcript.duration(),
                "text", transcript.text(),
                "segments",
                        IntStream.range(0, segments.size())
                                .mapToObj(id -> json(id, segments.get(id)))
                                .toList(),
                "usage", usage);
    }

    private static Map<String, ?> json(int id, Segment segment) {
        return OrderedJson.map(
                "id", id,
                "seek", Math.round(100 * segment.start()),
                "start", segment.start(),
                "end", segment.end(),
                "text", segment.text(),
                "tokens", segment.tokens(),
                "temperature", segment.temperature(),
                "avg_logprob", segment.averageLogProbability(),
                "compression_ratio", segment.compressionRatio(),
                "no_speech_prob", segment.noSpeechProbability());
    }
}
