package dev.isomer.tensor;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The options of {@link Ops#convolve}. Immutable: each setter returns a copy. */
public final class Convolution {
    /** What is applied last. An open set. */
    public enum Activation {
        /** Nothing. */
        NONE,
        /** {@link Ops#maximum} with 0. */
        RELU,
        /** {@link Ops#silu}. */
        SILU
    }

    private final Window window;
    private final int groups;
    private final List<Integer> outputPadding;
    private final @Nullable Tensor bias;
    private final @Nullable Tensor residual;
    private final Activation activation;

    private Convolution(
            Window window,
            List<Integer> outputPadding,
            int groups,
            @Nullable Tensor bias,
            @Nullable Tensor residual,
            Activation activation) {
        this.window = window;
        this.groups = groups;
        this.outputPadding = outputPadding;
        this.bias = bias;
        this.residual = residual;
        this.activation = activation;
    }

    /** Returns a convolution of one group, with nothing after it. */
    public static Convolution of(Window window) {
        return new Convolution(window, List.of(), 1, null, null, Activation.NONE);
    }

    /**
     * Returns a transposed convolution, in which each element of the input adds a filter to the result. The window's stride and
     * padding apply to the result, and the filters are {@code [channels, outputs / groups, taps…]}.
     *
     * @param outputPadding extra positions at the end of the result: none, one number, or one for each dimension
     */
    public static Convolution transposed(Window window, int... outputPadding) {
        int count = window.spans().size();
        int[] given = outputPadding.length == 0 ? new int[1] : outputPadding;
        if ((given.length != 1 && given.length != count) || Arrays.stream(given).anyMatch(amount -> amount < 0)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "the output padding takes one number from 0 up, or one for each of the window's " + count
                            + " dimensions, not " + Arrays.toString(given));
        } else if (window.ceilMode()) {
            throw new IsomerException(Reason.INVALID_INPUT, "a transposed convolution has no ceil mode");
        }
        List<Integer> amounts =
                IntStream.range(0, count).mapToObj(d -> given[d % given.length]).toList();
        return new Convolution(window, amounts, 1, null, null, Activation.NONE);
    }

    /** Lets each of so many groups of output channels see only its own input channels. One for each is depthwise. */
    public Convolution withGroups(int count) {
        if (count < 1) {
            throw new IsomerException(Reason.INVALID_INPUT, "a convolution has at least one group, not " + count);
        }
        return new Convolution(window, outputPadding, count, bias, residual, activation);
    }

    /** Adds a value for each output channel. */
    public Convolution withBias(Tensor values) {
        return new Convolution(window, outputPadding, groups, values, residual, activation);
    }

    /** Adds a tensor of the result's shape, after the bias. */
    public Convolution withResidual(Tensor values) {
        return new Convolution(window, outputPadding, groups, bias, values, activation);
    }

    /** Applies a function, after the residual. */
    public Convolution withActivation(Activation function) {
        return new Convolution(window, outputPadding, groups, bias, residual, function);
    }

    /** Returns the window. */
    public Window window() {
        return window;
    }

    /** Returns the output padding of each dimension if it is transposed, and otherwise nothing. */
    public List<Integer> outputPadding() {
        return outputPadding;
    }

    /** Returns the number of groups. */
    public int groups() {
        return groups;
    }

    /** Returns the bias, if one was set. */
    public Optional<Tensor> bias() {
        return Optional.ofNullable(bias);
    }

    /** Returns the residual, if one was set. */
    public Optional<Tensor> residual() {
        return Optional.ofNullable(residual);
    }

    /** Returns the activation. */
    public Activation activation() {
        return activation;
    }
}
