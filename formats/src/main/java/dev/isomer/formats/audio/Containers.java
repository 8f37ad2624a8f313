package dev.isomer.formats.audio;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Tells a file's format from its first bytes. */
final class Containers {
    /** How files of other formats start, as patterns over Latin-1 text. */
    private static final List<Map.Entry<String, String>> UNSUPPORTED = List.of(
            Map.entry("....(ftyp|moov|styp)", "an MP4 or M4A file"),
            Map.entry("\\x1AE\\xDF\\xA3", "a WebM or Matroska file"),
            Map.entry("\\xFF[\\xF0\\xF1\\xF8\\xF9]|ADIF", "an AAC file"),
            Map.entry("\\xFF[\\xF4-\\xF7\\xFC\\xFD]", "an MP2 file"),
            Map.entry("#!AMR", "an AMR file"),
            Map.entry("0&\\xB2u", "a WMA or ASF file"),
            Map.entry("FORM....AIF", "an AIFF file"),
            Map.entry("RIFF....AVI", "an AVI file"),
            Map.entry("riff\\.\\x91", "a Wave64 file"),
            Map.entry("caff", "a CAF file"),
            Map.entry("\\.snd", "an AU file"),
            Map.entry("NIST_1A", "a NIST SPHERE file"),
            Map.entry("wvpk", "a WavPack file"),
            Map.entry("MAC ", "a Monkey's Audio file"),
            Map.entry("FLV\\x01", "an FLV file"),
            Map.entry("\\x0Bw", "an AC-3 file"),
            Map.entry("\\x00\\x00\\x01\\xBA|G.{187}G.{187}G", "an MPEG video stream"));

    private Containers() {}

    static Codec open(AudioInput input) {
        if (input.atEnd()) {
            throw input.failure(Reason.INVALID_INPUT, "is empty");
        }
        skipId3(input);
        String head = input.peekText(512);
        if (head.matches("(?s)(RIFF|RIFX|RF64|BW64)....WAVE.*")) {
            return new WavCodec(input);
        }
        if (head.startsWith("fLaC")) {
            return new FlacCodec(input);
        }
        if (head.startsWith("OggS")) {
            return new OggCodec(input);
        }
        for (Map.Entry<String, String> other : UNSUPPORTED) {
            if (head.matches("(?s)(" + other.getKey() + ").*")) {
                throw input.unsupported(other.getValue());
            }
        }
        if (Mp3Header.skipToFirst(input)) {
            return withLibrary(input, "MP3", "com.googlecode.soundlibs:jlayer", () -> new Mp3Codec(input));
        }
        throw input.failure(Reason.INVALID_INPUT, "is not a WAV, MP3, FLAC or Ogg file");
    }

    /** Moves past any ID3v2 tags and the zeros after them, and returns whether there was one. */
    static boolean skipId3(AudioInput input) {
        long start = input.position();
        while (input.peekText(3).equals("ID3")) {
            ByteBuffer header = input.take(10);
            int size = 0;
            for (int i = 6; i < 10; i++) {
                size = size << 7 | (header.get(i) & 0x7F);
            }
            boolean hasFooter = (header.get(5) & 0x10) != 0;
            input.skip(size + (hasFooter ? 10 : 0));
            input.skipZeros();
        }
        return input.position() > start;
    }

    /** Makes a decoder whose library an application may have left out. */
    static <T> T withLibrary(AudioInput input, String format, String artifact, Supplier<T> decoder) {
        try {
            return decoder.get();
        } catch (NoClassDefFoundError | IllegalAccessError absent) {
            IsomerException failure = input.failure(
                    Reason.UNSUPPORTED,
                    "is " + format + " audio, which needs the library " + artifact + ". Add it as a dependency, and on"
                            + " the module path also require the module "
                            + artifact.substring(artifact.indexOf(':') + 1));
            failure.addSuppressed(absent);
            throw failure;
        }
    }
}
