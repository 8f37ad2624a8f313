package dev.isomer.tensor.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import java.util.List;
import java.util.stream.Stream;

/** What follows a convolution's sums, which are the first operand: the others are added in order, and then comes the activation. */
record ConvolutionEpilogue(Convolution.Activation activation) implements Pointwise {
    /** Applies it as a kernel of its own, if it changes anything. */
    View apply(Site site, View sums, List<View> addends) {
        if (addends.isEmpty() && activation == Convolution.Activation.NONE) {
            return sums;
        }
        View[] operands = Stream.concat(Stream.of(sums), addends.stream()).toArray(View[]::new);
        return new Elementwise(this, null).apply(site, operands);
    }

    @Override
    public String op() {
        return "epilogue";
    }

    @Override
    public Expr of(List<Expr> operands) {
        Expr sum = operands.stream().reduce(Expr::add).orElseThrow();
        return switch (activation) {
            case NONE -> sum;
            case RELU -> Formula.MAXIMUM.of(List.of(sum, Expr.of(0f)));
            case SILU -> Formula.SILU.of(List.of(sum));
        };
    }

    @Override
    public ScalarType result(List<TensorType> operands) {
        return ScalarType.F32;
    }
}
