package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;

/** What a convolution or a pooling slides along one, two or three dimensions. Immutable: each setter returns a copy. */
public final class Window {
    private static final int MOST = 1 << 20;

    private final List<Span> spans;
    private final boolean ceilMode;

    /** The window along one dimension: {@code size} taps, {@code dilation} apart, moved {@code stride} at a time. */
    public record Span(int size, int stride, int dilation, int paddingBefore, int paddingAfter) {
        /** Returns how many elements lie from its first tap to its last, both included. */
        public long reach() {
            return (size - 1L) * dilation + 1;
        }
    }

    private Window(List<Span> spans, boolean ceilMode) {
        this.ceilMode = ceilMode;
        this.spans = List.copyOf(spans);
    }

    /** Returns a window of one to three sizes, with a stride and a dilation of 1 and no padding. */
    public static Window of(int... sizes) {
        if (sizes.length < 1 || sizes.length > 3) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "a window has one to three sizes, not " + Arrays.toString(sizes));
        }
        List<Span> spans = new ArrayList<>();
        for (int size : sizes) {
            spans.add(new Span(checked("size", size, 1), 1, 1, 0, 0));
        }
        Window window = new Window(spans, false);
        if (window.taps() > Integer.MAX_VALUE) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "a window has at most " + Integer.MAX_VALUE + " taps, not " + Arrays.toString(sizes));
        }
        return window;
    }

    private static int checked(String what, int value, int least) {
        if (value < least || value > MOST) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "a window's " + what + " must be from " + least + " to " + MOST + ", not " + value);
        }
        return value;
    }

    private Window with(String what, int[] values, int least, BiFunction<Span, Integer, Span> change) {
        if (values.length != 1 && values.length != spans.size()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "a window's " + what + " takes one number, or one for each of its " + spans.size()
                            + " dimensions, not " + Arrays.toString(values));
        }
        List<Span> changed = new ArrayList<>();
        for (Span span : spans) {
            changed.add(change.apply(span, checked(what, values[changed.size() % values.length], least)));
        }
        return new Window(changed, ceilMode);
    }

    /** Sets the strides. Here and below, one number serves every dimension. */
    public Window withStride(int... strides) {
        return with(
                "stride",
                strides,
                1,
                (s, stride) -> new Span(s.size(), stride, s.dilation(), s.paddingBefore(), s.paddingAfter()));
    }

    /** Sets the distances between taps. */
    public Window withDilation(int... dilations) {
        return with(
                "dilation",
                dilations,
                1,
                (s, dilation) -> new Span(s.size(), s.stride(), dilation, s.paddingBefore(), s.paddingAfter()));
    }

    /** Sets the padding on both sides. */
    public Window withPadding(int... amounts) {
        return with("padding", amounts, 0, (s, amount) -> new Span(s.size(), s.stride(), s.dilation(), amount, amount));
    }

    /** Sets the padding after the last element alone. */
    public Window withPaddingAfter(int... amounts) {
        return with(
                "padding",
                amounts,
                0,
                (s, amount) -> new Span(s.size(), s.stride(), s.dilation(), s.paddingBefore(), amount));
    }

    /** Adds a last position where the window only partly fits, unless it would start in the padding after the input. */
    public Window withCeilMode(boolean on) {
        return new Window(spans, on);
    }

    /** Returns whether there is a last position where the window only partly fits. */
    public boolean ceilMode() {
        return ceilMode;
    }

    /** Returns the product of its sizes. */
    public long taps() {
        return spans.stream().mapToLong(Span::size).reduce(1, (a, b) -> a * b);
    }

    /** Returns the window along each dimension. */
    public List<Span> spans() {
        return spans;
    }

    @Override
    public String toString() {
        return spans + (ceilMode ? " in ceil mode" : "");
    }
}
