package dev.isomer.tensor.ops;

import static dev.isomer.compiler.stored.StoredInput.malformed;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.compiler.stored.StoredSteps;
import dev.isomer.tensor.Averaging;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.Resampling;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.ir.ConstantOp;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.ir.ViewOp;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The only ops that a saved program can make. An op is stored as the simple name of its record, and its components in order, so a new
 * op needs just a line in {@link #op}. That line says how many inputs it takes, and repeats any check that {@link OpLibrary} makes
 * and the op's shape rule does not. Files hold these names and orders for good: {@code StoredOpsTest} fails if one changes.
 */
public final class StoredOps {
    private final StoredAttributes a;
    private final List<GraphValue> inputs;

    private StoredOps(StoredAttributes attributes, List<GraphValue> inputs) {
        this.a = attributes;
        this.inputs = inputs;
    }

    /** Returns the op of a node that has these inputs. */
    public static TensorOp read(StoredAttributes stored, List<GraphValue> inputs) {
        TensorOp op = new StoredOps(stored, inputs).op();
        stored.end();
        return op;
    }

    private TensorOp op() {
        return switch (a.name()) {
            case "AlgorithmOp" -> algorithm();
            case "Arange" -> on(0, new Arange(a.next(Size.class)));
            case "BlockMatmul" -> on(4, new BlockMatmul(a.integer(), a.flag()));
            case "Broadcast" -> on(1, new ViewOp.Broadcast(a.list(Size.class)));
            case "CachedAttention" -> cachedAttention();
            case "CausalConvolution" -> new CausalConvolution(keptAfter(2));
            case "Checked" -> on(2, new Checked(a.next(String.class)));
            case "CombineExperts" -> on(3, new CombineExperts());
            case "Concat" -> new Concat(a.integer());
            case "ConstantOp" -> on(0, new ConstantOp(a.next(View.class)));
            case "Convolve" -> convolve();
            case "CumulativeSum" -> on(1, new CumulativeSum(a.integer(), a.flag()));
            case "DenseAttention" -> denseAttention();
            case "Elementwise" -> elementwise();
            case "ExpertLinear" -> on(4, new ExpertLinear(a.next(PackedExperts.class), a.flag()));
            case "Flip" -> on(1, new Flip(axes()));
            case "GatherOp" -> on(2, new GatherOp(a.next(Indexing.class)));
            case "GroupByExpert" -> on(1, new GroupByExpert(a.integer()));
            case "Linear" -> on(1, new Linear(a.next(PackedWeights.class)));
            case "LinearAttention" -> new LinearAttention(a.flag(), keptAfter(5));
            case "MatrixProduct" -> on(2, new MatrixProduct());
            case "PackedMatmul" -> on(3, new PackedMatmul(a.next(PackedWeights.class)));
            case "Pad" -> on(1, 2, new Pad(a.list(Size.class), a.list(Size.class), a.choice(PadMode.values())));
            case "PagedAttention" -> pagedAttention();
            case "Permute" -> on(1, new ViewOp.Permute(boxed(first().signature().order(a.integers()))));
            case "QuantizedConvolve" -> quantizedConvolve();
            case "QuantizedMatmul" -> on(4, new QuantizedMatmul());
            case "Reduce" -> on(1, new Reduce(a.next(Reducer.class), axes(), a.flag()));
            case "Reshape" -> on(1, new ViewOp.Reshape(a.list(Size.class)));
            case "Resize" -> on(1, new Resize(a.next(Resampling.class)));
            case "Rope" -> on(3, new Rope(a.flag()));
            case "RowLookup" -> rowLookup();
            case "Rowwise" -> rowwise();
            case "ScatterOp" -> on(3, new ScatterOp(a.next(Indexing.class), a.choice(ScatterMode.values())));
            case "SizeVector" -> on(0, new SizeVector(a.list(Size.class)));
            case "Slice" -> on(1, new ViewOp.Slice(dimension(), a.next(Size.class), a.next(Size.class)));
            case "Sort" -> on(1, new Sort(a.choice(Sort.Gives.values()), a.integer(), a.next(Size.class), a.flag()));
            case "StateUpdate" -> on(2, new StateUpdate());
            case "StepSlice" -> on(1, new StepSlice(a.integer(), a.integer()));
            case "Tile" -> on(1, new Tile(a.list(Size.class)));
            case "WindowPooling" -> on(1, new WindowPooling(a.optional(Averaging.class), a.next(Window.class)));
            default -> throw StoredInput.unknown("the op", a.name());
        };
    }

    private <T> T on(int count, T op) {
        return on(count, count, op);
    }

    private <T> T on(int least, int most, T op) {
        if (inputs.size() < least || inputs.size() > most) {
            throw malformed(a.name() + " cannot have " + inputs.size() + " inputs");
        }
        return op;
    }

    private static int count(boolean... present) {
        int count = 0;
        for (boolean each : present) {
            count += each ? 1 : 0;
        }
        return count;
    }

    private GraphValue first() {
        return on(1, inputs).getFirst();
    }

    private int dimension() {
        return first().signature().dimension(a.integer());
    }

    private List<Integer> axes() {
        return ShapeRules.axes(a.name(), first(), a.integers());
    }

    private static List<Integer> boxed(int[] numbers) {
        return Arrays.stream(numbers).boxed().toList();
    }

    /** Reads whether a recurrent op keeps its state, whose four or five tensors then follow its operands. */
    private boolean keptAfter(int operands) {
        return a.flag() ? on(operands + 4, operands + 5, true) : on(operands, false);
    }

    private TensorOp algorithm() {
        Algorithm algorithm = a.next(Algorithm.class);
        StoredSteps steps = a.optional(StoredSteps.class);
        List<String> names = a.list(String.class);
        List<Number> values = a.list(Number.class);
        Map<String, Number> params = new HashMap<>();
        for (int i = 0; i < Math.min(names.size(), values.size()); i++) {
            params.put(names.get(i), values.get(i));
        }
        Map<String, Tensor> given = new HashMap<>();
        for (Input input : on(algorithm.inputs().size(), algorithm.inputs())) {
            given.put(input.name(), inputs.get(given.size()));
        }
        AlgorithmOp op = new AlgorithmOp(algorithm, steps == null ? null : steps.applyTo(algorithm), params);
        var _ = op.inputs(given);
        return op;
    }

    private TensorOp elementwise() {
        Pointwise function = a.next(Pointwise.class);
        String stored = a.optional(String.class);
        Elementwise op =
                new Elementwise(function, stored == null ? null : StoredInput.named(stored, ElementType.values()));
        return function instanceof Pointwise.Written written
                ? on(Math.max(1, written.variables().size()), op)
                : function == Formula.WHERE || function == Formula.CLIP ? on(3, op) : on(1, 2, op);
    }

    private TensorOp rowwise() {
        Rowwise op = new Rowwise(a.choice(Rowwise.Kind.values()), a.next(Float.class));
        return on(1 + count(op.kind() != Rowwise.Kind.SOFTMAX, op.kind() == Rowwise.Kind.LAYER_NORM), op);
    }

    private TensorOp rowLookup() {
        RowLookup op = new RowLookup(a.optional(PackedWeights.class));
        return on(1 + count(op.weights() == null), op);
    }

    private TensorOp denseAttention() {
        DenseAttention op = new DenseAttention(a.optional(Float.class), a.flag(), a.flag(), a.flag(), a.flag());
        return on(3 + count(op.masked(), op.withSinks(), op.ragged()), op);
    }

    private TensorOp pagedAttention() {
        PagedAttention op = StoredOptions.reading(a);
        return on(4 + count(op.withSinks()), op);
    }

    /** Only a pass gives it a rotation, and a program is saved before its passes. */
    private TensorOp cachedAttention() {
        PagedAttention reading = a.next(PagedAttention.class);
        return on(7 + count(reading.withSinks()), new CachedAttention(reading, a.optional(Rope.class)));
    }

    private TensorOp quantizedConvolve() {
        QuantizedConvolve op =
                new QuantizedConvolve(a.optional(PackedWeights.class), a.next(Window.class), a.integer());
        return on(3 + count(op.weights() == null), op);
    }

    private TensorOp convolve() {
        Weights weights = a.optional(Weights.class);
        Window window = a.next(Window.class);
        int groups = a.integer();
        int[] extra = a.integers();
        Convolution options =
                (extra.length == 0 ? Convolution.of(window) : Convolution.transposed(window, extra)).withGroups(groups);
        Convolve op = new Convolve(
                weights,
                window,
                groups,
                options.outputPadding(),
                a.flag(),
                a.flag(),
                a.choice(Convolution.Activation.values()));
        return on(1 + count(weights == null, op.biased(), op.residual()), op);
    }
}
