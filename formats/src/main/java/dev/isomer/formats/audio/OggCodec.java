package dev.isomer.formats.audio;

import dev.isomer.formats.audio.OggPackets.OggPacket;
import dev.isomer.runtime.Reason;
import java.nio.FloatBuffer;
import java.util.Optional;

/** Ogg files of Vorbis or Opus. */
final class OggCodec implements Codec {
    /** Each costs a decoder's tables, however little audio it has. */
    private static final int MAX_CHAINED_STREAMS = 1000;

    private final AudioInput input;
    private final OggPackets packets;
    private PacketDecoder decoder;
    private int streams;
    private long decoded;

    OggCodec(AudioInput input) {
        this.input = input;
        packets = new OggPackets(input);
        decoder = start(header());
    }

    private OggPacket header() {
        return packets.next().orElseThrow(input::truncated);
    }

    private PacketDecoder start(OggPacket first) {
        if (++streams > MAX_CHAINED_STREAMS) {
            throw input.failure(Reason.TOO_LONG, "chains more than " + MAX_CHAINED_STREAMS + " Ogg streams");
        }
        decoded = 0;
        // The comments.
        header();
        if (first.startsWith(VorbisSetup.SIGNATURE)) {
            byte[] setup = header().bytes();
            VorbisSetup.check(input, first.bytes(), setup);
            return Containers.withLibrary(
                    input, "Vorbis", "com.googlecode.soundlibs:jorbis", () -> new VorbisPackets(first.bytes(), setup));
        }
        return Containers.withLibrary(
                input, "Opus", "io.github.jaredmdobson:concentus", () -> new OpusPackets(input, first.bytes()));
    }

    @Override
    public int rate() {
        return decoder.rate();
    }

    @Override
    public int channels() {
        return decoder.channels();
    }

    @Override
    public Optional<FloatBuffer> next() {
        return packets.next().map(this::decode);
    }

    private FloatBuffer decode(OggPacket packet) {
        if (packet.first()) {
            PacketDecoder chained = start(packet);
            if (chained.rate() != rate() || chained.channels() != channels()) {
                throw input.layoutChanges();
            }
            decoder = chained;
        }
        if (packet.first() || packet.bytes().length == 0) {
            return FloatBuffer.allocate(0);
        }
        FloatBuffer samples = decoder.decode(packet.bytes());
        int frames = samples.limit() / channels();
        // The stream's length cuts the padding off the packet in which it falls. A wrong length loses no more.
        int to = packet.end() >= decoded ? (int) Math.min(packet.end() - decoded, frames) : frames;
        int from = Math.clamp(decoder.preSkip() - decoded, 0, to);
        decoded += frames;
        return samples.limit(to * channels()).position(from * channels());
    }
}
