package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.trees.Aggregate;
import dev.isomer.models.onnx.trees.Forest;
import dev.isomer.models.onnx.trees.ForestLayout;
import dev.isomer.models.onnx.trees.ForestLayout.Votes;
import dev.isomer.models.onnx.trees.Splits;
import dev.isomer.models.onnx.trees.Splits.Mode;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntBinaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The tree ensembles. Their attributes become tables at load. */
final class TreeModels extends Predicting {
    private static final String AGGREGATE = "aggregate_function";
    private static final String TENSOR = "_as_tensor";
    private static final List<Mode> MODES = List.of(Mode.values());

    /** For a classifier: the only class that has weights, or −1, and whether none of them is negative. */
    private static final String VOTING = "voting";

    TreeModels(OnnxNode node) {
        super(node);
    }

    static void define(Section<TreeModels> table) {
        listed(classifier(table, "TreeEnsembleClassifier", TreeModels::classify), "class_");
        listed(regressor(table, "TreeEnsembleRegressor", TreeModels::regress), "target_")
                .reads("n_targets")
                .choice(AGGREGATE, "SUM", "AVERAGE", "MIN", "MAX");
        List<String> tables = Stream.concat(
                        nodes("splits", "trueleafs", "falseleafs"),
                        Stream.of("leaf_targetids", "leaf_weights", "membership_values", "tree_roots"))
                .toList();
        table.add(ML + "TreeEnsemble", 5, TreeModels::ensemble)
                .takes(ANY_FLOAT)
                .reads(tables.toArray(String[]::new))
                .reads("n_targets")
                .choice(AGGREGATE, "1", "0", "2", "3")
                .choice(TRANSFORM, "0", "1", "2", "3", "4")
                .packs(List.of(), tables, TreeModels::packLinked);
    }

    private static Stream<String> nodes(String... own) {
        Stream<String> shared = Stream.of(
                "featureids", "modes", "truenodeids", "falsenodeids", "hitrates", "missing_value_tracks_true");
        return Stream.concat(shared, Stream.of(own)).map("nodes_"::concat);
    }

    private static Operator<TreeModels> listed(Operator<TreeModels> operator, String votes) {
        List<String> tables = Stream.concat(
                        nodes("treeids", "nodeids", "values", "values" + TENSOR, "hitrates" + TENSOR),
                        Stream.of("treeids", "nodeids", "ids", "weights", "weights" + TENSOR)
                                .map(votes::concat))
                .toList();
        return operator.reads(tables.toArray(String[]::new))
                .reads("base_values", "base_values" + TENSOR)
                .packs(List.of(), tables, (node, packing) -> node.packListed(votes, packing));
    }

    /** Reads floats of any width, under either of their names. */
    private double[] numbers(String name) {
        String given = has(name + TENSOR) ? name + TENSOR : name;
        require(!has(given) || tensor(given).type().isFloat(), "its " + given + " are no floats");
        return has(given) ? attribute(given).tensor().toDoubleArray() : new double[0];
    }

    private int[] column(String name, int length) {
        int[] values = integers(name);
        require(values.length == length, "it must have " + length + " " + name + ", not " + values.length);
        return values;
    }

    private int[] missing(int length) {
        String name = "nodes_missing_value_tracks_true";
        return integers(name).length == 0 ? new int[length] : column(name, length);
    }

    private Aggregate aggregate() {
        return proto.op().endsWith("Ensemble")
                ? List.of(Aggregate.values()).get(integer(AGGREGATE, 1))
                : Aggregate.valueOf(text(AGGREGATE, "SUM"));
    }

    /** Returns what finds a node's position by its tree and its id, or −1. */
    private static IntBinaryOperator finder(int[] trees, int[] ids) {
        long[] keys = IntStream.range(0, ids.length)
                .mapToLong(i -> key(trees[i], ids[i]))
                .sorted()
                .toArray();
        require(IntStream.range(1, keys.length).allMatch(i -> keys[i] != keys[i - 1]), "a tree lists a node twice");
        int[] positions = new int[keys.length];
        IntStream.range(0, ids.length).forEach(i -> positions[Arrays.binarySearch(keys, key(trees[i], ids[i]))] = i);
        return (tree, id) -> {
            int rank = Arrays.binarySearch(keys, key(tree, id));
            return rank < 0 ? -1 : positions[rank];
        };
    }

    private static long key(int tree, int id) {
        return ((long) tree << Integer.SIZE) + id;
    }

