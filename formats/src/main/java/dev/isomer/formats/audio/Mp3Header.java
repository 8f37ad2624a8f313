package dev.isomer.formats.audio;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * The four bytes that start a frame of MPEG audio, layer III.
 *
 * @param frames the frames of samples that it decodes to
 * @param bytes its length, with the header
 */
record Mp3Header(int rate, int channels, int frames, int bytes) {
    private static final int[] RATES = {44_100, 48_000, 32_000};
    private static final int[] MPEG1_KBITS = {32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320};
    private static final int[] MPEG2_KBITS = {8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160};
    private static final int MAX_BYTES = 1441;

    static @Nullable Mp3Header at(ByteBuffer bytes, int offset) {
        if (offset + 4 > bytes.limit()) {
            return null;
        }
        int bits = bytes.order(ByteOrder.BIG_ENDIAN).getInt(offset);
        int version = bits >> 19 & 3;
        int bitrate = bits >> 12 & 15;
        int frequency = bits >> 10 & 3;
        if ((bits & 0xFFE60000) != 0xFFE20000 || version == 1 || bitrate == 0 || bitrate == 15 || frequency == 3) {
            return null;
        }
        boolean mpeg1 = version == 3;
        int rate = RATES[frequency] / (mpeg1 ? 1 : version == 2 ? 2 : 4);
        int frames = mpeg1 ? 1152 : 576;
        int kbits = (mpeg1 ? MPEG1_KBITS : MPEG2_KBITS)[bitrate - 1];
        return new Mp3Header(rate, (bits >> 6 & 3) == 3 ? 1 : 2, frames, frames * 125 * kbits / rate + (bits >> 9 & 1));
    }

    /** Moves to the first frame, if there is one. A recorded broadcast starts inside a frame, and then three in a row tell. */
    static boolean skipToFirst(AudioInput input) {
        ByteBuffer bytes = input.peek(4 * MAX_BYTES);
        for (int offset = 0; offset < MAX_BYTES; offset++) {
            if (startsRun(bytes, offset, offset == 0 ? 1 : 3)) {
                input.skip(offset);
                return true;
            }
        }
        return false;
    }

    private static boolean startsRun(ByteBuffer bytes, int offset, int length) {
        Mp3Header header = at(bytes, offset);
        return header != null && (length == 1 || startsRun(bytes, offset + header.bytes, length - 1));
    }

    /** Returns where the side information ends, and an encoder's tag would start. */
    int tagOffset() {
        return 4 + (frames == 1152 ? (channels == 1 ? 17 : 32) : (channels == 1 ? 9 : 17));
    }
}
