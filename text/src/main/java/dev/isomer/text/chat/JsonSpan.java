package dev.isomer.text.chat;

/** Finds the end of a JSON object. The model's own spelling is kept, so that no number is rounded. */
final class JsonSpan implements ArgumentParser {
    private int depth;
    private boolean quoted;
    private boolean escaped;

    @Override
    public boolean accept(char c, StringBuilder json) {
        json.append(c);
        if (quoted) {
            quoted = escaped || c != '"';
            escaped = !escaped && c == '\\';
            return false;
        }
        quoted = c == '"';
        depth += c == '{' ? 1 : c == '}' ? -1 : 0;
        return depth == 0;
    }
}
