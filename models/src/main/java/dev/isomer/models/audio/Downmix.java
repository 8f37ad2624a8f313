package dev.isomer.models.audio;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.formats.audio.AudioReader;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The mean of a recording's channels. */
final class Downmix extends BlockSource {
    private static final int FRAMES = 1 << 14;

    private final Context context;
    private final AudioReader reader;
    private final Runnable checkCancelled;
    private final @Nullable Kernel kernel;
    private final float[] frames;
    private final float[] mono = new float[FRAMES];

    Downmix(Context context, AudioReader reader, Runnable checkCancelled) {
        this.context = context;
        this.reader = reader;
        this.checkCancelled = checkCancelled;
        kernel = reader.channels() == 1 ? null : context.compile(algorithm(reader.channels()));
        frames = new float[FRAMES * reader.channels()];
    }

    private static Algorithm algorithm(int channels) {
        Axis t = Axis.of("t", FRAMES);
        Axis c = Axis.of("c", channels);
        Input frames = Input.f32("frames", t, c);
        return Algorithm.of(
                "mono",
                List.of(t),
                Range.of(c).fold(0f, sum -> sum.add(frames.at(t, c))).div((float) channels));
    }

    @Override
    FloatBuffer nextBlock() {
        checkCancelled.run();
        int count = reader.read(frames);
        if (kernel == null) {
            return FloatBuffer.wrap(frames, 0, count);
        }
        context.run(
                kernel,
                Map.of("frames", Tensor.wrap(frames, FRAMES, reader.channels()), "mono", Tensor.wrap(mono, FRAMES)));
        return FloatBuffer.wrap(mono, 0, count);
    }
}
