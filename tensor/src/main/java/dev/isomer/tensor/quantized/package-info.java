/**
 * Quantized weights. An {@code BlockEncoding} describes a format, {@code Repacking} turns it into standard {@code Planes}, and one
 * product and one look-up read those. No back end knows of a format.
 */
package dev.isomer.tensor.quantized;
