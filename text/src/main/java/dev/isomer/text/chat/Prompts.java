package dev.isomer.text.chat;

import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.grammar.Constraint;
import dev.isomer.text.grammar.Grammar;
import dev.isomer.text.grammar.GrammarBudget;
import dev.isomer.text.grammar.Notation;
import dev.isomer.text.grammar.SchemaException;
import dev.isomer.text.grammar.TokenIndex;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Makes one model's {@link Prompt}s. Thread-safe. */
public final class Prompts {
    /**
     * What an answer may do with tools.
     *
     * @param shown the tools that the model is told of
     * @param callable those that it may call
     * @param forced whether it must call one
     * @param several whether it may make more than one call
     */
    public record ToolUse(List<ChatTool> shown, List<ChatTool> callable, boolean forced, boolean several) {}

    private final TextFormat format;
    private final MarkerTokens tokens;
    private @Nullable TokenIndex index;

    public Prompts(TextFormat format, int vocabulary) {
        this.format = format;
        this.tokens = new MarkerTokens(format.tokenizer(), vocabulary);
    }

    /** Returns the prompt that continues some ids, in a grammar if there is one. */
    public Prompt completion(int[] ids, @Nullable Grammar text) {
        return new Prompt(format, ids, format.newStream(), constraint(text), null, Map.of(), null);
    }

    /** Returns the prompt of a chat whose answer, after any thoughts, is calls, or text in a grammar if there is one. */
    public Prompt chat(
            List<ChatMessage> messages,
            ToolUse use,
            ChatSettings settings,
            @Nullable Grammar text,
            GrammarBudget budget) {
        return chat(format.checking(budget::check).chat(messages, use.shown(), settings), use, settings, text, budget);
    }

    /** Returns the same from the ids that the chat template made. */
    public Prompt chat(int[] ids, ToolUse use, ChatSettings settings, @Nullable Grammar text, GrammarBudget budget) {
        CallSyntax syntax = use.callable().isEmpty() ? null : syntax(use.forced());
        Grammar answer = answer(syntax, use, settings, text, budget);
        CallReader.Calls calls = null;
        if (syntax != null) {
            Map<String, ChatTool> tools = use.callable().stream().collect(Collectors.toMap(ChatTool::name, t -> t));
            calls = new CallReader.Calls(
                    syntax, tools, use.several(), use.forced() || text != null, Arrays.hashCode(ids));
        }
        Thoughts.Plan thoughts = format.chatFormat()
                .reasoning()
                .map(reasoning -> plan(reasoning, ids, settings, answer))
                .orElse(null);
        return new Prompt(
                format,
                ids,
                format.newAnswerStream(),
                constraint(answer == null || thoughts == null ? answer : orThoughts(answer, thoughts, ids)),
                calls,
                syntax == null ? Map.of() : tokens.byId(syntax.markers()),
                thoughts);
    }

    /** Returns the grammar of what follows the thoughts, if that is bound. */
    private @Nullable Grammar answer(
            @Nullable CallSyntax syntax,
            ToolUse use,
            ChatSettings settings,
            @Nullable Grammar bound,
            GrammarBudget budget) {
        boolean strict = use.callable().stream().anyMatch(ChatTool::strict);
        boolean harmony = format.chatFormat().isHarmony();
        // Only a grammar keeps gpt-oss from beginning another message of thoughts once its budget is spent.
        if (bound == null && !use.forced() && !strict && !(harmony && settings.allowance() < Integer.MAX_VALUE)) {
            return null;
        }
        UnaryOperator<Grammar> message =
                body -> harmony ? Grammar.sequence(HarmonyReader.header("final", tokens), body) : body;
        Grammar text = bound == null ? Grammar.anyText() : bound;
        if (syntax == null) {
            return message.apply(text);
        }
        CallGrammar calls = new CallGrammar(syntax, arguments(use, syntax.notation(), budget), use.several(), tokens);
        if (syntax == CallSyntax.HARMONY) {
            return use.forced() ? calls.alone() : Grammar.choice(List.of(calls.alone(), message.apply(text)));
        } else if (use.forced()) {
            return message.apply(calls.alone());
        }
        return message.apply(bound == null ? calls.amongText() : Grammar.choice(List.of(calls.alone(), bound)));
    }

    private Thoughts.Plan plan(ReasoningSyntax syntax, int[] ids, ChatSettings settings, @Nullable Grammar answer) {
        return new Thoughts.Plan(
                syntax,
                tokens,
                syntax != ReasoningSyntax.HARMONY && tokens.ends(ids, syntax.opener, syntax.label),
                settings.allowance(),
                answer == null ? null : () -> new Constraint(Grammar.sequence(syntax.gap(tokens), answer), index()));
    }

    /** Lets a bound answer begin with thoughts, where the model may be expected to. */
    private Grammar orThoughts(Grammar answer, Thoughts.Plan thoughts, int[] ids) {
        ReasoningSyntax syntax = thoughts.syntax();
        boolean expected = format.chatFormat().reasons()
                && tokens.id(syntax.opener).isPresent()
                && !tokens.ends(ids, syntax.closer, "");
        return expected ? Grammar.choice(List.of(answer, syntax.opening(tokens))) : answer;
    }

    private CallSyntax syntax(boolean forced) {
        return format.chatFormat().syntax().orElseGet(() -> {
            if (forced) {
                return CallSyntax.QWEN;
            }
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "This model's chat template writes tool calls in a form that cannot be read: only those of Qwen,"
                            + " Llama 3, Mistral, Gemma 4, gpt-oss, Granite, LFM2 and Phi can. Force a call, with the"
                            + " tool choice \"required\" or a tool's name.");
        });
    }

    private static Map<String, Grammar> arguments(ToolUse use, Notation notation, GrammarBudget budget) {
        Grammar any =
                notation == Notation.JSON ? Grammar.json() : Grammar.schema("{\"type\": \"object\"}", notation, budget);
        Map<String, Grammar> tools = new LinkedHashMap<>();
        use.callable()
                .forEach(tool -> tools.put(
                        tool.name(), use.forced() || tool.strict() ? arguments(tool, notation, budget) : any));
        return tools;
    }

    private static Grammar arguments(ChatTool tool, Notation notation, GrammarBudget budget) {
        String what = "The parameters of the tool " + tool.name();
        Map<String, @Nullable Object> schema = new LinkedHashMap<>(JsonArguments.object(tool.parameters(), what));
        Object type = schema.get("type");
        if (type != null && !type.equals("object")) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    what + " must have the type \"object\", but have " + JsonText.line(type) + ".");
        }
        boolean implied = type == null && !schema.containsKey("$ref") && !schema.containsKey("anyOf");
        schema.put("type", "object");
        try {
            return Grammar.schema(implied ? JsonText.line(schema) : tool.parameters(), notation, budget);
        } catch (SchemaException refusal) {
            throw new IsomerException(refusal.reason(), what + ": " + refusal.getMessage(), refusal);
        }
    }

    private @Nullable Constraint constraint(@Nullable Grammar grammar) {
        return grammar == null ? null : new Constraint(grammar, index());
    }

    private synchronized TokenIndex index() {
        if (index == null) {
            index = TokenIndex.of(tokens.vocabulary(), format.tokenizer()::bytes, format::isEnd);
        }
        return index;
    }
}
