package dev.isomer.tensor.saved;

import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A constant whose shape or place depends on a run's sizes, such as the first rows of a table.
 *
 * @param elements a vector of all that any run can reach
 * @param offset in bytes from the start of those
 */
record SymbolicView(View elements, Size offset, List<Size> shape, List<Size> strides) {
    static SymbolicView of(View view) {
        MemorySegment whole = view.buffer().segment();
        int width = view.type().bytes();
        long to = Math.clamp((long) end(view).high(), 0, whole.byteSize());
        long from = Math.clamp((long) view.offset().low(), 0, to);
        return new SymbolicView(
                Views.over(whole.asSlice(from, to - from), view.type(), (to - from) / width),
                view.offset().plus(-from),
                List.of(view.extents()),
                List.of(view.steps()));
    }

    /** Returns the byte after the last element of a view that has any. */
    private static Size end(View view) {
        Size last = Size.ZERO;
        for (int d = 0; d < view.rank(); d++) {
            last = last.plus(view.dim(d).plus(-1).times(view.step(d)));
        }
        return view.offset().plus(last.plus(1).times(view.type().bytes()));
    }

    /** Returns the view, or refuses one that leaves its elements. The questions that this asks become guards, so no run's does. */
    View checked() {
        View view = new View(elements.buffer(), offset, elements.type(), Shapes.of(shape), Shapes.of(strides));
        boolean inside = strides.size() == shape.size()
                && Size.ZERO.isAtMost(offset)
                && strides.stream().allMatch(Size.ZERO::isAtMost)
                && (end(view).isAtMost(elements.buffer().bytes())
                        || view.count().isEqualTo(Size.ZERO));
        if (!inside) {
            throw StoredInput.malformed("a constant does not lie within its elements");
        }
        return view;
    }
}
