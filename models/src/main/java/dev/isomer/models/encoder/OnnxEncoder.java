package dev.isomer.models.encoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.detection.Purposes;
import dev.isomer.models.onnx.Network;
import dev.isomer.models.onnx.file.OnnxFiles;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An exported encoder. Only texts of one length share a step: whether padding changes a bit is the graph's own affair,
 * and without any there is nothing to mask.
 */
public final class OnnxEncoder extends Encoder {
    /** The output in which an export gives a text's finished vector. */
    public static final String POOLED = "sentence_embedding";

    private static final String IDS = "input_ids";
    private static final String MASK = "attention_mask";
    private static final String TYPES = "token_type_ids";
    private static final String LOGITS = "logits";
    private static final String POSITIONS = "position_ids";
    private static final List<String> INPUTS = List.of(IDS, MASK, TYPES, POSITIONS);
    private static final List<String> USUAL_OUTPUTS = List.of("token_embeddings", "last_hidden_state");

    /** More than rounding to bfloat16 changes a vector's length by. */
    private static final double LENGTH_TOLERANCE = 0.005;

    private final String source;
    private final EncoderTask task;
    private final int firstPosition;
    private final Network network;
    private final ValueInfo output;
    private final boolean alone;
    private final int hidden;
    private final boolean normalizes;

    /**
     * Loads a file. Where it takes positions, they count from {@code firstPosition}.
     *
     * @param poolingKnown whether the user or the model's own files say how to pool, which outranks {@link #POOLED}
     */
    OnnxEncoder(
            Context context,
            ModelParts.OnnxFile file,
            Job job,
            EncoderTask task,
            int firstPosition,
            boolean poolingKnown,
            LoadedFiles loaded) {
        this.source = loaded.addWeights(LoadedFiles.EXPORT, file.folder().require(file.name()))
                .toString();
        this.task = task;
        this.firstPosition = firstPosition;
        network = Network.load(
                loaded.store(),
                context,
                () -> OnnxFiles.read(
                        file.folder(),
                        file.name(),
                        loaded::addWeights,
                        model -> Network.load(model, context, loaded.store().isInt8())));
        try {
            requireInputsOfText();
            output = task == EncoderTask.FEATURE_EXTRACTION ? chooseOutput(poolingKnown) : logits(job);
            if (!output.type().isFloat()) {
                throw unsupported("has the output " + output + ", and a vector must be of floats");
            }
            alone = network.dependsOnBatch()
                    || !network.ports().inputs().stream().allMatch(input -> input.admits(new long[] {2, 2}));
            List<String> shape = Objects.requireNonNullElse(output.shape(), List.of());
            String width = shape.size() == rank() ? shape.getLast() : "";
            hidden = width.matches("[1-9][0-9]{0,8}")
                    ? Integer.parseInt(width)
                    : Math.toIntExact(probe(0).shape(rank() - 1));
            normalizes = output.name().equals(POOLED)
                    && IntStream.range(0, 3).allMatch(first -> hasUnitLength(probe(first)));
        } catch (RuntimeException | Error failure) {
            network.close();
            throw failure;
        }
    }

    private void requireInputsOfText() {
        if (network.ports().inputs().stream().noneMatch(input -> input.name().equals(IDS))) {
            throw unsupported(
                    "has no input called " + IDS + ", only " + network.ports().inputs());
        }
        for (ValueInfo input : network.ports().inputs()) {
            if (!INPUTS.contains(input.name()) || (input.type() != DataType.INT64 && input.type() != DataType.INT32)) {
                throw unsupported("has the input " + input + ", and an encoder gets only the integers " + INPUTS);
            } else if (!input.admits(new long[] {1, 1}) || !input.admits(new long[] {1, 2})) {
                throw unsupported("has the input " + input
                        + ", which does not take one text of any length. Export it with dynamic axes");
            }
        }
    }

    private ValueInfo chooseOutput(boolean poolingKnown) {
        Optional<ValueInfo> tokens = Stream.concat(
                        USUAL_OUTPUTS.stream().flatMap(name -> outputCalled(name).stream()),
                        network.ports().outputs().stream()
                                .filter(port ->
                                        port.shape() != null && port.shape().size() == 3)
                                .filter(port -> !port.name().equals(LOGITS)))
                .findFirst();
        Optional<ValueInfo> chosen = poolingKnown && tokens.isPresent()
                ? tokens
                : outputCalled(POOLED).or(() -> tokens);
        if (chosen.isEmpty()) {
            requirePurpose(ModelKind.EMBEDDING);
            throw unsupported("has no output " + POOLED + " and none with a vector for each token, only "
                    + network.ports().outputs());
        }
        return chosen.get();
    }

