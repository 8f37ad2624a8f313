package dev.isomer.formats.audio;

import static dev.isomer.formats.audio.AudioFiles.joined;
import static dev.isomer.formats.audio.AudioFiles.samples;
import static dev.isomer.formats.audio.AudioFiles.tones;
import static dev.isomer.formats.audio.AudioFiles.wav;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AudioReaderTest {
    private static byte[] hex(String digits) {
        return HexFormat.of().parseHex(digits);
    }

    private static byte[] text(String text) {
        return text.getBytes(ISO_8859_1);
    }

    private static byte[] patched(byte[] file, int at, String digits) {
        byte[] copy = file.clone();
        System.arraycopy(hex(digits), 0, copy, at, digits.length() / 2);
        return copy;
    }

    private static int find(byte[] file, String text) {
        return new String(file, ISO_8859_1).indexOf(text);
    }

    private static void assertRefused(byte[] file, String... words) {
        assertThatThrownBy(() -> samples(file))
                .isInstanceOf(IsomerException.class)
                .hasMessageStartingWith("clip ")
                .hasMessageContainingAll(words);
    }

    /** The values of A-law and µ-law are from G.711's tables. */
    @ParameterizedTest
    @CsvSource({
        "1, 8, 00c0, -32768, 16384",
        "1, 16, 0080ff7f, -32768, 32767",
        "1, 24, 80ffff000040, -0.5, 16384",
        "1, 32, 0000008000400000, -32768, 0.25",
        "3, 32, 000000bf00000040, -16384, 65536",
        "3, 64, 000000000000e0bf000000000000f03f, -16384, 32768",
        "6, 8, d52a, 8, -32256",
        "7, 8, fe00, 8, -32124"
    })
    void eachEncodingOfWavIsRead(int tag, int bits, String data, float left, float right) {
        byte[] plain = wav(tag, 8000, 2, bits, hex(data));
        assertThat(samples(plain)).containsExactly(left / 32768, right / 32768);
        byte[] extensible = joined(
                patched(Arrays.copyOf(plain, 36), 16, "28000000feff"),
                hex("16000000030000000" + tag + "00000000001000800000aa00389b71"),
                text("LIST\3\0\0\0abc\0"),
                Arrays.copyOfRange(plain, 36, plain.length));
        assertThat(samples(extensible)).isEqualTo(samples(plain));
    }

    @ParameterizedTest
    @CsvSource({"ffffffff, ffffffff", "24f0ff7f, 00f0ff7f", "24000000, 00000000"})
    void aWavThatWasWrittenToAPipeIsReadToItsEnd(String fileLength, String dataLength) {
        assertThat(samples(patched(patched(wav(8000, 1, 0.5f, 1), 4, fileLength), 40, dataLength)))
                .containsExactly(0.5f, 1);
    }

    @Test
    void chunksMayFollowAWavsSamplesButMoreSamplesMayNot() {
        byte[] file = wav(8000, 1, 0.5f);
        assertThat(samples(joined(file, text("LIST\100\0\0\0"), new byte[64]))).containsExactly(0.5f);
        assertRefused(joined(file, hex("fe01".repeat(40))), "more audio follows the 4 bytes");
        assertThat(samples(joined(file, new byte[500]))).containsExactly(0.5f);
        assertRefused(joined(file, new byte[500], hex("fe01".repeat(40))), "more audio follows the 4 bytes");
        assertRefused(joined(file, file), "a second WAV file");
    }

    @ParameterizedTest
    @CsvSource({"flac, 80", "mp3, 20", "ogg, 20", "opus, 20"})
    void aCompressedFileGivesItsTonesInTimeAndWithNoPadding(String extension, double decibels) {
        float[] samples = samples(tones(extension));
        assertThat(samples).hasSize(2 * 7200);
        double error = 0;
        for (int i = 0; i < samples.length; i++) {
            int frame = i / 2;
            error += Math.pow(samples[i] - 0.5 * Math.sin(2 * Math.PI * (i % 2 == 0 ? 440 : 1000) * frame / 48_000), 2);
        }
        assertThat(10 * Math.log10(0.125 * samples.length / error)).isGreaterThan(decibels);
    }

    @ParameterizedTest
    @ValueSource(strings = {"mp3", "ogg", "opus"})
    void joinedFilesAreBothRead(String extension) {
        float[] once = samples(tones(extension));
        assertThat(samples(joined(tones(extension), tones(extension))))
                .startsWith(once)
                .hasSizeGreaterThanOrEqualTo(2 * once.length);
    }

    @ParameterizedTest
    @ValueSource(strings = {"mp3", "flac", "ogg", "opus"})
    void tagsChangeNothing(String extension) {
        byte[] tagged = joined(text("ID3\4\0\0\0\0\1\0"), new byte[200], tones(extension), text("TAG"), new byte[125]);
        assertThat(samples(tagged)).isEqualTo(samples(tones(extension)));
    }

    @Test
    void aFileThatIsCutShortIsRefused() {
        for (byte[] file : AudioFiles.ofEachFormat()) {
            assertRefused(Arrays.copyOf(file, file.length - 3), "is cut short");
        }
        byte[] mp3 = tones("mp3");
        int frameAndTag = 288 + 128;
        assertRefused(Arrays.copyOf(mp3, mp3.length - 2 * frameAndTag + 128), "is cut short");
    }

    @ParameterizedTest
    @ValueSource(strings = {"mp3", "flac", "ogg", "opus"})
    void aHoleIsRefused(String extension) {
        byte[] file = tones(extension);
        Arrays.fill(file, file.length - 900, file.length - 500, (byte) 0);
        assertRefused(file, "is damaged near byte");
    }

    @Test
    void aFileThatStatesNoLengthHasOneGuessedFromItsSize(@TempDir Path folder) throws IOException {
        Path file = Files.write(folder.resolve("open.wav"), patched(wav(8000, 1, new float[100_000]), 40, "ffffffff"));
        try (AudioReader reader = AudioReader.open(file)) {
            assertThat(reader.expectedFrames()).isEqualTo(-1);
            reader.read(new float[1 << 15]);
            assertThat(reader.expectedFrames()).isBetween(99_000L, 101_000L);
        }
    }

    @Test
    void anInterruptEndsTheDecoding() {
        byte[] file = tones("flac");
        Thread.currentThread().interrupt();
        try {
            assertRefused(file, "interrupted");
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void anOggPageThatIsMissingOrPastTheLastIsRefused() {
        String[] pages = new String(tones("opus"), ISO_8859_1).split("(?=OggS)", -1);
        int flags = pages[0].length() + pages[1].length() + 5;
        assertRefused(AudioFiles.resealed(patched(tones("opus"), flags, "04")), "after its last page");
        pages[3] = "";
        assertRefused(text(String.join("", pages)), "an Ogg page is missing");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0000", "ffffffffff"})
    void aVorbisCodebookOfNoneOrBillionsOfValuesIsRefused(String sizes) {
        byte[] file = tones("ogg");
        assertRefused(AudioFiles.resealed(patched(file, find(file, "BCV") + 3, sizes)), "Vorbis headers");
    }

    @ParameterizedTest
    @CsvSource({
        "00000020667479704d344120, an MP4 or M4A file",
        "1a45dfa3, a WebM or Matroska file",
        "49443304000000000000fff15080, an AAC file",
        "2321414d520a, an AMR file",
        "3026b2758e66cf11, a WMA or ASF file"
    })
    void anotherFormatIsNamedWithTheWayToConvertIt(String start, String name) {
        assertRefused(hex(start), "is " + name, "ffmpeg -i");
    }

    @Test
    void whatIsNoAudioOrPassesALimitIsRefused() {
        assertRefused(new byte[0], "is empty");
        assertRefused(text("<html>"), "is not a WAV, MP3, FLAC or Ogg file");
        assertRefused(wav(0x11, 8000, 1, 4, new byte[8]), "IMA ADPCM", "ffmpeg");
        assertRefused(wav(400_000, 1), "400000 Hz", "384000");
        assertRefused(wav(8000, 65), "65 channels");
        assertRefused(wav(8000, 1, Float.NaN), "a sample of NaN");
    }

    @ParameterizedTest
    @CsvSource({"mp3, jlayer", "ogg, jorbis", "opus, concentus"})
    void aMissingDecoderIsNamed(String extension, String library) throws Exception {
        URL[] ours = Stream.of(AudioReader.class, IsomerException.class)
                .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
                .toArray(URL[]::new);
        try (URLClassLoader bare = new URLClassLoader(ours, null)) {
            var open = bare.loadClass(AudioReader.class.getName()).getMethod("open", InputStream.class, String.class);
            assertThatThrownBy(() -> open.invoke(null, new ByteArrayInputStream(tones(extension)), "clip"))
                    .cause()
                    .hasMessageContaining(":" + library + ". Add it as a dependency");
        }
    }
}
