package dev.isomer.formats.audio;

import com.jcraft.jogg.Packet;
import com.jcraft.jorbis.Block;
import com.jcraft.jorbis.Comment;
import com.jcraft.jorbis.DspState;
import com.jcraft.jorbis.Info;
import java.nio.FloatBuffer;

/** Vorbis, through JOrbis. The headers have passed {@link VorbisSetup}. */
final class VorbisPackets implements PacketDecoder {
    private final Info info = new Info();
    private final DspState state = new DspState();
    private final Block block;
    private long packets;

    VorbisPackets(byte[] identification, byte[] setup) {
        Comment comment = new Comment();
        // It then counts as read. JOrbis would allocate whatever lengths a file's comments declare.
        comment.vendor = new byte[0];
        require(info.synthesis_headerin(comment, packet(identification)));
        require(info.synthesis_headerin(comment, packet(setup)));
        require(state.synthesis_init(info));
        block = new Block(state);
    }

    private Packet packet(byte[] bytes) {
        Packet packet = new Packet();
        packet.packet_base = bytes;
        packet.bytes = bytes.length;
        packet.b_o_s = packets == 0 ? 1 : 0;
        packet.granulepos = -1;
        packet.packetno = ++packets;
        return packet;
    }

    private static void require(int status) {
        if (status != 0) {
            throw new IllegalArgumentException("Vorbis error " + status);
        }
    }

    @Override
    public int rate() {
        return info.rate;
    }

    @Override
    public int channels() {
        return info.channels;
    }

    @Override
    public int preSkip() {
        return 0;
    }

    @Override
    public FloatBuffer decode(byte[] packet) {
        boolean first = packets == 2;
        require(block.synthesis(packet(packet)));
        require(state.synthesis_blockin(block));
        float[][][] planes = new float[1][][];
        int[] starts = new int[info.channels];
        int frames = state.synthesis_pcmout(planes, starts);
        // The first packet only starts the overlap.
        float[] samples = new float[first ? 0 : frames * info.channels];
        for (int channel = 0; channel < info.channels && !first; channel++) {
            for (int i = 0; i < frames; i++) {
                samples[i * info.channels + channel] = planes[0][channel][starts[channel] + i];
            }
        }
        require(state.synthesis_read(frames));
        return FloatBuffer.wrap(samples);
    }
}
