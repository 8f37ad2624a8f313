package dev.isomer.tensor;

import dev.isomer.tensor.memory.View;
import java.util.Optional;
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
    private final @Nullable Tensor bias;
    private final @Nullable Tensor residual;
    private final Activation activation;

    private Convolution(
            Window window, int groups, @Nullable Tensor bias, @Nullable Tensor residual, Activation activation) {
        this.window = window;
        this.groups = groups;
        this.bias = bias;
        this.residual = residual;
        this.activation = activation;
    }

    /** Returns a convolution of one group, with nothing after it. */
    public static Convolution of(Window window) {
        return new Convolution(window, 1, null, null, Activation.NONE);
    }

    /** Lets each of so many groups of output channels see only its own input channels. One for each is depthwise. */
    public Convolution withGroups(int count) {
        if (count < 1) {
            throw View.invalid("a convolution has at least one group, not " + count);
        }
        return new Convolution(window, count, bias, residual, activation);
    }

    /** Adds a value for each output channel. */
    public Convolution withBias(Tensor values) {
        return new Convolution(window, groups, values, residual, activation);
    }

    /** Adds a tensor of the result's shape, after the bias. */
    public Convolution withResidual(Tensor values) {
        return new Convolution(window, groups, bias, values, activation);
    }

    /** Applies a function, after the residual. */
    public Convolution withActivation(Activation function) {
        return new Convolution(window, groups, bias, residual, function);
    }

    /** Returns the window. */
    public Window window() {
        return window;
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
