package dev.isomer.compiler.ir;

import java.util.Arrays;
import java.util.Set;

/**
 * A 64-bit integer expression in canonical form: a constant plus multiples of distinct atoms. Arithmetic that overflows
 * while it is built throws {@link ArithmeticException}.
 */
public final class Index {
    /** Stands for "no bound". The sum of two such bounds still fits in a long. */
    public static final long FAR = 1L << 61;

    public static final Index ZERO = of(0);
    public static final Index ONE = of(1);

    /** Passes walk an index as a tree, so a chain of clamps must not grow without end. */
    private static final int MAX_SIZE = 50_000;

    private final Atom[] atoms;
    private final long[] factors;
    private final long constant;
    private final long low;
    private final long high;
    private final long key;
    private final int size;
    private final boolean varying;

    private Index(Atom[] atoms, long[] factors, long constant) {
        this.atoms = atoms;
        this.factors = factors;
        this.constant = constant;
        long least = constant;
        long most = constant;
        long hash = mix(constant);
        int nodes = 1;
        boolean lanes = false;
        for (int i = 0; i < atoms.length; i++) {
            long a = product(atoms[i].low(), factors[i]);
            long b = product(atoms[i].high(), factors[i]);
            least = least <= -FAR || Math.min(a, b) <= -FAR ? -FAR : Math.min(least + Math.min(a, b), FAR - 1);
            most = most >= FAR || Math.max(a, b) >= FAR ? FAR : Math.max(most + Math.max(a, b), 1 - FAR);
            hash = mix(hash + mix(atoms[i].key() + factors[i]));
            nodes += atoms[i] instanceof Compound compound ? compound.left().size + compound.right().size : 1;
            lanes |= atoms[i].varying();
        }
        if (nodes > MAX_SIZE || constant <= -FAR || constant >= FAR) {
            throw new ArithmeticException("an index grows too large");
        }
        this.low = Math.max(least, -FAR);
        this.high = Math.min(most, FAR);
        this.key = hash;
        this.size = nodes;
        this.varying = lanes;
    }

    public static Index of(long constant) {
        return new Index(new Atom[0], new long[0], constant);
    }

    public static Index of(Atom atom) {
        return atom.low() == atom.high() && Math.abs(atom.low()) < FAR
                ? of(atom.low())
                : new Index(new Atom[] {atom}, new long[] {1}, 0);
    }

    static long mix(long value) {
        long x = (value ^ (value >>> 31)) * 0x9e3779b97f4a7c15L + 0x632be59bd9b4e019L;
        return x ^ (x >>> 29);
    }

    /** Multiplies two bounds, saturating at {@link #FAR}. */
    static long product(long a, long b) {
        double estimate = (double) a * (double) b;
        return Math.abs(estimate) >= (double) FAR ? (estimate < 0 ? -FAR : FAR) : a * b;
    }

    public int terms() {
        return atoms.length;
    }

    public Atom atom(int term) {
        return atoms[term];
    }

    public long factor(int term) {
        return factors[term];
    }

    /** Returns one atom times its factor. */
    public Index term(int term) {
        return new Index(new Atom[] {atoms[term]}, new long[] {factors[term]}, 0);
    }

    public long constant() {
        return constant;
    }

    public boolean isConstant() {
        return atoms.length == 0;
    }

    /** Returns a quick lower bound. {@link Bounds} finds tighter ones. */
    public long low() {
        return low;
    }

    /** Returns a quick upper bound. */
    public long high() {
        return high;
    }

    long key() {
        return key;
    }

    /** Returns whether the value differs between the lanes of a vector. */
    public boolean varying() {
        return varying;
    }

    public Index plus(long value) {
        return value == 0 ? this : new Index(atoms, factors, Math.addExact(constant, value));
    }

    public Index plus(Index other) {
        if (other.isConstant()) {
            return plus(other.constant);
        }
        Atom[] sum = new Atom[atoms.length + other.atoms.length];
        long[] by = new long[sum.length];
        int count = 0;
        for (int i = 0, j = 0; i < atoms.length || j < other.atoms.length; ) {
            if (i < atoms.length && j < other.atoms.length && atoms[i].equals(other.atoms[j])) {
                sum[count] = atoms[i];
                by[count] = Math.addExact(factors[i++], other.factors[j++]);
            } else if (j == other.atoms.length || (i < atoms.length && atoms[i].key() < other.atoms[j].key())) {
                sum[count] = atoms[i];
                by[count] = factors[i++];
            } else {
                sum[count] = other.atoms[j];
                by[count] = other.factors[j++];
            }
            count += by[count] == 0 ? 0 : 1;
        }
        return new Index(Arrays.copyOf(sum, count), Arrays.copyOf(by, count), Math.addExact(constant, other.constant));
    }

    public Index minus(Index other) {
        return plus(other.times(-1));
    }

