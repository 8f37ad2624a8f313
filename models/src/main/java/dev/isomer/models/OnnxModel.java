package dev.isomer.models;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.hub.ResourceFolder;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.Network;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An ONNX graph, ready to run.
 *
 * <pre>{@code
 * try (var model = OnnxModel.load(Path.of("resnet50.onnx"))) {
 *     Tensor logits = model.run(Map.of("pixel_values", pixels)).get("logits");
 * }
 * }</pre>
 *
 * <p>Its results have the same bits on any schedule and target. The first run plans the graph for all sizes of its inputs, and
 * kernels are compiled as runs need them. Any number of threads may call one model at once, and their runs go side by side, each in a workspace
 * of its own. Where the context's memory limit has no room for another, they wait.
 *
 * <p>Every refusal is an {@link IsomerException}.
 */
public final class OnnxModel implements AutoCloseable {
    /**
     * An input or an output, as the file declares it.
     *
     * @param type its ONNX type as NumPy spells it, such as {@code float32}, {@code int64} or {@code bool}, or else
     *     such as {@code sequence of float32}, {@code optional int64} or {@code maps of float32}; an open set
     * @param elementType that of its tensors: {@code U8} for bool. An int64 is {@code I64}, and as an input may also be {@code I32}
     * @param shape for each dimension a number, a name, or {@code ?}; only {@code ...} where not even the rank is declared
     */
    public record Port(String name, String type, ElementType elementType, List<String> shape) {}

    private final Network network;
    private final @Nullable Context own;

    private OnnxModel(Network network, @Nullable Context own) {
        this.network = network;
        this.own = own;
    }

    /** Loads a model with the default options, as {@link Builder#load(String)} does. */
    public static OnnxModel load(String model) {
        return builder().load(model);
    }

    /** Loads the model in a file or a folder with the default options. */
    public static OnnxModel load(Path model) {
        return builder().load(model);
    }

    /** Returns a builder that starts from the default options. */
    public static Builder builder() {
        return new Builder();
    }

    /**
     * Returns this model with another seed for its random ops. It costs nothing, and closing either closes both. Runs with the same inputs
     * and the same seed draw the same numbers, and the default seed is 0.
     */
    public OnnxModel withSeed(long seed) {
        return new OnnxModel(network.withSeed(seed), own);
    }

    /** Returns what a run must be given. An input that has an initializer is a constant, and is not among them. */
    public List<Port> inputs() {
        return ports(network.ports().inputs());
    }

    /** Returns what a run gives. */
    public List<Port> outputs() {
        return ports(network.ports().outputs());
    }

    private static List<Port> ports(List<ValueInfo> declared) {
        return declared.stream()
                .map(port -> new Port(
                        port.name(),
                        port.typeName(),
                        StorageTypes.of(port.type()),
                        Objects.requireNonNullElse(port.shape(), List.of("..."))))
                .toList();
    }

    /** Returns whether the graph quantizes dynamically, with a scale from the whole batch, so that a row's result depends on the other rows. */
    public boolean dependsOnBatch() {
        return network.dependsOnBatch();
    }

    /**
     * Runs the graph. Maps come as a matrix with a column for each class, and strings as their positions in {@link #strings}. For sequences and
     * optionals there is {@link #evaluate}.
     *
     * @param inputs every input by name. {@link Tensor#wrap(long[], long...)} makes an int64 one.
     * @return new tensors, by name and in the order of {@link #outputs}. They lie on the Java heap unless they are very large.
     */
    public Map<String, Tensor> run(Map<String, Tensor> inputs) {
        return run(inputs, Map.of());
    }

    /** Runs the graph, and throws {@code CANCELLED} once {@code cancelled} is true. It is asked before each program and each trip of a loop. */
    public Map<String, Tensor> run(Map<String, Tensor> inputs, BooleanSupplier cancelled) {
        return network.run(inputs, Map.of(), null, Objects.requireNonNull(cancelled, "cancelled"));
    }

    /**
     * Runs the graph, and writes the outputs that are named in {@code outputs} into those tensors, which must have their shapes
     * and types. The others are allocated. A run that is refused leaves the tensors as they were.
     */
    public Map<String, Tensor> run(Map<String, Tensor> inputs, Map<String, Tensor> outputs) {
        return network.run(inputs, outputs, null, () -> false);
    }

    /** Runs the graph, and allocates the outputs in {@code arena}, so that they are freed when it closes. */
    public Map<String, Tensor> run(Map<String, Tensor> inputs, Arena arena) {
        return network.run(inputs, Map.of(), Objects.requireNonNull(arena, "arena"), () -> false);
    }

