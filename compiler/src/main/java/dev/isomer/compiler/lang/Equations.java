package dev.isomer.compiler.lang;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Prints an algorithm. A long subexpression gets a name, so that the text grows only with the number of nodes. */
final class Equations {
    private static final int INLINE_LENGTH = 48;

    private final Map<Object, String> texts = new HashMap<>();
    private final Map<String, Integer> nameCounts = new HashMap<>();
    private final StringBuilder lines = new StringBuilder();

    String expression(Node node) {
        String text = text(node);
        return lines + text;
    }

    String algorithm(Definition definition) {
        lines.append("algorithm ").append(definition.name()).append('\n');
        for (ParamNode param : definition.params()) {
            if (!param.inferred()) {
                line("param " + text(param) + " " + param.type());
            }
        }
        for (Array input : definition.operands()) {
            if (input instanceof InputArray given) {
                line("input " + header(input, input.shape())
                        + (given.runValues() > 0 ? " in " + given.runValues() + " runs" : "")
                        + (given.wordsInShort() > 0 ? " with " + given.wordsInShort() + " words in a short" : ""));
            }
        }
        for (StageArray stage : definition.stages()) {
            String header = header(stage, stage.axes());
            if (stage.scatter() instanceof StageArray.Scatter(int at, InputArray slots, AxisNode pages, int size)) {
                header += " with axis " + at + " at " + slots + " in " + declared(pages) + " x " + size;
            }
            if (stage.target() instanceof StateArray state) {
                header += " into " + state + texts(stage.place());
            }
            line(header + " = " + text(stage.value()));
        }
        line("outputs " + definition.outputs());
        return lines.toString();
    }

    private void line(String text) {
        lines.append("  ").append(text).append('\n');
    }

    private String header(Array array, List<AxisNode> axes) {
        List<String> dimensions = new ArrayList<>();
        for (AxisNode axis : axes) {
            dimensions.add(declared(axis));
        }
        return array.name() + dimensions + " " + array.type()
                + (array.strides().isEmpty() ? "" : " strides " + array.strides());
    }

    private String declared(AxisNode axis) {
        return text(axis) + " < " + text(axis.extent());
    }

    private String unique(String name) {
        int count = nameCounts.getOrDefault(name, 0) + 1;
        nameCounts.put(name, count);
        return count == 1 ? name : name + "'" + count;
    }

    private String named(String text) {
        if (text.length() <= INLINE_LENGTH) {
            return text;
        }
        String name = unique("%t");
        line(name + " = " + text);
        return name;
    }

    private List<String> texts(List<Node> nodes) {
        List<String> list = new ArrayList<>();
        for (Node node : nodes) {
            list.add(text(node));
        }
        return list;
    }

    private String text(Node node) {
        String text = texts.get(node);
        if (text == null) {
            text = switch (node.form()) {
                case Form.Constant(long bits) -> Bits.text(node.type(), bits);
                case Form.Variable() ->
                    unique(
                            switch (node) {
                                case AxisNode axis -> axis.name();
                                case ParamNode param -> param.inferred() ? "#" + param.name() : "$" + param.name();
                                default -> "%acc";
                            });
                case Form.Apply(Op op, List<Node> operands) ->
                    named(op.name().toLowerCase(Locale.ROOT) + "(" + String.join(", ", texts(operands)) + ")");
                case Form.Dot dot -> named("dotBytes(" + String.join(", ", texts(dot.operands())) + ")");
                case Form.Tuple tuple -> texts(tuple.operands()).toString();
                case Form.Select select ->
                    named("(" + text(select.left()) + " " + select.test().symbol() + " " + text(select.right()) + " ? "
                            + text(select.then()) + " : " + text(select.otherwise()) + ")");
                case Form.Load load ->
                    named(load.array().name() + (load.clampAll() ? ".clamped" : "") + texts(load.operands()));
                case Form.Result(Fold fold, int position) ->
                    text(fold) + (fold.carried().size() == 1 ? "" : "." + position);
            };
            texts.put(node, text);
        }
        return text;
    }

    private String text(Fold fold) {
        String text = texts.get(fold);
        if (text == null) {
            text = named(
                    (fold.sweeps() ? Sweeps.describe(fold) + " for " + texts(List.copyOf(fold.swept())) + ": " : "")
                            + "fold(" + declared(fold.axis()) + " from " + text(fold.from()) + " to " + text(fold.to())
                            + (fold.step() == 1 ? "" : " every " + fold.step()) + ", " + texts(fold.carried()) + " = "
                            + texts(fold.initial()) + " then " + texts(fold.updates()) + ")");
            texts.put(fold, text);
        }
        return text;
    }
}
