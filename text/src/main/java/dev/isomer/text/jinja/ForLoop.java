package dev.isomer.text.jinja;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One run of a {@code for}, and its {@code loop} variable. As in Jinja2, its condition is tested no earlier than needed. */
final class ForLoop {
    final Statement.For statement;
    final Scope scope;
    final int depth;
    private final Evaluator evaluator;
    private final RenderBudget budget;
    private final List<?> candidates;
    private final List<Object> accepted = new ArrayList<>();
    private int tested;
    private int index = -1;
    private @Nullable Object lastChange;

    ForLoop(Statement.For statement, Object items, Scope scope, int depth, Evaluator evaluator, RenderBudget budget) {
        this.statement = statement;
        this.candidates = PythonValues.iterate(items, budget);
        this.scope = scope;
        this.depth = depth;
        this.evaluator = evaluator;
        this.budget = budget;
    }

    boolean advance() {
        if (!reaches(index + 1)) {
            return false;
        }
        index++;
        return true;
    }

    Object current() {
        return item(index);
    }

    private Object item(int position) {
        return statement.condition() == null ? candidates.get(position) : accepted.get(position);
    }

    private boolean reaches(int position) {
        Expression condition = statement.condition();
        if (condition == null) {
            return position < candidates.size();
        }
        while (accepted.size() <= position && tested < candidates.size()) {
            Object candidate = candidates.get(tested++);
            if (evaluator.accepts(statement.target(), candidate, condition, scope)) {
                budget.add(accepted, candidate);
            }
        }
        return position < accepted.size();
    }

    long length() {
        return reaches(candidates.size() - 1) ? candidates.size() : accepted.size();
    }

    @Nullable
    Object attribute(String name) {
        return switch (name) {
            case "index" -> index + 1L;
            case "index0" -> (long) index;
            case "revindex" -> length() - index;
            case "revindex0" -> length() - index - 1;
            case "first" -> index == 0;
            case "last" -> !reaches(index + 1);
            case "length" -> length();
            case "depth" -> depth + 1L;
            case "depth0" -> (long) depth;
            case "previtem" -> index > 0 ? item(index - 1) : new Undefined("there is no previous item");
            case "nextitem" -> reaches(index + 1) ? item(index + 1) : new Undefined("there is no next item");
            case "cycle", "changed" -> new Invocable.Method(this, name);
            default -> null;
        };
    }

    Object cycle(List<Object> choices) {
        if (choices.isEmpty()) {
            throw TemplateError.invalid("loop.cycle needs an argument");
        }
        return choices.get(index % choices.size());
    }

    boolean changed(List<Object> values) {
        boolean changed = lastChange == null || !PythonValues.equal(lastChange, values, budget);
        lastChange = values;
        return changed;
    }
}
