package dev.isomer.models.embedding;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.Pooling;
import dev.isomer.models.encoder.Activation;
import dev.isomer.models.encoder.EncoderLoader;
import dev.isomer.models.encoder.Head;
import dev.isomer.models.encoder.LoadedFiles;
import dev.isomer.models.encoder.ModelParts;
import dev.isomer.models.encoder.Modules;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.models.weights.Projection;
import dev.isomer.models.weights.WeightSlab;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Pools the vectors of each text's tokens, unless the encoder has, and applies the modules that follow. Every sum runs over one text, in order. */
final class PoolingHead implements Head, AutoCloseable {
    private static final Algorithm NORMALIZE = normalization();

    private final @Nullable Algorithm pooling;
    private final List<BiFunction<Graph.Scope, Tensor, Tensor>> layers = new ArrayList<>();
    private final List<WeightSlab> slabs = new ArrayList<>();
    private int width;

    /** Makes the head for tokens of {@code hidden} components. */
    PoolingHead(EncoderLoader loader, Pipeline pipeline, int hidden) {
        List<Pooling> ways = pipeline.poolings();
        this.pooling = ways.isEmpty() ? null : pooling(ways, hidden);
        this.width = hidden * Math.max(1, ways.size());
        try {
            for (Modules.Layer layer : pipeline.layers()) {
                String savedAs = SavedFolder.layerFolder(layers.size(), layer) + "/";
                layers.add(layer.dense() ? dense(loader, layer.folder(), savedAs) : PoolingHead::normalize);
            }
        } catch (RuntimeException | Error failure) {
            close();
            throw failure;
        }
        // A table's windows are averaged first, which gives the mean of the whole text.
        if (pipeline.normalized() && !pipeline.isStatic()) {
            layers.add(PoolingHead::normalize);
        }
    }

    /** Returns the number of components in a vector, before {@code truncate_dim} drops any. */
    @Override
    public int width() {
        return width;
    }

    @Override
    public boolean perToken() {
        return false;
    }

    /** Takes a row for each token or, if the encoder pools, for each text. */
    @Override
    public Tensor apply(Graph.Scope ops, Tensor rows) {
        Tensor x = rows;
        if (pooling != null) {
            x = apply(
                    ops,
                    pooling,
                    Map.of(
                            "x",
                            rows,
                            "starts",
                            ops.input("starts"),
                            "lengths",
                            ops.input("lengths"),
                            "skipped",
                            ops.input("skipped")));
            x = x.reshape(-1, x.shape(1) * x.shape(2));
        }
        for (BiFunction<Graph.Scope, Tensor, Tensor> layer : layers) {
            x = layer.apply(ops, x);
        }
        return x;
    }

    private static Tensor apply(Graph.Scope ops, Algorithm algorithm, Map<String, Tensor> inputs) {
        return Objects.requireNonNull(ops.apply(algorithm, inputs, Map.of()).get("y"));
    }

    private static Algorithm pooling(List<Pooling> ways, int hidden) {
        Axis text = Axis.dynamic("text");
        Axis way = Axis.of("way", ways.size());
        Axis token = Axis.dynamic("token");
        Axis c = Axis.of("c", hidden);
        Input x = Input.f32("x", token, c);
        Expr start = Input.i32("starts", text).at(text);
        Expr end = start.add(Input.i32("lengths", text).at(text));
        Expr first = start.add(Input.i32("skipped", text).at(text)).min(end.sub(1));
        Range tokens = Range.of(token, first, end);
        Expr value = x.at(token, c);
        Expr zero = Expr.of(0f);
        Expr sum = tokens.fold(zero, total -> total.add(value));
        Expr count = end.sub(first).toFloat();
        Expr place = token.sub(start).add(1).toFloat();

        Function<Pooling, Expr> pooled = kind -> switch (kind) {
            case CLS -> x.at(first, c);
            case MAX -> tokens.fold(Expr.of(Float.NEGATIVE_INFINITY), most -> most.max(value));
            case MEAN -> sum.div(count);
            case MEAN_SQRT_LENGTH -> sum.div(count.sqrt());
            case WEIGHTED_MEAN ->
                tokens.fold(zero, total -> fma(place, value, total)).div(tokens.fold(zero, total -> total.add(place)));
            // Through first, so that every way has the same operands.
            case LAST_TOKEN -> x.at(end.sub(1).max(first), c);
        };
        Expr y = pooled.apply(ways.getFirst());
        for (int i = 1; i < ways.size(); i++) {
            y = select(way.eq(Expr.of(i)), pooled.apply(ways.get(i)), y);
        }
        return Algorithm.of("pool", Stage.of("y", List.of(text, way, c), y));
    }

    static Tensor normalize(Graph.Scope ops, Tensor x) {
        return apply(ops, NORMALIZE, Map.of("x", x));
    }

    /** As in PyTorch, a floor under the length keeps a vector of zeros as it is. */
    private static Algorithm normalization() {
        Axis r = Axis.dynamic("r");
        Axis c = Axis.dynamic("c");
        Expr value = Input.f32("x", r, c).at(r, c);
        Stage length = Stage.of(
                "length", List.of(r), Reductions.dot(c, value, value).sqrt().max(Expr.of(1e-12f)));
        return Algorithm.of("normalize", Stage.of("y", List.of(r, c), value.div(length.at(r))));
    }

    private BiFunction<Graph.Scope, Tensor, Tensor> dense(EncoderLoader loader, ModelFiles folder, String savedAs) {
        LoadedFiles loaded = loader.files();
        JsonObject json =
                folder.readObject(loaded.addText(savedAs + ModelParts.CONFIG, folder.require(ModelParts.CONFIG)));
        for (String key : List.of("module_input_name", "module_output_name")) {
            if (!json.string(key, "sentence_embedding").equals("sentence_embedding")) {
                throw json.unsupported(key, "is " + json.string(key) + ", and only sentence_embedding is supported");
            }
        }
        int inputs = json.integer("in_features");
        if (inputs != width) {
            throw json.invalid("in_features", "is " + inputs + ", but the module before gives " + width);
        }
        width = ModelSettings.count(json, "out_features");
        Activation activation = Activation.named(json, "activation_function", Activation.TANH);
        boolean residual = json.bool("use_residual", false);
        SavedTensors saved = new SavedTensors(loaded.store(), savedAs);
        try (Safetensors file = saved.safetensors(() -> loader.dense(layers.size(), folder, savedAs))) {
            WeightSlab weights =
                    new WeightSlab(loader.context(), file.names(), file::tensor, saved, _ -> false, _ -> false, false);
            slabs.add(weights);
            Projection linear = new Projection(
                    weights.matrix("linear.weight", width, inputs),
                    json.bool("bias", true) ? weights.vector("linear.bias", width) : null);
            Weights shortcut = residual && inputs != width ? weights.matrix("residual.weight", width, inputs) : null;
            weights.requireAllRead();
            weights.load();
            return (ops, x) -> {
                Tensor y = activation.apply(ops, linear.apply(ops, x));
                return residual ? ops.add(y, shortcut == null ? x : ops.linear(x, shortcut)) : y;
            };
        }
    }

    @Override
    public void close() {
        slabs.forEach(WeightSlab::close);
    }
}
