package dev.isomer.text;

/** Which text loses tokens when an encoding would pass its limit. The meanings are those of Hugging Face's {@code tokenizers}. */
public enum Truncation {
    /** The longer text does, until both are as long, and then both do. */
    LONGEST_FIRST,
    /** The first text does. Encoding throws {@code IsomerException} if none of it could stay. */
    ONLY_FIRST,
    /** The second text does. Encoding throws {@code IsomerException} if there is none, or none of it could stay. */
    ONLY_SECOND
}
