package dev.isomer.models.weights;

import dev.isomer.formats.file.MappedTensors;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.StoredExperts.Expected;
import dev.isomer.models.weights.StoredExperts.Rows;
import dev.isomer.models.weights.WeightSlab.Matrix;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A model's weights, or those of one {@link #layer}, by the names that GGUF gives their modules. Each is checked against
 * the shape that it is asked for with. Matrices and tables hold their elements once {@link #load} has returned.
 */
public final class Parameters implements AutoCloseable {
    private final MappedTensors file;
    private final TensorNames names;
    private final Predicate<String> biased;
    private final WeightSlab slab;
    private final String scope;

    /** By their stored names, since a tied head is the embedding itself. */
    private final Map<String, Weights> matrices;

    /**
     * Makes room for a model's weights.
     *
     * @param used the stored names of the tensors that bear on the result. The model must ask for every one
     * @param biased tells the modules whose projections add a bias
     */
    public Parameters(
            Context context,
            MappedTensors file,
            SavedTensors saved,
            Set<String> used,
            TensorNames names,
            Predicate<String> biased) {
        this.file = file;
        this.names = names;
        this.biased = biased;
        this.slab = new WeightSlab(
                context,
                used,
                file::tensor,
                saved,
                names::transposed,
                name -> saved.store().isInt8() && names.inLayer(name),
                names.widenedHalves());
        this.scope = "";
        this.matrices = new HashMap<>();
    }

    private Parameters(Parameters model, String scope) {
        this.file = model.file;
        this.names = model.names;
        this.biased = model.biased;
        this.slab = model.slab;
        this.scope = scope;
        this.matrices = model.matrices;
    }

    /** Lets a model take its weights, and then packs them. The file can be closed afterwards. A failure frees them all. */
    public <M> M load(Function<Parameters, M> model) {
        try {
            M built = model.apply(this);
            slab.requireAllRead();
            slab.load();
            return built;
        } catch (RuntimeException | Error failure) {
            close();
            throw failure;
        }
    }

    /** Returns the weights of one layer. */
    public Parameters layer(int number) {
        return new Parameters(this, "blk." + number + ".");
    }

    /** Returns whether the file has a tensor, whose name includes its suffix. */
    public boolean has(String name) {
        return holds(stored(name));
    }

    /** Lets the file have a tensor that has no bearing on the result. */
    public void ignore(String name) {
        slab.ignore(stored(name));
    }

    /** Returns a small tensor, whose name includes its suffix, as F32. Its stored shape may differ in extents of 1. */
    public Tensor tensor(String name, long... shape) {
        return keep(floats(name, shape), shape);
    }

    /** Returns the elements of such a tensor. */
    public float[] floats(String name, long... shape) {
        return slab.values(stored(name), shape);
    }

    /** Returns a tensor of these numbers that lies among the weights. */
    public Tensor keep(float[] values, long... shape) {
        return slab.keep(values, shape);
    }

    /** Returns a packed matrix. */
    public Weights matrix(String module, long outputs, long inputs) {
        return matrices.computeIfAbsent(stored(module, "weight"), name -> slab.matrix(name, outputs, inputs));
    }

    /** Returns a float matrix whose rows are only looked up. */
    public Tensor table(String module, long rows, long columns) {
        return slab.table(stored(module, "weight"), rows, columns);
    }

    /** Returns such a matrix, which a file may hold quantized. */
    public TokenTable tokens(String module, long rows, long columns) {
        if (WeightSlab.format(file.tensor(stored(module, "weight"))).quantized()) {
            Weights packed = matrix(module, rows, columns);
            return (ops, ids) -> ops.embedding(packed, ids);
        }
        Tensor floats = table(module, rows, columns);
        return (ops, ids) -> ops.embedding(floats, ids);
    }

    /** Returns a projection, with its bias if the model has one. */
    public Projection projection(String module, long outputs, long inputs) {
        return withBias(module, matrix(module, outputs, inputs));
    }

    /** Returns projections of one input, laid out so that a graph can merge their products. */
    public List<Projection> projections(long inputs, Matrix... modules) {
        List<Weights> packed = slab.matrices(
                inputs,
                Stream.of(modules)
                        .map(module -> new Matrix(stored(module.name(), "weight"), module.outputs()))
                        .toList());
        return IntStream.range(0, modules.length)
                .mapToObj(i -> withBias(modules[i].name(), packed.get(i)))
                .toList();
    }

    /** Returns the projections whose rows one module holds in turn, so many each. */
    public List<Projection> split(String module, long inputs, long... outputs) {
        List<Weights> packed = slab.split(stored(module, "weight"), inputs, outputs);
        Tensor bias = biased.test(module)
                ? slab.vector(stored(module, "bias"), Arrays.stream(outputs).sum())
                : null;
        List<Projection> parts = new ArrayList<>();
        long first = 0;
        for (Weights rows : packed) {
            parts.add(new Projection(rows, bias == null ? null : bias.slice(0, first, first + rows.outputs())));
            first += rows.outputs();
        }
        return parts;
    }

    private Projection withBias(String module, Weights matrix) {
        return new Projection(
                matrix, biased.test(module) ? slab.vector(stored(module, "bias"), matrix.outputs()) : null);
    }

    /** Returns a projection for each of so many experts, with their biases if the model has them. */
    public ExpertProjection experts(String module, int experts, long outputs, long inputs) {
        return experts(module, new Expected(experts, outputs, inputs, Rows.ALL), biased.test(module));
    }

    /** Returns the experts' gate and up projections, which a file may hold as one. */
    public List<ExpertProjection> gateAndUpExperts(int experts, long outputs, long inputs) {
        String fused = "ffn_gate_up_exps";
        if (!has(fused + ".weight")) {
            return List.of(
                    experts("ffn_gate_exps", experts, outputs, inputs),
                    experts("ffn_up_exps", experts, outputs, inputs));
        }
        return (names.interleavedGates()
                        ? Stream.of(Rows.EVEN, Rows.ODD)
                        : Stream.of(Rows.FIRST_HALF, Rows.SECOND_HALF))
                .map(rows -> experts(fused, new Expected(experts, outputs, inputs, rows), biased.test("ffn_gate_exps")))
                .toList();
    }

    private ExpertProjection experts(String module, Expected shape, boolean hasBias) {
        String name = stored(module, "weight");
        ExpertWeights matrices = slab.experts(name, shape, file.has(name + Mxfp4Pair.CODES));
        if (!hasBias) {
            return new ExpertProjection(matrices, null);
        }
        long[] all = {shape.experts(), shape.storedRows()};
        Tensor own =
                shape.rows().of(Tensor.wrap(floats(module + ".bias", all), all).transpose(0, 1));
        return new ExpertProjection(
                matrices, keep(own.transpose(0, 1).toFloatArray(), shape.experts(), shape.outputs()));
    }

    /** Returns what a norm multiplies by. */
    public Tensor gain(String module, long length) {
        String name = stored(module, "weight");
        return names.gainsLessOne() ? slab.incremented(name, length) : slab.vector(name, length);
    }

    /** Returns a layer norm. */
    public LayerNorm layerNorm(String module, long length, float epsilon) {
        boolean greek = names.gammaAndBeta() && file.has(stored(module, "gamma"));
        return new LayerNorm(
                greek ? slab.vector(stored(module, "gamma"), length) : gain(module, length),
                slab.vector(stored(module, greek ? "beta" : "bias"), length),
                epsilon);
    }

    private String stored(String module, String suffix) {
        return stored(module + "." + suffix);
    }

    /** Returns the first of a tensor's names that the file has, or else the first of all, for an error to give. */
    private String stored(String name) {
        List<String> candidates = names.candidates(scope + name);
        return candidates.stream().filter(this::holds).findFirst().orElse(candidates.getFirst());
    }

    private boolean holds(String stored) {
        return file.has(TensorNames.ofExpert(stored, 0)) || file.has(stored + Mxfp4Pair.CODES);
    }

    /** Frees every weight of the model. */
    @Override
    public void close() {
        slab.close();
    }
}
