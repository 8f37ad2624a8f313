package dev.isomer.models;

import java.util.List;
import java.util.Locale;

/**
 * The formats of subtitle files. A segment becomes one cue, of one line, in which nothing is read as markup or as a time.
 *
 * <pre>{@code
 * Files.writeString(Path.of("talk.srt"), Subtitles.SRT.format(transcript));
 * }</pre>
 */
public enum Subtitles {
    /** SubRip. It has no escapes, so an invisible word joiner, U+2060, breaks up what a player would take for a tag or an arrow. */
    SRT,
    /** WebVTT, with ampersands and angle brackets escaped. */
    VTT;

    /** Returns a whole file. */
    public String format(Transcript transcript) {
        StringBuilder file = new StringBuilder(header());
        List<Segment> segments = transcript.segments();
        for (int i = 0; i < segments.size(); i++) {
            file.append(cue(i + 1, segments.get(i)));
        }
        return file.toString();
    }

    /** Returns what comes before the first cue, for a file that is written as its segments come. */
    public String header() {
        return this == VTT ? "WEBVTT\n\n" : "";
    }

    /** Returns one cue, with the blank line after it. A file's first has the number 1. */
    public String cue(int number, Segment segment) {
        return cue(number, segment.start(), segment.end(), segment.text());
    }

    String cue(int number, double start, double end, String text) {
        long from = Math.round(1000 * start);
        // A cue must end after it starts.
        long to = Math.max(from + 1, Math.round(1000 * end));
        String line = text.replaceAll("[\\p{Cc}\\v ]+", " ");
        return (this == SRT ? number + "\n" : "") + time(from) + " --> " + time(to) + "\n" + escape(line) + "\n\n";
    }

    private String escape(String line) {
        return this == SRT
                ? line.replaceAll("<(?=[/!\\w])|&(?=[#\\w]+;)|--(?=>)|[{\\\\]", "$0\u2060")
                : line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
    }

    private String time(long millis) {
        return String.format(
                Locale.ROOT,
                "%02d:%02d:%02d%c%03d",
                millis / 3_600_000,
                millis / 60_000 % 60,
                millis / 1000 % 60,
                this == SRT ? ',' : '.',
                millis % 1000);
    }
}