    public Index times(long factor) {
        if (factor == 0 || factor == 1) {
            return factor == 0 ? ZERO : this;
        }
        long[] by = new long[factors.length];
        for (int i = 0; i < by.length; i++) {
            by[i] = Math.multiplyExact(factors[i], factor);
        }
        return new Index(atoms, by, Math.multiplyExact(constant, factor));
    }

    /** Multiplies out, so that each product of atoms can be hoisted as far as its own factors allow. */
    public Index times(Index other) {
        Index result = times(other.constant).plus(other.plus(-other.constant).times(constant));
        for (int i = 0; i < atoms.length; i++) {
            for (int j = 0; j < other.atoms.length; j++) {
                Atom a = atoms[i];
                Atom b = other.atoms[j];
                long[] corners = {
                    product(a.low(), b.low()), product(a.low(), b.high()),
                    product(a.high(), b.low()), product(a.high(), b.high())
                };
                Arrays.sort(corners);
                Index both = Compound.of(Compound.Kind.PRODUCT, of(a), of(b), corners[0], corners[3]);
                result = result.plus(both.times(Math.multiplyExact(factors[i], other.factors[j])));
            }
        }
        return result;
    }

    public Index div(long divisor) {
        return div(of(divisor));
    }

    public Index div(Index divisor) {
        return Division.quotient(this, divisor);
    }

    public Index ceilDiv(long divisor) {
        return plus(divisor - 1).div(divisor);
    }

    public Index mod(long divisor) {
        return mod(of(divisor));
    }

    public Index mod(Index divisor) {
        return Division.remainder(this, divisor);
    }

    public Index min(Index other) {
        if (Bounds.atMost(this, other)) {
            return this;
        }
        return Bounds.atMost(other, this)
                ? other
                : Compound.of(Compound.Kind.MIN, this, other, Math.min(low, other.low), Math.min(high, other.high));
    }

    public Index max(Index other) {
        if (Bounds.atMost(other, this)) {
            return this;
        }
        return Bounds.atMost(this, other)
                ? other
                : Compound.of(Compound.Kind.MAX, this, other, Math.max(low, other.low), Math.max(high, other.high));
    }

    /** Returns the value that 32-bit arithmetic would have given. */
    public Index wrapped() {
        if (isConstant()) {
            return of(constant << Integer.SIZE >> Integer.SIZE);
        }
        return low >= Integer.MIN_VALUE && high <= Integer.MAX_VALUE
                ? this
                : Compound.of(Compound.Kind.WRAP, this, ZERO, Integer.MIN_VALUE, Integer.MAX_VALUE);
    }

    /** Returns this index with {@code value} in the place of {@code variable}. */
    public Index replace(Var variable, Index value) {
        Index result = this;
        for (int i = 0; i < atoms.length; i++) {
            if (atoms[i].equals(variable)) {
                result = result.minus(term(i)).plus(value.times(factors[i]));
            } else if (atoms[i] instanceof Compound compound && term(i).uses(variable)) {
                Index replaced = compound.with(
                        compound.left().replace(variable, value),
                        compound.right().replace(variable, value));
                result = result.minus(term(i)).plus(replaced.times(factors[i]));
            }
        }
        return result;
    }

    public boolean uses(Var variable) {
        for (Atom atom : atoms) {
            if (atom instanceof Compound compound
                    ? compound.left().uses(variable) || compound.right().uses(variable)
                    : atom.equals(variable)) {
                return true;
            }
        }
        return false;
    }

    /** Adds every variable of this index to {@code found}. */
    public void collect(Set<Var> found) {
        for (Atom atom : atoms) {
            switch (atom) {
                case Var variable -> found.add(variable);
                case Compound compound -> {
                    compound.left().collect(found);
                    compound.right().collect(found);
                }
            }
        }
    }

    /** Evaluates an index that uses only arguments. */
    public long evaluate(long[] arguments) {
        long sum = constant;
        for (int i = 0; i < atoms.length; i++) {
            long value = atoms[i] instanceof Compound compound
                    ? compound.evaluate(
                            compound.left().evaluate(arguments),
                            compound.right().evaluate(arguments))
                    : arguments[((Var) atoms[i]).slot()];
            sum = Math.addExact(sum, Math.multiplyExact(value, factors[i]));
        }
        return sum;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Index that
                && key == that.key
                && constant == that.constant
                && Arrays.equals(factors, that.factors)
                && Arrays.equals(atoms, that.atoms);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(key);
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < atoms.length; i++) {
            text.append(i == 0 ? "" : " + ")
                    .append(factors[i] == 1 ? "" : factors[i] + "*")
                    .append(atoms[i]);
        }
        return constant == 0 && !isConstant() ? text.toString() : text + (isConstant() ? "" : " + ") + constant;
    }
}