    /**
     * Runs a graph whose inputs and outputs need not be tensors.
     *
     * <ul>
     *   <li>A sequence is a {@code List<Tensor>}.
     *   <li>An optional is an {@code Optional}. As an input it may also be its value, or be left out.
     *   <li>Strings are a {@code String} in lists that are nested as deep as their tensor has dimensions.
     *   <li>Maps, as {@code ZipMap} gives them, are a {@code List} of {@code Map<Long, Float>} or {@code Map<String, Float>}.
     * </ul>
     */
    public Map<String, Object> evaluate(Map<String, ?> inputs) {
        return evaluate(inputs, () -> false);
    }

    /** Runs {@link #evaluate(Map)}, which can be cancelled as {@link #run(Map, BooleanSupplier)} can. */
    public Map<String, Object> evaluate(Map<String, ?> inputs, BooleanSupplier cancelled) {
        return network.evaluate(inputs, Objects.requireNonNull(cancelled, "cancelled"));
    }

    /** Returns the strings in the file, such as a classifier's labels. To {@code run}, a string is its {@code I32} position in this list. */
    public List<String> strings() {
        return network.ports().strings();
    }

    /** Cancels and awaits running calls, then frees the model's memory. A borrowed context stays open. Closing again does nothing. */
    @Override
    public void close() {
        network.close();
        if (own != null) {
            own.close();
        }
    }

    /** The options of a model. None changes a bit of a result. */
    public static final class Builder {
        private static final String STREAM = "the ONNX stream";

        private @Nullable Context context;
        private final Locator locator = new Locator();

        private Builder() {}

        /** Borrows a context, for its schedule, target, sink and memory cap. By default a model has one of its own. */
        public Builder context(Context borrowed) {
            context = Objects.requireNonNull(borrowed, "borrowed");
            return this;
        }

        /** Sets a hub model's branch, tag or commit. The default is {@code main}. */
        public Builder revision(String name) {
            locator.revision(name);
            return this;
        }

        /** Sets a listener for download progress. */
        public Builder downloadListener(DownloadListener progress) {
            locator.listener(progress);
            return this;
        }

        /**
         * Loads a model, and downloads what the cache lacks of it. Of a folder or a repository it takes {@code onnx/model.onnx},
         * {@code model.onnx}, or the only ONNX file.
         *
         * @param model a file, a folder, {@code owner/repo} or {@code owner/repo/path/to/file}; a path that exists wins
         */
        public OnnxModel load(String model) {
            return load(locator.files(model));
        }

        /** Loads the model in a file or a folder. It never uses the network. */
        public OnnxModel load(Path model) {
            return load(locator.files(model));
        }

        /** Reads a saved model, or one that has no external data, to the end of a stream, and leaves the stream open. */
        public OnnxModel load(@Nullable InputStream model) {
            if (model == null) {
                throw new IsomerException(
                        Reason.INVALID_INPUT,
                        "The model's stream is null, as it is for a resource that does not exist.");
            }
            return open(on -> Network.load(model, STREAM, on));
        }

        /**
         * Loads a model, and the external data beside it, from the class path, where it may lie in a jar. Nothing is written to disk.
         *
         * @param file such as {@code models/resnet50.onnx}
         */
        public OnnxModel loadResource(ClassLoader loader, String file) {
            String name = file.substring(file.lastIndexOf('/') + 1);
            return ResourceFolder.read(
                    loader,
                    file.substring(0, file.length() - name.length()),
                    name,
                    folder -> load(ModelFiles.of(folder.resolve(name))));
        }

        /**
         * Saves a model as one file, which {@code load} takes on any machine. It starts faster, gives the same bits, and needs none of
         * the original files. The file is written whole or not at all, and replaces only another saved file.
         */
        public void compile(String model, Path out) {
            compile(locator.files(model), out);
        }

        /** Saves a model on disk, as {@link #compile(String, Path)} does. */
        public void compile(Path model, Path out) {
            compile(locator.files(model), out);
        }

        private void compile(ModelFiles files, Path out) {
            try (Context own = context == null ? Context.create() : null) {
                Network.compile(files, Objects.requireNonNullElse(context, own), out);
            }
        }

        private OnnxModel load(ModelFiles files) {
            return open(on -> Network.load(files, on));
        }

        private OnnxModel open(Function<Context, Network> loader) {
            if (context != null) {
                return new OnnxModel(loader.apply(context), null);
            }
            Context own = Context.create();
            try {
                return new OnnxModel(loader.apply(own), own);
            } catch (RuntimeException | Error failure) {
                own.close();
                throw failure;
            }
        }
    }
}
