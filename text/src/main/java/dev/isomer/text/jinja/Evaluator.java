package dev.isomer.text.jinja;

import java.time.Clock;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Walks the syntax tree for one rendering. */
@SuppressWarnings("IfChainToSwitch") // A pattern switch spins a class on first use, which delays the first token.
final class Evaluator {
    private final RenderBudget budget;
    private final @Nullable Clock clock;
    private int depth;
    private int calls;

    Evaluator(RenderBudget budget, @Nullable Clock clock) {
        this.budget = budget;
        this.clock = clock;
    }

    String render(List<Statement> body, Scope scope) {
        return render(body, scope, new OutputBuffer(budget));
    }

    String render(List<Statement> body, Scope scope, OutputBuffer out) {
        run(body, scope, out);
        return out.toString();
    }

    /** Runs a body, and returns the jump that cut it short, if any. */
    private Statement.@Nullable Jump run(List<Statement> body, Scope scope, OutputBuffer out) {
        descend();
        Statement.Jump jump = null;
        for (int i = 0; i < body.size() && jump == null; i++) {
            try {
                jump = execute(body.get(i), scope, out);
            } catch (TemplateError refusal) {
                throw refusal.at(body.get(i).line());
            }
        }
        depth--;
        return jump;
    }

    private void descend() {
        budget.step(1);
        if (++depth > TemplateLimits.EVALUATION_DEPTH) {
            throw TemplateError.limit(
                    "the nesting of calls, blocks and expressions", TemplateLimits.EVALUATION_DEPTH, "levels");
        }
    }

    private Statement.@Nullable Jump execute(Statement statement, Scope scope, OutputBuffer out) {
        if (statement instanceof Statement.Print print) {
            out.add(Printer.str(evaluate(print.value(), scope), budget));
        } else if (statement instanceof Statement.If choice) {
            return run(chosen(choice, scope), scope, out);
        } else if (statement instanceof Statement.For loop) {
            return iterate(new ForLoop(loop, evaluate(loop.items(), scope), scope, 0, this, budget), out);
        } else if (statement instanceof Statement.Assign assignment) {
            assign(assignment.target(), marked(assignment.value(), scope), scope);
        } else if (statement instanceof Statement.With with) {
            Scope inner = new Scope(scope);
            for (Statement.Assign assignment : with.assignments()) {
                assign(assignment.target(), marked(assignment.value(), scope), inner);
            }
            return run(with.body(), inner, out);
        } else if (statement instanceof Statement.Macro macro) {
            scope.set(macro.name(), close(macro, scope));
        } else if (statement instanceof Statement.CallBlock block) {
            CallArguments arguments = arguments(block.call().arguments(), scope);
            arguments.keywords.put("caller", close(block.caller(), scope));
            out.add(Printer.str(call(evaluate(block.call().callee(), scope), arguments), budget));
        } else {
            return (Statement.Jump) statement;
        }
        return null;
    }

    private Invocable close(Statement.Macro macro, Scope scope) {
        budget.items(scope.size());
        return new Invocable.Closure(macro, scope);
    }

    private List<Statement> chosen(Statement.If choice, Scope scope) {
        for (Statement.Branch branch : choice.branches()) {
            if (PythonValues.truth(evaluate(branch.condition(), scope))) {
                return branch.body();
            }
        }
        return choice.otherwise();
    }

    private Statement.@Nullable Jump iterate(ForLoop loop, OutputBuffer out) {
        // Jinja2 runs the else branch unless some iteration reached the end of the body.
        boolean completed = false;
        while (loop.advance()) {
            Scope inner = new Scope(loop.scope);
            inner.set("loop", loop);
            assign(loop.statement.target(), loop.current(), inner);
            Statement.Jump jump = run(loop.statement.body(), inner, out);
            if (jump == null) {
                completed = true;
            } else if (jump.leavesLoop()) {
                break;
            }
        }
        return completed ? null : run(loop.statement.otherwise(), new Scope(loop.scope), out);
    }

    /** Whether a loop's condition holds for an item. */
    boolean accepts(Expression target, Object item, Expression condition, Scope scope) {
        Scope inner = new Scope(scope);
        assign(target, item, inner);
        return PythonValues.truth(evaluate(condition, inner));
    }

