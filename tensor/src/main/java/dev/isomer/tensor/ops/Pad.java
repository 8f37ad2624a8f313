package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelBuilder;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A tensor with elements added around its last dimensions. A second input holds the constant, where that is not zero.
 *
 * @param before how many come first, in each of those dimensions
 */
record Pad(List<Size> before, List<Size> after, PadMode mode) implements TensorOp.Single, Translatable {
    @Override
    public String name() {
        return "pad";
    }

    @Override
    public String attributes() {
        return mode + " before " + before.stream().map(Size::formula).toList();
    }

    /** Returns the counts of one side for all of a tensor's dimensions. */
    private static Size[] spread(List<Size> counts, int rank) {
        return Shapes.append(Shapes.of(new long[rank - counts.size()]), Shapes.of(counts));
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType x = inputs.getFirst();
        if (before.size() != after.size()
                || before.size() > x.rank()
                || !Stream.concat(before.stream(), after.stream()).allMatch(Size.ZERO::isAtMost)) {
            throw invalid(
                    "pad takes as many counts before as after, none negative and at most one for each dimension of " + x
                            + ", but got " + Shapes.text(Shapes.of(before)) + " and " + Shapes.text(Shapes.of(after)));
        }
        ShapeRules.requireAlike(name(), x, inputs.getLast());
        if (inputs.size() > 1 && !inputs.getLast().count().isEqualTo(Size.ONE)) {
            throw invalid("pad fills with one value, not " + inputs.getLast());
        }
        Size[] shape = x.shape();
        Size[] first = spread(before, x.rank());
        Size[] last = spread(after, x.rank());
        for (int d = 0; d < shape.length; d++) {
            Size added = first[d].plus(last[d]);
            if (mode != PadMode.CONSTANT
                    && !added.is(0)
                    && shape[d].isEqualTo(Size.ZERO)
                    && !added.isEqualTo(Size.ZERO)) {
                throw invalid(
                        "dimension " + d + " of " + x + " has no elements, so it can be padded only with a constant");
            }
            shape[d] = shape[d].plus(added);
        }
        return x.with(shape);
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View x = inputs.getFirst();
        if (result.equals(x.signature())) {
            return x;
        }
        KernelBuilder kernel = new KernelBuilder(site, name());
        List<Axis> axes = kernel.axes(result.shape());
        Expr fill = inputs.size() > 1
                ? kernel.element(inputs.getLast().reshape(), List.of())
                : Expr.of(0).to(x.type().scalarType());
        if (x.count().isEqualTo(Size.ZERO)) {
            return kernel.resultLike(x, axes, fill);
        }
        Size[] first = spread(before, x.rank());
        List<Axis> own = new ArrayList<>(axes);
        Expr[] index = Axes.index(axes);
        for (int d = 0; d < x.rank(); d++) {
            if (!result.dim(d).is(x.dim(d))) {
                own.set(d, kernel.axis(x.dim(d)));
                Expr lead = first[d].isConstant() ? Expr.of((int) first[d].value()) : kernel.integer(first[d]);
                index[d] = source(axes.get(d), axes.get(d).sub(lead), own.get(d).extent());
            }
        }
        Input input = kernel.input(x, own);
        return kernel.resultLike(x, axes, mode == PadMode.CONSTANT ? input.atOr(fill, index) : input.clampedAt(index));
    }

    /** Returns the index that a place copies. One that takes a division is a stage, so that it is found once for all rows. */
    private Expr source(Axis place, Expr offset, Expr extent) {
        if (mode == PadMode.CONSTANT || mode == PadMode.EDGE) {
            return offset;
        }
        Expr last = extent.sub(1);
        Expr turn = offset.mod(last);
        Expr index = mode == PadMode.WRAP
                ? offset.mod(extent)
                : Expr.select(offset.div(last).and(1), last.sub(turn), turn);
        return Stage.of(place.name() + "_source", List.of(place), index).at(place);
    }

    @Override
    public Optional<String> obstacle() {
        return mode == PadMode.CONSTANT ? Optional.empty() : Optional.of("the mode " + mode);
    }

    @Override
    public HloValue translate(HloInputs in) {
        HloValue x = in.get(0);
        HloValue fill = in.values().size() > 1 ? in.get(1).reshape() : x.body().filled(0, x.element());
        String counts = ", low = " + Arrays.toString(Shapes.values(spread(before, x.rank())))
                + ", high = " + Arrays.toString(Shapes.values(spread(after, x.rank())))
                + ", interior = " + Arrays.toString(new long[x.rank()]);
        return x.apply("pad", counts, x.element(), in.shape(), fill)
                .convert(in.result().element());
    }
}
