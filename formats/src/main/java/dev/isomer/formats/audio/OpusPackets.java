package dev.isomer.formats.audio;

import io.github.jaredmdobson.concentus.OpusException;
import io.github.jaredmdobson.concentus.OpusMSDecoder;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;

/** Opus, through Concentus, which computes in integers. The header is RFC 7845's. */
final class OpusPackets implements PacketDecoder {
    private static final int RATE = 48_000;
    /** A packet has up to 120 ms. */
    private static final int MAX_FRAMES = 5760;

    private final int channels;
    private final int preSkip;
    private final OpusMSDecoder decoder;
    private final short[] integers;
    private final float[] samples;

    OpusPackets(AudioInput input, byte[] identification) {
        ByteBuffer header = ByteBuffer.wrap(identification).order(ByteOrder.LITTLE_ENDIAN);
        channels = header.get(9) & 0xFF;
        input.requireLayout(RATE, channels);
        preSkip = header.getChar(10);
        boolean mapped = header.get(18) != 0;
        int streams = mapped ? header.get(19) & 0xFF : 1;
        int coupled = mapped ? header.get(20) & 0xFF : channels - 1;
        if (streams > channels) {
            throw input.damaged("it has more Opus streams than channels");
        }
        short[] mapping = new short[channels];
        for (int channel = 0; channel < channels; channel++) {
            mapping[channel] = (short) (mapped ? header.get(21 + channel) & 0xFF : channel);
        }
        try {
            decoder = OpusMSDecoder.create(RATE, channels, streams, coupled, mapping);
        } catch (OpusException failure) {
            throw new IllegalArgumentException(failure);
        }
        decoder.setGain(header.getShort(16));
        integers = new short[MAX_FRAMES * channels];
        samples = new float[integers.length];
    }

    @Override
    public int rate() {
        return RATE;
    }

    @Override
    public int channels() {
        return channels;
    }

    @Override
    public int preSkip() {
        return preSkip;
    }

    @Override
    public FloatBuffer decode(byte[] packet) {
        int frames = decoder.decodeMultistream(packet, 0, packet.length, integers, 0, MAX_FRAMES, 0);
        if (frames < 0) {
            throw new IllegalArgumentException("Opus error " + frames);
        }
        for (int i = 0; i < frames * channels; i++) {
            samples[i] = integers[i] * 0x1p-15f;
        }
        return FloatBuffer.wrap(samples, 0, frames * channels);
    }
}
