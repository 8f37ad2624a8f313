package dev.isomer.models;

/**
 * What gets a tag before tags are merged into entities, as {@code aggregation_strategy} in transformers. All but {@link
 * #SIMPLE} keep words whole. Later releases may add ways.
 */
public enum Aggregation {
    /** Each token has its own tag, so an entity may be a part of a word. */
    SIMPLE,
    /** A word has the tag of its first token. */
    FIRST,
    /** A word has the tag with the highest mean probability over its tokens. */
    AVERAGE,
    /** A word has the tag with the highest probability in any of its tokens. */
    MAX
}
