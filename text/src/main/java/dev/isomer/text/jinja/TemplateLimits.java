package dev.isomer.text.jinja;

/** What a template may cost. The table in docs/chat-templates.md states the same numbers. */
final class TemplateLimits {
    static final int SOURCE_CHARACTERS = 1 << 20;
    static final int SYNTAX_DEPTH = 64;
    static final int VALUE_DEPTH = 128;
    static final int CALL_DEPTH = 64;

    /** Blocks and expressions under evaluation, across all calls: the bound on the Java stack. */
    static final int EVALUATION_DEPTH = 500;

    static final int STEPS = 20_000_000;
    static final int STRING_CHARACTERS = 1 << 24;
    static final int LIST_ITEMS = 1 << 20;

    /** The limit of Jinja2's sandbox. */
    static final int RANGE_ITEMS = 100_000;

    /**
     * Characters built in one rendering, garbage included. Some templates append each message to one string, so the
     * allowance grows with the variables.
     */
    static final long BUILT_BASE = 1L << 26;

    static final long BUILT_PER_INPUT_CHARACTER = 256;
    static final long BUILT_CEILING = 1L << 30;

    private TemplateLimits() {}

    static void checkValueDepth(int depth) {
        if (depth > VALUE_DEPTH) {
            throw TemplateError.limit("the nesting of lists and dicts", VALUE_DEPTH, "levels");
        }
    }

    static void checkString(long length) {
        if (length > STRING_CHARACTERS) {
            throw TemplateError.limit("a string or the output", STRING_CHARACTERS, "characters");
        }
    }
}
