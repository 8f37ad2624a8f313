package dev.isomer.models.generation;

import dev.isomer.models.Message;
import dev.isomer.models.Tool;
import dev.isomer.models.ToolCall;
import dev.isomer.models.tokenizer.ControlTokens;
import dev.isomer.models.tokenizer.PromptEncoder;
import dev.isomer.models.tokenizer.Tokenizer;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns conversations into ids. What a template makes of tools and names is learnt by rendering a sample. Thread-safe. */
final class ChatFormat {
    // Marks come from the Private Use Area, which no normalization changes and no template trims.
    private static final char FIRST_MARK = 0xE000;
    private static final char LAST_MARK = 0xF8FF;
    private static final Pattern ESCAPE = Pattern.compile("\\\\u([ef][0-9a-f]{3})");

    /** Whether the template writes tools, calls and results, and the syntax of an answer's calls if it can be read. */
    private record ToolSupport(boolean written, Optional<CallSyntax> syntax) {}

    private final ChatTemplate template;
    private final Tokenizer tokenizer;
    private final ControlTokens controls;

    /** By role, whether the template writes a participant's name. */
    private final Map<String, Boolean> writesName = new ConcurrentHashMap<>();

    /** Found at first use. Threads that race find the same. */
    private volatile @Nullable ToolSupport support;

    ChatFormat(ChatTemplate template, Tokenizer tokenizer) {
        this.template = template;
        this.tokenizer = tokenizer;
        this.controls = new ControlTokens(
                tokenizer, sample(List.of(Message.user(""), Message.assistant(""), Message.user("")), List.of()));
    }

    private String sample(List<Message> messages, List<Tool> tools) {
        try {
            return template.render(new Conversation(messages, tools).variables(UnaryOperator.identity()), _ -> {});
        } catch (IsomerException refusal) {
            return "";
        }
    }

    private ToolSupport support() {
        ToolSupport known = support;
        if (known == null) {
            String chat = sample(
                    List.of(
                            Message.user("Hello"),
                            Message.assistant("", List.of(ToolCall.of("sample123", "sample", "{\"a\": \"ARGUMENT\"}"))),
                            Message.tool("sample123", "OUTCOME")),
                    List.of(Tool.of("sample", "PURPOSE", """
                            {"type": "object", "properties": {"a": {"type": "string", "description": "A"}}, "required": ["a"]}""")));
            boolean written = chat.contains("PURPOSE") && chat.contains("ARGUMENT") && chat.contains("OUTCOME");
            known = new ToolSupport(written, written ? CallSyntax.in(chat, "sample") : Optional.of(CallSyntax.QWEN));
            support = known;
        }
        return known;
    }

    /** Returns how the model writes a call, unless that is in a way that cannot be read. */
    Optional<CallSyntax> syntax() {
        return support().syntax();
    }

    /** Returns the conversation as the template gets it. */
    Conversation adapted(Conversation given) {
        if (given.usesTools() && !support().written()) {
            // Describing joins messages, which then have no one name.
            return given.withNamesInText(_ -> false).described();
        }
        Conversation chat = given.withNamesInText(role -> writesName.computeIfAbsent(role, this::sampleHasName));
        return chat.usesTools() && syntax().filter(CallSyntax::isMistral).isPresent() ? chat.withShortIds() : chat;
    }

    private boolean sampleHasName(String role) {
        Message hello = Message.user("Hello");
        List<Message> chat = switch (role) {
            case "system" -> List.of(Message.system("Hello").withName("SPEAKER"), hello);
            case "user" -> List.of(hello.withName("SPEAKER"));
            default -> List.of(hello, Message.assistant("Hello").withName("SPEAKER"), hello);
        };
        return sample(chat, List.of()).contains("SPEAKER");
    }

    /**
     * Returns the ids of a conversation, in which only the template has written control tokens.
     *
     * <p>Marking whole spellings leaves all other text as the template expects it. But a template that cuts or joins texts
     * could make a spelling out of parts. Marking the parts too prevents that, yet hides tags that templates look for.
     * So the second rendering is the judge of the first, and is used only if their control tokens differ.
     */
    int[] encode(Conversation given, int contextLength) {
        Conversation chat = adapted(given);
        char mark = unusedMark(chat);
        Map<String, @Nullable Object> whole = chat.variables(text -> controls.markWhole(text, mark));
        PromptEncoder encoder = new PromptEncoder(tokenizer, contextLength, mark);
        String text = render(whole, mark, encoder);
        int[] ids = encoder.encode(text);
        Map<String, @Nullable Object> parts = chat.variables(part -> controls.markParts(part, mark));
        if (parts.equals(whole)) {
            return ids;
        }
        String guarded = render(parts, mark, _ -> {});
        return Arrays.equals(controls.in(text, mark), controls.in(guarded, mark)) ? ids : encoder.encode(guarded);
    }

    private String render(Map<String, @Nullable Object> variables, char mark, Consumer<String> listener) {
        // A template may write the mark as JSON or Python escapes it.
        String escape = "\\u" + Integer.toHexString(mark);
        String plain = String.valueOf(mark);
        return template.render(variables, part -> listener.accept(part.replace(escape, plain)))
                .replace(escape, plain);
    }

    private static char unusedMark(Conversation chat) {
        BitSet used = new BitSet();
        var _ = chat.variables(text -> {
            text.chars().filter(c -> c >= FIRST_MARK).forEach(used::set);
            for (Matcher escape = ESCAPE.matcher(text); escape.find(); ) {
                used.set(Integer.parseInt(escape.group(1), 16));
            }
            return text;
        });
        int mark = used.nextClearBit(FIRST_MARK);
        if (mark > LAST_MARK) {
            throw new IsomerException(
                    Reason.TOO_LONG, "A chat may hold all but one of the 6,400 characters from U+E000 to U+F8FF.");
        }
        return (char) mark;
    }
}
