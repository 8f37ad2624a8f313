package dev.isomer.tensor.sizes;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Dim;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.LongBinaryOperator;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link Dim}: a polynomial, with whole factors, in symbols and in quotients, minima and maxima of sizes. It
 * also serves as a stride, an offset or a count of bytes. Equal polynomials are {@link #equals equal} objects.
 */
public final class Size extends Dim {
    /** The bound of a symbol that has none. No extent is that large. */
    public static final long UNBOUNDED = 1L << 31;

    private static final Product[] NONE = {};
    private static final Size[] SMALL =
            LongStream.range(0, 1025).mapToObj(n -> new Size(NONE, n)).toArray(Size[]::new);

    public static final Size ZERO = constant(0);
    public static final Size ONE = constant(1);

    /** A factor and its atoms, which are in the order of their keys. */
    record Product(long factor, List<SizeAtom> atoms, String key) {
        static Product of(long factor, List<SizeAtom> atoms) {
            List<SizeAtom> sorted = new ArrayList<>(atoms);
            sorted.sort(Comparator.comparing(SizeAtom::key));
            StringBuilder key = new StringBuilder();
            sorted.forEach(atom -> key.append(atom.key()));
            return new Product(factor, sorted, key.toString());
        }

        Product with(long other) {
            return new Product(other, atoms, key);
        }
    }

    /** In the order of their keys. */
    private final Product[] products;

    private final long constant;

    private Size(Product[] products, long constant) {
        this.products = products;
        this.constant = constant;
    }

    public static Size constant(long value) {
        return value >= 0 && value < SMALL.length ? SMALL[(int) value] : new Size(NONE, value);
    }

    public static Size symbol(String name, long bound) {
        if (name.isEmpty()) {
            throw new IsomerException(Reason.INVALID_INPUT, "a symbolic dimension needs a name");
        }
        return of(new SizeAtom.Symbol(name, bound));
    }

    static Size of(SizeAtom atom) {
        return new Size(new Product[] {Product.of(1, List.of(atom))}, 0);
    }

    List<Product> products() {
        return List.of(products);
    }

    long constantTerm() {
        return constant;
    }

    // Arithmetic

    @Override
    public Size plus(long number) {
        long sum = exact(Math::addExact, constant, number);
        return products.length == 0 ? constant(sum) : new Size(products, sum);
    }

    @Override
    public Size plus(Dim addend) {
        Size other = (Size) addend;
        if (other.products.length == 0 || products.length == 0) {
            return products.length == 0 ? other.plus(constant) : plus(other.constant);
        }
        Map<String, Product> sum = new TreeMap<>();
        for (Product[] side : List.of(products, other.products)) {
            for (Product product : side) {
                sum.merge(product.key(), product, (a, b) -> a.with(exact(Math::addExact, a.factor(), b.factor())));
            }
        }
        sum.values().removeIf(product -> product.factor() == 0);
        return new Size(sum.values().toArray(NONE), constant).plus(other.constant);
    }

    @Override
    public Size minus(Dim other) {
        return plus(other.times(-1));
    }

    @Override
    public Size times(long number) {
        if (products.length == 0 || number == 0) {
            return constant(exact(Math::multiplyExact, constant, number));
        }
        Product[] scaled = new Product[products.length];
        for (int i = 0; i < scaled.length; i++) {
            scaled[i] = products[i].with(exact(Math::multiplyExact, products[i].factor(), number));
        }
        return new Size(scaled, exact(Math::multiplyExact, constant, number));
    }

    @Override
    public Size times(Dim factor) {
        Size other = (Size) factor;
        if (other.products.length == 0 || products.length == 0) {
            return products.length == 0 ? other.times(constant) : times(other.constant);
        }
        Size sum = other.times(constant).plus(plus(-constant).times(other.constant));
        for (Product left : products) {
            for (Product right : other.products) {
                List<SizeAtom> atoms = new ArrayList<>(left.atoms());
                atoms.addAll(right.atoms());
                sum = sum.plus(of(Product.of(left.factor(), atoms)).times(right.factor()));
            }
        }
        return sum;
    }

    private static Size of(Product product) {
        return product.atoms().isEmpty() ? constant(product.factor()) : new Size(new Product[] {product}, 0);
    }

    private static long exact(LongBinaryOperator operation, long a, long b) {
        try {
            return operation.applyAsLong(a, b);
        } catch (ArithmeticException overflow) {
            throw new IsomerException(Reason.TOO_LONG, "a size is past 64 bits", overflow);
        }
    }

    @Override
    public Size div(long number) {
        return quotient(constant(number));
    }

    @Override
    public Size div(Dim divisor) {
        // A symbolic divisor cancels only in the runs where it is not 0.
        Size quotient = Guards.gathering() ? over((Size) divisor) : null;
        return quotient != null && !divisor.isEqualTo(ZERO) ? quotient : quotient((Size) divisor);
    }

    /** Returns {@link #div(Dim)}, and adds no guard. */
    Size quotient(Size divisor) {
        Size quotient = divisor.is(0) ? ZERO : divisor.isConstant() ? over(divisor) : null;
        return quotient != null ? quotient : combined(SizeAtom.Kind.DIV, divisor);
    }

    /** Returns the quotient, rounded up, for a positive divisor. */
    public Size ceilDiv(long number) {
        return plus(number - 1).div(number);
    }

    /** Returns what the divisor must be multiplied by to give this for every value of the symbols, or null if nothing does. */
    public @Nullable Size over(Size divisor) {
        Size top = resolved();
        Size bottom = divisor.resolved();
        if (bottom.products.length == 0) {
            return top.over(new Product(bottom.constant, List.of(), ""));
        } else if (bottom.products.length == 1 && bottom.constant == 0) {
            return top.over(bottom.products[0]);
        }
        // A sum divides what is its multiple by one product.
        for (Product product : top.products) {
            Size multiple = of(product).over(bottom.products[0]);
            if (multiple != null && multiple.times(bottom).equals(top)) {
                return multiple;
            }
        }
        return null;
    }

    private @Nullable Size over(Product divisor) {
        long by = divisor.factor();
        if (by == 0 || constant % by != 0 || (constant != 0 && !divisor.atoms().isEmpty())) {
            return null;
        }
        Size quotient = constant(constant / by);
        for (Product product : products) {
            List<SizeAtom> left = new ArrayList<>(product.atoms());
            if (product.factor() % by != 0 || !divisor.atoms().stream().allMatch(left::remove)) {
                return null;
            }
            quotient = quotient.plus(of(Product.of(product.factor() / by, left)));
        }
        return quotient;
    }

    @Override
    public Size min(Dim other) {
        Size excess = minus(other).resolved();
        return excess.high() <= 0 ? this : excess.low() >= 0 ? (Size) other : combined(SizeAtom.Kind.MIN, (Size) other);
    }

    @Override
    public Size max(Dim other) {
        Size excess = minus(other).resolved();
        return excess.low() >= 0 ? this : excess.high() <= 0 ? (Size) other : combined(SizeAtom.Kind.MAX, (Size) other);
    }

    Size combined(SizeAtom.Kind kind, Size other) {
        return products.length == 0 && other.products.length == 0
                ? constant(kind.apply(constant, other.constant))
                : of(SizeAtom.Binary.of(kind, this, other));
    }

    // What holds in every run that the present guards admit. None of these adds a guard.

    /** Returns it without the symbols that guards have fixed, or have tied to others. */
    Size resolved() {
        return products.length == 0 ? this : Guards.resolve(this);
    }

    @Override
    public boolean isConstant() {
        return resolved().products.length == 0;
    }

    /** Returns whether it is certain to be this number. */
    public boolean is(long number) {
        Size known = resolved();
        return known.products.length == 0 && known.constant == number;
    }

    /** Returns whether the two are certain to be equal. */
    public boolean is(Size other) {
        return equals(other) || minus(other).is(0);
    }

    /** Returns whether it is certain to be 0 or 1, so that as an extent its stride does not matter. */
    public boolean isTrivial() {
        return is(1) || is(0);
    }

    @Override
    public Optional<String> name() {
        return products.length == 1
                        && constant == 0
                        && products[0].factor() == 1
                        && linear(products[0]) instanceof SizeAtom.Symbol symbol
                ? Optional.of(symbol.name())
                : Optional.empty();
    }

    private static @Nullable SizeAtom linear(Product product) {
        return product.atoms().size() == 1 ? product.atoms().getFirst() : null;
    }

    @Override
    public long bound() {
        return products.length == 0 ? constant : (long) Math.min(high(), Integer.MAX_VALUE);
    }

    /** Returns whether it has a symbol with no bound. */
    public boolean unbounded() {
        return high() >= (double) UNBOUNDED;
    }

    /** Returns a number that it is never below. */
    public double low() {
        return -times(-1).high();
    }

    /** Returns a number that it is never above. */
    public double high() {
        double sum = (double) constant;
        for (Product product : products) {
            double low = (double) product.factor();
            double high = low;
            for (SizeAtom atom : product.atoms()) {
                double[] corners = {low * atom.low(), low * atom.high(), high * atom.low(), high * atom.high()};
                Arrays.sort(corners);
                low = corners[0];
                high = corners[3];
            }
            sum += high;
        }
        return sum;
    }

    // Questions about the run at hand. Each adds a guard, unless the bounds settle it.

    @Override
    public long value() {
        return products.length == 0 ? constant : Guards.fix(this);
    }

    @Override
    public boolean isEqualTo(Dim other) {
        if (equals(other)) {
            return true;
        }
        Size difference = minus(other).resolved();
        return difference.products.length == 0
                ? difference.constant == 0
                : difference.low() <= 0 && difference.high() >= 0 && Guards.isZero(difference);
    }

    @Override
    public boolean isAtMost(Dim other) {
        Size slack = ((Size) other).minus(this).resolved();
        return slack.products.length == 0
                ? slack.constant >= 0
                : slack.low() >= 0 || (slack.high() >= 0 && Guards.isNatural(slack));
    }

    /** Returns its value in the run at hand, and adds no guard. It may steer a choice that changes no result, or go in a message. */
    public long example() {
        return products.length == 0 ? constant : Guards.example(this);
    }

    // Symbols

    /** Returns its value where the symbols have these. */
    public long at(Map<String, Long> values) {
        long sum = constant;
        for (Product product : products) {
            long term = product.factor();
            for (SizeAtom atom : product.atoms()) {
                term = exact(Math::multiplyExact, term, atom.at(values));
            }
            sum = exact(Math::addExact, sum, term);
        }
        return sum;
    }

    /** Returns it as a constant, where the symbols have these values. */
    public Size fixedAt(Map<String, Long> values) {
        return products.length == 0 ? this : constant(at(values));
    }

    /** Returns it with sizes in the place of some symbols. */
    Size with(Map<String, Size> replacements) {
        Size sum = constant(constant);
        for (Product product : products) {
            Size term = constant(product.factor());
            for (SizeAtom atom : product.atoms()) {
                term = term.times(atom.with(replacements));
            }
            sum = sum.plus(term);
        }
        return sum;
    }

    /** Returns whether it is written with any symbol, even one that a guard has fixed. */
    public boolean hasSymbols() {
        return products.length > 0;
    }

    /** Adds the names of its symbols. */
    public void addSymbols(Set<String> names) {
        for (Product product : products) {
            product.atoms().forEach(atom -> atom.addSymbols(names));
        }
    }

    /** Returns what one of its symbols must be for it to be 0, if it is linear in one with a whole solution. */
    Map.@Nullable Entry<String, Size> root() {
        for (Product product : List.of(products).reversed()) {
            Size rest = minus(of(product));
            Set<String> others = new HashSet<>();
            rest.addSymbols(others);
            Size solution = rest.over(new Product(-product.factor(), List.of(), ""));
            if (solution != null
                    && linear(product) instanceof SizeAtom.Symbol symbol
                    && !others.contains(symbol.name())) {
                return Map.entry(symbol.name(), solution);
            }
        }
        return null;
    }

    /** Returns text that tells it from every other size. */
    String key() {
        StringBuilder key = new StringBuilder("(");
        for (Product product : products) {
            key.append(product.factor()).append(product.key()).append('+');
        }
        return key.append(constant).append(')').toString();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        if (!(other instanceof Size that) || constant != that.constant || products.length != that.products.length) {
            return false;
        }
        for (int i = 0; i < products.length; i++) {
            if (products[i].factor() != that.products[i].factor()
                    || !products[i].key().equals(that.products[i].key())) {
                return false;
            }
        }
        return true;
    }

    @Override
    public int hashCode() {
        return products.length == 0 ? Long.hashCode(constant) : key().hashCode();
    }

    /** Returns it as arithmetic, such as {@code 576*tokens + 1}. */
    public String formula() {
        StringJoiner sum = new StringJoiner(" + ");
        for (Product product : products) {
            StringJoiner factors = new StringJoiner("*");
            if (product.factor() != 1) {
                factors.add(Long.toString(product.factor()));
            }
            product.atoms().forEach(atom -> factors.add(atom.toString()));
            sum.add(factors.toString());
        }
        return (constant != 0 || products.length == 0 ? sum.add(Long.toString(constant)) : sum).toString();
    }

    @Override
    public String toString() {
        return name().isPresent() && !unbounded() ? formula() + " <= " + bound() : formula();
    }
}
