package dev.isomer.formats.audio;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;

/**
 * Audio files for tests. The compressed ones hold the same two tones, and were made so:
 *
 * <pre>
 * sox -D -n -r 48000 -b 16 -c 2 t.wav synth 0.15 sine 440 sine 1000 vol 0.5
 * lame -b 96 --resample 48 --tt Tones --add-id3v2 t.wav tones.mp3
 * flac --no-padding --no-seektable -b 1152 t.wav -o tones.flac
 * oggenc -q 3 t.wav -o tones.ogg
 * opusenc --padding 0 --max-delay 40 --bitrate 64 t.wav tones.opus
 * </pre>
 */
public final class AudioFiles {
    private AudioFiles() {}

    public static byte[] tones(String extension) {
        try (InputStream in = AudioFiles.class.getResourceAsStream("tones." + extension)) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns a WAV file with a header of 44 bytes. */
    public static byte[] wav(int tag, int rate, int channels, int bits, byte[] data) {
        return ByteBuffer.allocate(44 + data.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put("RIFF".getBytes(ISO_8859_1))
                .putInt(36 + data.length)
                .put("WAVEfmt ".getBytes(ISO_8859_1))
                .putInt(16)
                .putShort((short) tag)
                .putShort((short) channels)
                .putInt(rate)
                .putInt(rate * channels * bits / 8)
                .putShort((short) (channels * bits / 8))
                .putShort((short) bits)
                .put("data".getBytes(ISO_8859_1))
                .putInt(data.length)
                .put(data)
                .array();
    }

    /** Returns a WAV file of floats. */
    public static byte[] wav(int rate, int channels, float... samples) {
        ByteBuffer data = ByteBuffer.allocate(4 * samples.length).order(ByteOrder.LITTLE_ENDIAN);
        data.asFloatBuffer().put(samples);
        return wav(3, rate, channels, 32, data.array());
    }

    public static List<byte[]> ofEachFormat() {
        return List.of(
                wav(1, 8000, 2, 24, new byte[120]),
                wav(44_100, 1, 0.5f, -1),
                tones("mp3"),
                tones("flac"),
                tones("ogg"),
                tones("opus"));
    }

    public static byte[] joined(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Arrays.stream(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }

    /** Decodes a file, up to a million samples. */
    public static float[] samples(byte[] file) {
        try (AudioReader reader = AudioReader.open(new ByteArrayInputStream(file), "clip")) {
            float[] all = {};
            float[] block = new float[1 << 14];
            for (int frames = reader.read(block); frames > 0 && all.length < 1 << 20; frames = reader.read(block)) {
                int count = frames * reader.channels();
                all = Arrays.copyOf(all, all.length + count);
                System.arraycopy(block, 0, all, all.length - count, count);
            }
            return all;
        }
    }

    /** Mends the checksums of any Ogg pages, so that damage reaches the decoders. */
    public static byte[] resealed(byte[] file) {
        ByteBuffer bytes = ByteBuffer.wrap(file.clone()).order(ByteOrder.LITTLE_ENDIAN);
        String text = new String(file, ISO_8859_1);
        for (int at = 0; text.startsWith("OggS", at) && at + 27 <= file.length; ) {
            int length = 27 + text.charAt(at + 26);
            length += text.substring(at + 27, Math.min(file.length, at + length))
                    .chars()
                    .sum();
            if (at + length <= file.length) {
                bytes.putInt(at + 22, OggPackets.checksum(bytes.slice(at, length)));
            }
            at += length;
        }
        return bytes.array();
    }
}
