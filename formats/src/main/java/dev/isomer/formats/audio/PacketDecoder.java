package dev.isomer.formats.audio;

import java.nio.FloatBuffer;

/** The decoder of one stream in an Ogg file, whose constructor has read the header packets. */
interface PacketDecoder {
    int rate();

    int channels();

    /** Returns how many frames come before the recording starts. */
    int preSkip();

    /** Returns a packet's frames, from position 0, which last until the next call. */
    FloatBuffer decode(byte[] packet);
}
