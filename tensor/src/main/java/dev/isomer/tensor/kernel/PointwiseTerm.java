package dev.isomer.tensor.kernel;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Elementwise ops, one inside another. Every intermediate value has the type that it would have had in memory.
 *
 * @param formula the outermost op, or null for the operand at {@code position}
 * @param type what the op's result is converted to
 */
public record PointwiseTerm(@Nullable Pointwise formula, List<PointwiseTerm> operands, int position, ScalarType type) {
    /** Returns the term that is one of the operands. */
    public static PointwiseTerm operand(int position) {
        return new PointwiseTerm(null, List.of(), position, ScalarType.I32);
    }

    /** Returns one op on the first {@code count} operands. */
    public static PointwiseTerm of(Pointwise formula, int count, ElementType result) {
        List<PointwiseTerm> operands = new ArrayList<>();
        while (operands.size() < count) {
            operands.add(operand(operands.size()));
        }
        return new PointwiseTerm(formula, operands, -1, result.scalarType());
    }

    /** Returns this term with others in the places of its operands. */
    public PointwiseTerm substituted(IntFunction<PointwiseTerm> terms) {
        if (formula == null) {
            return terms.apply(position);
        }
        List<PointwiseTerm> changed = new ArrayList<>(operands);
        changed.replaceAll(term -> term.substituted(terms));
        return new PointwiseTerm(formula, changed, -1, type);
    }

    /** Returns the number of ops. */
    public int size() {
        int size = formula == null ? 0 : 1;
        for (PointwiseTerm operand : operands) {
            size += operand.size();
        }
        return size;
    }

    /** Returns the outermost op's name. */
    public String name() {
        return Objects.requireNonNull(formula).op();
    }

    public Expr of(List<Expr> values) {
        if (formula == null) {
            return values.get(position);
        }
        List<Expr> arguments = new ArrayList<>();
        for (PointwiseTerm operand : operands) {
            arguments.add(operand.of(values));
        }
        return formula.of(arguments).to(type);
    }
}