    private void assign(Expression target, Object value, Scope scope) {
        budget.step(1);
        if (target instanceof Expression.Name name) {
            scope.set(budget.scan(name.name()), value);
        } else if (target instanceof Expression.Attribute attribute) {
            Object owner = evaluate(attribute.owner(), scope);
            if (!(owner instanceof Namespace namespace)) {
                throw PythonValues.mismatch("setting '" + attribute.name() + "'", "a namespace", owner);
            }
            budget.items(0);
            namespace.set(budget.scan(attribute.name()), value);
        } else {
            List<Expression> targets = ((Expression.Items) target).items();
            List<?> values = PythonValues.iterate(Markup.plain(value), budget);
            if (values.size() != targets.size()) {
                throw TemplateError.invalid(
                        "cannot unpack " + values.size() + " values into " + targets.size() + " names");
            }
            for (int i = 0; i < targets.size(); i++) {
                assign(targets.get(i), values.get(i), scope);
            }
        }
    }

    private Object evaluate(Expression expression, Scope scope) {
        return Markup.plain(marked(expression, scope));
    }

    /** Evaluates an expression whose result may be {@link Markup}. */
    private Object marked(Expression expression, Scope scope) {
        try {
            descend();
            Object value = compute(expression, scope);
            depth--;
            return value;
        } catch (TemplateError refusal) {
            throw refusal.at(expression.line());
        }
    }

    private Object compute(Expression expression, Scope scope) {
        if (expression instanceof Expression.Literal literal) {
            return literal.value();
        } else if (expression instanceof Expression.Name name) {
            return scope.get(budget.scan(name.name()));
        } else if (expression instanceof Expression.Chain chain) {
            return chain(chain, scope);
        } else if (expression instanceof Expression.Attribute attribute) {
            return Members.attribute(evaluate(attribute.owner(), scope), attribute.name(), budget);
        } else if (expression instanceof Expression.Index index) {
            return Members.item(evaluate(index.owner(), scope), evaluate(index.key(), scope), budget);
        } else if (expression instanceof Expression.Filter filter) {
            return Filters.apply(
                    filter.name(), marked(filter.subject(), scope), arguments(filter.arguments(), scope), budget);
        } else if (expression instanceof Expression.Test test) {
            return Tests.apply(
                    test.name(), evaluate(test.subject(), scope), arguments(test.arguments(), scope), budget);
        } else if (expression instanceof Expression.Call call) {
            return call(evaluate(call.callee(), scope), arguments(call.arguments(), scope));
        } else if (expression instanceof Expression.Unary unary) {
            return PythonOperators.unary(unary.operator(), evaluate(unary.operand(), scope));
        } else if (expression instanceof Expression.Conditional choice) {
            return marked(
                    PythonValues.truth(evaluate(choice.condition(), scope)) ? choice.then() : choice.otherwise(),
                    scope);
        } else if (expression instanceof Expression.Slice slice) {
            return slice(slice, scope);
        } else if (expression instanceof Expression.Items items) {
            return items(items, scope);
        } else if (expression instanceof Expression.Dict dict) {
            return dict(dict, scope);
        }
        return render(((Expression.Capture) expression).body(), new Scope(scope));
    }

    private Object chain(Expression.Chain chain, Scope scope) {
        Object left = marked(chain.first(), scope);
        for (Expression.Link link : chain.links()) {
            try {
                if (chain.precedence() == Expression.Precedence.OR || chain.precedence() == Expression.Precedence.AND) {
                    if (PythonValues.truth(Markup.plain(left)) == (chain.precedence() == Expression.Precedence.OR)) {
                        return left;
                    }
                    left = marked(link.operand(), scope);
                } else if (chain.precedence() == Expression.Precedence.COMPARISON) {
                    Object right = evaluate(link.operand(), scope);
                    if (!PythonOperators.compare(link.operator(), Markup.plain(left), right, budget)) {
                        return false;
                    }
                    left = right;
                } else {
                    left = PythonOperators.binary(link.operator(), left, marked(link.operand(), scope), budget);
                }
            } catch (TemplateError refusal) {
                throw refusal.at(link.line());
            }
        }
        return chain.precedence() == Expression.Precedence.COMPARISON ? true : left;
    }

    private Object slice(Expression.Slice slice, Scope scope) {
        return Members.slice(
                evaluate(slice.owner(), scope),
                evaluate(slice.start(), scope),
                evaluate(slice.stop(), scope),
                evaluate(slice.step(), scope),
                budget);
    }

