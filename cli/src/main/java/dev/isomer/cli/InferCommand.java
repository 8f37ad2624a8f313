package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.json.JsonText;
import dev.isomer.formats.npy.NpyType;
import dev.isomer.models.OnnxModel;
import dev.isomer.models.OnnxModel.Port;
import dev.isomer.runtime.file.FileErrors;
import dev.isomer.runtime.file.FileKind;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.Digest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code isomer infer}. */
@Command(name = "infer", description = "Run an ONNX graph.", sortOptions = false, abbreviateSynopsis = true)
final class InferCommand implements Runnable {
    private static final int SHOWN_VALUES = 8;

    @Parameters(index = "0", paramLabel = "MODEL", description = ModelOptions.ONNX)
    String name = "";

    @Option(names = "--input", paramLabel = InputFiles.LABEL, description = InputFiles.HELP)
    List<String> inputs = new ArrayList<>();

    @Option(names = "--out", paramLabel = "DIR", description = "Write the outputs here, as 0.npy, 1.npy and so on.")
    @Nullable
    Path folder;

    @Option(names = "--repeat", paramLabel = "N", description = "Give the median time of N runs, after a warm-up.")
    @Nullable
    Integer repeat;

    @Option(names = "--seed", paramLabel = "N", description = "The seed of the graph's random ops. Default: 0.")
    long seed;

    @Option(names = "--revision", paramLabel = "NAME", description = ModelOptions.REVISION)
    @Nullable
    String revision;

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Mixin
    final TuningOptions tuning = new TuningOptions();

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    @Spec
    @Nullable
    CommandSpec spec;

    private final Terminal terminal;

    InferCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    private record Output(InferOutput value, @Nullable OutputFile file) {
        Port port() {
            return value.port();
        }

        Tensor tensor() {
            return value.tensor();
        }
    }

    @Override
    public void run() {
        if (repeat != null) {
            Flags.within("--repeat", repeat, 1, 1_000_000);
        }
        for (Path above = folder; above != null; above = above.getParent()) {
            if (Files.exists(above) && !Files.isDirectory(above)) {
                throw Flags.invalid("--out needs a folder, but " + above + " is a file.");
            }
        }
        tuning.run(machine, terminal, context -> {
            try (OnnxModel model = load(context)) {
                infer(model.withSeed(seed), context);
            }
        });
    }

    private OnnxModel load(Context context) {
        OnnxModel.Builder builder = OnnxModel.builder().context(context);
        if (revision != null) {
            builder.revision(revision);
        }
        try (DownloadBar bar = new DownloadBar(terminal)) {
            return builder.downloadListener(bar).load(name);
        }
    }

    private void infer(OnnxModel model, Context context) {
        Map<String, Object> arguments = InputFiles.read(inputs, model.inputs(), terminal);
        var _ = outputFiles(model.outputs().size());
        if (model.dependsOnBatch()) {
            terminal.notice(name
                    + " quantizes with a scale from the whole batch, so a row's result depends on the other rows.");
        }
        Map<String, Object> results = model.evaluate(arguments);
        List<InferOutput> values = model.outputs().stream()
                .flatMap(port -> InferOutput.of(port, Objects.requireNonNull(results.get(port.name()))))
                .toList();
        List<OutputFile> files = outputFiles(values.size());
        List<Output> outputs = new ArrayList<>();
        for (InferOutput value : values) {
            outputs.add(new Output(value, files.isEmpty() || value.isStrings() ? null : files.get(outputs.size())));
        }
        outputs.forEach(this::write);
        if (json) {
            Map<String, Object> result = MachineOptions.result(context);
            result.put("outputs", outputs.stream().map(InferCommand::entry).toList());
            result.put("digest", digest(outputs));
            result.put("median_ms", 1e3 * medianSeconds(() -> model.evaluate(arguments)));
            terminal.json(result);
            return;
        }
        outputs.forEach(output -> terminal.line(line(output)));
        if (repeat != null) {
            terminal.line(Quantities.time(medianSeconds(() -> model.evaluate(arguments))) + ", the median of "
                    + Quantities.count(repeat, "run") + " (" + MachineOptions.describe(context) + ")");
        }
    }

