package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Routing;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Sorts the pairs of a token and an expert by expert. Its results are the three tensors of a {@link Routing}. */
public record GroupByExpert(int experts) implements TensorOp {
    /** The implementation of {@link Routing}, among {@code count} experts. */
    public record Groups(int count, Tensor experts, Tensor tokens, Tensor rows) implements Routing {}

    @Override
    public String name() {
        return "groupByExpert";
    }

    @Override
    public String attributes() {
        return experts + " experts";
    }

    @Override
    public List<TensorType> results(List<TensorType> inputs) {
        TensorType ids = inputs.getFirst();
        if (ids.isFloat() || ids.rank() != 2 || ids.dim(1).value() < 1 || experts < 1) {
            throw invalid(name() + " takes integers [tokens, chosen], with at least one choice among at least one"
                    + " expert, but got " + ids + " and " + attributes());
        }
        TensorType pairs = TensorType.of(ElementType.I32, Shapes.count(ids.shape()));
        return List.of(pairs, pairs, ids.as(ElementType.I32));
    }

    @Override
    public List<View> lower(Site site, List<View> inputs, List<TensorType> results) {
        View ids = site.dense(inputs.getFirst());
        List<View> made = results.stream().map(type -> site.result(type, false)).toList();
        Map<String, View> operands = Map.of(
                "ids", ids.reshape(made.getFirst().extents()),
                "experts", made.get(0),
                "tokens", made.get(1),
                "rows", made.get(2).reshape(made.getFirst().extents()));
        site.submit(KernelCall.of(new Ordering(ids.type(), experts, (int) ids.shape(1)), operands, made.getFirst()));
        return made;
    }

    private record Ordering(ElementType type, int experts, int chosen) implements KernelSpec {
        @Override
        public Algorithm algorithm() {
            Axis pair = Axis.dynamic("pair");
            Axis row = Axis.of("row", pair.extent());
            Input ids = Input.of("ids", type, List.of(pair));
            Stage order = Stage.of(
                    "order", List.of(row), Reductions.argsort(pair, ids.at(pair).toInt(), row));
            Expr own = order.at(row);
            return Algorithm.of(
                    "groupByExpert",
                    Stage.of("experts", List.of(row), ids.at(own).toInt()),
                    Stage.of("tokens", List.of(row), own.div(chosen)),
                    Stage.of("rows", List.of(pair), Reductions.scatterAdd(row, own, pair, row)));
        }

        @Override
        public List<String> outputs() {
            return List.of("experts", "tokens", "rows");
        }

        @Override
        public List<String> checked() {
            return List.of("ids");
        }

        @Override
        public Runnable check(Map<String, View> operands) {
            return Contents.visitor(Objects.requireNonNull(operands.get("ids")), id -> {
                if (id < 0 || id >= experts) {
                    throw invalid("groupByExpert got the id " + id + ", but there are " + experts + " experts");
                }
            });
        }
    }
}
