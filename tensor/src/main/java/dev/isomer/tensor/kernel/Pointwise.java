package dev.isomer.tensor.kernel;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.lang.Substitution;
import dev.isomer.tensor.memory.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A function of one element of each operand. Equal ones share their kernels. */
public interface Pointwise {
    /** Returns the name of the op. */
    String op();

    Expr of(List<Expr> operands);

    /** Returns the type of its value, for operands of these types, or refuses them. */
    ScalarType result(List<TensorType> operands);

    /** Returns the function that {@code body} writes out for operands of these types. */
    static Written written(String op, List<ElementType> operands, Function<List<Expr>, Expr> body) {
        List<Expr> values = new ArrayList<>();
        for (ElementType operand : operands) {
            values.add(ParamNode.given("x" + values.size(), operand.scalarType()));
        }
        Expr value = body.apply(List.copyOf(values));
        Definition equation = (Definition) Algorithm.of(op, List.of(), value);
        if (!equation.inputs().isEmpty() || equation.stages().size() > 1 || !values.containsAll(equation.params())) {
            throw invalid(op + " may use only its operands and constants: apply an Algorithm for anything else");
        }
        return new Written(op, equation.toString(), value.type(), List.copyOf(values), value);
    }

    /** One that is known by its equation, whatever its body has captured. */
    record Written(String op, String equation, ScalarType type, List<Expr> variables, Expr value) implements Pointwise {
        @Override
        public Expr of(List<Expr> operands) {
            Map<Node, Node> given = new HashMap<>();
            for (Expr variable : variables) {
                given.put((Node) variable, (Node) operands.get(given.size()));
            }
            return new Substitution(given).of((Node) value);
        }

        @Override
        public ScalarType result(List<TensorType> operands) {
            return type;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Written that && equation.equals(that.equation);
        }

        @Override
        public int hashCode() {
            return equation.hashCode();
        }

        @Override
        public String toString() {
            return op;
        }
    }
}
