package dev.isomer.text.chat;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the markers that a template writes, in its renderings of sample chats. Immutable. */
final class TemplateMarkers {
    /** The text of every message in a sample. No filter changes it, and with no letter it is never taken for a tag. */
    static final String TEXT = "730915";

    /** Such as {@code <tool_response>}, {@code <|user|>} and {@code [/INST]}. */
    private static final Pattern TAG = Pattern.compile("<[^\\s<>]{1,64}>|\\[/?[\\w|]{1,64}]");

    private static final int MAX_HEADING = 64;

    private final Set<String> texts = new LinkedHashSet<>();
    private final String betweenTurns;
    private final String elsewhere;

    /**
     * Reads the samples.
     *
     * @param chats renderings of messages that are each {@link #TEXT}
     * @param withTools a rendering with a tool, a call and its result
     * @param source the template, for the tokens that only other chats would bring out
     */
    TemplateMarkers(List<String> chats, String withTools, String source) {
        StringBuilder gaps = new StringBuilder();
        for (String chat : chats) {
            addTags(chat);
            String[] parts = chat.split(TEXT, -1);
            for (int i = 1; i < parts.length; i++) {
                gaps.append(parts[i]).append('\n');
                addHeadings(parts[i]);
            }
            // A whole system prompt may come before the first message. Only its last line is a heading.
            String opening = TAG.matcher(parts[0]).replaceAll("\n").strip();
            if (parts.length > 1 && endsInColon(opening)) {
                addText(opening.substring(opening.lastIndexOf('\n') + 1).strip());
            }
        }
        addTags(withTools);
        betweenTurns = gaps.toString();
        elsewhere = String.join("\n", chats) + withTools + source;
    }

    private void addTags(String rendering) {
        for (Matcher tag = TAG.matcher(rendering); tag.find(); ) {
            if (hasLetter(tag.group())) {
                texts.add(tag.group());
                // An answer closes the tag that the prompt opens for its reasoning.
                if (tag.group().matches("<\\w+>")) {
                    texts.add("</" + tag.group().substring(1));
                }
            }
        }
    }

    /** Adds the likes of {@code USER:} and {@code ### Response}, or else all of a gap that has no tag. */
    private void addHeadings(String gap) {
        String untagged = TAG.matcher(gap).replaceAll("\n");
        List<String> headings = untagged.lines()
                .map(String::strip)
                .filter(line -> line.startsWith("#") || endsInColon(line))
                .toList();
        headings.forEach(this::addText);
        if (headings.isEmpty() && untagged.equals(gap) && (gap.contains("\n") || !isWords(gap))) {
            addText(gap);
        }
    }

    private void addText(String heading) {
        if (hasLetter(heading) && heading.length() <= MAX_HEADING) {
            texts.add(heading);
        }
    }

    private static boolean endsInColon(String line) {
        return line.endsWith(":") || line.endsWith("：");
    }

    private static boolean hasLetter(String text) {
        return text.codePoints().anyMatch(Character::isLetter);
    }

    private static boolean isWords(String text) {
        return text.codePoints().allMatch(c -> Character.isLetterOrDigit(c) || Character.isWhitespace(c));
    }

    /** Returns the tags and headings, whether or not the vocabulary has tokens for them. */
    Set<String> texts() {
        return texts;
    }

    /** Returns whether an added token is a marker. Words and punctuation that a vocabulary was extended with are none. */
    boolean includes(String token) {
        boolean tag = !Character.isLetterOrDigit(token.codePointAt(0)) && hasLetter(token);
        return !isWords(token) && (betweenTurns.contains(token) || (tag && elsewhere.contains(token)));
    }
}
