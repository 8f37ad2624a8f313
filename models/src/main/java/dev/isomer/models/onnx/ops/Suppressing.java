package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** {@code NonMaxSuppression}. Each trip of a loop takes the best box that is left of every image and class, and drops those that overlap it. */
final class Suppressing extends OnnxNode {
    private static final float DROPPED = Float.NEGATIVE_INFINITY;

    /** If no more boxes than this pass the score's threshold, the loop sees only those. */
    private static final Dim FEW = Dim.of(512);

    Suppressing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Suppressing> table) {
        table.add("NonMaxSuppression", 10, Suppressing::suppress)
                .takes(FLOAT, FLOAT, SIZES.optional(), FLOAT.optional(), FLOAT.optional())
                .choice("center_point_box", "0", "1")
                .gives(_ -> DataType.INT64)
                .counted((_, _) -> 0);
    }

    private Tensor suppress() {
        Tensor boxes = input(0);
        Tensor scores = input(1);
        boolean fits = boxes.rank() == 3
                && scores.rank() == 3
                && boxes.dim(0).isEqualTo(scores.dim(0))
                && boxes.dim(1).isEqualTo(scores.dim(2))
                && boxes.dim(2).isEqualTo(Dim.of(4));
        require(fits, "the boxes " + boxes + " do not fit the scores " + scores);
        List<Dim> limit = has(2) ? value(2).dims() : List.of(ZERO);
        require(limit.size() == 1, "its input 2 must have one element");
        Dim most = limit.getFirst().max(ZERO).min(scores.dim(2));
        Tensor chosen = Tensor.copyOf(new int[] {-1}).broadcastTo(List.of(scores.dim(0), scores.dim(1), most));
        if (!span(chosen, 0, 3).isEqualTo(ZERO)) {
            chosen = choose(chosen);
        }
        Tensor found = Selecting.positions(this, map(chosen, box -> box.ge(0)));
        Tensor group = ops.divide(found, ints(ops, List.of(most)));
        Tensor classes = ints(ops, List.of(scores.dim(1)));
        Tensor box = ops.gather(flat(chosen), found, 0);
        return ops.concat(
                Stream.of(ops.divide(group, classes), ops.remainder(group, classes), box)
                        .map(column -> column.unsqueeze(1))
                        .toList(),
                1);
    }

    /** Returns the low and high end of each box along its two axes, each as {@code [images, 1, boxes]}. */
    private List<Tensor> edges() {
        List<Tensor> edges = new ArrayList<>();
        boolean centered = flag("center_point_box", false);
        for (int axis = 0; axis < 2; axis++) {
            Tensor a = input(0).slice(2, axis, axis + 1).transpose(1, 2);
            Tensor b = input(0).slice(2, axis + 2, axis + 3).transpose(1, 2);
            edges.add(map(a, b, (p, q) -> centered ? p.sub(q.mul(0.5f)) : p.min(q)));
            edges.add(map(a, b, (p, q) -> centered ? p.add(q.mul(0.5f)) : p.max(q)));
        }
        return edges;
    }

    /** Fills in the boxes that are taken, for each image and class and from the best. The other places keep their -1. */
    private Tensor choose(Tensor empty) {
        Graph.Scope scope = (Graph.Scope) ops;
        Tensor overlap = has(3) ? single(3) : scalar(0);
        Tensor allowed = map(overlap, t -> t.ge(0f).and(t.le(1f)));
        Tensor threshold = ops.checked(overlap, allowed, "its iou_threshold must be from 0 to 1");
        Tensor least = has(4) ? single(4) : scalar(Float.NaN);
        List<Tensor> edges = edges();
        Function<Graph.Scope, List<Tensor>> ofAll =
                on -> List.of(choose(on, passing(on, input(1), least), edges, threshold, empty));
        if (!has(4) || input(1).dim(2).isAtMost(FEW)) {
            return ofAll.apply(scope).getFirst();
        }
        Tensor wanted = ops.greater(ops.max(passing(ops, input(1), least), 0, 1), scalar(DROPPED));
        Tensor count = ops.sum(wanted);
        Function<Graph.Scope, List<Tensor>> ofFew = on -> {
            Tensor boxes = Selecting.padded(on, wanted).slice(0, ZERO, FEW);
            Tensor scores = on.where(on.less(on.arange(FEW), count), on.gather(input(1), boxes, 2), scalar(Float.NaN));
            List<Tensor> own =
                    edges.stream().map(edge -> on.gather(edge, boxes, 2)).toList();
            Tensor chosen = choose(on, passing(on, scores, least), own, threshold, empty);
            Tensor taken = on.gather(boxes, on.relu(chosen), 0);
            return List.of(
                    on.map("box", List.of(chosen, taken), v -> select(v.get(0).lt(0), -1, v.get(1))));
        };
        return scope.conditional(map(count, n -> n.le(FEW.value())), ofFew, ofAll)
                .getFirst();
    }

    private static Tensor passing(Ops on, Tensor scores, Tensor least) {
        return on.map("passing", List.of(scores, least), v -> {
            Expr score = v.getFirst();
            return select(score.le(v.get(1)).or(score.ne(score)), DROPPED, score.max(-Float.MAX_VALUE));
        });
    }

    private static Tensor choose(
            Graph.Scope scope, Tensor passing, List<Tensor> edges, Tensor threshold, Tensor empty) {
        Tensor places = scope.arange(empty.dim(2));
        Tensor all = scope.arange(passing.dim(2));
        Graph.Trip<List<Tensor>> take = (body, trip, carried) -> {
            Tensor left = carried.getFirst();
            Tensor best = body.argmax(left, true, 2);
            List<Tensor> operands = new ArrayList<>(edges);
            edges.forEach(edge -> operands.add(body.takeAlongAxis(edge.broadcastTo(left.dims()), best, 2)));
            operands.addAll(List.of(threshold, all, best, left));
            Tensor rest = body.map(
                    "suppress", operands, v -> select(overlaps(v).or(v.get(9).eq(v.get(10))), DROPPED, v.get(11)));
            Tensor chosen = body.map(
                    "choose",
                    List.of(places, trip, body.takeAlongAxis(left, best, 2), best, carried.getLast()),
                    v -> select(v.get(0).eq(v.get(1)).and(v.get(2).gt(DROPPED)), v.get(3), v.get(4)));
            return List.of(rest, chosen);
        };
        Graph.Trip<Tensor> anyLeft =
                (body, _, carried) -> body.greater(body.max(carried.getFirst(), 0, 1, 2), scalar(DROPPED));
        return scope.loop(empty.dim(2), List.of(passing, empty), anyLeft, take).getLast();
    }

    /** Takes the four edges of two boxes, and then the most that their intersection may be of their union. */
    private static Expr overlaps(List<Expr> v) {
        Expr height = v.get(1).min(v.get(5)).sub(v.get(0).max(v.get(4)));
        Expr width = v.get(3).min(v.get(7)).sub(v.get(2).max(v.get(6)));
        Expr shared = height.mul(width);
        Expr union = area(v.subList(0, 4)).add(area(v.subList(4, 8))).sub(shared);
        return height.gt(0f).and(width.gt(0f)).and(shared.div(union).gt(v.get(8)));
    }

    private static Expr area(List<Expr> edges) {
        return edges.get(1).sub(edges.get(0)).mul(edges.get(3).sub(edges.get(2)));
    }
}
