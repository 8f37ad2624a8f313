package dev.isomer.models.onnx.ops;

import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The operator {@code Einsum}. Its operands are joined two at a time, and each contraction is a matrix product. */
final class Einsum extends OnnxNode {
    private static final String ELLIPSIS = "...";
    private static final String TERM = "[a-zA-Z]*+(\\.\\.\\.)?[a-zA-Z]*+";
    private static final int MOST_OPERANDS = 64;

    /** A tensor with a label for each dimension: a letter, or under an ellipsis a negative number, which counts from its end. */
    private record Labelled(Tensor tensor, List<Integer> labels) {
        List<Integer> those(Predicate<Integer> test) {
            return labels.stream().filter(test).toList();
        }

        Tensor inOrder(List<Integer> order) {
            return tensor.permute(order.stream().mapToInt(labels::indexOf).toArray());
        }
    }

    private final Map<Integer, Dim> extents = new HashMap<>();

    Einsum(OnnxNode node) {
        super(node);
    }

    static void define(Section<Einsum> table) {
        table.add("Einsum", 12, Einsum::evaluate)
                .takes(ANY_NUMBER, LIKE_FIRST.repeated())
                .reads("equation");
    }

    private Tensor evaluate() {
        String[] sides = text("equation", "").replace(" ", "").split("->", -1);
        String[] terms = sides[0].split(",", -1);
        require(values.size() <= MOST_OPERANDS, "it has more than " + MOST_OPERANDS + " operands");
        require(
                has("equation") && sides.length <= 2 && terms.length == values.size(),
                "its equation needs one term for each input");
        List<Labelled> given = new ArrayList<>();
        for (String term : terms) {
            Tensor x = input(given.size());
            given.add(new Labelled(
                    x, labels(term, x.rank() - term.replace(ELLIPSIS, "").length())));
            require(given.getLast().labels.size() == x.rank(), "the term " + term + " does not fit " + x);
            measure(given.getLast());
        }
        List<Integer> result = result(sides, given);
        List<Labelled> left = new ArrayList<>(given.stream().map(this::plain).toList());
        Labelled product = left.removeFirst();
        while (!left.isEmpty()) {
            List<Integer> held = product.labels;
            // An operand that shares a label comes first, since an outer product only grows.
            int next = IntStream.range(0, left.size())
                    .filter(i -> !Collections.disjoint(left.get(i).labels, held))
                    .findFirst()
                    .orElse(0);
            Labelled factor = left.remove(next);
            product = join(
                    product,
                    factor,
                    label -> result.contains(label) || left.stream().anyMatch(x -> x.labels.contains(label)));
        }
        return summed(product, result::contains).inOrder(result);
    }

    private static List<Integer> labels(String term, int unnamed) {
        require(
                term.matches(TERM),
                "its equation has the term " + term + ", which is not letters around at most one ellipsis");
        int at = term.indexOf(ELLIPSIS);
        List<Integer> labels =
                new ArrayList<>(term.replace(ELLIPSIS, "").chars().boxed().toList());
        if (at >= 0) {
            labels.addAll(at, IntStream.range(-unnamed, 0).boxed().toList());
        }
        return labels;
    }

    /** Notes each label's extent. One of 1 broadcasts. */
    private void measure(Labelled x) {
        for (int d = 0; d < x.labels.size(); d++) {
            extents.merge(x.labels.get(d), x.tensor.dim(d), (known, own) -> {
                boolean stays = known.isEqualTo(own) || own.isEqualTo(ONE);
                require(stays || known.isEqualTo(ONE), "one label has the extents " + known + " and " + own);
                return stays ? known : own;
            });
        }
    }

    /** Without an arrow, the result has the ellipsis and then the letters that occur once, in alphabetical order. */
    private List<Integer> result(String[] sides, List<Labelled> given) {
        List<Integer> all = given.stream().flatMap(x -> x.labels.stream()).toList();
        if (sides.length == 1) {
            return all.stream()
                    .filter(label -> label < 0 || Collections.frequency(all, label) == 1)
                    .distinct()
                    .sorted()
                    .toList();
        }
        List<Integer> result = labels(sides[1], (int)
                extents.keySet().stream().filter(label -> label < 0).count());
        require(
                all.containsAll(result) && Set.copyOf(result).size() == result.size(),
                "its result repeats a label, or has one that no input has");
        return result;
    }

    private Dim extent(List<Integer> labels) {
        return labels.stream()
                .map(label -> Objects.requireNonNull(extents.get(label)))
                .reduce(ONE, Dim::times);
    }

    private List<Dim> shape(List<Integer> labels) {
        return labels.stream().map(label -> extent(List.of(label))).toList();
    }

    /** Drops the dimensions that broadcast, and takes the diagonal where a label repeats. */
    private Labelled plain(Labelled given) {
        Tensor x = given.tensor;
        List<Integer> labels = new ArrayList<>(given.labels);
        for (int d = labels.size() - 1; d >= 0; d--) {
            int first = labels.indexOf(labels.get(d));
            if (first < d) {
                require(
                        x.dim(first).isEqualTo(x.dim(d)),
                        "it takes a diagonal of " + given.tensor + ", which is not square");
                x = ops.takeAlongAxis(x, along(ops.arange(x.dim(d)), x, first), d);
            }
            if (first < d || !x.dim(d).isEqualTo(extent(List.of(labels.get(d))))) {
                x = x.squeeze(d);
                labels.remove(/* index */ d);
            }
        }
        return new Labelled(x, labels);
    }

    private Labelled summed(Labelled x, Predicate<Integer> kept) {
        int[] axes = x.those(kept.negate()).stream().mapToInt(x.labels::indexOf).toArray();
        return axes.length == 0 ? x : new Labelled(ops.sum(x.tensor, axes), x.those(kept));
    }

    /** Multiplies two operands, and sums over the labels that are not needed later. */
    private Labelled join(Labelled first, Labelled second, Predicate<Integer> needed) {
        Labelled a = summed(first, needed.or(second.labels::contains));
        Labelled b = summed(second, needed.or(first.labels::contains));
        List<Integer> batch = a.those(needed.and(b.labels::contains));
        List<Integer> inner = a.those(needed.negate());
        List<Integer> rows = a.those(label -> !b.labels.contains(label));
        List<Integer> columns = b.those(label -> !a.labels.contains(label));
        Tensor left = matrices(a, batch, rows, inner);
        Tensor right = matrices(b, batch, inner, columns);
        Tensor product = inner.isEmpty() ? ops.multiply(left, right) : ops.matmul(left, right);
        List<Integer> labels =
                Stream.of(batch, rows, columns).flatMap(List::stream).toList();
        return new Labelled(reshape(product, shape(labels)), labels);
    }

    private Tensor matrices(Labelled x, List<Integer> batch, List<Integer> rows, List<Integer> columns) {
        List<Dim> shape = new ArrayList<>(shape(batch));
        shape.addAll(List.of(extent(rows), extent(columns)));
        return reshape(
                x.inOrder(Stream.of(batch, rows, columns).flatMap(List::stream).toList()), shape);
    }
}
