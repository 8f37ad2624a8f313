package dev.isomer.models.classification;

import java.util.List;
import java.util.regex.Pattern;

/** What a token classifier's labels say of entities: BIO, BIOES, BILOU or BMES tags, or plain types. */
final class TagScheme {
    private static final String OUTSIDE = "O";
    private static final Pattern BIO = Pattern.compile("[BI]-.+");
    private static final Pattern ANY = Pattern.compile("[BIMELSU][-_].+");

    /** A label: the type of its entity, and whether the token must be the entity's first, and its last. */
    private record Tag(String type, boolean first, boolean last) {}

    private final List<Tag> tags;
    private final boolean marksEnds;

    TagScheme(List<String> labels) {
        // Among plain types, one such as E-MAIL has no prefix.
        boolean prefixed = labels.stream()
                .allMatch(label -> label.equals(OUTSIDE) || ANY.matcher(label).matches());
        tags = labels.stream()
                .map(label -> (prefixed ? ANY : BIO).matcher(label).matches()
                        ? new Tag(
                                label.substring(2),
                                "BSU".indexOf(label.charAt(0)) >= 0,
                                "ELSU".indexOf(label.charAt(0)) >= 0)
                        : new Tag(label, false, false))
                .toList();
        marksEnds = tags.stream().anyMatch(Tag::last);
    }

    /** Returns the number of labels. */
    int size() {
        return tags.size();
    }

    String type(int label) {
        return tags.get(label).type();
    }

    boolean isOutside(int label) {
        return type(label).equals(OUTSIDE);
    }

    /**
     * Returns whether two neighbours belong together. Models that mark ends repeat a word's tag on its pieces, which then
     * stay together. BIO tags are merged exactly as transformers merges them.
     */
    boolean joins(int before, int after, boolean sameWord) {
        return type(before).equals(type(after))
                && ((marksEnds && sameWord)
                        || !(tags.get(before).last() || tags.get(after).first()));
    }
}
