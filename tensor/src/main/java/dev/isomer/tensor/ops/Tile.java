package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.Arrays;
import java.util.List;

/** A tensor repeated along each dimension. For each in turn, the block of it and of those inside it is broadcast and copied. */
record Tile(List<Size> repeats) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "tile";
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        if (repeats.size() != x.rank() || !repeats.stream().allMatch(Size.ZERO::isAtMost)) {
            throw invalid("tile needs a count of 0 or more for each dimension of " + x + ", but got "
                    + Shapes.text(Shapes.of(repeats)));
        }
        Size[] shape = x.shape();
        Arrays.setAll(shape, d -> x.dim(d).times(repeats.get(d)));
        return x.with(shape);
    }

    /** Returns the shape as three extents: of the dimensions before {@code d}, of its repeats, and of the block. */
    private static Size[] blocks(Size[] shape, int d, Size count) {
        return new Size[] {
            Shapes.count(Arrays.copyOf(shape, d)), count, Shapes.count(Arrays.copyOfRange(shape, d, shape.length))
        };
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        for (int d = x.rank() - 1; d >= 0; d--) {
            Size[] shape = x.extents();
            if (!repeats.get(d).is(1)) {
                View repeated =
                        site.reshape(x, blocks(shape, d, Size.ONE)).broadcastTo(blocks(shape, d, repeats.get(d)));
                x = site.reshape(repeated, Shapes.with(shape, d, result.dim(d)));
            }
        }
        return x;
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue x = in.stored(0);
        for (int d = x.rank() - 1; d >= 0; d--) {
            Size[] shape = Shapes.of(x.shape());
            x = x.reshape(Shapes.values(blocks(shape, d, Size.ONE)))
                    .broadcastTo(Shapes.values(blocks(shape, d, repeats.get(d))))
                    .reshape(Shapes.values(Shapes.with(shape, d, in.result().dim(d))));
        }
        return x;
    }
}
