package dev.isomer.compiler.ir;

/** Proves facts about an {@link Index} by taking its minima and maxima apart, so that their shared terms cancel. */
public final class Bounds {
    /** Each level doubles the work. */
    private static final int DEPTH = 4;

    private Bounds() {}

    /** Returns whether {@code a <= b} is certain. */
    public static boolean atMost(Index a, Index b) {
        if (a.high() <= b.low() && a.high() < Index.FAR && b.low() > -Index.FAR) {
            return true;
        }
        return a.low() <= b.high() && high(a.minus(b), DEPTH, 0) <= 0;
    }

    /** Returns an upper bound, or {@link Index#FAR}. */
    public static long high(Index index) {
        return high(index, DEPTH, -Index.FAR);
    }

    /** Returns a lower bound, or minus {@link Index#FAR}. */
    public static long low(Index index) {
        return -high(index.times(-1));
    }

    private static long high(Index index, int depth, long enough) {
        int term = depth == 0 || index.high() <= enough ? -1 : choice(index);
        if (term < 0) {
            return index.high();
        }
        long left = high(side(index, term, true), depth - 1, enough);
        boolean smaller = takesSmaller(index, term);
        if (smaller && left <= enough) {
            return left;
        }
        long right = high(side(index, term, false), depth - 1, enough);
        return Math.min(index.high(), smaller ? Math.min(left, right) : Math.max(left, right));
    }

    /** Returns whether the index is certain to be a multiple of {@code divisor}. */
    public static boolean multipleOf(Index index, long divisor) {
        return multipleOf(index, divisor, DEPTH);
    }

    private static boolean multipleOf(Index index, long divisor, int depth) {
        boolean all = index.constant() % divisor == 0;
        for (int i = 0; i < index.terms(); i++) {
            all &= index.factor(i) % divisor == 0;
        }
        int term = all || depth == 0 ? -1 : choice(index);
        return term < 0
                ? all
                : multipleOf(side(index, term, true), divisor, depth - 1)
                        && multipleOf(side(index, term, false), divisor, depth - 1);
    }

    /** Returns a minimum or maximum to split on: first one whose two cases must both hold, as that loses nothing. */
    private static int choice(Index index) {
        int found = -1;
        for (int i = 0; i < index.terms(); i++) {
            if (index.atom(i) instanceof Compound compound
                    && (compound.kind() == Compound.Kind.MIN || compound.kind() == Compound.Kind.MAX)) {
                if (!takesSmaller(index, i)) {
                    return i;
                }
                found = i;
            }
        }
        return found;
    }

    private static boolean takesSmaller(Index index, int term) {
        return (((Compound) index.atom(term)).kind() == Compound.Kind.MIN) == (index.factor(term) > 0);
    }

    private static Index side(Index index, int term, boolean left) {
        Compound compound = (Compound) index.atom(term);
        return index.minus(index.term(term))
                .plus((left ? compound.left() : compound.right()).times(index.factor(term)));
    }
}
