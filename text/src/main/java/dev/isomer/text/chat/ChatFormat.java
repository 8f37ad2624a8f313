package dev.isomer.text.chat;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.tokenizer.ControlTokens;
import dev.isomer.text.tokenizer.PromptEncoder;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns conversations into ids. What a template makes of turns, tools and names is learnt by rendering samples. Thread-safe. */
final class ChatFormat {
    // Marks come from the Private Use Area, which no normalization changes and no template trims.
    private static final char FIRST_MARK = 0xE000;
    private static final char LAST_MARK = 0xF8FF;
    private static final Pattern ESCAPE = Pattern.compile("\\\\u([ef][0-9a-f]{3})");

    private static final String THOUGHT = "PONDERING";

    private final ChatTemplate template;
    private final TokenizerPipeline tokenizer;
    private final ControlTokens controls;

    /** Whether the template writes tools, calls and results. */
    private final boolean writesTools;

    private final Optional<CallSyntax> syntax;
    private final TemplateLayout layout;

    /** How the model sets its thoughts apart, by its template or else by its vocabulary. */
    private final Optional<ReasoningSyntax> reasoning;

    /** Whether the template speaks of thoughts. Many models that never reason have the tokens. */
    private final boolean reasons;

    /** The tags around reasoning, which templates look for in earlier answers, and which open no role. */
    private final List<String> reasoningTags;

    /** By role, whether the template writes a participant's name. */
    private final Map<String, Boolean> writesName = new ConcurrentHashMap<>();

    ChatFormat(ChatTemplate template, TokenizerPipeline tokenizer) {
        this.template = template;
        this.tokenizer = tokenizer;
        String source = template.sources();
        Optional<TemplateLayout> forTools = Stream.concat(
                        Stream.of(TemplateLayout.USUAL), TemplateLayout.ofFamily(source, tokenizer).stream())
                .filter(candidate -> showsTools(toolSample("", candidate)))
                .findFirst();
        writesTools = forTools.isPresent();
        TemplateLayout found = forTools.orElse(TemplateLayout.USUAL);
        String withTools = writesTools ? toolSample("", found) : String.join("", Conversation.TOOL_TAGS);
        syntax = writesTools ? CallSyntax.in(withTools, "sample") : Optional.of(CallSyntax.QWEN);
        Optional<ReasoningSyntax> written = ReasoningSyntax.in(source);
        reasons = written.isPresent();
        reasoning =
                written.or(() -> ReasoningSyntax.among(tag -> tokenizer.id(tag).isPresent()));
        layout = reasons ? withThoughts(found) : found;
        List<String> own = new ArrayList<>(written.map(ReasoningSyntax::markers).orElse(List.of()));
        own.addAll(syntax.filter(_ -> writesTools).map(CallSyntax::markers).orElse(List.of()));
        ChatMessage user = ChatMessage.user(TemplateMarkers.TEXT);
        ChatMessage answer = ChatMessage.assistant(TemplateMarkers.TEXT);
        // Some templates take no system message, and some write more for an answer that comes last.
        TemplateMarkers markers = new TemplateMarkers(
                List.of(
                        sample(List.of(ChatMessage.system(TemplateMarkers.TEXT), user, answer)),
                        sample(List.of(user, answer, user))),
                withTools
                        + String.join("", written.map(ReasoningSyntax::markers).orElse(List.of())),
                source);
        controls =
                new ControlTokens(tokenizer, token -> own.contains(token) || markers.includes(token), markers.texts());
        reasoningTags = controls.spellings().stream()
                .filter(marker -> marker.toLowerCase(Locale.ROOT).contains("think"))
                // Gemma's is a switch, and no tag.
                .filter(marker -> !marker.equals("<|think|>"))
                .sorted()
                .toList();
    }

    ChatTemplate template() {
        return template;
    }

    private String toolSample(String thoughts, TemplateLayout candidate) {
        // A template may put a parameter's name or a result in brackets, which must not make a marker of a usual word.
        ChatToolCall call = ChatToolCall.of("sample123", "sample", "{\"sample_key\": \"ARGUMENT\"}");
        List<ChatMessage> messages = List.of(
                ChatMessage.user("Hello"),
                ChatMessage.assistant("", List.of(call)).withReasoning(thoughts),
                ChatMessage.tool(call.id(), TemplateMarkers.TEXT));
        List<ChatTool> tools = List.of(ChatTool.of("sample", "PURPOSE", """
                {"type": "object", "properties": {"sample_key": {"type": "string", "description": "A"}},
                 "required": ["sample_key"]}"""));
        return sample(new Conversation(messages, tools), candidate);
    }

    private static boolean showsTools(String sample) {
        return sample.contains("PURPOSE") && sample.contains("ARGUMENT") && sample.contains(TemplateMarkers.TEXT);
    }

    /** Finds where the template takes earlier thoughts. Most write only those that led to a call since the last question. */
    private TemplateLayout withThoughts(TemplateLayout found) {
        Conversation answered = new Conversation(
                List.of(
                        ChatMessage.user("Hello"),
                        ChatMessage.assistant("Hello").withReasoning(THOUGHT)),
                List.of());
        for (TemplateLayout.ThoughtsAt place : TemplateLayout.ThoughtsAt.values()) {
            String samples = toolSample(THOUGHT, found.with(place)) + sample(answered, found.with(place));
            // A template that knows no blocks may print them as a list.
            if (samples.contains(THOUGHT) && !samples.contains(THOUGHT + "'") && !samples.contains(THOUGHT + '"')) {
                return found.with(place);
            }
        }
        return found;
    }

