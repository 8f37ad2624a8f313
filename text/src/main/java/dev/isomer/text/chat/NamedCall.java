package dev.isomer.text.chat;

import java.io.IOException;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A call that is a head, which names the tool, and then its arguments. */
final class NamedCall implements CallParser {
    /** Room for the longest name, and for an id. */
    private static final int LONGEST_HEAD = 256;

    private final Pattern form;
    private final Map<String, ChatTool> tools;
    private final Function<ChatTool, ArgumentParser> parsers;
    private final StringBuilder head = new StringBuilder();
    private final StringBuilder json = new StringBuilder();
    private @Nullable String name;
    private @Nullable ArgumentParser arguments;

    /** The head's {@code form} has the name as its group, and ends with the character that opens the arguments. */
    NamedCall(Pattern form, Map<String, ChatTool> tools, Function<ChatTool, ArgumentParser> parsers) {
        this.form = form;
        this.tools = tools;
        this.parsers = parsers;
    }

    @Override
    @SuppressWarnings("JdkObsolete") // This is a stream, which hitEnd is for.
    public boolean accept(char c) throws IOException {
        if (arguments == null) {
            Matcher matcher = form.matcher(head.append(c));
            boolean whole = matcher.matches();
            if (!whole && matcher.hitEnd() && head.length() < LONGEST_HEAD) {
                return false;
            }
            ChatTool tool = whole ? tools.get(matcher.group(1)) : null;
            if (tool == null) {
                throw new IOException("no such tool");
            }
            name = tool.name();
            arguments = parsers.apply(tool);
        }
        return arguments.accept(c, json);
    }

    @Override
    public @Nullable String name() {
        return name;
    }

    @Override
    public CharSequence arguments() {
        return json;
    }
}
