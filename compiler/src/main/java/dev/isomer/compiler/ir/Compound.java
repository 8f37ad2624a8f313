package dev.isomer.compiler.ir;

import java.util.Locale;

/** A non-linear function of two indices. Built only by {@link Index}, which simplifies first. */
public record Compound(Kind kind, Index left, Index right, long low, long high, long key) implements Atom {
    /** The functions. Division rounds down, and a divisor of 0 gives a quotient and a remainder of 0. */
    public enum Kind {
        PRODUCT,
        DIV,
        MOD,
        MIN,
        MAX,
        /** The low 32 bits of the left side, sign-extended. */
        WRAP
    }

    static Index of(Kind kind, Index left, Index right, long low, long high) {
        boolean swap = (kind == Kind.PRODUCT || kind == Kind.MIN || kind == Kind.MAX) && left.key() > right.key();
        Index first = swap ? right : left;
        Index second = swap ? left : right;
        long key = Index.mix(Index.mix(first.key() + kind.name().hashCode()) + second.key());
        return Index.of(new Compound(kind, first, second, low, high, key));
    }

    /** Returns this function of other operands, simplified. */
    public Index with(Index a, Index b) {
        return switch (kind) {
            case PRODUCT -> a.times(b);
            case DIV -> a.div(b);
            case MOD -> a.mod(b);
            case MIN -> a.min(b);
            case MAX -> a.max(b);
            case WRAP -> a.wrapped();
        };
    }

    /** Returns this function of operands that have the same values as its own, and simplifies nothing. */
    public Index renamed(Index a, Index b) {
        return of(kind, a, b, low, high);
    }

    long evaluate(long a, long b) {
        return switch (kind) {
            case PRODUCT -> Math.multiplyExact(a, b);
            case DIV -> b == 0 ? 0 : Math.floorDiv(a, b);
            case MOD -> b == 0 ? 0 : Math.floorMod(a, b);
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            case WRAP -> (int) a;
        };
    }

    @Override
    public boolean varying() {
        return left.varying() || right.varying();
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Compound that
                && key == that.key
                && kind == that.kind
                && left.equals(that.left)
                && right.equals(that.right);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(key);
    }

    @Override
    public String toString() {
        return kind.name().toLowerCase(Locale.ROOT) + "(" + left + (kind == Kind.WRAP ? "" : ", " + right) + ")";
    }
}
