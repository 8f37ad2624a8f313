package dev.isomer.cli;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.OnnxModel.Port;
import dev.isomer.models.decoder.SampleSteps;
import dev.isomer.models.onnx.Network;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What {@code explain} and {@code tune} work on: an op, two steps of a language model, or a run of an ONNX graph. */
final class Subject {
    private static final int BATCH = 512;
    private static final int DEPTH = 128;

    /** One run of a program, by a fixed name and in words. */
    record Step(String name, String title) {}

    @Parameters(
            arity = "0..1",
            paramLabel = "MODEL",
            description = ModelOptions.MODEL + " Or an ONNX model, with --input.")
    @Nullable
    String model;

    @Option(names = "--batch", paramLabel = "N", description = "Tokens in the prefill step. Default: " + BATCH + ".")
    @Nullable
    Integer batch;

    @Option(names = "--depth", paramLabel = "N", description = "Tokens before the decode step. Default: " + DEPTH + ".")
    @Nullable
    Integer depth;

    @Option(names = "--kv", paramLabel = "TYPE", description = ModelOptions.KV)
    @Nullable
    String cacheType;

    @Option(names = "--input", paramLabel = InputFiles.LABEL, description = InputFiles.HELP)
    List<String> inputs = new ArrayList<>();

    @Option(names = "--revision", paramLabel = "NAME", description = ModelOptions.REVISION)
    @Nullable
    String revision;

    @Option(names = "--op", paramLabel = "OP", description = "Take " + Operation.NAMES + " in place of a model.")
    @Nullable
    String op;

    @Option(names = "--shape", paramLabel = "SHAPE", description = Operation.SHAPES)
    @Nullable
    String shape;

    /** Refuses flags that do not go together, before any work is done. */
    void check() {
        if ((model == null) == (op == null)) {
            throw Flags.invalid("Give exactly one of a MODEL and --op.");
        } else if (op == null && shape != null) {
            throw Flags.invalid("--shape does not apply to a MODEL.");
        } else if (op != null && (batch != null || depth != null || cacheType != null || revision != null)) {
            throw Flags.invalid("--batch, --depth, --kv and --revision do not apply to --op.");
        } else if (op != null && !inputs.isEmpty()) {
            throw Flags.invalid("--input does not apply to --op.");
        } else if (op != null) {
            var _ = operation();
        } else if (isOnnx() && (batch != null || depth != null || cacheType != null)) {
            throw Flags.invalid(
                    "--batch, --depth and --kv do not apply to an ONNX model, whose sizes are those of its inputs.");
        }
        Flags.within("--batch", Objects.requireNonNullElse(batch, BATCH), 1, Integer.MAX_VALUE);
        Flags.within("--depth", Objects.requireNonNullElse(depth, DEPTH), 0, Integer.MAX_VALUE);
    }

    private boolean isOnnx() {
        return model != null && (!inputs.isEmpty() || ModelOptions.isOnnx(model));
    }

    private Operation operation() {
        return Operation.of(Objects.requireNonNull(op), Objects.requireNonNullElse(shape, ""));
    }

    String name() {
        return model != null ? model : op + " " + shape;
    }

    /** Hands over each step with its inputs filled. An invocation is of use only during that call. */
    void forEachStep(Context context, Terminal terminal, BiConsumer<Step, Program.Invocation> visitor) {
        if (model == null) {
            visitOp(context, visitor);
            return;
        } else if (isOnnx()) {
            visitOnnx(model, context, terminal, visitor);
            return;
        }
        int most = Objects.requireNonNullElse(batch, BATCH);
        try (SampleSteps steps = load(model, context, terminal, most)) {
            int tokens = Math.min(most, steps.positions());
            int before = depth == null ? Math.min(DEPTH, steps.positions() - 1) : depth;
            Flags.within("--depth", before, 0, steps.positions() - 1);
            steps.visit(
                    0,
                    tokens,
                    step -> visitor.accept(
                            new Step("prefill", "prefill of " + Quantities.count(tokens, "token")), step));
            steps.visit(
                    before,
                    1,
                    step -> visitor.accept(
                            new Step("decode", "decode after " + Quantities.count(before, "token")), step));
        }
    }

    private SampleSteps load(String name, Context context, Terminal terminal, int most) {
        var type = ModelOptions.cacheType(Objects.requireNonNullElse(cacheType, "f16"));
        try (DownloadBar bar = new DownloadBar(terminal)) {
            return new SampleSteps(ModelFiles.locate(name, revision, bar), context, type, most);
        }
    }

    private void visitOp(Context context, BiConsumer<Step, Program.Invocation> visitor) {
        Operation operation = operation();
        try (Program program = context.compile(operation.graph(context))) {
            Program.Invocation run = program.prepare(Map.of(), Map.of());
            long seed = 1;
            for (Operation.Operand operand : operation.operands()) {
                Tensor input = run.input(operand.name());
                input.copyFrom(Workload.uniform(seed++, input.shape()));
            }
            visitor.accept(new Step(operation.name(), name()), run);
        }
    }

    private void visitOnnx(
            String name, Context context, Terminal terminal, BiConsumer<Step, Program.Invocation> visitor) {
        try (Network network = loadOnnx(name, context, terminal)) {
            List<Port> ports = network.ports().inputs().stream()
                    .map(input -> new Port(
                            input.name(),
                            input.typeName(),
                            StorageTypes.of(input.type()),
                            Objects.requireNonNullElse(input.shape(), List.of("..."))))
                    .toList();
            network.visit(
                    InputFiles.read(inputs, ports, terminal),
                    run -> visitor.accept(new Step("run", "a run of " + name), run));
        }
    }

    private Network loadOnnx(String name, Context context, Terminal terminal) {
        try (DownloadBar bar = new DownloadBar(terminal)) {
            ModelFiles files = ModelFiles.locate(name, revision, bar);
            return Network.load(files, context);
        }
    }
}