    /** The older form lists leaves among the nodes, and names each by its tree and an id. A tree's root is its first node. */
    private void packListed(String prefix, PackedParts packing) {
        List<String> modes = texts("nodes_modes");
        int count = modes.size();
        int[] trees = column("nodes_treeids", count);
        int[] features = column("nodes_featureids", count);
        int[] yes = column("nodes_truenodeids", count);
        int[] no = column("nodes_falsenodeids", count);
        int[] missing = missing(count);
        double[] thresholds = numbers("nodes_values");
        require(thresholds.length == count, "it must have " + count + " nodes_values");
        IntBinaryOperator find = finder(trees, column("nodes_nodeids", count));
        Splits splits = new Splits(count);
        List<String> known = MODES.stream().map(Mode::name).toList();
        for (int i = 0; i < count; i++) {
            if (!modes.get(i).equals("LEAF")) {
                splits.branch(
                        i,
                        features[i],
                        mode(known.indexOf(modes.get(i))),
                        new double[] {thresholds[i]},
                        missing[i] != 0,
                        find.applyAsInt(trees[i], yes[i]),
                        find.applyAsInt(trees[i], no[i]));
            }
        }
        double[] weights = numbers(prefix + "weights");
        int[] voters = column(prefix + "treeids", weights.length);
        int[] leaves = column(prefix + "nodeids", weights.length);
        Arrays.setAll(leaves, i -> find.applyAsInt(voters[i], leaves[i]));
        int[] targets = column(prefix + "ids", weights.length);
        Set<Integer> seen = new HashSet<>();
        int[] roots = IntStream.range(0, count).filter(i -> seen.add(trees[i])).toArray();
        int width = prefix.equals("class_") ? classes() : integer("n_targets", 1);
        ForestLayout.of(splits, roots, new Votes(leaves, targets, weights), width, aggregate())
                .forEach(packing::put);
        int sole = targets.length > 0 && IntStream.of(targets).allMatch(id -> id == targets[0]) ? targets[0] : -1;
        packing.put(
                VOTING, Tensor.wrap(new int[] {sole, DoubleStream.of(weights).allMatch(w -> w >= 0) ? 1 : 0}, 2));
    }

    private static Mode mode(int number) {
        require(number >= 0 && number < MODES.size(), "one of its nodes_modes is unknown");
        return MODES.get(number);
    }

    /** The newer form numbers branches and leaves apart. Here the leaves follow the branches. */
    private void packLinked(PackedParts packing) {
        double[] thresholds = numbers("nodes_splits");
        double[] weights = numbers("leaf_weights");
        double[] members = numbers("membership_values");
        int count = thresholds.length;
        int[] modes = attribute("nodes_modes").tensor().toIntArray();
        require(modes.length == count, "it must have " + count + " nodes_modes");
        int[] features = column("nodes_featureids", count);
        int[] yes = children("true", count);
        int[] no = children("false", count);
        int[] missing = missing(count);
        Splits splits = new Splits(count + weights.length);
        int member = 0;
        for (int i = 0; i < count; i++) {
            double[] values = {thresholds[i]};
            if (mode(modes[i]) == Mode.BRANCH_MEMBER) {
                require(member < members.length, "its membership_values hold too few sets");
                values = Arrays.stream(members, member, members.length)
                        .takeWhile(x -> !Double.isNaN(x))
                        .toArray();
                member += values.length + 1;
            }
            splits.branch(i, features[i], mode(modes[i]), values, missing[i] != 0, yes[i], no[i]);
        }
        int[] roots = IntStream.of(integers("tree_roots"))
                .map(root -> root < count ? root : -1)
                .toArray();
        int[] leaves = IntStream.range(count, count + weights.length).toArray();
        Votes votes = new Votes(leaves, column("leaf_targetids", weights.length), weights);
        ForestLayout.of(splits, roots, votes, integer("n_targets", 1), aggregate())
                .forEach(packing::put);
    }

    private int[] children(String side, int count) {
        int[] ids = column("nodes_" + side + "nodeids", count);
        int[] isLeaf = column("nodes_" + side + "leafs", count);
        Arrays.setAll(ids, i -> ids[i] < 0 ? -1 : isLeaf[i] != 0 ? count + ids[i] : ids[i] < count ? ids[i] : -1);
        return ids;
    }

    /** Returns {@code [rows, targets]}, with the base values added. */
    private Tensor scores() {
        Tensor x = rows(type(0) == DataType.FLOAT64 ? ElementType.F64 : ElementType.F32);
        Forest forest = new Forest(this::part, x);
        Algorithm walk = forest.scores(aggregate());
        Tensor scores = matrix(applied(walk, forest.operands()).getFirst(), 1);
        double[] base = numbers("base_values");
        require(base.length <= scores.shape(1), "it has more base_values than targets");
        Tensor padded = Tensor.wrap(Arrays.copyOf(base, (int) scores.shape(1)), scores.shape(1));
        return base.length == 0 ? scores : map(scores, padded, (sum, start) -> sum.add(start.to(sum.type())));
    }

    private Tensor regress() {
        return transformed(scores());
    }

    private Tensor ensemble() {
        return transformed(scores(), List.of(Transform.values()).get(integer(TRANSFORM, 0)));
    }

    /** Of two classes, exporters give weights to only one: probabilities if none is negative, and else margins. They are the second's. */
    private Tensor classify() {
        Tensor scores = scores();
        int[] voting = part(VOTING).reshape(2).toIntArray();
        if (classes() != 2 || voting[0] < 0) {
            return classified(scores);
        }
        Tensor score = scores.slice(1, voting[0], voting[0] + 1L);
        boolean probability = voting[1] != 0 && transform() != Transform.LOGISTIC;
        Tensor winners = map(score.squeeze(1), s -> s.gt(probability ? 0.5 : 0));
        boolean alone = voting[0] == 0 && numbers("base_values").length < 2;
        return classified(winners, alone ? paired(score, probability) : transformed(scores));
    }
}
