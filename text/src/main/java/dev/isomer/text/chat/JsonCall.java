package dev.isomer.text.chat;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A call that is a JSON object with a name and arguments. If the name does not come first, both are known only at its end. */
final class JsonCall implements CallParser {
    private static final int LONGEST_HEAD = 512;
    private static final Pattern HEAD =
            Pattern.compile("\\{ (?:'type' : 'function' , )?'name' : '([\\w.-]++)' , '(?:arguments|parameters)' : \\{"
                    .replace(" ", "\\s*+")
                    .replace('\'', '"'));

    private final Set<String> tools;
    private final boolean needsArguments;
    private final JsonSpan object = new JsonSpan();
    private final StringBuilder body = new StringBuilder();
    private final StringBuilder arguments = new StringBuilder();
    private @Nullable String name;
    private @Nullable JsonSpan openArguments;

    JsonCall(Set<String> tools, boolean needsArguments) {
        this.tools = tools;
        this.needsArguments = needsArguments;
    }

    @Override
    public boolean accept(char c) throws IOException {
        if (object.accept(c, body)) {
            read();
            return true;
        }
        if (name == null && c == '{' && body.length() <= LONGEST_HEAD) {
            Matcher head = HEAD.matcher(body);
            if (head.matches() && tools.contains(head.group(1))) {
                name = head.group(1);
                openArguments = new JsonSpan();
            }
        }
        if (openArguments != null && openArguments.accept(c, arguments)) {
            openArguments = null;
        }
        return false;
    }

    private void read() throws IOException {
        Map<String, String> members = members(body.toString());
        String named = members.getOrDefault("name", "");
        String given = members.getOrDefault("arguments", needsArguments ? "null" : "{}");
        if (!tools.contains(named)) {
            throw new IOException("no such tool");
        } else if (name == null) {
            name = named;
            arguments.append(given.isBlank() ? "{}" : given.strip());
        }
    }

    private static Map<String, String> members(String text) throws IOException {
        Map<String, String> members = new HashMap<>();
        try (JsonParser json = JsonArguments.strictParser(text)) {
            if (json.nextToken() != JsonToken.START_OBJECT) {
                throw new IOException("not an object");
            }
            for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
                boolean isString = json.nextToken() == JsonToken.VALUE_STRING;
                int start = (int) json.currentTokenLocation().getCharOffset();
                json.skipChildren();
                String value = isString
                        ? json.getText()
                        : text.substring(start, (int) json.currentLocation().getCharOffset());
                String role = key.equals("parameters") ? "arguments" : key;
                if (!List.of("name", "arguments", "id", "type").contains(role) || members.put(role, value) != null) {
                    throw new IOException("a member that would be lost");
                }
            }
        }
        return members;
    }

    @Override
    public @Nullable String name() {
        return name;
    }

    @Override
    public CharSequence arguments() {
        return arguments;
    }
}
