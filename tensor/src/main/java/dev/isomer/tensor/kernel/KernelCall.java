package dev.isomer.tensor.kernel;

import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One launch of a kernel.
 *
 * @param operands the inputs and outputs, by the names that the algorithm gives them
 * @param params its scalar parameters
 * @param sizes its integer parameters that follow from a run's sizes
 * @param result what the op returns, of which the output operand is a view
 * @param elementwise the same work as a formula, if it is one that can be fused into its neighbours
 */
public record KernelCall(
        KernelSpec spec,
        Map<String, View> operands,
        Map<String, Number> params,
        Map<String, Size> sizes,
        View result,
        @Nullable Applied elementwise) {
    /** A term, and operands that broadcast to the shape of the result. */
    public record Applied(PointwiseTerm term, List<View> operands) {}

    public static KernelCall of(KernelSpec spec, Map<String, View> operands, View result) {
        return of(spec, operands, Map.of(), result);
    }

    public static KernelCall of(KernelSpec spec, Map<String, View> operands, Map<String, Number> params, View result) {
        return new KernelCall(spec, operands, params, Map.of(), result, null);
    }

    /** Returns it with further integer parameters. */
    public KernelCall with(Map<String, Size> integers) {
        return new KernelCall(spec, operands, params, integers, result, elementwise);
    }

    /** Returns it with further inputs. */
    public KernelCall reading(Map<String, View> inputs) {
        Map<String, View> all = new HashMap<>(operands);
        all.putAll(inputs);
        return new KernelCall(spec, all, params, sizes, result, elementwise);
    }

    public View operand(String name) {
        return Objects.requireNonNull(operands.get(name), name);
    }

    /** Returns it with other views in the place of its own. */
    public KernelCall mapped(UnaryOperator<View> change) {
        Map<String, View> changed = new HashMap<>(operands);
        changed.replaceAll((_, view) -> change.apply(view));
        Applied applied = elementwise == null
                ? null
                : new Applied(
                        elementwise.term(),
                        elementwise.operands().stream().map(change).toList());
        return new KernelCall(spec, changed, params, sizes, change.apply(result), applied);
    }

    /** Returns it with its sizes among the parameters, for a run whose symbols have these values. Nothing is fused after that. */
    public KernelCall fixedAt(Map<String, Long> values, UnaryOperator<View> fixed) {
        Map<String, View> changed = new HashMap<>(operands);
        changed.replaceAll((_, view) -> fixed.apply(view));
        Map<String, Number> scalars = sizes.isEmpty() ? params : new HashMap<>(params);
        sizes.forEach((name, size) -> scalars.put(name, size.at(values)));
        return of(spec, changed, scalars, fixed.apply(result));
    }
}
