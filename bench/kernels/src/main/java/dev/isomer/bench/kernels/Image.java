package dev.isomer.bench.kernels;

import dev.isomer.tensor.Tensor;

/** Rows of floats, for the plain Java side. */
final class Image {
    final int height;
    final int width;
    final float[] pixels;

    Image(int height, int width) {
        this.height = height;
        this.width = width;
        this.pixels = new float[height * width];
    }

    /** Returns multiples of 2⁻¹² from 0 up to 1. The Halide peer makes the same. */
    static Image noise(int height, int width) {
        Image image = new Image(height, width);
        for (int i = 0; i < image.pixels.length; i++) {
            image.pixels[i] = ((i * 0x9e3779b1) >>> 20) * 0x1p-12f;
        }
        return image;
    }

    float at(int y, int x) {
        return pixels[y * width + x];
    }

    float clampedAt(int y, int x) {
        return at(Math.min(Math.max(y, 0), height - 1), Math.min(Math.max(x, 0), width - 1));
    }

    void set(int y, int x, float value) {
        pixels[y * width + x] = value;
    }

    Tensor tensor() {
        return Tensor.wrap(pixels, height, width);
    }
}
