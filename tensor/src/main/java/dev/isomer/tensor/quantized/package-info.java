/**
 * Quantized weights. {@code Encodings} describes each format as a {@code BlockEncoding}, {@code Repacking} turns its blocks into
 * {@code Planes}, and one product and one look-up read those. No back end knows of a format.
 */
package dev.isomer.tensor.quantized;
