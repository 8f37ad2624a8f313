package dev.isomer.models.speech;

import static dev.isomer.models.speech.WhisperConfig.ROWS;
import static dev.isomer.tensor.KvCache.PAGE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.audio.LogMel;
import dev.isomer.models.encoder.Resources;
import dev.isomer.models.speech.Whisper.AudioMemory;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The programs of the encoder and of a step of the decoder, and the keys and values of one window. For one thread at a time. */
final class WhisperSteps {
    private static final String AUDIO = "audio";
    private static final String TEXT = "text";

    private final WhisperConfig config;
    private final Tensor audio;
    private final Tensor text;
    private final Program encoder;
    private final Program decoder;
    private final float[] logits;

    /** The decoder's program at the sizes of the last step, which are usually those of the next. */
    private Program.@Nullable Invocation step;

    private Map<String, Integer> sizes = Map.of();

    WhisperSteps(Context context, WhisperConfig config, Whisper.Network network, Resources resources) {
        this.config = config;
        logits = new float[config.vocabulary()];
        long layers = config.decoder().layers();
        int pages = Math.ceilDiv(config.positions(), PAGE);
        audio = state(context, resources, 2 * layers, (long) ROWS * config.width());
        text = state(context, resources, pages, layers * pageElements());

        encoder = context.compile(Graph.builder("encode")
                .input("features", ElementType.F32, Dim.of(config.mels()), Dim.of(LogMel.WINDOW_FRAMES))
                .state(AUDIO, ElementType.F32, audio.dim(0), audio.dim(1))
                .define(g -> network.decoder()
                        .remember(g, network.encoder().encode(g, g.input("features")), layer -> memory(g, layer))));
        resources.add(encoder::close);

        Dim tokens = Dim.upTo("tokens", config.positions());
        decoder = context.compile(Graph.builder("step")
                .input("ids", ElementType.I32, tokens)
                .input("positions", ElementType.I32, tokens)
                .input("table", ElementType.I32, Dim.of(1), Dim.upTo("pages", pages))
                .state(AUDIO, ElementType.F32, audio.dim(0), audio.dim(1))
                .state(TEXT, ElementType.F32, text.dim(0), text.dim(1))
                .define(g -> g.output(
                        "logits",
                        network.decoder()
                                .logits(
                                        g,
                                        g.input("ids"),
                                        g.input("positions"),
                                        layer -> cache(g, layer),
                                        layer -> memory(g, layer)))));
        resources.add(decoder::close);
    }

    private static Tensor state(Context context, Resources resources, long rows, long columns) {
        MemoryBlock block = context.allocateState("the keys and values of a window", rows * columns * Float.BYTES);
        resources.add(block::close);
        return Tensor.wrap(block.memory(), ElementType.F32, rows, columns);
    }

    private long pageElements() {
        return 2L * PAGE * config.width();
    }

    /** A head's keys lie as {@code [dim, rows]}, since one query's scores run across them. */
    private AudioMemory memory(Graph.Scope g, int layer) {
        int heads = config.decoder().heads();
        Tensor keys = g.input(AUDIO).slice(0, 2L * layer, 2L * layer + 1);
        Tensor values = g.input(AUDIO).slice(0, 2L * layer + 1, 2L * layer + 2);
        return new AudioMemory(keys.reshape(1, heads, -1, ROWS).transpose(2, 3), values.reshape(1, heads, ROWS, -1));
    }

    /** The pages are in order, so a token's slot is its position. */
    private KvCache cache(Graph.Scope g, int layer) {
        Tensor pages = g.input(TEXT).slice(1, layer * pageElements(), (layer + 1) * pageElements());
        return KvCache.of(pages, g.input("table"), g.input("positions"), g.input("positions"));
    }

    /** Plans the encoder, and steps of one and of two tokens. */
    void plan() {
        var _ = encoder.prepare(Map.of(), Map.of(AUDIO, audio));
        for (int tokens = 1; tokens <= 2; tokens++) {
            var _ = logits(0, new int[tokens]);
        }
    }

    /** Encodes the window that the following steps attend to. */
    void encode(Tensor features) {
        Program.Invocation run = encoder.prepare(Map.of(), Map.of(AUDIO, audio));
        run.input("features").copyFrom(features);
        run.run();
    }

    /** Does as {@link WindowDecoder.Steps} says. */
    float[] logits(int position, int... ids) {
        int end = position + ids.length;
        int pages = Math.ceilDiv(end, PAGE);
        Map<String, Integer> wanted = Map.of("tokens", ids.length, "pages", pages);
        if (step == null || !sizes.equals(wanted)) {
            step = null;
            step = decoder.prepare(wanted, Map.of(AUDIO, audio, TEXT, text));
            sizes = wanted;
        }
        step.input("ids").copyFrom(Tensor.wrap(ids, ids.length));
        step.input("positions")
                .copyFrom(Tensor.wrap(IntStream.range(position, end).toArray(), ids.length));
        step.input("table").copyFrom(Tensor.wrap(IntStream.range(0, pages).toArray(), 1, pages));
        step.run();
        MemorySegment.copy(step.output("logits").segment(), JAVA_FLOAT, 0, logits, 0, logits.length);
        return logits;
    }
}
