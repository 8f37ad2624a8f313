package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeOrder;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.TensorProto;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Undoes ONNX Runtime's dynamic quantization, whose scales come from the whole batch, so that the products can be rounded token by token.
 * It writes {@code MatMul(x, w)} as {@code Cast(MatMulInteger(codes, w, zero, wZero)) × (scale × wScale)}, where {@code
 * DynamicQuantizeLinear(x)} gives the codes, the scale and the zero.
 */
public final class DynamicProducts {
    private final Map<String, NodeProto> producers = new HashMap<>();
    private final Map<String, TensorProto> constants = new HashMap<>();
    private final List<NodeProto> nodes = new ArrayList<>();

    /** The names of float weights, by the inputs that give them. Layers that share weights still do. */
    private final Map<List<String>, String> widened = new HashMap<>();

    private DynamicProducts() {}

    /** Returns the graph with each such product as a {@code MatMul} of floats. */
    public static ModelProto undo(ModelProto file) {
        DynamicProducts rewrite = new DynamicProducts();
        file.initializers().forEach(tensor -> rewrite.constants.put(tensor.name(), tensor));
        for (NodeProto node : NodeOrder.needed(file)) {
            node.outputs().forEach(name -> rewrite.producers.put(name, node));
            NodeProto plain = rewrite.asMatMul(node);
            rewrite.nodes.add(plain == null ? node : plain);
        }
        return file.with(rewrite.nodes, file.initializers());
    }

    /** Returns the node of this type, with so many inputs, whose result is an input of {@code reader}. */
    private @Nullable NodeProto source(@Nullable NodeProto reader, String op, int inputs) {
        return reader == null
                ? null
                : reader.inputs().stream()
                        .map(producers::get)
                        .filter(node -> node != null
                                && node.op().equals(op)
                                && node.inputs().size() == inputs)
                        .findFirst()
                        .orElse(null);
    }

    private @Nullable NodeProto asMatMul(NodeProto node) {
        NodeProto product = source(source(node, "Cast", 1), "MatMulInteger", 4);
        NodeProto scales = source(node, "Mul", 2);
        NodeProto rounding = source(product, "DynamicQuantizeLinear", 1);
        if (!node.op().equals("Mul")
                || node.inputs().size() != 2
                || product == null
                || scales == null
                || rounding == null
                || !rounding.outputs()
                        .equals(List.of(
                                product.inputs().get(0),
                                rounding.output(1),
                                product.inputs().get(2)))
                || !scales.inputs().contains(rounding.output(1))) {
            return null;
        }
        String scale = scales.inputs().get(1 - scales.inputs().indexOf(rounding.output(1)));
        List<String> stored =
                List.of(product.inputs().get(1), scale, product.inputs().get(3));
        if (!areWeights(stored)) {
            return null;
        }
        String weights = widened.computeIfAbsent(stored, _ -> {
            String name = stored.getFirst() + " as floats " + widened.size();
            nodes.add(new NodeProto("DequantizeLinear", name, stored, List.of(name), Map.of()));
            return name;
        });
        return new NodeProto(
                "MatMul", product.name(), List.of(rounding.inputs().getFirst(), weights), node.outputs(), Map.of());
    }

    /** Returns whether these are a constant matrix, and its scales and zero points: one for all, or one for each column. */
    private boolean areWeights(List<String> names) {
        if (!constants.keySet().containsAll(names)) {
            return false;
        }
        List<TensorProto> tensors = names.stream().map(constants::get).toList();
        List<Long> shape = tensors.getFirst().shape();
        return shape.size() == 2
                && tensors.get(1).type() == DataType.FLOAT32
                && tensors.subList(1, 3).stream()
                        .allMatch(each ->
                                each.shape().size() <= 1 && (each.size() == 1 || each.size() == shape.getLast()));
    }
}
