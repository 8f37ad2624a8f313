package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Node;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One vector or scalar of a register tile, at one step of the folds around it: what its variables stand for, and what
 * has been computed for it. Each scope of the IR takes a new point, so nothing remembered here is out of scope.
 */
final class Point {
    final Map<Node, Value> values = new HashMap<>();
    final Map<Node, Index> checkedIndices = new HashMap<>();
    final Map<Node, Index> wrappedIndices = new HashMap<>();

    private final @Nullable Point outer;
    private final Map<Node, Object> bound = new HashMap<>();
    private final Map<Fold, List<Value>> results = new HashMap<>();

    Point(@Nullable Point outer) {
        this.outer = outer;
    }

    /** Binds an axis to an {@link Index}, or a carried value to a {@link Value}. */
    Point bind(Node variable, Object meaning) {
        bound.put(variable, meaning);
        return this;
    }

    Object meaning(Node variable) {
        for (Point point = this; point != null; point = point.outer) {
            Object meaning = point.bound.get(variable);
            if (meaning != null) {
                return meaning;
            }
        }
        throw new AssertionError("unbound variable " + variable);
    }

    void finish(Fold fold, List<Value> finalValues) {
        results.put(fold, finalValues);
    }

    /** Returns the fold's values if it has already run with its variables meaning what they mean here. */
    @Nullable
    List<Value> results(Fold fold) {
        List<Value> found = results.get(fold);
        return found != null || outer == null || !Collections.disjoint(bound.keySet(), fold.free())
                ? found
                : outer.results(fold);
    }
}
