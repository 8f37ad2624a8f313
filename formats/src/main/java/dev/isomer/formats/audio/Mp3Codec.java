package dev.isomer.formats.audio;

import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import javazoom.jl.decoder.Bitstream;
import javazoom.jl.decoder.Decoder;
import javazoom.jl.decoder.JavaLayerException;
import javazoom.jl.decoder.Obuffer;

/** MP3 files. JLayer is handed one whole frame at a time, since by itself it would search past damage. */
final class Mp3Codec implements Codec {
    /** By how many frames of samples any decoder lags. */
    private static final long DECODER_DELAY = 529;

    private static final int MAX_TRAILER_BYTES = 1 << 16;
    /** JLayer fills its shared tables, with no lock, as it decodes a first frame. */
    private static final Object TABLES = new Object();

    private final AudioInput input;
    private final Mp3Header first;
    private final Feed feed = new Feed();
    private final Bitstream bitstream = new Bitstream(feed);
    private final Decoder decoder = new Decoder();
    private final Samples samples;
    /** Positions in the decoded audio, from the encoder's tag: the recording's start and end, and the end of the padding after it. */
    private long start;

    private long end;
    private long promised;
    private long decoded;

    Mp3Codec(AudioInput input) {
        this.input = input;
        first = Objects.requireNonNull(Mp3Header.at(input.peek(4), 0));
        samples = new Samples(first);
        decoder.setOutputBuffer(samples);
        readEncoderTag();
    }

    /** Reads a first frame that holds no audio, but Xing's count of the frames and LAME's delay and padding. */
    private void readEncoderTag() {
        String text = input.peekText(first.bytes());
        int at = first.tagOffset();
        if (!text.startsWith("Xing", at) && !text.startsWith("Info", at)) {
            return;
        }
        ByteBuffer tag = input.take(first.bytes()).order(ByteOrder.BIG_ENDIAN);
        int flags = tag.getInt(at + 4);
        promised = (flags & 1) == 0 ? 0 : Integer.toUnsignedLong(tag.getInt(at + 8)) * first.frames();
        end = promised;
        int lame = at + 8 + 4 * Integer.bitCount(flags & 0b1011) + ((flags & 4) == 0 ? 0 : 100);
        if (lame + 24 <= tag.limit() && (text.startsWith("LAME", lame) || text.startsWith("Lav", lame))) {
            int gaps = tag.getInt(lame + 20);
            start = (gaps >> 12 & 0xFFF) + DECODER_DELAY;
            end = Math.min(promised, promised - (gaps & 0xFFF) + DECODER_DELAY);
        }
    }

    @Override
    public int rate() {
        return first.rate();
    }

    @Override
    public int channels() {
        return first.channels();
    }

    @Override
    public long expectedFrames() {
        return promised == 0 ? -1 : Math.max(0, end - start);
    }

    @Override
    public Optional<FloatBuffer> next() {
        Mp3Header header = nextHeader().orElse(null);
        if (header == null) {
            // Some encoders count their tag's frame.
            if (decoded + first.frames() < promised) {
                throw input.truncated();
            }
            return Optional.empty();
        }
        if (header.rate() != rate() || header.channels() != channels()) {
            throw input.layoutChanges();
        }
        feed.frame = input.take(header.bytes());
        if (decoded == 0) {
            synchronized (TABLES) {
                decodeFrame();
            }
        } else {
            decodeFrame();
        }
        int from = Math.clamp(start - decoded, 0, header.frames());
        // Files may have been joined, so audio can follow the padding.
        int to = decoded < promised ? Math.clamp(end - decoded, from, header.frames()) : header.frames();
        decoded += header.frames();
        return Optional.of(FloatBuffer.wrap(samples.values, from * channels(), (to - from) * channels()));
    }

    private void decodeFrame() {
        try {
            decoder.decodeFrame(bitstream.readFrame(), bitstream);
            bitstream.closeFrame();
        } catch (JavaLayerException failure) {
            throw new IllegalArgumentException(failure);
        }
    }

    /** Moves past tags to the next frame. */
    private Optional<Mp3Header> nextHeader() {
        while (!input.atEnd()) {
            Mp3Header header = Mp3Header.at(input.peek(4), 0);
            if (header != null) {
                return Optional.of(header);
            }
            String text = input.peekText(8);
            if (text.startsWith("TAG")) {
                input.skip(text.startsWith("TAG+") && input.peekText(230).endsWith("TAG") ? 227 : 128);
            } else if (text.equals("APETAGEX")) {
                input.skip(Integer.toUnsignedLong(input.take(32).getInt(12)));
            } else if (!Containers.skipId3(input)) {
                skipTrailer();
            }
        }
        return Optional.empty();
    }

    /** Moves past padding, or past tags that only their last bytes name. They must end the file. */
    private void skipTrailer() {
        String rest = input.peekText(MAX_TRAILER_BYTES);
        boolean complete = promised > 0 && decoded == promised;
        if (rest.length() == MAX_TRAILER_BYTES
                || !(complete || rest.matches("(?s)\0*(TAG.{125})?|LYRICSBEGIN.*|.*APETAGEX.{24}(TAG.{125})?"))) {
            throw rest.length() < 4 ? input.truncated() : input.damaged("an MP3 frame should start there");
        }
        input.skip(rest.length());
    }

    /** A stream that ends after each frame. */
    private static final class Feed extends InputStream {
        private ByteBuffer frame = ByteBuffer.allocate(0);

        @Override
        public int read() {
            return frame.hasRemaining() ? frame.get() & 0xFF : -1;
        }

        @Override
        public int read(byte[] bytes, int offset, int length) {
            int count = Math.min(length, frame.remaining());
            frame.get(bytes, offset, count);
            return count == 0 ? -1 : count;
        }
    }

    /** Takes samples before they are rounded and clipped. A frame whose bits lay before the file's start stays silent. */
    private static final class Samples extends Obuffer {
        private static final float FULL_SCALE = 32_700;

        private final float[] values;
        private final int[] counts;

        Samples(Mp3Header header) {
            values = new float[header.frames() * header.channels()];
            counts = new int[header.channels()];
        }

        @Override
        public void appendSamples(int channel, float[] samples) {
            for (float sample : samples) {
                values[counts[channel]++ * counts.length + channel] = sample / FULL_SCALE;
            }
        }

        @Override
        public void append(int channel, short sample) {
            appendSamples(channel, new float[] {sample});
        }

        @Override
        public void clear_buffer() {
            Arrays.fill(values, 0);
            Arrays.fill(counts, 0);
        }

        @Override
        public void write_buffer(int unused) {}

        @Override
        public void set_stop_flag() {}

        @Override
        public void close() {}
    }
}