    /** Checks all of them before any is written. Only the model tells how many there are, or with sequences its run. */
    private List<OutputFile> outputFiles(int count) {
        Path into = folder;
        if (into == null) {
            return List.of();
        }
        CommandFiles known = CommandFiles.check(Objects.requireNonNull(spec));
        try {
            Files.createDirectories(into);
        } catch (IOException e) {
            throw FileErrors.writing(into, e);
        }
        List<OutputFile> files = IntStream.range(0, count)
                .mapToObj(i -> new OutputFile(into.resolve(i + ".npy"), FileKind.NPY, false))
                .toList();
        files.forEach(file -> known.addOutput("--out", file));
        return files;
    }

    /** The run that gave the outputs has compiled the kernels already. */
    private double medianSeconds(Runnable call) {
        return repeat == null ? Timing.repeat(call, 1, Duration.ZERO).getFirst() : Timing.warmMedian(call, repeat);
    }

    private void write(Output output) {
        OutputFile file = output.file();
        if (file == null) {
            return;
        }
        Tensor tensor = output.tensor();
        Port port = output.port();
        NpyType type = NpyTensor.typeOf(port);
        if (NpyType.named(port.type()).isEmpty()) {
            String held = NpyTensor.holdsPatterns(port.type(), tensor.type()) ? "bit patterns" : "same values";
            terminal.notice(
                    "NumPy has no " + port.type() + ", so " + file + " holds the " + held + " as " + type + ".");
        }
        boolean widens = tensor.type() == ElementType.BF16;
        file.produce(new NpyTensor(type, widens ? Tensor.wrap(tensor.toFloatArray(), tensor.shape()) : tensor)::write);
    }

    private static Map<String, Object> entry(Output output) {
        Map<String, Object> entry = new LinkedHashMap<>();
        entry.put("name", output.port().name());
        entry.put("type", output.port().type());
        if (!output.value().isStrings()) {
            entry.put("shape", Arrays.stream(output.tensor().shape()).boxed().toList());
        }
        Stream.ofNullable(output.value().plain()).forEach(plain -> entry.put("values", plain));
        if (output.file() != null) {
            entry.put("file", output.file().toString());
        }
        return entry;
    }

    private static String line(Output output) {
        Tensor tensor = output.tensor();
        String title = output.port().name() + ": " + output.port().type() + " " + Arrays.toString(tensor.shape());
        Object plain = output.value().plain();
        if (output.file() != null) {
            return Terminal.printable(title + " in " + output.file());
        } else if (plain != null) {
            return Terminal.printable(output.port().name() + ": " + JsonText.line(plain));
        }
        String values = bits(tensor)
                .limit(SHOWN_VALUES)
                .mapToObj(bits -> " " + text(bits, output.port()))
                .collect(Collectors.joining());
        return Terminal.printable(title) + values + (tensor.size() > SHOWN_VALUES ? " ..." : "");
    }

    private static String text(long bits, Port port) {
        if (NpyTensor.holdsPatterns(port.type(), port.elementType())) {
            return "0x" + Long.toHexString(bits);
        } else if (port.elementType() == ElementType.F64) {
            return Double.toString(Double.longBitsToDouble(bits));
        } else if (port.elementType().isFloat()) {
            return Float.toString(Float.intBitsToFloat((int) bits));
        }
        return port.type().equals("bool") ? Boolean.toString(bits != 0) : NpyTensor.text(bits, port.type());
    }

    private static String digest(List<Output> outputs) {
        Digest digest = new Digest();
        outputs.forEach(output -> bits(output.tensor()).forEach(bits -> {
            digest.addBits((int) bits);
            // An integer has one digest, whatever type holds it.
            if (bits != (int) bits) {
                digest.addBits((int) (bits >> Integer.SIZE));
            }
        }));
        return digest.finish();
    }

    /** Returns the integers, or the bits of the floats as f32 or f64. */
    private static LongStream bits(Tensor tensor) {
        if (!tensor.type().isFloat()) {
            return Arrays.stream(tensor.toLongArray());
        } else if (tensor.type() == ElementType.F64) {
            return Arrays.stream(tensor.toDoubleArray()).mapToLong(Double::doubleToLongBits);
        }
        float[] values = tensor.toFloatArray();
        return IntStream.range(0, values.length).mapToLong(i -> Float.floatToIntBits(values[i]));
    }
}
