package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.launch.LaunchCheck;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.AlgorithmSpec;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A user's algorithm as an op. Its inputs are in the algorithm's order.
 *
 * @param loops the user's own schedule, or null if the planner chooses
 */
public record AlgorithmOp(Algorithm algorithm, @Nullable LoopSchedule loops, Map<String, Number> params)
        implements TensorOp {
    @Override
    public String name() {
        return algorithm.name();
    }

    @Override
    public String attributes() {
        return params.isEmpty() ? "" : new TreeMap<>(params).toString();
    }

    /** Returns the tensors of its inputs in order, or refuses names that are not the algorithm's. */
    public List<Tensor> inputs(Map<String, Tensor> given) {
        Map<String, long[]> shapes = new HashMap<>();
        given.forEach((name, tensor) -> shapes.put(
                name,
                tensor.dims().stream()
                        .mapToLong(extent -> ((Size) extent).example())
                        .toArray()));
        var _ = new LaunchCheck((Definition) algorithm).outputShapes(shapes, params);
        for (Stage output : algorithm.outputs()) {
            if (given.containsKey(output.name()) || ((StageArray) output).scatter() != null) {
                throw invalid(algorithm.name() + ": in a graph, the output " + output.name()
                        + " is a new tensor, so it can be neither given nor scattered");
            }
        }
        return algorithm.inputs().stream()
                .map(input -> Objects.requireNonNull(given.get(input.name())))
                .toList();
    }

    /** The launch check compares the inputs' extents with each other, for each run. */
    @Override
    public List<TensorType> results(List<TensorType> inputs) {
        Map<Node, Size> extents = new HashMap<>();
        for (int i = 0; i < inputs.size(); i++) {
            List<AxisNode> axes = ((Array) algorithm.inputs().get(i)).shape();
            for (int d = 0; d < axes.size(); d++) {
                extents.putIfAbsent(axes.get(d).extent(), inputs.get(i).dim(d));
            }
        }
        return algorithm.outputs().stream()
                .map(output -> new TensorType(
                        output.type(),
                        ((Array) output)
                                .shape().stream()
                                        .map(axis -> size(axis.extent(), extents))
                                        .toList()))
                .toList();
    }

    private Size size(Node extent, Map<Node, Size> read) {
        if (extent instanceof ParamNode param) {
            return Objects.requireNonNull(
                    param.inferred()
                            ? read.get(param)
                            : Size.constant(Objects.requireNonNull(params.get(param.name()))
                                    .longValue()));
        } else if (!(extent.form() instanceof Form.Apply apply)) {
            return Size.constant(((Form.Constant) extent.form()).bits());
        } else {
            Size a = size(apply.operands().getFirst(), read);
            Size b = size(apply.operands().getLast(), read);
            return switch (apply.op()) {
                case ADD -> a.plus(b);
                case SUB -> a.minus(b);
                case MUL -> a.times(b);
                case DIV -> a.div(b);
                case MOD ->
                    b.isEqualTo(Size.ZERO) ? Size.ZERO : a.minus(a.div(b).times(b));
                case MIN -> a.min(b);
                case MAX -> a.max(b);
                default -> throw new AssertionError(apply.op());
            };
        }
    }

    /** An input whose strides are not the declared ones is copied. */
    @Override
    public List<View> lower(Site site, List<View> inputs, List<TensorType> results) {
        Map<String, View> operands = new HashMap<>();
        for (View view : inputs) {
            Array input = (Array) algorithm.inputs().get(operands.size());
            operands.put(input.name(), fits(input, view) ? view : site.copy(view));
        }
        List<View> outputs = new ArrayList<>();
        for (Stage output : algorithm.outputs()) {
            outputs.add(site.temporary(results.get(outputs.size())));
            operands.put(output.name(), outputs.getLast());
        }
        // A call whose result is empty is not run.
        View largest = Collections.max(
                outputs, Comparator.comparingLong(view -> view.count().example()));
        site.submit(KernelCall.of(new AlgorithmSpec(algorithm, false, loops), operands, params, largest));
        return outputs;
    }

    private static boolean fits(Array input, View view) {
        boolean fits = !input.strides().isEmpty() || view.dense();
        for (int d = 0; d < input.strides().size(); d++) {
            long declared = input.strides().get(d);
            fits &= declared == Source.ANY_STRIDE
                    || view.dim(d).isTrivial()
                    || view.step(d).is(declared);
        }
        return fits;
    }
}
