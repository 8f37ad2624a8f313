package dev.isomer.formats.audio;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Optional;

/** FLAC files, as RFC 9639 defines them. */
final class FlacCodec implements Codec {
    private static final int SYNC = 0x7FFC;
    private static final int LEFT_SIDE = 8;
    private static final int SIDE_RIGHT = 9;
    private static final int MID_SIDE = 10;

    private final AudioInput input;
    private final int rate;
    private final int channels;
    private final int depth;
    /** 0 if the encoder could not tell. */
    private final long promised;

    private long[][] block = {{}};
    private float[] samples = {};
    private long decoded;
    /** The number of the next frame or, where blocks vary in size, of its first sample. A cut file need not start at 0. */
    private long nextNumber = -1;

    FlacCodec(AudioInput input) {
        this.input = input;
        ByteBuffer start = input.take(42).order(ByteOrder.BIG_ENDIAN);
        int header = start.getInt(4);
        if ((header & 0x7FFFFFFF) != 34) {
            throw input.damaged("it does not start with a STREAMINFO block");
        }
        long info = start.getLong(18);
        rate = (int) (info >>> 44);
        channels = (int) (info >> 41 & 7) + 1;
        depth = (int) (info >> 36 & 31) + 1;
        promised = info & ((1L << 36) - 1);
        // The top bit marks the last block of metadata.
        while (header >= 0) {
            header = input.take(4).order(ByteOrder.BIG_ENDIAN).getInt();
            input.skip(header & 0xFFFFFF);
        }
    }

    @Override
    public int rate() {
        return rate;
    }

    @Override
    public int channels() {
        return channels;
    }

    @Override
    public long expectedFrames() {
        return promised == 0 ? -1 : promised;
    }

    @Override
    public Optional<FloatBuffer> next() {
        if (input.atEnd() || input.peekText(8).matches("(?s)(TAG|ID3|APETAGEX).*")) {
            if (decoded < promised) {
                throw input.truncated();
            }
            return Optional.empty();
        }
        FlacBits bits = new FlacBits(input);
        int assignment = readFrameHeader(bits);
        for (int channel = 0; channel < channels; channel++) {
            boolean side = assignment >= LEFT_SIDE && channel == (assignment == SIDE_RIGHT ? 0 : 1);
            FlacSubframe.read(bits, side ? depth + 1 : depth, block[channel]);
        }
        bits.finish();
        if (assignment >= LEFT_SIDE) {
            restoreStereo(assignment, block[0], block[1]);
        }
        float scale = Math.scalb(1f, 1 - depth);
        for (int channel = 0; channel < channels; channel++) {
            for (int i = 0; i < block[channel].length; i++) {
                samples[i * channels + channel] = (int) block[channel][i] * scale;
            }
        }
        decoded += block[0].length;
        return Optional.of(FloatBuffer.wrap(samples));
    }

    /** Sizes the block, and returns how the channels are coded. */
    private int readFrameHeader(FlacBits bits) {
        if (bits.small(15) != SYNC) {
            throw input.damaged("a FLAC frame should start there");
        }
        boolean variable = bits.small(1) == 1;
        int sizeCode = bits.small(4);
        int rateCode = bits.small(4);
        int assignment = bits.small(4);
        bits.small(4);
        long number = readNumber(bits);
        int size = switch (sizeCode) {
            case 0, 1 -> 192;
            case 2, 3, 4, 5 -> 144 << sizeCode;
            case 6, 7 -> bits.small(8 * (sizeCode - 5)) + 1;
            default -> 1 << sizeCode;
        };
        // The rate is the stream's, and the frame's checksum covers the header's.
        bits.small((rateCode < 12 ? 0 : rateCode == 12 ? 8 : 16) + 8);
        if (assignment > MID_SIDE || channels != (assignment < LEFT_SIDE ? assignment + 1 : 2)) {
            throw input.damaged("a FLAC frame has the wrong number of channels");
        }
        if (nextNumber >= 0 && number != nextNumber) {
            throw input.damaged("a FLAC frame is missing");
        }
        nextNumber = number + (variable ? size : 1);
        if (size != block[0].length) {
            block = new long[channels][size];
            samples = new float[channels * size];
        }
        return assignment;
    }

    /** Reads a number that is coded as UTF-8 codes a character. */
    private static long readNumber(FlacBits bits) {
        int lead = bits.small(8);
        int length = Integer.numberOfLeadingZeros(~(lead << 24));
        long number = lead & (0x7F >> length);
        for (int i = 1; i < length; i++) {
            number = number << 6 | (bits.small(8) & 0x3F);
        }
        return number;
    }

    private static void restoreStereo(int assignment, long[] first, long[] second) {
        for (int i = 0; i < first.length; i++) {
            long side = assignment == SIDE_RIGHT ? first[i] : second[i];
            first[i] = switch (assignment) {
                case LEFT_SIDE -> first[i];
                case SIDE_RIGHT -> second[i] + side;
                default -> first[i] + ((side + 1) >> 1);
            };
            second[i] = first[i] - side;
        }
    }
}