    private String sample(List<ChatMessage> messages) {
        return sample(new Conversation(messages, List.of()), layout);
    }

    private String sample(Conversation chat, TemplateLayout candidate) {
        try {
            return template.render(chat.variables(candidate), _ -> {});
        } catch (IsomerException refusal) {
            return "";
        }
    }

    /** Returns how the model writes a call, unless that is in a way that cannot be read. */
    Optional<CallSyntax> syntax() {
        return syntax;
    }

    Optional<ReasoningSyntax> reasoning() {
        return reasoning;
    }

    boolean reasons() {
        return reasons;
    }

    boolean isHarmony() {
        return reasoning.orElse(null) == ReasoningSyntax.HARMONY;
    }

    /** Returns the conversation as the template gets it. */
    Conversation adapted(Conversation given) {
        if (given.usesTools()) {
            template.requireToolsKnown();
        }
        if (given.usesTools() && !writesTools) {
            // Describing joins messages, which then have no one name.
            return given.withNamesInText(_ -> false).described();
        }
        Conversation chat = given.withNamesInText(role -> writesName.computeIfAbsent(role, this::sampleHasName));
        if (!chat.usesTools() || syntax.isEmpty()) {
            return chat;
        }
        return syntax.get().isMistral()
                ? chat.withShortIds()
                : syntax.get() == CallSyntax.HARMONY ? chat.withSingleCalls() : chat;
    }

    private boolean sampleHasName(String role) {
        ChatMessage hello = ChatMessage.user("Hello");
        List<ChatMessage> chat = switch (role) {
            case "system" -> List.of(ChatMessage.system("Hello").withName("SPEAKER"), hello);
            case "user" -> List.of(hello.withName("SPEAKER"));
            default -> List.of(hello, ChatMessage.assistant("Hello").withName("SPEAKER"), hello);
        };
        return sample(chat).contains("SPEAKER");
    }

    /**
     * Returns the ids of a conversation, in which only the template has written markers.
     *
     * <p>Marking whole spellings leaves all other text as the template expects it. But a template that cuts or joins texts
     * could make a spelling out of parts. Marking the parts too prevents that, yet hides tags that templates look for.
     * So the second rendering is the judge of the first, and is used only if their markers differ.
     */
    int[] encode(Conversation given, int contextLength, Runnable check) {
        char mark = unusedMark(given);
        PromptEncoder encoder = new PromptEncoder(tokenizer, contextLength, mark);
        Map<String, @Nullable Object> whole = variables(given, text -> controls.markWhole(text, mark));
        ControlTokens.Spelled first = controls.spellOut(render(whole, mark, part -> encoder.count(part, check)), mark);
        int[] ids = encoder.encode(first.text());
        Map<String, @Nullable Object> parts = variables(given, text -> controls.markParts(text, mark));
        if (parts.equals(whole)) {
            return ids;
        }
        ControlTokens.Spelled second = controls.spellOut(render(parts, mark, _ -> check.run()), mark);
        return first.markers().equals(second.markers()) ? ids : encoder.encode(second.text());
    }

    private Map<String, @Nullable Object> variables(Conversation given, UnaryOperator<String> marking) {
        UnaryOperator<String> answer = marking;
        for (String tag : reasoningTags) {
            answer = around(tag, answer);
        }
        return adapted(given.marked(new Conversation.Marking(answer, marking))).variables(layout);
    }

    /** Returns a marking that leaves {@code tag} as it is. */
    private static UnaryOperator<String> around(String tag, UnaryOperator<String> marking) {
        return text -> {
            StringBuilder marked = new StringBuilder();
            int done = 0;
            for (int at = text.indexOf(tag); at >= 0; at = text.indexOf(tag, done)) {
                marked.append(marking.apply(text.substring(done, at))).append(tag);
                done = at + tag.length();
            }
            return done == 0
                    ? marking.apply(text)
                    : marked.append(marking.apply(text.substring(done))).toString();
        };
    }

    private String render(Map<String, @Nullable Object> variables, char mark, Consumer<String> listener) {
        // A template may write the mark as JSON or Python escapes it.
        String escape = "\\u" + Integer.toHexString(mark);
        String plain = String.valueOf(mark);
        String text = template.render(variables, part -> listener.accept(part.replace(escape, plain)))
                .replace(escape, plain);
        // After a message with both text and calls, Gemma 4's first template ends the turn and opens no other.
        return syntax.orElse(null) == CallSyntax.GEMMA && text.endsWith("<turn|>\n") ? text + "<|turn>model\n" : text;
    }

    private static char unusedMark(Conversation chat) {
        BitSet used = new BitSet();
        UnaryOperator<String> note = text -> {
            text.chars().filter(c -> c >= FIRST_MARK).forEach(used::set);
            for (Matcher escape = ESCAPE.matcher(text); escape.find(); ) {
                used.set(Integer.parseInt(escape.group(1), 16));
            }
            return text;
        };
        var _ = chat.marked(new Conversation.Marking(note, note))
                .variables(TemplateLayout.USUAL.with(TemplateLayout.ThoughtsAt.REASONING));
        int mark = used.nextClearBit(FIRST_MARK);
        if (mark > LAST_MARK) {
            throw new IsomerException(
                    Reason.TOO_LONG, "A chat may hold all but one of the 6,400 characters from U+E000 to U+F8FF.");
        }
        return (char) mark;
    }
}
