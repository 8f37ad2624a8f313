package dev.isomer.models.audio;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.formats.audio.AudioReader;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The mean of a recording's channels. One that would cancel the first, as a miswired cable makes it, is negated for that block. */
final class Downmix extends BlockSource {
    private static final int FRAMES = 1 << 14;

    /** A channel is inverted if its difference from the first has over so many times the energy of their sum. */
    private static final float CANCELLING = 10;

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
        Expr sample = frames.at(t, c);
        Expr first = frames.at(t, 0);
        Expr together = sample.add(first);
        Expr apart = sample.sub(first);
        Expr inverted = Reductions.dot(t, together, together).mul(CANCELLING).lt(Reductions.dot(t, apart, apart));
        Stage signs = Stage.of("signs", List.of(c), Expr.select(inverted, -1f, 1f));
        return Algorithm.of(
                "mono",
                List.of(t),
                Range.of(c).fold(0f, sum -> sum.add(sample.mul(signs.at(c)))).div((float) channels));
    }

    @Override
    FloatBuffer nextBlock() {
        checkCancelled.run();
        int count = reader.read(frames);
        if (kernel == null) {
            return FloatBuffer.wrap(frames, 0, count);
        }
        Arrays.fill(frames, count * reader.channels(), frames.length, 0);
        context.run(
                kernel,
                Map.of("frames", Tensor.wrap(frames, FRAMES, reader.channels()), "mono", Tensor.wrap(mono, FRAMES)));
        return FloatBuffer.wrap(mono, 0, count);
    }
}
