package dev.isomer.text.jinja;

import java.util.List;

/** The time and memory that one rendering has used. Work that a template can make large is charged before it is done. */
final class RenderBudget {
    private static final int CHARACTERS_PER_STEP = 16;
    private static final int CHARACTERS_PER_ITEM = 24;

    private long steps;
    private long built;
    private long allowance = TemplateLimits.BUILT_BASE;

    void step(long count) {
        steps += count;
        if (steps > TemplateLimits.STEPS) {
            throw TemplateError.limit("rendering", TemplateLimits.STEPS, "steps");
        }
    }

    /** Charges one pass over a string, and returns it. */
    String scan(String text) {
        step(1 + text.length() / CHARACTERS_PER_STEP);
        return text;
    }

    /** Charges a string of this length. */
    void string(long length) {
        TemplateLimits.checkString(length);
        build(length);
    }

    /** Charges a string that is at most a few times as long as one that exists, and returns it. */
    String keep(String text) {
        string(text.length());
        return text;
    }

    /** Charges a list or dict of this size. */
    void items(long count) {
        if (count > TemplateLimits.LIST_ITEMS) {
            throw TemplateError.limit("a list or dict", TemplateLimits.LIST_ITEMS, "items");
        }
        step(count);
        build((count + 1) * CHARACTERS_PER_ITEM);
    }

    /** Adds to a list whose final size is not known in advance. */
    void add(List<Object> list, Object item) {
        if (list.size() == TemplateLimits.LIST_ITEMS) {
            items(list.size() + 1L);
        }
        step(1);
        build(CHARACTERS_PER_ITEM);
        list.add(item);
    }

    void build(long characters) {
        built += characters;
        if (built > allowance) {
            throw TemplateError.limit("all that the template builds", allowance, "characters");
        }
    }

    /** Raises the allowance for characters that the caller passed in. */
    void grant(int characters) {
        allowance = Math.min(
                TemplateLimits.BUILT_CEILING, allowance + characters * TemplateLimits.BUILT_PER_INPUT_CHARACTER);
    }
}
