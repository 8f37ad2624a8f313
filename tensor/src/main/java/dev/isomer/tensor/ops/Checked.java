package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A copy of its first input, which a run refuses to make if the second, a condition, is 0 anywhere. */
public record Checked(String problem) implements TensorOp.Single {
    @Override
    public String name() {
        return "checked";
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        ShapeRules.requireIntegerOperand("checked", inputs.getLast());
        var _ = inputs.getLast().broadcastTo(inputs.getFirst().shape());
        return inputs.getFirst();
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        List<View> operands = List.of(inputs.getLast(), inputs.getFirst(), inputs.getFirst());
        KernelCall copy = Elementwise.call(Formula.WHERE, operands, site.result(result, true));
        return site.submit(KernelCall.of(new Spec(copy.spec(), problem), copy.operands(), copy.result()));
    }

    /** The condition is the operand {@code x0} of the copy. */
    private record Spec(KernelSpec copy, String problem) implements KernelSpec {
        @Override
        public Algorithm algorithm() {
            return copy.algorithm();
        }

        @Override
        public List<String> checked() {
            return List.of("x0");
        }

        @Override
        public Runnable check(Map<String, View> operands) {
            return Contents.visitor(Objects.requireNonNull(operands.get("x0")), holds -> {
                if (holds == 0) {
                    throw invalid(problem);
                }
            });
        }
    }
}
