package dev.isomer.cli;

import dev.isomer.formats.audio.AudioReader;
import dev.isomer.models.Segment;
import dev.isomer.models.Subtitles;
import dev.isomer.models.Transcriber;
import dev.isomer.models.Transcript;
import dev.isomer.models.TranscriptionOptions;
import dev.isomer.tensor.Context;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer transcribe}. */
@Command(
        name = "transcribe",
        description = "Turn speech into text or subtitles, with a Whisper model.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class TranscribeCommand implements Runnable {
    enum TranscriptFormat {
        TEXT,
        SRT,
        VTT
    }

    @Parameters(index = "0", paramLabel = "MODEL", description = EncoderFlags.MODEL)
    String name = "";

    @Parameters(
            index = "1",
            paramLabel = "AUDIO",
            description = "A WAV, MP3, FLAC or Ogg file, or - for standard input.")
    Path audio = Path.of("");

    @Option(names = "--language", paramLabel = "CODE", description = "What is spoken, such as de. Default: detected.")
    @Nullable
    String language;

    @Option(names = "--translate", description = "Give the text in English.")
    boolean translate;

    @Option(names = "--prompt", paramLabel = "TEXT", description = "A text that shows the model names and a style.")
    String prompt = "";

    @Option(names = "--format", paramLabel = "NAME", description = "text, srt or vtt. Default: text.")
    TranscriptFormat format = TranscriptFormat.TEXT;

    @Mixin
    final EncoderFlags loading = new EncoderFlags();

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Option(names = "--json", description = "Print one JSON object in place of a line for each segment.")
    boolean json;

    private final Terminal terminal;
    private int printed;

    TranscribeCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if (json && format != TranscriptFormat.TEXT) {
            throw Flags.invalid("Give --json or --format, but not both.");
        }
        TranscriptionOptions.Builder options =
                TranscriptionOptions.builder().translate(translate).prompt(Flags.text(prompt));
        Optional.ofNullable(language).ifPresent(options::language);
        boolean piped = StandardInput.isNamedBy(audio);
        if (piped && !terminal.piped()) {
            throw Flags.invalid("AUDIO is standard input, but no file is piped to it.");
        } else if (!piped && (Files.isRegularFile(audio) || Files.isDirectory(audio) || !Files.exists(audio))) {
            // A wrong file shows before a model is downloaded. A named pipe can be opened only once.
            AudioReader.open(audio).close();
        }
        machine.run(context -> {
            try (Transcriber transcriber = loading.load(Transcriber.builder(), name, context, terminal)) {
                long start = System.nanoTime();
                Transcript transcript = transcribe(transcriber, options, piped);
                if (json) {
                    report(transcript, context, System.nanoTime() - start);
                } else if (printed == 0) {
                    subtitles().map(Subtitles::header).ifPresent(terminal::print);
                    terminal.notice("No speech was found.");
                }
            }
        });
    }

    private Transcript transcribe(Transcriber transcriber, TranscriptionOptions.Builder options, boolean piped) {
        try (TranscriptionBar bar = new TranscriptionBar(terminal, json ? _ -> {} : this::print)) {
            options.listener(bar);
            return piped
                    ? transcriber.transcribe(new StandardInput(terminal, ", which AUDIO names"), options.build())
                    : transcriber.transcribe(audio, options.build());
        }
    }

    private Optional<Subtitles> subtitles() {
        return format == TranscriptFormat.TEXT ? Optional.empty() : Optional.of(Subtitles.valueOf(format.name()));
    }

    private void print(Segment segment) {
        printed++;
        subtitles()
                .ifPresentOrElse(
                        file -> terminal.print((printed == 1 ? file.header() : "") + file.cue(printed, segment)),
                        () -> terminal.line(segment.text().replaceAll("[\\p{Cc}\\v]+", " ")));
    }

    private void report(Transcript transcript, Context context, long nanos) {
        Map<String, @Nullable Object> result = new LinkedHashMap<>(MachineOptions.result(context));
        result.put("text", transcript.text());
        result.put("language", transcript.language().orElse(null));
        result.put(
                "segments",
                transcript.segments().stream().map(TranscribeCommand::json).toList());
        result.put("digest", transcript.digest());
        result.put("duration", transcript.duration());
        result.put("seconds", nanos / 1e9);
        terminal.json(result);
    }

    private static Map<String, Object> json(Segment segment) {
        Map<String, Object> object = new LinkedHashMap<>();
        object.put("start", segment.start());
        object.put("end", segment.end());
        object.put("text", segment.text());
        object.put("tokens", segment.tokens());
        return object;
    }
}