    private Object items(Expression.Items items, Scope scope) {
        budget.items(items.items().size());
        List<Object> values = new ArrayList<>(items.items().size());
        for (Expression item : items.items()) {
            values.add(evaluate(item, scope));
        }
        return items.tuple() ? new PythonSequence("tuple", values) : values;
    }

    private Object dict(Expression.Dict dict, Scope scope) {
        budget.items(2L * dict.keys().size());
        Map<Object, Object> values = new LinkedHashMap<>();
        for (int i = 0; i < dict.keys().size(); i++) {
            values.put(
                    PythonValues.key(values, evaluate(dict.keys().get(i), scope), budget),
                    evaluate(dict.values().get(i), scope));
        }
        return values;
    }

    private CallArguments arguments(List<Expression.Argument> written, Scope scope) {
        CallArguments arguments = new CallArguments(new ArrayList<>(), new LinkedHashMap<>());
        for (Expression.Argument argument : written) {
            Object value = evaluate(argument.value(), scope);
            switch (argument.name()) {
                case "" -> arguments.positional.add(value);
                case "*" -> {
                    for (Object item : PythonValues.iterate(value, budget)) {
                        budget.add(arguments.positional, item);
                    }
                }
                case "**" -> {
                    for (Map.Entry<?, ?> entry : PythonValues.dict(value, "**").entrySet()) {
                        addKeyword(arguments, PythonValues.string(entry.getKey(), "**"), entry.getValue());
                    }
                }
                default -> addKeyword(arguments, argument.name(), value);
            }
        }
        return arguments;
    }

    private void addKeyword(CallArguments arguments, String name, Object value) {
        if (arguments.keywords.put(budget.scan(name), value) != null) {
            throw TemplateError.invalid("the argument '" + name + "' is given twice");
        }
    }

    private Object call(Object callee, CallArguments arguments) {
        if (callee instanceof Invocable.Method method) {
            return Methods.call(method.receiver(), method.name(), arguments, budget);
        } else if (callee instanceof Invocable.Function function) {
            return GlobalFunctions.call(function.name(), arguments, clock, budget);
        }
        if (++calls > TemplateLimits.CALL_DEPTH) {
            throw TemplateError.limit("recursion", TemplateLimits.CALL_DEPTH, "calls");
        }
        OutputBuffer out = new OutputBuffer(budget);
        if (callee instanceof Invocable.Closure closure) {
            run(closure.macro().body(), bind(closure, arguments), out);
        } else if (callee instanceof ForLoop loop && loop.statement.recursive()) {
            arguments.bind("loop", "iterable");
            iterate(new ForLoop(loop.statement, arguments.get(0), loop.scope, loop.depth + 1, this, budget), out);
        } else {
            throw PythonValues.mismatch("a call", "a macro, a function or a recursive loop", callee);
        }
        calls--;
        return out.toString();
    }

    private Scope bind(Invocable.Closure closure, CallArguments arguments) {
        Statement.Macro macro = closure.macro();
        Scope scope = new Scope(closure.scope());
        int given = Math.min(macro.parameters().size(), arguments.positional.size());
        for (int i = 0; i < macro.parameters().size(); i++) {
            String name = budget.scan(macro.parameters().get(i));
            Object value = i < given ? arguments.positional.get(i) : arguments.keywords.remove(name);
            if (value == null) {
                Expression fallback = macro.defaults().get(name);
                value = fallback == null
                        ? new Undefined("the argument '" + Printer.brief(name) + "' was not given")
                        : evaluate(fallback, scope);
            }
            scope.set(name, value);
        }
        if (macro.specials().contains("caller")) {
            Object caller = arguments.keywords.remove("caller");
            scope.set("caller", caller == null ? new Undefined("the macro was not called by a 'call' block") : caller);
        }
        CallArguments rest = arguments.after(given);
        if (macro.specials().contains("varargs")) {
            budget.items(rest.positional.size());
            scope.set("varargs", new PythonSequence("tuple", rest.positional));
        } else if (!rest.positional.isEmpty()) {
            throw TemplateError.invalid("'" + macro.name() + "' takes at most " + given + " arguments, but got "
                    + arguments.positional.size());
        }
        if (macro.specials().contains("kwargs")) {
            budget.items(2L * rest.keywords.size());
            scope.set("kwargs", rest.keywords);
        } else {
            new CallArguments(List.of(), rest.keywords).bind(macro.name());
        }
        return scope;
    }
}
