package dev.isomer.compiler.lang;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;

/** An expression, with the facts about it that every later pass asks for. */
public sealed class Node implements Expr permits AxisNode, ParamNode {
    /** Every pass recurses over expressions; this keeps them all within a default thread stack. */
    public static final int MAX_DEPTH = 400;

    /** Index arithmetic is analysed as a tree, so its size with shared parts written out is bounded too. */
    static final int MAX_INDEX_SIZE = 2000;

    private final Form form;
    private final ScalarType type;
    private final int depth;
    private final int indexSize;
    private final boolean structural;
    private final boolean knownAtLaunch;
    private final List<Node> free;

    Node(Form form, ScalarType type) {
        this.form = form;
        this.type = type;
        int deepest = 0;
        int size = 1;
        boolean arithmetic = type == ScalarType.I32
                && form instanceof Form.Apply apply
                && apply.op().isIndexArithmetic();
        boolean allStructural = true;
        boolean known = form instanceof Form.Constant
                || form instanceof Form.Apply
                || form instanceof Form.Select
                || this instanceof AxisNode
                || this instanceof ParamNode;
        List<Node> variables = new ArrayList<>();
        for (Node operand : form.operands()) {
            deepest = Math.max(deepest, operand.depth);
            size = arithmetic ? Math.min(size + operand.indexSize, MAX_INDEX_SIZE + 1) : 1;
            allStructural &= operand.structural;
            known &= operand.knownAtLaunch;
            addNew(variables, operand.free);
        }
        if (form instanceof Form.Result result) {
            addNew(variables, result.fold().free());
            for (Node update : result.fold().updates()) {
                // A fold takes several stack frames in lowering for each one that an operator takes.
                deepest = Math.max(deepest, update.depth + 8);
            }
        } else if (form instanceof Form.Variable && !(this instanceof ParamNode)) {
            variables.add(this);
        }
        this.depth = deepest + 1;
        this.indexSize = size;
        this.free = variables;
        this.knownAtLaunch = known;
        this.structural = type == ScalarType.I32
                && (form instanceof Form.Constant
                        || this instanceof AxisNode
                        || this instanceof ParamNode
                        || (arithmetic && allStructural));
        if (depth > MAX_DEPTH) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "an expression is nested more than " + MAX_DEPTH + " deep: use a fold, or cut it into stages");
        }
    }

    static <T> void addNew(List<T> list, List<? extends T> items) {
        for (T item : items) {
            if (!list.contains(item)) {
                list.add(item);
            }
        }
    }

    /** Returns what the node computes. */
    public final Form form() {
        return form;
    }

    @Override
    public final ScalarType type() {
        return type;
    }

    /** Returns whether this is index arithmetic on axes, parameters and constants alone. */
    public final boolean structural() {
        return structural;
    }

    /** Returns whether axes, parameters and constants alone decide it, through any primitives and selects. */
    public final boolean knownAtLaunch() {
        return knownAtLaunch;
    }

    /** Returns the axes and carried values that the node uses and does not bind, in order of first use. */
    public final List<Node> free() {
        return free;
    }

    /** Returns how deeply it is nested. */
    public final int depth() {
        return depth;
    }

    /** Returns whether the node is small enough to be analysed as an index. */
    public final boolean fitsIndex() {
        return indexSize <= MAX_INDEX_SIZE;
    }

    @Override
    public String toString() {
        return new Equations().expression(this);
    }
}
