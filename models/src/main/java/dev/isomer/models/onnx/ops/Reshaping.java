package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** The ops that keep every element, under another shape or in another order. Most only make a view. */
final class Reshaping extends OnnxNode {
    Reshaping(OnnxNode node) {
        super(node);
    }

    static void define(Section<Reshaping> table) {
        InputRule data = ANY.onlyMoved();
        table.add("Identity", 1, node -> node.input(0)).takes(data);
        table.add("Dropout", 7, Reshaping::dropout)
                .takes(
                        ANY_FLOAT,
                        ANY_FLOAT.optional().decidesShape(),
                        BOOL.optional().decidesShape())
                .reads("ratio", "seed")
                .outputs(2);
        table.add("Reshape", 5, Reshaping::reshaped).takes(data, SIZES).reads("allowzero");
        table.add("Flatten", 1, Reshaping::flatten).takes(data).reads("axis");
        table.add("Squeeze", 1, Reshaping::squeeze).reads("axes").takes(data, SIZES.optional());
        table.add("Unsqueeze", 1, node -> node.input(0).unsqueeze(node.integers(1, "axes")))
                .reads("axes")
                .takes(data, SIZES.optional());
        table.add("Transpose", 1, Reshaping::transpose).takes(data).reads("perm");
        table.add("Expand", 8, Reshaping::expand).takes(data, SIZES);
        for (String name : List.of("DepthToSpace", "SpaceToDepth")) {
            table.add(name, 1, Reshaping::blocks).takes(ANY).reads("blocksize").choice("mode", "DCR", "CRD");
        }
    }

    private Tensor dropout() {
        if (has(2) && Flow.isTrue(value(2)) && !(has(1) && single(1).toDoubleArray()[0] == 0)) {
            throw unsupported("it is in training mode");
        }
        give(1, opset < 10 ? type(0) : DataType.BOOL, scalar(1).broadcastTo(input(0).dims()));
        return input(0);
    }

    private Tensor reshaped() {
        Tensor x = input(0);
        List<Dim> shape = new ArrayList<>(value(1).dims());
        shape.replaceAll(size -> ZERO.isAtMost(size) ? size : ZERO.plus(size.value()));
        for (int d = 0; d < shape.size() && !flag("allowzero", false); d++) {
            boolean own = d < x.rank() && shape.get(d).equals(x.dim(d));
            shape.set(d, !own && shape.get(d).isEqualTo(ZERO) ? x.dim(d) : shape.get(d));
        }
        return reshape(x, shape);
    }

    private Tensor flatten() {
        return matrix(input(0), integer("axis", 1) == input(0).rank() ? input(0).rank() : axis(1));
    }

    private Tensor squeeze() {
        int[] axes = integers(1, "axes");
        return axes.length == 0 && (has(1) || has("axes")) ? input(0) : input(0).squeeze(axes);
    }

    private Tensor transpose() {
        int[] reversed = Arrays.stream(from(0)).map(d -> -1 - d).toArray();
        return input(0).permute(integers("perm", reversed));
    }

    /** Unlike a broadcast, it also keeps an extent where the shape has 1. */
    private Tensor expand() {
        Tensor x = input(0);
        List<Dim> shape = new ArrayList<>(value(1).dims());
        shape.addAll(0, Collections.nCopies(Math.max(0, x.rank() - shape.size()), ONE));
        for (int d = 0, at = shape.size() - x.rank(); d < x.rank(); d++, at++) {
            // Comparing the two first keeps a length of 1 in the run at hand from having a plan of its own.
            Dim wanted = shape.get(at);
            boolean stays = !wanted.equals(ONE) && (x.dim(d).equals(ONE) || wanted.isEqualTo(x.dim(d)));
            shape.set(at, !stays && wanted.isEqualTo(ONE) ? x.dim(d) : wanted);
        }
        return x.broadcastTo(shape);
    }

    private Tensor blocks() {
        boolean blockFirst = choice("mode").equals("DCR");
        return proto.op().equals("DepthToSpace")
                ? ops.depthToSpace(input(0), integer("blocksize"), blockFirst)
                : ops.spaceToDepth(input(0), integer("blocksize"), blockFirst);
    }
}
