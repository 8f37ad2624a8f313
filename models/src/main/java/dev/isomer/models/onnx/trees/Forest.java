package dev.isomer.models.onnx.trees;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The algorithm that walks an ensemble's trees. Every row takes as many steps as a tree is deep, so that rows run side by side with no
 * jump: a leaf fails its test, and leads to itself.
 *
 * <p>Nodes lie in slots. Tree t starts in slot t, and a branch's two children are neighbours. Where each tree has weights for only one
 * target, the trees are grouped by it. Otherwise they are one group, and a leaf has a weight for every target. Either way, a target's
 * weights are joined in the order of the file's trees.
 */
public final class Forest {
    /**
     * For each slot the limit as an f32, and a word with the feature in its low bits and the sign to give it on top. The slot to go to
     * if the test fails lies between them, or in a third word if it does not fit.
     */
    static final String NODES = "nodes";

    /** Each slot's limit for rows of f64. */
    static final String LIMITS = "limits";

    /** Each leaf's row of {@link #WEIGHTS}, by its slot. */
    static final String LEAVES = "leaves";

    static final String WEIGHTS = "weights";
    static final String DEPTHS = "depths";

    /** The first tree of each group, and then the number of trees. */
    static final String STARTS = "starts";

    /** How many features a row must have. */
    static final String FEATURES = "features";

    private final Function<String, Tensor> tables;
    private final Map<String, Tensor> operands = new HashMap<>();
    private final Axis row = Axis.dynamic("row");
    private final Input rows;
    private final int featureBits;

    /** Takes the tables of {@link ForestLayout}, and {@code [rows, features]} of f32 or f64. */
    public Forest(Function<String, Tensor> tables, Tensor x) {
        this.tables = tables;
        int features = tables.apply(FEATURES).reshape(1).toIntArray()[0];
        Splits.require(
                Dim.of(features).isAtMost(x.dim(1)), "its trees read " + features + " features, but it is given " + x);
        featureBits = featureBits(features);
        rows = Input.of("x", x.type(), List.of(row, Axis.of("feature", x.shape(1))));
        operands.put(rows.name(), x);
    }

    static int featureBits(int features) {
        return Integer.SIZE - Integer.numberOfLeadingZeros(features - 1);
    }

    private Input table(String name) {
        Tensor table = tables.apply(name);
        operands.put(name, table);
        List<Axis> axes = IntStream.range(0, table.rank())
                .mapToObj(d -> Axis.of(name + d, table.shape(d)))
                .toList();
        return Input.of(name, table.type(), axes);
    }

    /** Returns the tensors that {@link #scores} reads, once that has been called. */
    public Map<String, Tensor> operands() {
        return operands;
    }

    /** Returns an algorithm whose output is {@code [rows, groups, targets of a group]}, in the type of the rows. */
    public Algorithm scores(Aggregate aggregate) {
        int trees = Math.toIntExact(tables.apply(DEPTHS).size());
        Axis tree = Axis.of("tree", trees);
        Axis level =
                Axis.of("level", IntStream.of(tables.apply(DEPTHS).toIntArray()).reduce(1, Math::max));
        Expr end = Range.of(level, 0, table(DEPTHS).at(tree)).fold(tree, this::step);
        Stage reached = Stage.of("reached", List.of(tree, row), table(LEAVES).at(end));

        Axis group = Axis.of("group", tables.apply(STARTS).size() - 1);
        Axis target = Axis.of("target", tables.apply(WEIGHTS).shape(1));
        Axis voter = Axis.of("voter", trees);
        Input starts = table(STARTS);
        Expr weight =
                table(WEIGHTS).at(reached.at(voter, row), target).to(rows.type().scalarType());
        Expr joined = Range.of(voter, starts.at(group), starts.at(group.add(1)))
                .fold(Expr.of(aggregate.identity).to(weight.type()), sum -> aggregate.join(sum, weight));
        return Algorithm.of("forest", List.of(row, group, target), aggregate.finish(joined, trees));
    }

    private Expr step(Expr slot) {
        Input nodes = table(NODES);
        Expr word = nodes.at(slot, 1);
        Expr x = rows.at(row, word.and((1 << featureBits) - 1));
        Expr passes = rows.type() == ElementType.F64
                ? Expr.select(word.lt(0), x.neg(), x).le(table(LIMITS).at(slot))
                : x.toBits()
                        .xor(word.and(Integer.MIN_VALUE))
                        .fromBits()
                        .le(nodes.at(slot, 0).fromBits());
        boolean packed = tables.apply(NODES).shape(1) == 2;
        return (packed ? word.and(Integer.MAX_VALUE).shiftRight(featureBits) : nodes.at(slot, 2)).sub(passes);
    }
}
