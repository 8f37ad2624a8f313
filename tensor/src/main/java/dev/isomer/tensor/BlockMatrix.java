package dev.isomer.tensor;

/**
 * A matrix {@code [inputs, outputs]} of unsigned codes, each of which stands for {@code (code - zero) × scale}. A block of 16 to 256
 * neighbouring inputs, a power of two, shares a scale and a zero. The columns are cut into panels, best of 32 lanes.
 *
 * @param codes {@code I32 [panels, words, lanes]}, whole blocks of them. A word's first four codes are the low bits of its four bytes,
 *     the next four lie above those, and so on
 * @param scales floats {@code [panels, blocks, lanes]}
 * @param zeros integers or floats that broadcast to the scales
 * @param bits those of a code: 2, 4 or 8
 */
public record BlockMatrix(Tensor codes, Tensor scales, Tensor zeros, int bits) {}
