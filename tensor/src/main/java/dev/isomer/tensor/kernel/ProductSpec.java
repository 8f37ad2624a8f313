package dev.isomer.tensor.kernel;

import dev.isomer.tensor.memory.View;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A product of rows with weights. Two that differ only in their weights can be one kernel with two outputs, so that an elementwise
 * op can join them before either is stored, as a gate does.
 */
public interface ProductSpec extends KernelSpec {
    /** Longer sums are best done a stretch at a time, which a kernel does only with one sum. They gain little from a pair anyway. */
    long MOST_PAIRED_TERMS = 1024;

    /** Returns the length of its sums. */
    long terms();

    /** Returns whether it is such a pair. */
    boolean paired();

    ProductSpec asPair();

    /** Returns whether an operand holds weights. */
    boolean isWeights(String operand);

    /** Returns what follows the names of each product's weights, stages and output. */
    default List<String> suffixes() {
        return paired() ? List.of("", "_second") : List.of("");
    }

    /** Returns two calls as a pair, or null if they cannot be one. The second output has no operand. */
    static @Nullable KernelCall pair(KernelCall first, KernelCall second) {
        if (!(first.spec() instanceof ProductSpec single)
                || single.paired()
                || single.terms() > MOST_PAIRED_TERMS
                || !single.equals(second.spec())) {
            return null;
        }
        ProductSpec pair = single.asPair();
        Map<String, View> operands = new HashMap<>(first.operands());
        for (String name : first.operands().keySet()) {
            if (single.isWeights(name)) {
                operands.put(name + pair.suffixes().getLast(), second.operand(name));
            } else if (!single.outputs().contains(name) && !first.operand(name).coincides(second.operand(name))) {
                return null;
            }
        }
        return KernelCall.of(pair, operands, first.result());
    }
}
