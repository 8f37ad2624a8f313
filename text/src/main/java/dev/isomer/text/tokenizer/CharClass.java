package dev.isomer.text.tokenizer;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** A set of code points, with Oniguruma's meanings for the named ones. Immutable. */
final class CharClass implements IntPredicate {
    /** The general categories, each at twice the number that {@link Character#getType} gives it. */
    private static final String CATEGORIES =
            "cnlulllt" + "lmlomnme" + "mcndnlno" + "zszlzpcc" + "cf--cocs" + "pdpspepc" + "posmscsk" + "sopipf";

    private static final int MARKS =
            1 << Character.NON_SPACING_MARK | 1 << Character.ENCLOSING_MARK | 1 << Character.COMBINING_SPACING_MARK;

    static final CharClass SPACE = ranges('\t', '\r', 0x85, 0x85).or(categories("z"));
    static final CharClass WORD = new CharClass(new Word());

    /** Outside brackets Oniguruma reads Latin-1 from a table of its own, with superscripts and fractions as words. */
    static final CharClass BARE_WORD = WORD.or(ranges(0xB2, 0xB3, 0xB9, 0xB9, 0xBC, 0xBE));

    private final IntPredicate members;
    private final boolean[] ascii = new boolean[128];

    private CharClass(IntPredicate members) {
        this.members = members;
        for (int c = 0; c < ascii.length; c++) {
            ascii[c] = members.test(c);
        }
    }

    @Override
    public boolean test(int c) {
        return c < ascii.length ? ascii[c] : members.test(c);
    }

    /** Returns whether {@code c} has Unicode's White_Space property, which no test in {@link Character} gives. */
    static boolean isSpace(int c) {
        return SPACE.test(c);
    }

    static boolean isMark(int c) {
        return (MARKS >>> Character.getType(c) & 1) != 0;
    }

    static boolean isWord(int c) {
        int type = Character.getType(c);
        return Character.isAlphabetic(c)
                || isMark(c)
                || type == Character.DECIMAL_DIGIT_NUMBER
                || type == Character.CONNECTOR_PUNCTUATION;
    }

    /** Returns the code points from each even bound to the odd one after it, inclusive. */
    static CharClass ranges(int... bounds) {
        return new CharClass(new Ranges(bounds));
    }

    /** Returns the general categories whose short name, in lower case, starts with {@code prefix}. */
    static CharClass categories(String prefix) {
        return new CharClass(new Categories(categoryMask(prefix)));
    }

    /** Returns the general category or script of this name, or null. */
    static @Nullable CharClass property(String name) {
        String lower = name.toLowerCase(Locale.ROOT);
        if (lower.length() <= 2 && lower.compareTo("a") > 0 && categoryMask(lower) != 0) {
            return categories(lower);
        }
        try {
            return new CharClass(new Script(Character.UnicodeScript.forName(name)));
        } catch (IllegalArgumentException _) {
            return null;
        }
    }

    private static int categoryMask(String prefix) {
        int mask = 0;
        for (int type = 0; 2 * type < CATEGORIES.length(); type++) {
            mask |= CATEGORIES.startsWith(prefix, 2 * type) ? 1 << type : 0;
        }
        return mask;
    }

    static CharClass union(List<CharClass> parts) {
        return new CharClass(new Union(parts));
    }

    static CharClass intersection(List<CharClass> parts) {
        List<CharClass> complements = new ArrayList<>();
        for (CharClass part : parts) {
            complements.add(part.negate());
        }
        return union(complements).negate();
    }

    CharClass or(CharClass other) {
        return union(List.of(this, other));
    }

    @Override
    public CharClass negate() {
        return new CharClass(new Not(this));
    }

    // Classes and not lambdas, each of which would be spun at start-up.

    private record Not(CharClass excluded) implements IntPredicate {
        @Override
        public boolean test(int c) {
            return !excluded.test(c);
        }
    }

    private record Union(List<CharClass> parts) implements IntPredicate {
        @Override
        public boolean test(int c) {
            for (int i = 0; i < parts.size(); i++) {
                if (parts.get(i).test(c)) {
                    return true;
                }
            }
            return false;
        }
    }

    private record Categories(int mask) implements IntPredicate {
        @Override
        public boolean test(int c) {
            return (mask >>> Character.getType(c) & 1) != 0;
        }
    }

    private record Script(Character.UnicodeScript script) implements IntPredicate {
        @Override
        public boolean test(int c) {
            return Character.UnicodeScript.of(c) == script;
        }
    }

    private record Word() implements IntPredicate {
        @Override
        public boolean test(int c) {
            return isWord(c);
        }
    }

    private static final class Ranges implements IntPredicate {
        private final int[] bounds;

        Ranges(int[] bounds) {
            this.bounds = bounds;
        }

        @Override
        public boolean test(int c) {
            for (int i = 0; i < bounds.length; i += 2) {
                if (c >= bounds[i] && c <= bounds[i + 1]) {
                    return true;
                }
            }
            return false;
        }
    }
}
