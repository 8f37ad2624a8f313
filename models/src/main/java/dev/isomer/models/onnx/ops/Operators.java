package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.models.onnx.ops.OnnxNode.Section;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** The table of the operators that are supported. */
public final class Operators {
    /** The newest opset whose changes have been followed. */
    public static final int NEWEST_OPSET = 29;

    private static final Operators TABLE = new Operators();

    private final Map<String, Operator<?>> byName = new TreeMap<>();

    private Operators() {
        Arithmetic.define(new Section<>(byName, Arithmetic::new));
        Elementary.define(new Section<>(byName, Elementary::new));
        Casting.define(new Section<>(byName, Casting::new));
        Flow.define(new Section<>(byName, OnnxNode::new));
        Sequences.define(new Section<>(byName, OnnxNode::new));
        Selecting.define(new Section<>(byName, Selecting::new));
        Suppressing.define(new Section<>(byName, Suppressing::new));
        Logic.define(new Section<>(byName, Logic::new));
        Activations.define(new Section<>(byName, Activations::new));
        Reshaping.define(new Section<>(byName, Reshaping::new));
        Sources.define(new Section<>(byName, Sources::new));
        Slicing.define(new Section<>(byName, Slicing::new));
        Gathering.define(new Section<>(byName, Gathering::new));
        Reducing.define(new Section<>(byName, Reducing::new));
        Accumulating.define(new Section<>(byName, Accumulating::new));
        Normalizing.define(new Section<>(byName, Normalizing::new));
        Attending.define(new Section<>(byName, Attending::new));
        FusedAttending.defineFused(new Section<>(byName, FusedAttending::new));
        GroupedAttending.defineGrouped(new Section<>(byName, GroupedAttending::new));
        Rotating.define(new Section<>(byName, Rotating::new));
        FusedLayers.define(new Section<>(byName, FusedLayers::new));
        TreeModels.define(new Section<>(byName, TreeModels::new));
        LinearModels.define(new Section<>(byName, LinearModels::new));
        SupportVectors.define(new Section<>(byName, SupportVectors::new));
        Preprocessing.define(new Section<>(byName, Preprocessing::new));
        Categorizing.define(new Section<>(byName, Categorizing::new));
        Multiplying.define(new Section<>(byName, Multiplying::new));
        Windowing.define(new Section<>(byName, Windowing::new));
        Unfolding.defineUnfolded(new Section<>(byName, Unfolding::new));
        Warping.define(new Section<>(byName, Warping::new));
        Einsum.define(new Section<>(byName, Einsum::new));
        Matrices.define(new Section<>(byName, Matrices::new));
        LinearAttending.define(new Section<>(byName, LinearAttending::new));
        Losses.define(new Section<>(byName, Losses::new));
        Bitstreams.define(new Section<>(byName, Bitstreams::new));
        Resizing.define(new Section<>(byName, Resizing::new));
        Recurring.define(new Section<>(byName, Recurring::new));
        Drawing.define(new Section<>(byName, Drawing::new));
        Spectra.define(new Section<>(byName, Spectra::new));
        Quantizing.define(new Section<>(byName, Quantizing::new));
        IntegerProducts.define(new Section<>(byName, IntegerProducts::new));
        QLinearOps.define(new Section<>(byName, QLinearOps::new));
        BlockQuantized.define(new Section<>(byName, BlockQuantized::new));
    }

    /** Returns them by name, in order. */
    public static Map<String, Operator<?>> all() {
        return Collections.unmodifiableMap(TABLE.byName);
    }

    /** Returns the operator of a node that is supported. */
    static Operator<?> of(NodeProto node) {
        return Objects.requireNonNull(TABLE.byName.get(node.op()));
    }

    /** Names what is not supported of a node. */
    public static List<String> refusals(NodeProto node, Map<String, Long> opsets) {
        long opset = opsets.getOrDefault(node.domain(), 0L);
        Operator<?> known = all().get(node.op());
        if (known == null || opset < known.since) {
            return List.of(node.op() + (known == null ? "" : " before opset " + known.since));
        }
        return known.refusals(node);
    }
}
