package dev.isomer.text.chat;

import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.grammar.Constraint;
import dev.isomer.text.grammar.Grammar;
import dev.isomer.text.grammar.GrammarBudget;
import dev.isomer.text.grammar.SchemaException;
import dev.isomer.text.grammar.TokenIndex;
import dev.isomer.text.tokenizer.Tokenizer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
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
    private final int vocabulary;
    private @Nullable TokenIndex index;

    public Prompts(TextFormat format, int vocabulary) {
        this.format = format;
        this.vocabulary = vocabulary;
    }

    /** Returns the prompt that continues some ids, in a grammar if there is one. */
    public Prompt completion(int[] ids, @Nullable Grammar text) {
        return new Prompt(ids, format.newStream(), constraint(text), null, Map.of());
    }

    /** Returns the prompt of a chat whose answer is calls, or text in a grammar if there is one. */
    public Prompt chat(List<ChatMessage> messages, ToolUse use, @Nullable Grammar text, GrammarBudget budget) {
        int[] ids = format.checking(budget::check).chat(messages, use.shown());
        if (use.callable().isEmpty()) {
            return new Prompt(ids, format.newAnswerStream(), constraint(text), null, Map.of());
        }
        CallSyntax syntax = syntax(use.forced());
        Map<String, Grammar> tools = new LinkedHashMap<>();
        use.callable()
                .forEach(tool -> tools.put(
                        tool.name(), use.forced() || tool.strict() ? arguments(tool, budget) : Grammar.json()));
        Grammar calls = syntax.grammar(tools, use.several(), this::marker);
        Grammar answer = use.forced() ? calls : text == null ? null : Grammar.choice(List.of(calls, text));
        boolean onlyAtStart = answer != null;
        if (answer == null && use.callable().stream().anyMatch(ChatTool::strict)) {
            answer = syntax.amongText(tools, use.several(), this::marker);
        }
        Tokenizer tokenizer = format.tokenizer();
        Map<Integer, String> markers = new HashMap<>();
        for (String marker : syntax.markers) {
            tokenizer.id(marker).stream().filter(tokenizer::isSpecial).forEach(id -> markers.put(id, marker));
        }
        return new Prompt(
                ids,
                format.newAnswerStream(),
                constraint(answer),
                new CallReader(syntax, tools.keySet(), use.several(), onlyAtStart, ids),
                markers);
    }

    private CallSyntax syntax(boolean forced) {
        return format.chatFormat().syntax().orElseGet(() -> {
            if (forced) {
                return CallSyntax.QWEN;
            }
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "This model's chat template writes tool calls in a form that cannot be read: only those of Qwen,"
                            + " Llama 3 and Mistral can. Force a call, with the tool choice \"required\" or a tool's name.");
        });
    }

    private static Grammar arguments(ChatTool tool, GrammarBudget budget) {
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
            return Grammar.schema(implied ? JsonText.line(schema) : tool.parameters(), budget);
        } catch (SchemaException refusal) {
            throw new IsomerException(refusal.reason(), what + ": " + refusal.getMessage(), refusal);
        }
    }

    private Grammar marker(String spelling) {
        OptionalInt id = format.tokenizer().id(spelling);
        return id.isPresent() && id.getAsInt() < vocabulary ? Grammar.token(id.getAsInt()) : Grammar.literal(spelling);
    }

    private @Nullable Constraint constraint(@Nullable Grammar grammar) {
        return grammar == null ? null : new Constraint(grammar, index());
    }

    private synchronized TokenIndex index() {
        if (index == null) {
            index = TokenIndex.of(vocabulary, format.tokenizer()::bytes, format::isEnd);
        }
        return index;
    }
}
