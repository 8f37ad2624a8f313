package dev.isomer.tensor.harness;

import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import java.util.function.ToDoubleFunction;

/** A row-major array in double precision, for formulas that share no code with the ops. */
final class Doubles {
    final int[] shape;
    final double[] values;

    private Doubles(int[] shape) {
        this.shape = shape;
        this.values = new double[Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
    }

    static Doubles of(Tensor tensor) {
        Doubles array = new Doubles(
                Arrays.stream(tensor.shape()).mapToInt(Math::toIntExact).toArray());
        if (tensor.type().isFloat()) {
            float[] floats = tensor.toFloatArray();
            Arrays.setAll(array.values, i -> floats[i]);
        } else {
            int[] ints = tensor.toIntArray();
            Arrays.setAll(array.values, i -> ints[i]);
        }
        return array;
    }

    static Doubles of(int[] shape, ToDoubleFunction<int[]> element) {
        Doubles array = new Doubles(shape);
        for (int i = 0; i < array.values.length; i++) {
            int[] index = new int[shape.length];
            int rest = i;
            for (int d = shape.length - 1; d >= 0; d--) {
                index[d] = rest % shape[d];
                rest /= shape[d];
            }
            array.values[i] = element.applyAsDouble(index);
        }
        return array;
    }

    /** Returns the shape that two broadcast to. */
    static int[] broadcast(int[] a, int[] b) {
        int[] shape = new int[Math.max(a.length, b.length)];
        for (int back = 1; back <= shape.length; back++) {
            int first = back <= a.length ? a[a.length - back] : 1;
            shape[shape.length - back] = first == 1 && back <= b.length ? b[b.length - back] : first;
        }
        return shape;
    }

    /** Returns an index or a shape with {@code last} in place of its last {@code dropped} entries. */
    static int[] replacing(int[] index, int dropped, int... last) {
        int[] result = Arrays.copyOf(index, index.length - dropped + last.length);
        System.arraycopy(last, 0, result, index.length - dropped, last.length);
        return result;
    }

    static double sum(int count, IntToDoubleFunction term) {
        double sum = 0;
        for (int i = 0; i < count; i++) {
            sum += term.applyAsDouble(i);
        }
        return sum;
    }

    /** Returns the extent of a dimension, where 1 is the last. */
    int fromEnd(int back) {
        return shape[shape.length - back];
    }

    /** Returns an element of this array, broadcast to the rank of {@code index}. */
    double at(int... index) {
        int offset = 0;
        for (int d = 0; d < shape.length; d++) {
            offset = offset * shape[d] + (shape[d] == 1 ? 0 : index[index.length - shape.length + d]);
        }
        return values[offset];
    }
}
