package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.launch.LaunchCheck;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Vocabulary;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A user's algorithm as an op. A definition may build it anew for each size, so equal equations share a kernel. */
public final class UserAlgorithm implements Recipe {
    private final Algorithm algorithm;

    /** Printed when it is first compared, which one that a graph drops never is. Racing threads print the same. */
    private @Nullable String equations;

    private final boolean fusible;

    private final @Nullable LoopSchedule loops;

    UserAlgorithm(Algorithm algorithm, boolean fusible) {
        this(algorithm, fusible, null);
    }

    private UserAlgorithm(Algorithm algorithm, boolean fusible, @Nullable LoopSchedule loops) {
        this.loops = loops;
        this.fusible = fusible;
        this.algorithm = algorithm;
    }

    private String equations() {
        String text = equations;
        if (text == null) {
            text = algorithm.toString();
            equations = text;
        }
        return text;
    }

    /** Returns the call, with row-major copies of the inputs whose strides are not the declared ones. */
    public static Call call(
            Vocabulary ops,
            Algorithm algorithm,
            @Nullable LoopSchedule loops,
            Map<String, Tensor> inputs,
            Map<String, ? extends Number> params) {
        LaunchCheck check = new LaunchCheck((Definition) algorithm);
        Map<String, long[]> shapes = new HashMap<>();
        inputs.forEach((name, tensor) -> shapes.put(name, tensor.shape()));
        Map<String, long[]> results = check.outputShapes(shapes, params);
        Map<String, View> operands = new HashMap<>();
        for (Input input : algorithm.inputs()) {
            View view = (View) Objects.requireNonNull(inputs.get(input.name()));
            boolean fits = LaunchCheck.fits((Array) input, view.shape(), view.strides());
            operands.put(input.name(), fits ? view : ops.convert(view, view.type()));
        }
        for (Stage output : algorithm.outputs()) {
            if (inputs.containsKey(output.name()) || ((StageArray) output).scatter() != null) {
                throw View.invalid(algorithm.name() + ": in a graph, the output " + output.name()
                        + " is a new tensor, so it can be neither given nor scattered");
            }
            operands.put(
                    output.name(),
                    ops.result(output.type(), Objects.requireNonNull(results.get(output.name())), false));
        }
        // A call whose result is empty is not run.
        View largest = algorithm.outputs().stream()
                .map(output -> Objects.requireNonNull(operands.get(output.name())))
                .max(Comparator.comparingLong(View::size))
                .orElseThrow();
        return new Call(new UserAlgorithm(algorithm, false, loops), operands, Map.copyOf(params), largest);
    }

    @Override
    public Algorithm algorithm() {
        return algorithm;
    }

    @Override
    public @Nullable LoopSchedule loops() {
        return loops;
    }

    /** Returns whether it has one output of 32 bits, and no name that an {@link Epilogue} takes. */
    boolean fusible() {
        return fusible;
    }

    @Override
    public List<String> outputs() {
        return algorithm.outputs().stream().map(Stage::name).toList();
    }

    @Override
    public Map<String, String> dimensions() {
        Map<String, String> dimensions = new LinkedHashMap<>();
        if (loops == null) {
            ((StageArray) algorithm.outputs().getLast())
                    .axes()
                    .forEach(axis -> dimensions.put(axis.name(), axis.name()));
        }
        return dimensions;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof UserAlgorithm that
                && equations().equals(that.equations())
                && Objects.equals(loops, that.loops);
    }

    @Override
    public int hashCode() {
        return equations().hashCode();
    }
}
