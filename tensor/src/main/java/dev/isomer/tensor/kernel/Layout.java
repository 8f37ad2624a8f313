package dev.isomer.tensor.kernel;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Source;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;

/** What a kernel knows of an operand: its type, and those of its strides that are worth compiling in. */
public record Layout(ElementType type, List<Long> strides) {
    /** Keeps the strides that repeat an element or lead to the next one. */
    public static Layout of(View view) {
        return of(view, 0);
    }

    /** Also keeps the stride of dense rows, where the kernel has the last {@code fixed} extents compiled in. */
    public static Layout of(View view, int fixed) {
        List<Long> strides = new ArrayList<>();
        Size dense = Size.ONE;
        for (int d = view.rank() - 1; d >= 0; d--) {
            Size stride = view.step(d);
            boolean moves = !view.dim(d).isTrivial();
            boolean known = d >= view.rank() - 1 - fixed && dense.isConstant();
            if (known && (stride.is(dense) || !moves)) {
                strides.addFirst(dense.value());
            } else {
                strides.addFirst(moves && stride.isTrivial() ? stride.value() : Source.ANY_STRIDE);
            }
            dense = dense.times(view.dim(d));
        }
        return new Layout(view.type(), strides);
    }

    /** Keeps every constant stride but the first, for memory that the library itself lays out. */
    public static Layout exactly(View view) {
        List<Long> strides = new ArrayList<>();
        for (int d = 0; d < view.rank(); d++) {
            strides.add(
                    d == 0 || !view.step(d).isConstant()
                            ? Source.ANY_STRIDE
                            : view.step(d).value());
        }
        return new Layout(view.type(), strides);
    }

    public long[] strideArray() {
        long[] array = new long[strides.size()];
        for (int d = 0; d < array.length; d++) {
            array[d] = strides.get(d);
        }
        return array;
    }

    public Input input(String name, List<Axis> shape) {
        return Input.of(name, type, shape).strided(strideArray());
    }
}
