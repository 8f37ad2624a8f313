package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Axes;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.kernel.PointwiseTerm;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.HloInputs;
import dev.isomer.tensor.stablehlo.HloValue;
import dev.isomer.tensor.stablehlo.Translatable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A function of each element of tensors that broadcast together.
 *
 * @param stored the type of the result, or null for that of the function's value
 */
public record Elementwise(Pointwise function, @Nullable ElementType stored) implements TensorOp.Single, Translatable {
    private static final Size LONGEST = Size.constant(Integer.MAX_VALUE);

    /** Returns a row-major copy. */
    public static View copy(Site site, View x) {
        return site.submit(call(Formula.CONVERT, List.of(x), site.result(x.signature(), true)));
    }

    @Override
    public String name() {
        return function.op();
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        Size[] shape = {};
        for (TensorType input : inputs) {
            shape = Shapes.broadcast(shape, input.shape());
            if (shape == null) {
                throw invalid(name() + ": the shapes of "
                        + inputs.stream().map(TensorType::toString).collect(Collectors.joining(" and "))
                        + " do not broadcast together");
            }
        }
        ScalarType value = function.result(inputs);
        return TensorType.of(stored == null ? value.elementType() : stored, shape);
    }

    /** The result lies in memory as the first whole operand does, unless the op is a plain copy. */
    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        boolean copies = function == Formula.CONVERT
                && result.element() == inputs.getFirst().type();
        for (View lead : site.choosesLayouts() && !copies ? inputs : List.<View>of()) {
            if (lead.count().is(result.count())) {
                int[] order = lead.broadcastTo(result.shape()).memoryOrder();
                List<View> turned = new ArrayList<>(inputs);
                turned.replaceAll(input -> input.broadcastTo(result.shape()).permuted(order));
                return site.submit(call(function, turned, site.result(result.permuted(order), true)))
                        .permuted(Shapes.inverse(order));
            }
        }
        return site.submit(call(function, inputs, site.result(result, true)));
    }

    /** Returns the call of a function on operands that broadcast to the shape of {@code result}. */
    public static KernelCall call(Pointwise function, List<View> operands, View result) {
        return call(PointwiseTerm.of(function, operands.size(), result.type()), operands, result);
    }

    /** Returns the call of a term on operands that broadcast to the shape of {@code result}. */
    public static KernelCall call(PointwiseTerm term, List<View> operands, View result) {
        List<View> views = new ArrayList<>(operands);
        views.replaceAll(operand -> operand.broadcastTo(result.extents()));
        views.add(result);
        views = merged(views);
        View output = views.removeLast();
        Map<String, View> named = new HashMap<>(Map.of("y", output));
        List<Layout> layouts = new ArrayList<>();
        for (View view : views) {
            named.put("x" + layouts.size(), view);
            layouts.add(Layout.of(view));
        }
        return new KernelCall(
                new Spec(term, layouts, Layout.of(output)),
                named,
                Map.of(),
                Map.of(),
                result,
                new KernelCall.Applied(term, operands));
    }

    /** Drops the dimensions of extent 1, and joins neighbours that are evenly spaced in every view. */
    private static List<View> merged(List<View> views) {
        View last = views.getLast();
        List<Size> extents = new ArrayList<>();
        List<Integer> inner = new ArrayList<>();
        for (int d = 0; d < last.rank(); d++) {
            Size extent = last.dim(d);
            if (extent.is(1)) {
                continue;
            }
            boolean joins = !inner.isEmpty();
            for (View view : views) {
                joins = joins && view.step(inner.getLast()).is(view.step(d).times(extent));
            }
            if (joins && extents.getLast().times(extent).isAtMost(LONGEST)) {
                extent = extent.times(extents.removeLast());
                inner.removeLast();
            }
            extents.add(extent);
            inner.add(d);
        }
        List<View> merged = new ArrayList<>();
        for (View view : views) {
            merged.add(
                    inner.isEmpty()
                            ? view.restrided(Shapes.of(1), Shapes.of(1))
                            : view.restrided(
                                    Shapes.of(extents),
                                    inner.stream().map(view::step).toArray(Size[]::new)));
        }
        return merged;
    }

    @Override
    public Optional<String> obstacle() {
        return function instanceof Translatable ? Optional.empty() : Optional.of("a function of your own");
    }

    @Override
    public HloValue translate(HloInputs in) {
        return ((Translatable) function).translate(in);
    }

    private record Spec(PointwiseTerm term, List<Layout> inputs, Layout output) implements KernelSpec {
        @Override
        public String label() {
            return term.name();
        }

        @Override
        public Algorithm algorithm() {
            List<Axis> axes = Axes.dynamic(output.strides().size());
            List<Expr> operands = new ArrayList<>();
            for (Layout layout : inputs) {
                operands.add(layout.input("x" + operands.size(), axes).at(Axes.index(axes)));
            }
            Stage y = Stage.of("y", axes, term.of(operands));
            return Algorithm.of(term.name(), y.storedAs(output.type()).strided(output.strideArray()));
        }
    }
}