    private ValueInfo logits(Job job) {
        if (task != EncoderTask.TEXT_GENERATION || outputCalled(LOGITS).isEmpty()) {
            requirePurpose(job.kind);
        }
        return outputCalled(LOGITS).orElseThrow();
    }

    private void requirePurpose(ModelKind kind) {
        Purposes.ofOutputs(network.ports().outputs()).require(source, kind);
    }

    private Optional<ValueInfo> outputCalled(String name) {
        return network.ports().outputs().stream()
                .filter(port -> port.name().equals(name))
                .findFirst();
    }

    private Tensor probe(int firstId) {
        return run(network, new Step(List.of(new Tokens(new int[] {firstId, firstId + 1}))), Tensor::copyOf);
    }

    private static boolean hasUnitLength(Tensor vector) {
        double squares = 0;
        for (float component : vector.toFloatArray()) {
            squares += component * component;
        }
        return Math.abs(Math.sqrt(squares) - 1) < LENGTH_TOLERANCE;
    }

    /** Returns whether the graph gives a row for each text, and not for each token. */
    public boolean pools() {
        return task == EncoderTask.SEQUENCE_CLASSIFICATION || output.name().equals(POOLED);
    }

    /** Returns whether it pools and normalizes. Exporters spell that in many ways, so it is told from the results. */
    public boolean normalizes() {
        return normalizes;
    }

    private int rank() {
        return pools() ? 2 : 3;
    }

    private IsomerException unsupported(String problem) {
        return new IsomerException(Reason.UNSUPPORTED, source + " " + problem + ".");
    }

    @Override
    public int width() {
        return hidden;
    }

    @Override
    boolean takes(int texts, int tokens, int longest) {
        return !alone && tokens == texts * longest;
    }

    @Override
    Lane lane(Context view, Head head, int texts, int tokens) {
        Program program = view.compile(HeadGraph.inputs("pool", texts)
                .input(
                        "rows",
                        StorageTypes.of(output.type()),
                        Dim.upTo("rows", pools() || task == EncoderTask.TEXT_GENERATION ? texts : tokens),
                        Dim.of(hidden))
                .define(g -> {
                    Tensor rows = g.input("rows");
                    HeadGraph.finish(g, head, rows.type() == ElementType.F32 ? rows : g.convert(rows, ElementType.F32));
                }));
        Network own = network.in(view);
        return new Lane(
                program,
                step -> run(own, step, rows -> HeadGraph.run(program, head, step, headInputs(rows))),
                own::close);
    }

    private Map<String, Tensor> headInputs(Tensor rows) {
        long width = rows.shape(rank() - 1);
        if (width != hidden) {
            throw unsupported(
                    "gives vectors of " + width + " components in " + output.name() + ", in place of " + hidden);
        }
        Tensor read = task == EncoderTask.TEXT_GENERATION
                ? Tensor.copyOf(rows.slice(1, rows.shape(1) - 1, rows.shape(1)))
                : rows;
        return Map.of("rows", read.reshape(read.size() / hidden, hidden));
    }

    /** Hands {@code work} the output where it lies, in the network's workspace. */
    private <T> T run(Network own, Step step, Function<Tensor, T> work) {
        Map<String, Tensor> inputs = new HashMap<>();
        for (ValueInfo input : network.ports().inputs()) {
            int[] values = switch (input.name()) {
                case IDS -> step.ids();
                case TYPES -> step.types();
                default -> new int[step.tokens()];
            };
            if (input.name().equals(MASK)) {
                Arrays.fill(values, 1);
            } else if (input.name().equals(POSITIONS)) {
                Arrays.setAll(values, token -> firstPosition + token % step.longest());
            }
            inputs.put(input.name(), Tensor.wrap(values, step.size(), step.longest()));
        }
        return own.withOutput(inputs, output.name(), rows -> work.apply(checked(rows, step)));
    }

    private Tensor checked(Tensor rows, Step step) {
        if (rows.rank() != rank()
                || rows.shape(0) != step.size()
                || (!pools() && rows.shape(1) != step.longest())
                || rows.size() == 0) {
            throw unsupported("gives " + rows + " as " + output.name() + ", which is not a vector for each "
                    + (pools() ? "text" : "token"));
        }
        return rows;
    }

    @Override
    public void close() {
        network.close();
    }
}
