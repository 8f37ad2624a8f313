package dev.isomer.bench.kernels;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * A kernel with one output, its operands, and the same work in plain Java.
 *
 * @param plain computes {@code expected}, and allocates nothing large
 * @param expected wraps the array that Java writes
 */
record KernelCase(Stage output, Map<String, Tensor> inputs, Runnable plain, Tensor expected) {
    /** Java adds in another order, and fuses no multiplication. As a share of the largest result. */
    private static final double TOLERANCE = 1e-4;

    Algorithm algorithm() {
        return Algorithm.of(output.name(), output);
    }

    /** Returns a call of the kernel, under the planner's schedule, that has given Java's result. */
    Runnable checkedCall(Context context) {
        Kernel kernel = context.compile(algorithm());
        Map<String, Tensor> tensors = new HashMap<>(inputs);
        tensors.replaceAll((_, input) -> Tensor.copyOf(input));
        tensors.put(output.name(), Tensor.zeros(expected.type(), expected.shape()));
        double[] ours =
                values(Objects.requireNonNull(context.run(kernel, tensors).get(output.name())));
        plain.run();
        double[] theirs = values(expected);
        double largest = 0;
        for (double value : theirs) {
            largest = Math.max(largest, Math.abs(value));
        }
        double allowed = expected.type().isFloat() ? TOLERANCE * largest : 0;
        for (int i = 0; i < ours.length; i++) {
            if (!(Math.abs(ours[i] - theirs[i]) <= allowed)) {
                throw new IllegalStateException(
                        "Element " + i + " of " + output.name() + " is " + ours[i] + ", and Java's is " + theirs[i]);
            }
        }
        return () -> context.run(kernel, tensors);
    }

    static double[] values(Tensor tensor) {
        return tensor.type().isFloat()
                ? tensor.toDoubleArray()
                : Arrays.stream(tensor.toIntArray()).asDoubleStream().toArray();
    }
}
