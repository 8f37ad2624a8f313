package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * Writes out, with the channels last, all that a convolution's windows pass over.
 *
 * @param spacing for each dimension, how far apart the input's elements come to lie, with zeros between them
 */
record ZeroPadding(Layout x, long channels, List<WindowAxis> sweeps, List<Integer> spacing) implements KernelSpec {
    /** Pads {@code [batch, positions…, channels]}. */
    static View apply(Site site, View x, List<WindowAxis> sweeps) {
        return apply(site, x, sweeps, Collections.nCopies(sweeps.size(), 1), false);
    }

    static View apply(Site site, View x, List<WindowAxis> sweeps, List<Integer> spacing, boolean line) {
        Size[] shape = x.extents();
        for (int d = 0; d < sweeps.size(); d++) {
            shape[d + 1] = sweeps.get(d).covered();
        }
        View y = site.temporary(TensorType.of(ElementType.F32, Shapes.checked(shape)));
        ZeroPadding spec = line
                ? new ZeroPadding(
                        Layout.of(x, 1), x.shape(-1), List.of(sweeps.getFirst().open()), spacing)
                : new ZeroPadding(Layout.of(x, x.rank() - 1), x.shape(-1), sweeps, spacing);
        return site.intermediates().submit(KernelCall.of(spec, Map.of("x", x, "y", y), y));
    }

    @Override
    public String label() {
        return "pad";
    }

    @Override
    public Algorithm algorithm() {
        Axis n = Axis.dynamic("n");
        Axis c = Axis.of("c", channels);
        List<Axis> axes = Axes.between(n, WindowAxis.axes("out", sweeps, WindowAxis::covered), c);
        Expr[] index = Axes.index(axes);
        Expr hit = null;
        for (int d = 1; d <= sweeps.size(); d++) {
            int step = spacing.get(d - 1);
            index[d] = index[d].sub(sweeps.get(d - 1).before());
            if (step > 1) {
                Expr on = index[d].mod(step).eq(0);
                hit = hit == null ? on : hit.and(on);
                index[d] = index[d].div(step);
            }
        }
        Expr pixel = x.input("x", Axes.between(n, WindowAxis.axes("in", sweeps, WindowAxis::length), c))
                .atOr(Expr.of(0f), index);
        return Algorithm.of("pad", Stage.of("y", axes, hit == null ? pixel : Expr.select(hit, pixel, Expr.of(0f))));
    }
}
