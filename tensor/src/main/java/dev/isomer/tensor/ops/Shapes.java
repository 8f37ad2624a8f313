package dev.isomer.tensor.ops;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Arithmetic on shapes, and on the lists of axes that stand for them. */
public final class Shapes {
    private Shapes() {}

    /** Returns the shape that both broadcast to, or null if there is none. */
    public static long @Nullable [] broadcast(long[] a, long[] b) {
        long[] shape = (a.length >= b.length ? a : b).clone();
        long[] shorter = a.length >= b.length ? b : a;
        for (int d = 0; d < shorter.length; d++) {
            int at = d + shape.length - shorter.length;
            if (shape[at] == 1) {
                shape[at] = shorter[d];
            } else if (shorter[d] != 1 && shorter[d] != shape[at]) {
                return null;
            }
        }
        return shape;
    }

    /** Returns all but the last {@code dropped} extents of a tensor. */
    public static long[] leading(Tensor tensor, int dropped) {
        return Arrays.copyOf(tensor.shape(), tensor.rank() - dropped);
    }

    public static long[] append(long[] leading, long... last) {
        long[] shape = Arrays.copyOf(leading, leading.length + last.length);
        System.arraycopy(last, 0, shape, leading.length, last.length);
        return shape;
    }

    /** Refuses 64-bit elements, which only {@code convert} and a user's own algorithms take. */
    public static void requireNarrow(String op, Tensor... operands) {
        for (Tensor operand : operands) {
            if (operand.type().scalarType().isWide()) {
                throw invalid(op + " takes elements of up to 32 bits, not " + operand
                        + ": convert it first, or write the op as an Algorithm");
            }
        }
    }

    static void requireFloats(String op, Tensor... operands) {
        requireNarrow(op, operands);
        for (Tensor operand : operands) {
            if (!operand.type().isFloat()) {
                throw invalid(op + " takes float tensors, not " + operand);
            }
        }
    }

    /** Returns {@code count} dynamic axes, named {@code d0}, {@code d1}, …. */
    public static List<Axis> dynamicAxes(int count) {
        List<Axis> axes = new ArrayList<>();
        for (int d = 0; d < count; d++) {
            axes.add(Axis.dynamic("d" + d));
        }
        return axes;
    }

    public static List<Axis> append(List<Axis> leading, Axis... last) {
        List<Axis> axes = new ArrayList<>(leading);
        axes.addAll(List.of(last));
        return axes;
    }

    public static Expr[] index(List<Axis> leading, Expr... last) {
        List<Expr> index = new ArrayList<>(leading);
        index.addAll(List.of(last));
        return index.toArray(new Expr[0]);
    }

    /** Returns the permutation that undoes {@code order}. */
    public static int[] inverse(int[] order) {
        int[] inverse = new int[order.length];
        for (int d = 0; d < order.length; d++) {
            inverse[order[d]] = d;
        }
        return inverse;
    }

    /** Returns a view's dimensions from the outermost in memory to the innermost. Those that lead nowhere stay put. */
    public static int[] memoryOrder(View view) {
        int[] order = new int[view.rank()];
        for (int d = 0; d < order.length; d++) {
            order[d] = d;
            // An insertion sort that steps over the dimensions that do not move through memory.
            for (int before = d - 1, at = d; before >= 0 && moves(view, d); before--) {
                if (moves(view, before) && view.stride(order[before]) < view.stride(d)) {
                    order[at] = order[before];
                    order[before] = d;
                    at = before;
                }
            }
        }
        return order;
    }

    private static boolean moves(View view, int d) {
        return view.shape(d) > 1 && view.stride(d) > 0;
    }
}
