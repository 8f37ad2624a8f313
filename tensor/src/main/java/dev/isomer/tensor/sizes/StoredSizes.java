package dev.isomer.tensor.sizes;

import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.compiler.stored.StoredOutput;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes or reads the sizes of one stream. One that has occurred before is stored as a number. Its parts never are, so a short stream
 * cannot describe a long formula.
 */
public final class StoredSizes {
    private static final int MAX_TERMS = 256;
    private static final int MAX_FACTORS = 64;
    private static final int MAX_DEPTH = 200;

    private final Map<Size, Integer> written = new HashMap<>();
    private final List<Size> read = new ArrayList<>();

    public void write(Size size, StoredOutput out) {
        Integer known = written.putIfAbsent(size, written.size());
        out.flag(known != null);
        if (known == null) {
            polynomial(size, out);
        } else {
            out.number(known);
        }
    }

    private static void polynomial(Size size, StoredOutput out) {
        out.number(size.constantTerm()).number(size.products().size());
        for (Size.Product product : size.products()) {
            out.number(product.factor()).number(product.atoms().size());
            for (SizeAtom atom : product.atoms()) {
                switch (atom) {
                    case SizeAtom.Symbol symbol ->
                        out.text("symbol").text(symbol.name()).number(symbol.bound());
                    case SizeAtom.Binary binary -> {
                        polynomial(binary.left(), out.choice(binary.kind()));
                        polynomial(binary.right(), out);
                    }
                }
            }
        }
    }

    public Size read(StoredInput in) {
        if (in.flag()) {
            return in.among("a size", read);
        }
        read.add(polynomial(in, 0));
        return read.getLast();
    }

    private static Size polynomial(StoredInput in, int depth) {
        if (depth > MAX_DEPTH) {
            throw StoredInput.malformed("a size is nested more than " + MAX_DEPTH + " deep");
        }
        Size sum = Size.constant(in.number());
        for (int terms = in.count("terms in a size", MAX_TERMS); terms > 0; terms--) {
            Size term = Size.constant(in.number());
            for (int factors = in.count("factors in a size", MAX_FACTORS); factors > 0; factors--) {
                term = term.times(atom(in, depth));
            }
            sum = sum.plus(term);
        }
        return sum;
    }

    private static Size atom(StoredInput in, int depth) {
        String tag = in.text();
        if (!tag.equals("symbol")) {
            SizeAtom.Kind kind = StoredInput.named(tag, SizeAtom.Kind.values());
            return polynomial(in, depth + 1).combined(kind, polynomial(in, depth + 1));
        }
        String name = in.text();
        long bound = in.number();
        if (bound < 0 || bound > Size.UNBOUNDED) {
            throw StoredInput.malformed("the dimension " + name + " has the bound " + bound);
        }
        return Size.symbol(name, bound);
    }
}
